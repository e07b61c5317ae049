// Axes for the charts that are drawn as SVG.

// Round values from low to high, at most about `most` of them, and the step between them.
function roundTicks(low, high, most) {
  const least = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= least);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return [Array.from({ length: count }, (_, index) => (first + index) * step + 0), step];
}

// An axis has `share`, which says how far along it a value is, and `ticks` of values with texts.
function linearAxis(low, high, unit, mostTicks) {
  if (high <= low) high = low + 1;
  const [values, step] = roundTicks(low, high, mostTicks);
  return {
    share: (value) => (value - low) / (high - low),
    ticks: values.map((value) => [value, tickText(value, unit, high, step)]),
  };
}

function logAxis(least, most, mostTicks) {
  const low = Math.floor(Math.log10(least) - 0.1);
  const high = Math.ceil(Math.log10(most) + 0.1);
  const stride = Math.ceil((high - low) / mostTicks);
  const powers = Array.from(
    { length: 1 + (high - low) / stride },
    (_, index) => low + index * stride,
  );
  return {
    low: 10 ** low,
    high: 10 ** high,
    share: (value) => (Math.log10(value) - low) / (high - low),
    ticks: powers.map((power) => [10 ** power, tickText(10 ** power, "")]),
  };
}

// An SVG with its grid, and functions from values to its pixels. An axis may have a `title`.
function plot(width, height, across, up) {
  const [left, right] = [56, width - 20];
  const [top, bottom] = [up.title ? 26 : 16, height - (across.title ? 36 : 20)];
  const x = (value) => left + across.share(value) * (right - left);
  const y = (value) => bottom - up.share(value) * (bottom - top);
  const svg = shape(
    "svg",
    { width, height },
    across.ticks.flatMap(([value, text]) => [
      shape("line", { class: "grid", x1: x(value), x2: x(value), y1: top, y2: bottom }),
      shape("text", { x: x(value), y: bottom + 14, "text-anchor": "middle" }, text),
    ]),
    up.ticks.flatMap(([value, text]) => [
      shape("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    across.title && shape("text", { x: right, y: height - 4, "text-anchor": "end" }, across.title),
    up.title && shape("text", { x: 0, y: 11 }, up.title),
  );
  const shareAt = (event) =>
    (event.clientX - svg.getBoundingClientRect().left - left) / (right - left);
  return { svg, x, y, top, bottom, right, shareAt };
}

const polyline = (points) =>
  `M${points.map((point) => point.map((at) => at.toFixed(1))).join("L")}`;
