// A chart is drawn when it is first shown, so that the page opens quickly however many it has.

const CHARTS = {
  flame: flameChart,
  memory: memoryChart,
  roofline: rooflineChart,
  timeline: timelineChart,
  trends: trendCharts,
};

async function drawOnce(panel) {
  const chart = panel.querySelector(".chart:not([data-state])");
  if (!chart) return;
  chart.dataset.state = "drawing";
  try {
    await CHARTS[chart.dataset.kind](chart, JSON.parse(chart.nextElementSibling.text));
  } catch (error) {
    chart.textContent = `This could not be drawn: ${error}`;
    reportError(error);
  }
  chart.dataset.state = "drawn";
}

document.querySelectorAll("table").forEach(nameCells);
startTooltips();
startMenus(drawOnce);
