// Memory in use over time, a line for each device and pool.

function memoryChart(chart, { span_ns, lines, is_cut_short }) {
  const colourOf = (index) => `var(--series-${index % 12})`;
  const area = element("div");
  const entries = lines.map(({ name }, index) => ({ name, colour: colourOf(index) }));
  chart.append(area, legend("Pools", entries));

  drawToFit(area, (width) => {
    const least = Math.min(0, smallest(lines.flatMap((line) => line.bytes)));
    const up = linearAxis(least, largest(lines.map((line) => line.peak_bytes)), "bytes", 5);
    const across = linearAxis(0, span_ns, "ns", width / 110);
    const { svg, x, y, top, bottom, right, shareAt } = plot(width, 220, across, up);
    lines.forEach(({ times_ns, bytes }, index) => {
      const steps = times_ns.map((ns, at) => `H${x(ns).toFixed(1)}V${y(bytes[at]).toFixed(1)}`);
      // Pools often hold the same, and one solid line would hide the others.
      const dashes = ["none", "6 3", "2 3"][index % 3];
      const style = `stroke: ${colourOf(index)}; stroke-dasharray: ${dashes}`;
      const d = `M${x(times_ns[0])},${y(0)}${steps.join("")}H${right}`;
      svg.append(shape("path", { class: "line", style, d }));
    });
    if (is_cut_short) {
      svg.append(
        shape("line", { class: "cut", x1: right, x2: right, y1: top, y2: bottom }),
        shape("text", { class: "cut", x: right, y: top - 4, "text-anchor": "end" }, "cut short"),
      );
    }
    const tip = (event) => memoryAt(lines, clamp(shareAt(event), 0, 1) * span_ns);
    area.replaceChildren(withTip(svg, tip));
  });
}

function memoryAt(lines, ns) {
  const reading = ({ name, times_ns, bytes, peak_bytes }) => {
    const used = bytes[times_ns.findLastIndex((time) => time <= ns)] ?? 0;
    return `${name}: ${quantity(used, "bytes")}, peak ${quantity(peak_bytes, "bytes")}`;
  };
  return [`At ${quantity(ns, "ns")}`, ...lines.map(reading)];
}
