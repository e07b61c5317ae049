// Kernels under the roofs of their GPU, for one level of memory at a time.

function rooflineChart(chart, { kernels, roofs }) {
  const memories = roofs.filter((roof) => roof.level);
  const levels = Object.fromEntries(memories.map(({ level, label }) => [level, label]));
  let level = memories[0]?.level ?? "hbm";
  const area = element("div");
  const draw = () => area.replaceChildren(rooflinePlot(area.clientWidth, kernels, roofs, level));
  const choose = (chosen) => {
    level = chosen;
    draw();
  };
  const row = (kernel) => [
    [element("span", { style: `color: ${nameColour(kernel.kernel)}` }, "● "), kernel.kernel],
    kernel.total_ns === null ? "" : quantity(kernel.total_ns, "ns"),
    number(kernel.gflops),
    kernel.verdict ?? "",
  ];
  if (memories.length)
    chart.append(element("div", { class: "toolbar" }, choice("Memory", levels, choose)));
  chart.append(area, table(["Kernel", ">Time", ">GFLOP/s", "Verdict"], kernels.map(row)));
  drawToFit(area, draw);
}

function rooflinePlot(width, kernels, roofs, level) {
  const intensity = (kernel) => kernel[`ai_${level}`];
  const placed = kernels.filter((kernel) => kernel.gflops > 0 && intensity(kernel) > 0);
  if (!placed.length)
    return element("p", { class: "note" }, "No kernel has both arithmetic and traffic here.");

  const memory = roofs.find((roof) => roof.level === level);
  const ceilings = roofs.filter((roof) => !roof.level);
  const ridges = memory ? ceilings.map(({ peak }) => peak / memory.peak) : [];
  const intensities = [...placed.map(intensity), ...ridges];
  const rates = [...placed.map(({ gflops }) => gflops), ...ceilings.map(({ peak }) => peak)];
  const across = logAxis(smallest(intensities), largest(intensities), width / 70);
  const up = logAxis(smallest(rates), largest(rates), 8);
  const titled = [
    { ...across, title: "FLOPs per byte" },
    { ...up, title: "GFLOP/s" },
  ];
  const { svg, x, y, right } = plot(width, 340, ...titled);

  const roof = (...points) =>
    shape("path", { class: "roof", d: polyline(points.map(([at, rate]) => [x(at), y(rate)])) });
  // Labels go left of the slope, where no kernel can be. Those of like roofs stand side by side.
  let [labelY, labelLeft] = [Infinity, 0];
  ceilings.forEach(({ label, peak }, index) => {
    const start = Math.max(across.low, ridges[index] ?? 0);
    const text = `${label}: ${number(peak)}`;
    const labelRight = Math.min(
      memory ? x(start) - 24 : right,
      labelY - y(peak) < 13 ? labelLeft : Infinity,
    );
    [labelY, labelLeft] = [y(peak), labelRight - 7 * text.length];
    const line = roof([start, peak], [across.high, peak]);
    svg.append(line, shape("text", { x: labelRight, y: labelY, "text-anchor": "end" }, text));
  });
  if (memory) {
    const start = Math.max(across.low, up.low / memory.peak);
    const end = ridges.length ? largest(ridges) : Math.min(across.high, up.high / memory.peak);
    svg.append(
      roof([start, start * memory.peak], [end, end * memory.peak]),
      shape(
        "text",
        { x: right, y: 11, "text-anchor": "end" },
        `${memory.label}: ${number(memory.peak)} GB/s`,
      ),
    );
  }

  const longest = Math.max(1, largest(placed.map(({ total_ns }) => total_ns)));
  for (const kernel of placed) {
    const r = Math.max(4, 12 * Math.sqrt(kernel.total_ns / longest));
    const style = `fill: ${nameColour(kernel.kernel)}; stroke: var(--ink)`;
    const dot = shape("circle", { cx: x(intensity(kernel)), cy: y(kernel.gflops), r, style });
    const [rate, perByte] = [kernel.gflops, intensity(kernel)].map(number);
    const figures = `${rate} GFLOP/s, at ${perByte} FLOPs per byte`;
    svg.append(withTip(dot, () => [kernel.kernel, figures, kernel.verdict]));
  }
  return svg;
}
