// A node of a flame graph: the stacks that begin alike. Only nodes that are drawn are ever made.

class CallNode {
  #children;

  // `frameAt` gives a stack's frame at a depth, and so decides which way the tree grows.
  constructor(frame, stacks, frameAt, parent = null) {
    Object.assign(this, { frame, stacks, frameAt, parent }, costOf(stacks));
    this.depth = parent ? parent.depth + 1 : 0;
  }

  static root(stacks, { isInverted, isByThread }) {
    const frameAt = ({ frames, thread }, depth) => {
      if (isByThread && depth === 0) return thread;
      const at = isByThread ? depth - 1 : depth;
      return frames[isInverted ? frames.length - 1 - at : at];
    };
    return new CallNode({ name: "all", is_root: true }, stacks, frameAt);
  }

  get children() {
    this.#children ??= [...Map.groupBy(this.stacks, (stack) => this.frameAt(stack, this.depth))]
      .filter(([frame]) => frame)
      .map(([frame, stacks]) => new CallNode(frame, stacks, this.frameAt, this));
    return this.#children;
  }

  // The cost of the stacks that end here.
  get own() {
    return costOf(this.stacks.filter((stack) => !this.frameAt(stack, this.depth)));
  }

  // This node and those above it fill the width. Those below follow, the costliest first. The
  // children that are too narrow to draw share one box, which has their parent and their number.
  boxes(side, leastShare) {
    const boxes = [{ node: this, left: 0, share: 1 }];
    for (let { node, left, narrow } of boxes) {
      if (narrow) continue;
      const shareOf = (child) => child[side] / this[side];
      const children = node.children.toSorted((one, other) => other[side] - one[side]);
      const wide = children.filter((child) => shareOf(child) >= leastShare);
      for (const child of wide) {
        boxes.push({ node: child, left, share: shareOf(child) });
        left += shareOf(child);
      }
      const rest = children.slice(wide.length).filter((child) => child[side] > 0);
      const share = sum(rest.map(shareOf));
      if (share >= leastShare) boxes.push({ node, left, share, narrow: rest.length });
    }
    for (let node = this.parent; node; node = node.parent) boxes.push({ node, left: 0, share: 1 });
    return boxes;
  }
}
