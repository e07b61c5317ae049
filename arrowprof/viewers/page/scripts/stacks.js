// Call stacks, and the questions that the flame graph asks of them.
//
// A stack is {frames, thread, base, head}: its frames from the root, and its cost on each side.
// Without a comparison, all cost is the head's. Equal frames are one object.

const PASSED_ON_SHARE = 0.9;

// The stacks, and the binaries whose frames were joined in them.
async function readStacks(content) {
  const [{ frame }, { depth, thread }] = await Promise.all([
    unpack(content.entries),
    unpack(content.stacks),
  ]);
  const threads = content.threads.map((name) => ({
    name: name || "(unnamed thread)",
    is_thread: true,
  }));
  let next = 0;
  const stacks = content.head.map((head, index) => {
    const frames = new Array(depth[index]);
    for (let at = 0; at < frames.length; at++) frames[at] = content.frames[frame[next++]];
    return { frames, thread: threads[thread[index]], base: content.base?.[index] ?? 0, head };
  });
  const joined = content.partly_named.filter((binary) => joinUnnamed(stacks, binary));
  return { stacks, joined };
}

// Where only some recordings have a binary's names, one path would be drawn twice:
//
//     __libc_start_main > __libc_start_call_main > main        [libc.so.6] > [libc.so.6] > main
//
// No name can be lent, as the builds may differ. So both become [libc.so.6] > main. Frames of the
// binary keep their names where they lead to no function that it also calls without a name, or
// where one of them does work of its own. Returns whether any frame lost its name.
function joinUnnamed(stacks, binary) {
  const unnamedCallers = new Map();
  for (const { frames } of stacks) {
    for (const [start, end] of callsOutOf(frames, binary)) {
      const isUnnamed = frames.slice(start, end).every((frame) => frame.is_unnamed);
      if (isUnnamed) unnamedCallers.set(frames[end], frames[start]);
    }
  }
  const isRelay = relays(stacks, binary);
  let hasJoined = false;
  for (const { frames } of stacks) {
    for (const [start, end] of callsOutOf(frames, binary).reverse()) {
      const [caller, run] = [unnamedCallers.get(frames[end]), frames.slice(start, end)];
      if (!caller || !run.every((frame) => frame.is_unnamed || isRelay(frame))) continue;
      hasJoined ||= run.some((frame) => !frame.is_unnamed);
      frames.splice(start, end - start, caller);
    }
  }
  return hasJoined;
}

// Whether nearly all of a frame's cost is passed on out of its binary, as start_thread's is. If the
// program is what lacks names, main and the rest must not lose their calls of malloc.
function relays(stacks, binary) {
  const [total, passedOn] = [new Map(), new Map()];
  for (const { frames, base, head } of stacks) {
    const charge = (costs, some) =>
      new Set(some).forEach((frame) => costs.set(frame, (costs.get(frame) ?? 0) + base + head));
    const own = frames.filter((frame) => frame.binary === binary);
    const calling = callsOutOf(frames, binary).flatMap((bounds) => frames.slice(...bounds));
    charge(total, own);
    charge(passedOn, calling);
  }
  return (frame) => passedOn.get(frame) >= PASSED_ON_SHARE * total.get(frame);
}

// The bounds of each run of the binary's frames that another's frame follows.
function callsOutOf(frames, binary) {
  const runs = [];
  for (let start = 0, at = 0; at < frames.length; at++) {
    if (frames[at].binary === binary) continue;
    if (at > start) runs.push([start, at]);
    start = at + 1;
  }
  return runs;
}

function withoutInlined(stacks) {
  return stacks.map((stack) => ({
    ...stack,
    frames: stack.frames.filter((frame) => !frame.is_inlined),
  }));
}

function costOf(stacks) {
  return { base: sum(stacks.map(({ base }) => base)), head: sum(stacks.map(({ head }) => head)) };
}

// The functions one step from one of this name: its callers if `step` is -1, and its callees if 1.
// As in `arrowprof callers`, a pair counts once in a stack, however often it recurs.
function neighbours(stacks, name, step) {
  const costs = new Map();
  for (const { frames, base, head } of stacks) {
    const names = new Set();
    frames.forEach(
      (frame, at) => frame.name === name && frames[at + step] && names.add(frames[at + step].name),
    );
    for (const other of names) {
      const cost = costs.get(other) ?? { name: other, base: 0, head: 0 };
      cost.base += base;
      cost.head += head;
      costs.set(other, cost);
    }
  }
  return [...costs.values()];
}
