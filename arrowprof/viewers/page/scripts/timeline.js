// The timeline's controls: what is in view, and what is under the pointer.

const TALLEST_TIMELINE_PIXELS = 600;
const SHORTEST_VIEW_NS = 10;
const LEGEND_KERNELS = 8;
const DRAG_PIXELS = 4;

async function timelineChart(chart, content) {
  new Timeline(chart, content, await readLanes(content));
}

class Timeline {
  gapsShown = [];

  constructor(chart, content, { lanes, shown }) {
    Object.assign(this, { content, lanes, shown });
    this.end = Math.max(content.span_ns, SHORTEST_VIEW_NS);
    this.view = { from: 0, to: this.end, scroll: 0 };
    this.range = element("output");
    this.reset = button("Reset zoom", () => {
      this.gapsShown = [];
      this.show(0, this.end);
    });

    // The canvas stays in place while the lanes scroll, so that there may be any number of them.
    const height = AXIS_PIXELS + shown.at(-1).bottom + 4;
    const style = `height: ${Math.min(height, TALLEST_TIMELINE_PIXELS)}px`;
    this.canvas = element("canvas", { style, tabindex: 0, role: "img", "aria-label": "Timeline" });
    const whole = element("div", { style: `height: ${height}px` }, this.canvas);
    this.scroller = element("div", { class: "lanes", scroll: () => this.paint() }, whole);
    this.painter = new TimelinePainter(this.canvas, content, { lanes, shown });

    const hint =
      "Click a span or drag to zoom. Shift and drag pans; Ctrl and the wheel, or W A S D, do both.";
    chart.append(
      this.toolbar(),
      this.scroller,
      this.legend(),
      element("p", { class: "note" }, hint),
    );
    this.listen();
    drawToFit(this.scroller, () => this.paint());
  }

  toolbar() {
    const input = ({ target }) => {
      this.view.isMarked = target.value ? this.content.names.map(matcher(target.value)) : null;
      this.paint();
    };
    const keydown = ({ key }) =>
      key === "Enter" && this.view.isMarked && this.showLongest(this.view.isMarked);
    return element(
      "div",
      { class: "toolbar" },
      button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
      this.reset,
      this.shown.some((lane) => lane.is_idle && lane.spans) &&
        button("Next longest gap", () => this.showNextGap()),
      searchBox("Search, Enter to zoom", { input, keydown }),
      this.range,
    );
  }

  legend() {
    const { names, work_names } = this.content;
    const entries = names.slice(0, Math.min(work_names, LEGEND_KERNELS)).map((name) => ({
      name,
      colour: nameColour(name),
      click: () => this.showLongest(names.map((other) => other === name)),
    }));
    return legend("The kernels that took longest", entries);
  }

  // Each press goes to the longest gap that has not been shown since the last reset.
  showNextGap() {
    const idle = this.shown.filter((lane) => lane.is_idle);
    const isNew = (lane, span) => !this.gapsShown.some((gap) => gap[0] === lane && gap[1] === span);
    const gap = longestSpan(idle, isNew);
    this.gapsShown = gap ? [...this.gapsShown, gap] : [];
    if (gap) this.showSpan(...gap);
    else this.show(0, this.end);
  }

  listen() {
    const { canvas, view } = this;
    withTip(canvas, (event) => this.describe(!view.selection && this.under(event)));
    canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.drag(event));
    canvas.addEventListener("wheel", (event) => {
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (event.ctrlKey || event.metaKey)
        this.zoom(2 ** clamp(event.deltaY / 100, -1, 1), this.timeAt(event));
      else if (isSideways) this.pan(event.deltaX / canvas.clientWidth);
      else return;
      event.preventDefault();
    });
    const keys = {
      w: () => this.zoom(0.5),
      s: () => this.zoom(2),
      a: () => this.pan(-0.2),
      d: () => this.pan(0.2),
      Escape: () => this.reset.click(),
    };
    canvas.addEventListener(
      "keydown",
      (event) => event.ctrlKey || event.metaKey || keys[event.key]?.(),
    );
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  drag(press) {
    const { canvas, view } = this;
    const pressed = this.timeAt(press);
    const dragging = new AbortController();
    const on = (type, listener) =>
      canvas.addEventListener(type, listener, { signal: dragging.signal });
    let hasMoved = false;
    canvas.setPointerCapture(press.pointerId);
    on("pointermove", (move) => {
      hasMoved ||= Math.abs(move.clientX - press.clientX) >= DRAG_PIXELS;
      if (!hasMoved) return;
      if (press.shiftKey) return this.pan((pressed - this.timeAt(move)) / (view.to - view.from));
      view.selection = [pressed, this.timeAt(move)].sort((one, other) => one - other);
      this.paint();
    });
    on("pointerup", () => {
      const target = !hasMoved && this.under(press);
      if (view.selection) this.show(...view.selection);
      else if (target) this.showSpan(...target);
    });
    on("lostpointercapture", () => {
      dragging.abort();
      view.selection = null;
      this.paint();
    });
  }

  timeAt(event) {
    const { left, width } = this.canvas.getBoundingClientRect();
    return this.view.from + ((event.clientX - left) / width) * (this.view.to - this.view.from);
  }

  // The span under the pointer, as [lane, span].
  under(event) {
    const y = event.clientY - this.canvas.getBoundingClientRect().top - AXIS_PIXELS;
    const down = y + this.view.scroll;
    const lane = y >= 0 && this.shown.find(({ top, bottom }) => top <= down && down < bottom);
    if (!lane) return null;
    const reach = (2 * (this.view.to - this.view.from)) / this.canvas.clientWidth;
    const span = spanAt(
      lane,
      Math.floor((down - lane.top) / LEVEL_PIXELS),
      this.timeAt(event),
      reach,
    );
    return span < 0 ? null : [lane, span];
  }

  describe(target) {
    if (!target) return [];
    const [lane, span] = target;
    const nameOf = (own, index) => (own.is_idle ? "Idle" : this.content.names[own.name_id[index]]);
    const start = lane.start_ns[span];
    const call = launchOf(this.lanes, lane, span);
    return [
      nameOf(lane, span),
      `${quantity(lane.duration_ns[span], "ns")}, from ${fixed(start, 0)} ns`,
      lane.dispatch_id?.[span] >= 0 && `dispatch_id ${lane.dispatch_id[span]}`,
      call &&
        `${quantity(start - lane.call_ns[span], "ns")} after its launch by ${nameOf(...call)}`,
    ];
  }

  zoom(factor, centre = (this.view.from + this.view.to) / 2) {
    this.show(
      centre - (centre - this.view.from) * factor,
      centre + (this.view.to - centre) * factor,
    );
  }

  pan(share) {
    const shift = share * (this.view.to - this.view.from);
    this.show(this.view.from + shift, this.view.to + shift);
  }

  showLongest(isMarked) {
    const target = longestSpan(this.lanes, (lane, span) => isMarked[lane.name_id[span]]);
    if (target) this.showSpan(...target);
  }

  // The span takes the middle third.
  showSpan(lane, span) {
    const [start, duration] = [lane.start_ns[span], lane.duration_ns[span]];
    const { scroller } = this;
    const top = lane.top + lane.level[span] * LEVEL_PIXELS;
    const leastScroll = AXIS_PIXELS + top + LEVEL_PIXELS - scroller.clientHeight;
    scroller.scrollTop = clamp(scroller.scrollTop, leastScroll, top - TITLE_PIXELS);
    this.show(start - duration, start + 2 * duration);
  }

  show(from, to) {
    const length = clamp(to - from, SHORTEST_VIEW_NS, this.end);
    this.view.from = clamp((from + to - length) / 2, 0, this.end - length);
    this.view.to = this.view.from + length;
    this.paint();
  }

  paint() {
    const { view } = this;
    if (!this.canvas.clientWidth) return; // Its panel is hidden.
    view.scroll = this.scroller.scrollTop;
    this.painter.paint(view);
    this.range.value = `${quantity(view.to - view.from, "ns")} of ${quantity(this.end, "ns")}`;
    this.reset.disabled = view.to - view.from >= this.end;
  }
}
