// The flame graph, with its search, and the callers and callees of the function last chosen.

const FRAME_PIXELS = 18;
const NARROWEST_FRAME_PIXELS = 2;
const MOST_NEIGHBOURS = 50;

async function flameChart(chart, content) {
  new FlameGraph(chart, content, await readStacks(content));
}

const rowOf = ({ node, narrow }) => node.depth + (narrow ? 1 : 0);
const placeOf = (box) =>
  `top: ${rowOf(box) * FRAME_PIXELS}px; left: ${100 * box.left}%; width: ${100 * box.share}%`;

function narrowFrames(box) {
  const text = `${counted(box.narrow, "frame")} too narrow to draw`;
  return element("div", { class: "frame narrow", style: placeOf(box), "data-tip": text }, text);
}

function joinNote(binary) {
  const text =
    `Only some recordings have names for ${binary}. Where a call from it would otherwise be in ` +
    "two places, it is one frame in brackets.";
  return element("p", { class: "note" }, text);
}

class FlameGraph {
  options = { isInverted: false, isByThread: false, hasInlined: true, side: "head" };
  chosenName = null;

  constructor(chart, content, { stacks, joined }) {
    this.unit = content.unit;
    this.isDiff = content.base !== null;
    this.allStacks = stacks;
    this.graph = element("div", { class: "flame" });
    this.calls = element("div", { class: "calls" });
    this.matched = element("output");
    this.search = searchBox("Search functions", { input: () => this.draw() });
    this.reset = button("Reset zoom", () => this.zoomTo(this.root));

    const change = (options) => {
      Object.assign(this.options, options);
      this.grow();
      this.draw();
    };
    const views = { down: "Top down", up: "Inverted" };
    const toolbar = element(
      "div",
      { class: "toolbar" },
      choice("View", views, (view) => change({ isInverted: view === "up" })),
      this.isDiff && choice("Widths", { head: "Head", base: "Base" }, (side) => change({ side })),
      content.frames.some((frame) => frame.is_inlined) &&
        checkbox("Inlined frames", true, (hasInlined) => change({ hasInlined })),
      content.threads.some(Boolean) &&
        checkbox("By thread", false, (isByThread) => change({ isByThread })),
      this.reset,
      this.search,
      this.matched,
    );
    chart.append(toolbar, this.graph, this.calls, ...joined.map(joinNote));
    this.grow();
    drawToFit(this.graph, () => this.draw());
  }

  grow() {
    this.stacks = this.options.hasInlined ? this.allStacks : withoutInlined(this.allStacks);
    this.focus = this.root = CallNode.root(this.stacks, this.options);
    this.listCalls();
  }

  zoomTo(node) {
    this.focus = node;
    this.choose(node.frame.is_root || node.frame.is_thread ? null : node.frame.name);
  }

  choose(name) {
    this.chosenName = name;
    this.listCalls();
    this.draw();
  }

  draw() {
    const width = this.graph.clientWidth;
    const isMatch = this.find();
    const boxes = this.focus.boxes(this.options.side, NARROWEST_FRAME_PIXELS / width);
    const rows = 1 + largest(boxes.map(rowOf));
    const frames = element("div", { style: `height: ${rows * FRAME_PIXELS}px` });
    for (const box of boxes) {
      frames.append(box.narrow ? narrowFrames(box) : this.frameElement(box, width, isMatch));
    }
    this.graph.replaceChildren(frames);
    this.reset.disabled = this.focus === this.root;
  }

  // Says what share of all cost is in stacks that have a match, whether or not it is in view.
  find() {
    const matches = matcher(this.search.value);
    const known = new Map();
    const isMatch = (frame) => {
      if (!known.has(frame))
        known.set(frame, !frame.is_root && !frame.is_thread && matches(frame.name));
      return known.get(frame);
    };
    this.matched.value = "";
    if (!this.graph.classList.toggle("searching", Boolean(this.search.value))) return () => false;
    const cost = costOf(this.stacks.filter(({ frames }) => frames.some(isMatch)));
    const share = (side) => percent(cost[side] / this.root[side]);
    this.matched.value = this.isDiff
      ? `Matched: ${share("base")} of the base, ${share("head")} of the head`
      : `Matched: ${share("head")}, ${quantity(cost.head, this.unit)}`;
    return isMatch;
  }

  frameElement(box, width, isMatch) {
    const { node, share } = box;
    const { frame } = node;
    const colour = this.isDiff ? changeColour(node.base, node.head) : flameColour(frame.name);
    const attributes = { class: "frame", style: `${placeOf(box)}; background-color: ${colour}` };
    const text = share * width > 20 && frame.name;
    const made = element("div", { ...attributes, click: () => this.zoomTo(node) }, text);
    made.classList.toggle("inlined", Boolean(frame.is_inlined));
    made.classList.toggle("above", node.depth < this.focus.depth);
    made.classList.toggle("chosen", frame.name === this.chosenName);
    made.classList.toggle("match", isMatch(frame));
    return withTip(made, () => [
      frame.name,
      `Total: ${this.costText(node)}`,
      !this.options.isInverted && `Self: ${this.costText(node.own)}`,
      [frame.is_inlined && "inlined", frame.is_thread && "thread", frame.binary]
        .filter(Boolean)
        .join(", "),
    ]);
  }

  costText({ base, head }, whole = this.root) {
    if (!this.isDiff) return `${quantity(head, this.unit)} (${percent(head / whole.head)})`;
    const change = base ? ` (${signedPercent(head / base - 1)})` : "";
    return `${quantity(base, this.unit)} to ${quantity(head, this.unit)}${change}`;
  }

  listCalls() {
    const name = this.chosenName;
    if (name === null) {
      const hint = "Click a frame to zoom to it, and to list its callers and callees.";
      this.calls.replaceChildren(element("p", { class: "note" }, hint));
      return;
    }
    const stacks = this.stacks.filter(({ frames }) => frames.some((frame) => frame.name === name));
    const whole = costOf(stacks);
    const { side } = this.options;
    const listing = (noun, step) => {
      const found = neighbours(stacks, name, step).sort((one, other) => other[side] - one[side]);
      const rows = found
        .slice(0, MOST_NEIGHBOURS)
        .map((other) => [
          button(other.name, () => this.choose(other.name), { class: "link" }),
          this.costText(other, whole),
        ]);
      const heading = element(
        "h3",
        { class: "clipped" },
        `${counted(found.length, noun)} of ${name}`,
      );
      const body = rows.length > 0 && table(["Function", ">Cost"], rows);
      return element("div", { class: `${noun}s` }, heading, body);
    };
    this.calls.replaceChildren(listing("caller", -1), listing("callee", 1));
  }
}
