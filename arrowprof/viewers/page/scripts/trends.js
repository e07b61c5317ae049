// A small chart for each series along a label, with its change points.

const MOST_DOTS = 60;

function trendCharts(chart, { along, places, series }) {
  const grid = element("div", { class: "trends" });
  const areas = series.map((each) => {
    const area = element("div");
    const kind = [each.metric, each.workload, each.with_counters && "with counters"].filter(
      Boolean,
    );
    const heading = element("h3", { class: "clipped" }, each.symbol);
    grid.append(
      element("div", {}, heading, element("p", { class: "note" }, kind.join(", ")), area),
    );
    return area;
  });
  chart.append(grid);
  areas.forEach((area, index) =>
    drawToFit(area, (width) =>
      area.replaceChildren(trendPlot(width, along, places, series[index])),
    ),
  );
}

function trendPlot(width, along, places, { unit, points, steps }) {
  const last = Math.max(1, places.length - 1);
  const ticked = new Set([0, Math.floor((places.length - 1) / 2), places.length - 1]);
  const across = {
    share: (place) => place / last,
    ticks: [...ticked].map((place) => [place, shortened(places[place].point, 10)]),
  };
  const lows = points.map(({ median, stddev }) => median - stddev);
  const highs = points.map(({ median, stddev }) => median + stddev);
  const up = linearAxis(Math.min(0, smallest(lows)), 1.05 * largest(highs), unit, 4);
  const { svg, x, y, top, bottom, shareAt } = plot(width, 150, across, up);

  const through = (values) => points.map(({ place }, index) => [x(place), y(values[index])]);
  svg.append(
    shape("path", { class: "band", d: polyline([...through(highs), ...through(lows).reverse()]) }),
    shape("path", { class: "line", d: polyline(through(points.map(({ median }) => median))) }),
  );
  for (const { place, median } of points) {
    const at = { cx: x(place), cy: y(median) };
    if (places[place].is_cut_short) svg.append(shape("circle", { class: "cut", r: 4, ...at }));
    else if (points.length <= MOST_DOTS) svg.append(shape("circle", { class: "dot", r: 2, ...at }));
  }
  for (const step of steps) {
    const at = x(step.place - 0.5);
    svg.append(
      shape("line", { class: "step", x1: at, x2: at, y1: top, y2: bottom }),
      shape("text", { class: "step", x: at, y: top - 4, "text-anchor": "middle" }, stepSize(step)),
    );
  }

  return withTip(svg, (event) => {
    const distance = (point) => Math.abs(point.place - shareAt(event) * last);
    const point = points.reduce((best, other) => (distance(other) < distance(best) ? other : best));
    const step = steps.find(({ place }) => place === point.place);
    const spread = point.stddev === null ? "" : ` ± ${quantity(point.stddev, unit)}`;
    return [
      `${along} ${places[point.place].point}`,
      `${quantity(point.median, unit)}${spread}, over ${counted(point.runs, "run")}`,
      step && `Change point: ${quantity(step.before, unit)} to ${quantity(step.after, unit)}`,
      places[point.place].is_cut_short && "An input was cut short",
    ];
  });
}

function stepSize({ change_percent }) {
  return change_percent === null ? "from 0" : signedPercent(change_percent / 100);
}
