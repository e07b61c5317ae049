"use strict";

const COLOURS = [
  "#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#76b7b2",
  "#edc948", "#b07aa1", "#9c755f", "#ff9da7", "#2f4b7c",
];
const GREY = "#a9aeb8";
const HOST_COLOUR = "#c9b99b";
const HOST_EDGE = "#7d6d4f";
const LETTER_PIXELS = 6.8;
const TIME_UNITS = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]];

// Plotly reads tags and entities in every label.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
// Both ends of a long name are kept, since templates and generated kernels often differ last.
const label = (name, most = 48) => {
  const letters = [...name];
  const tail = Math.floor(most / 3);
  if (letters.length > most) letters.splice(most - tail - 1, letters.length - most + 1, "…");
  return plain(letters.join(""));
};
const tip = (name, ...lines) => [...(name.match(/.{1,90}/gsu) ?? []).map(plain), ...lines].join("<br>");
const count = (number) => number.toLocaleString("en");
const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const timeUnit = (ns) => TIME_UNITS.find(([, size]) => ns >= size) ?? TIME_UNITS.at(-1);
const duration = (ns) => `${+(ns / timeUnit(ns)[1]).toFixed(2)} ${timeUnit(ns)[0]}`;
const distinct = (values) => [...new Set(values)];

// Rows go by number, since plotly would merge two names that are cut to the same label.
const rowAxis = (names) => ({
  tickvals: names.map((_, row) => row),
  ticktext: names.map((name) => label(name)),
  range: [names.length - 0.5, -0.5],
  ticklabelstandoff: 6,
  fixedrange: true,
  showgrid: false,
  zeroline: false,
  automargin: true,
});

function timeAxis(lastNs) {
  const [name, size] = timeUnit(lastNs);
  return [{ ticklabelstandoff: 4, ticksuffix: ` ${name}`, rangemode: "tozero", zeroline: false, automargin: true }, size];
}

// Each of these makes plotly's traces and layout from a panel's content.
const CHARTS = {
  timeline(bars) {
    const queues = distinct(bars.map((bar) => bar.queue));
    const [xaxis, unit] = timeAxis(Math.max(...bars.map((bar) => bar.end_ns)));
    // The host's bars have no rank, and go after "other kernels".
    const colourOf = (bar) => (bar.kernel_rank ? Math.min(bar.kernel_rank - 1, COLOURS.length) : COLOURS.length + 1);
    const traces = distinct(bars.map(colourOf)).sort((a, b) => a - b).map((index) => {
      const own = bars.filter((bar) => colourOf(bar) === index);
      const [rest, restColour] = own[0].kernel_rank ? ["other kernels", GREY] : ["host", HOST_COLOUR];
      const color = COLOURS[index] ?? restColour;
      // The host's spans nest, so the shorter go on top, and each has an edge.
      const nests = !own[0].kernel_rank && own.every((bar) => bar.dispatches === 1);
      if (nests) own.sort((a, b) => b.busy_ns - a.busy_ns);
      return {
        type: "bar",
        orientation: "h",
        name: index < COLOURS.length ? label(own[0].kernel) : rest,
        y: own.map((bar) => queues.indexOf(bar.queue)),
        base: own.map((bar) => bar.start_ns / unit),
        x: own.map((bar) => (bar.end_ns - bar.start_ns) / unit),
        width: 0.7,
        // The outline keeps a bar in sight when it is narrower than a pixel.
        marker: {
          color,
          line: { color: nests ? HOST_EDGE : color, width: 0.5 },
          opacity: own.map((bar) => 0.25 + 0.75 * bar.busy_share),
        },
        hovertext: own.map((bar) => bar.dispatches === 1
          ? tip(bar.kernel, duration(bar.busy_ns))
          : tip(bar.kernel, `ran longest of ${count(bar.dispatches)}, ${duration(bar.busy_ns)} in all`)),
      };
    });
    const launched = bars.filter((bar) => bar.launch);
    if (launched.length) traces.push(arrows(launched, queues, unit));
    return [traces, { xaxis, yaxis: rowAxis(queues), barmode: "overlay", height: 130 + 28 * queues.length }];
  },

  memory(lines) {
    const [xaxis, unit] = timeAxis(Math.max(...lines.map((line) => line.times_ns.at(-1))));
    const traces = lines.map((line, index) => ({
      mode: line.bytes.length > 1 ? "lines" : "markers",
      name: label(line.name),
      x: line.times_ns.map((ns) => ns / unit),
      y: line.bytes,
      // Kinds often have equal balances, and one solid line would hide the others.
      line: { shape: "hv", width: 1.5, dash: ["solid", "dash", "dot"][index % 3] },
      hovertext: line.bytes.map((bytes) => tip(line.name, `${count(bytes)} bytes`)),
    }));
    const yaxis = { tickformat: "~s", ticksuffix: "B", ticklabelstandoff: 6, rangemode: "tozero", automargin: true };
    return [traces, { xaxis, yaxis, height: 260 }];
  },

  stalls(bars) {
    const kernels = distinct(bars.map((bar) => bar.kernel));
    const traces = distinct(bars.map((bar) => bar.reason)).sort().map((reason) => {
      const own = bars.filter((bar) => bar.reason === reason);
      return {
        type: "bar",
        orientation: "h",
        name: label(reason),
        y: own.map((bar) => kernels.indexOf(bar.kernel)),
        x: own.map((bar) => bar.samples),
        hovertext: own.map((bar) =>
          tip(bar.kernel, `${plain(bar.reason)}: ${count(bar.samples)} samples, ${percent(bar.share)} of its stalls`)),
      };
    });
    const layout = { xaxis: { automargin: true }, yaxis: rowAxis(kernels), barmode: "stack" };
    return [traces, { ...layout, height: 110 + 26 * kernels.length }];
  },

  // Bars, since plotly's icicle chart cannot cut a name to fit, and draws frames too thin to see.
  flame({ unit, frames }, width, focus = frames[0].id) {
    const boxes = flameBoxes(frames, focus, 1 / width);
    const cost = (value) => (unit === "ns" ? duration(value) : `${count(value)} ${plain(unit)}`);
    const hue = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 53, 0);
    const room = (box) => Math.floor((box.share * width) / LETTER_PIXELS) - 1;
    const trace = {
      type: "bar",
      orientation: "h",
      y: boxes.map((box) => box.depth),
      base: boxes.map((box) => box.left),
      x: boxes.map((box) => box.share),
      width: 0.94,
      customdata: boxes.map((box) => box.id),
      text: boxes.map((box) => (room(box) < 3 ? "" : label(box.name, room(box)))),
      textposition: "inside",
      insidetextanchor: "start",
      textangle: 0,
      constraintext: "none",
      textfont: { family: "monospace", size: 11, color: "black" },
      marker: { color: boxes.map((box) => `hsl(${hue(box.name)}, 85%, 70%)`), line: { width: 0.3, color: "white" } },
      hovertext: boxes.map((box) => tip(box.name, `${cost(box.value)}, ${percent(box.value / frames[0].value)}`)),
    };
    const rows = 1 + Math.max(...boxes.map((box) => box.depth));
    const axis = (range) => ({ range, visible: false, fixedrange: true });
    return [[trace], { xaxis: axis([0, 1]), yaxis: axis([rows - 0.5, -0.5]), height: 36 + 18 * rows, showlegend: false }];
  },
};

// One line from each call to the work that it launched, with gaps between them.
function arrows(bars, queues, unit) {
  const color = "rgba(40, 44, 52, 0.45)";
  return {
    name: "launches",
    mode: "lines+markers",
    hoverinfo: "skip",
    x: bars.flatMap((bar) => [bar.launch.start_ns / unit, bar.start_ns / unit, null]),
    y: bars.flatMap((bar) => [queues.indexOf(bar.launch.queue), queues.indexOf(bar.queue), null]),
    line: { color, width: 0.7 },
    marker: { color, symbol: "arrow", angleref: "previous", size: bars.flatMap(() => [0, 7, 0]) },
  };
}

// The frame in focus and its callers fill the width. Its callees follow by name, if wide enough.
function flameBoxes(frames, focusId, leastShare) {
  const byId = new Map(frames.map((frame) => [frame.id, frame]));
  const callees = new Map(frames.map((frame) => [frame.id, []]));
  for (const frame of [...frames].sort((a, b) => a.name.localeCompare(b.name))) callees.get(frame.parent)?.push(frame);

  const focus = byId.get(focusId);
  const boxes = [];
  for (let caller = byId.get(focus.parent); caller; caller = byId.get(caller.parent)) {
    boxes.unshift({ ...caller, left: 0, share: 1 });
  }
  (function place(frame, left) {
    const share = frame.value / focus.value;
    if (share < leastShare) return;
    boxes.push({ ...frame, left, share });
    for (const callee of callees.get(frame.id)) {
      place(callee, left);
      left += callee.value / focus.value;
    }
  })(focus, 0);
  return boxes;
}

async function loadPlotly() {
  const packed = atob(document.getElementById("plotly").text);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = document.createElement("script");
  script.text = await new Response(unpacked).text();
  document.head.append(script);
}

let plotlyLoaded;

async function draw(chart, focus) {
  await (plotlyLoaded ??= loadPlotly());
  const content = JSON.parse(chart.nextElementSibling.text);
  const width = chart.closest("section").clientWidth - 48;
  const [traces, layout] = CHARTS[chart.dataset.kind](content, width, focus);
  const zooming = layout.xaxis.fixedrange ? [] : ["zoom2d", "pan2d", "resetScale2d"];
  chart.style.height = `${layout.height}px`;
  await Plotly.newPlot(
    chart,
    traces.map((trace) => ({ hoverinfo: "text", ...trace })),
    {
      colorway: COLOURS,
      font: { family: "system-ui, sans-serif" },
      margin: { l: 8, r: 8, t: 28, b: 8 },
      hovermode: "closest",
      hoverlabel: { align: "left" },
      showlegend: true,
      legend: { orientation: "h", traceorder: "normal", yref: "container", y: 0, yanchor: "bottom" },
      ...layout,
    },
    { responsive: true, displaylogo: false, modeBarButtons: [[...zooming, "toImage"]] },
  );
  if (chart.dataset.kind === "flame") chart.on("plotly_click", ({ points }) => draw(chart, points[0].customdata));
  chart.classList.add("drawn");
}

// A chart is drawn when it is first shown, so that the page opens quickly however many it has.
function show(menu) {
  const panels = menu.closest("section").querySelectorAll(".panel");
  panels.forEach((panel, index) => (panel.hidden = index !== menu.selectedIndex));
  const chart = panels[menu.selectedIndex].querySelector(".chart:not(.drawn)");
  if (chart) draw(chart).catch((error) => (chart.textContent = `This could not be drawn: ${error}`));
}

for (const menu of document.querySelectorAll("select")) {
  menu.addEventListener("change", () => show(menu));
  show(menu);
}
