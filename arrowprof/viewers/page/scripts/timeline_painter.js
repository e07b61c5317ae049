// Paints the part of a timeline that is in view. It takes one pass over the spans, and at most one
// rectangle for each pixel of each level, so it needs no coarser copies of a long trace.

const AXIS_PIXELS = 20;
const LETTER_PIXELS = 7.3;
const MOST_ARROWS = 200;

class TimelinePainter {
  #colours = new Map();

  constructor(canvas, content, { lanes, shown }) {
    Object.assign(this, { canvas, content, lanes, shown });
    this.context = canvas.getContext("2d");
  }

  // `view` has from and to, in ns; scroll, in pixels; and perhaps isMarked and a selection.
  paint(view) {
    const { canvas, context } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = themeColour("mono");
    context.textBaseline = "middle";
    Object.assign(this, { view, width, height, scale: width / (view.to - view.from) });

    const [ticks, step] = roundTicks(
      view.from,
      view.to,
      Math.min(width / 130, view.to - view.from),
    );
    for (const ns of ticks) this.fill("wash", this.x(ns), 0, 1, height);
    const inView = this.shown.filter(
      (lane) => this.y(lane.bottom) > 0 && this.y(lane.top) < height + TITLE_PIXELS,
    );
    for (const lane of inView) this.paintLane(lane);
    this.paintLaunches(inView);

    this.fill("paper", 0, 0, width, AXIS_PIXELS);
    this.fill("rule", 0, AXIS_PIXELS - 1, width, 1);
    for (const ns of ticks) {
      this.fill("rule", this.x(ns), 0, 1, AXIS_PIXELS);
      this.write("faint", tickText(ns, "ns", view.to, step), this.x(ns) + 4, AXIS_PIXELS / 2);
    }
    if (this.content.is_cut_short) {
      const end = this.x(this.content.span_ns);
      this.fill("warning", end - 3, 0, 3, height);
      this.write(
        "warning",
        "cut short",
        end - 6 - 9 * LETTER_PIXELS,
        AXIS_PIXELS + TITLE_PIXELS / 2,
      );
    }
    if (view.selection) {
      context.globalAlpha = 0.25;
      const [left, right] = view.selection.map((ns) => this.x(ns));
      this.fill("accent", left, 0, right - left, height);
    }
  }

  x(ns) {
    return (ns - this.view.from) * this.scale;
  }

  y(pixels) {
    return AXIS_PIXELS + pixels - this.view.scroll;
  }

  fill(colour, ...box) {
    this.context.fillStyle = themeColour(colour);
    this.context.fillRect(...box);
  }

  write(colour, text, x, y) {
    this.context.fillStyle = themeColour(colour);
    this.context.fillText(text, x, y);
  }

  // Spans under two pixels wide share their pixel. It has the colour of the longest, and is as
  // strong, or for idle time as tall, as they fill it. A match of the search goes before others.
  paintLane(lane) {
    const { view, scale, context } = this;
    const width = Math.ceil(this.width);
    const { start_ns, duration_ns, level, name_id } = lane;
    const isMarked = name_id && view.isMarked;
    const filled = new Float32Array(lane.levels * width);
    const longest = new Int32Array(lane.levels * width).fill(-1);
    const weight = (span) =>
      duration_ns[span] * scale + (isMarked && isMarked[name_id[span]] ? 2 : 0);
    this.write("faint", lane.name, 2, this.y(lane.top) - TITLE_PIXELS / 2 + 1);
    for (let span = 0, end = firstFrom(lane, view.to); span < end; span++) {
      if (start_ns[span] + duration_ns[span] < view.from) continue;
      const [left, pixels] = [(start_ns[span] - view.from) * scale, duration_ns[span] * scale];
      if (pixels >= 2) {
        this.paintSpan(lane, span, Math.max(left, 0), Math.min(left + pixels, width));
        continue;
      }
      const cell = level[span] * width + clamp(Math.floor(left), 0, width - 1);
      filled[cell] += pixels;
      if (longest[cell] < 0 || weight(span) > weight(longest[cell])) longest[cell] = span;
    }
    longest.forEach((span, cell) => {
      if (span < 0) return;
      const share = Math.min(1, filled[cell]);
      const tall = (LEVEL_PIXELS - 1) * (lane.is_idle ? share : 1);
      this.style(lane, span, lane.is_idle ? 1 : 0.55 + 0.45 * share);
      context.fillRect(
        cell % width,
        this.y(lane.top + (level[span] + 1) * LEVEL_PIXELS) - 1 - tall,
        1,
        tall,
      );
    });
    context.globalAlpha = 1;
  }

  paintSpan(lane, span, left, right) {
    const { context } = this;
    const top = this.y(lane.top + lane.level[span] * LEVEL_PIXELS);
    this.style(lane, span, 1);
    context.fillRect(left, top, right - left - (right - left > 4 ? 1 : 0), LEVEL_PIXELS - 1);
    const room = Math.floor((right - left - 6) / LETTER_PIXELS);
    if (room < 4) return;
    const name = lane.is_idle
      ? quantity(lane.duration_ns[span], "ns")
      : this.content.names[lane.name_id[span]];
    context.fillStyle = "#15181e";
    if (!lane.is_idle || name.length <= room)
      context.fillText(shortened(name, room), left + 3, top + LEVEL_PIXELS / 2);
  }

  // The host's spans are paler than the devices' work.
  style(lane, span, strength) {
    const id = lane.name_id?.[span];
    const key = lane.is_work ? id : -1 - id;
    if (!lane.is_idle && !this.#colours.has(key)) {
      this.#colours.set(key, nameColour(this.content.names[id], lane.is_work ? undefined : 0.04));
    }
    this.context.fillStyle = lane.is_idle ? "#a9aeb8" : this.#colours.get(key);
    this.context.globalAlpha = this.view.isMarked && !this.view.isMarked[id] ? 0.15 : strength;
  }

  // An arrow from each call to its work, once few enough are in view to tell them apart.
  paintLaunches(inView) {
    const { context, view } = this;
    const launched = [];
    for (const lane of inView.filter((each) => each.is_work)) {
      for (
        let span = firstFrom(lane, view.from), end = firstFrom(lane, view.to);
        span < end;
        span++
      ) {
        if (lane.call_lane[span] >= 0 && launched.push([lane, span]) > MOST_ARROWS) return;
      }
    }
    const middle = (lane, span) => this.y(lane.top + (lane.level[span] + 0.5) * LEVEL_PIXELS);
    context.strokeStyle = context.fillStyle = themeColour("ink");
    context.globalAlpha = launched.length > 20 ? 0.25 : 0.6;
    for (const [lane, span] of launched) {
      const [x, y] = [this.x(lane.start_ns[span]), middle(lane, span)];
      const [fromX, fromY] = [
        this.x(lane.call_ns[span]),
        middle(...launchOf(this.lanes, lane, span)),
      ];
      const angle = Math.atan2(fromY - y, fromX - x);
      const along = (turn, length) => [
        x + length * Math.cos(angle + turn),
        y + length * Math.sin(angle + turn),
      ];
      // Far out of view, a canvas loses a line's direction.
      const length = Math.min(Math.hypot(fromX - x, fromY - y), 1e4);
      context.stroke(new Path2D(polyline([along(0, length), [x, y]])));
      context.fill(new Path2D(polyline([along(0.4, 7), [x, y], along(-0.4, 7)])));
    }
    context.globalAlpha = 1;
  }
}
