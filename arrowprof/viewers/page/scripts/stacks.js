// Call stacks, and the questions that the flame graph asks of them.
//
// A stack is {frames, thread, base, head}: its frames from the root, and its cost on each side.
// Without a comparison, all cost is the head's. Equal frames are one object.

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
  for (const binary of content.partly_named) joinUnnamed(stacks, binary);
  return stacks;
}

// Where only some recordings have a binary's names, one path would be drawn twice:
//
//     __libc_start_main > __libc_start_call_main > main        [libc.so.6] > [libc.so.6] > main
//
// No name can be lent, as the builds may differ. So both become [libc.so.6] > main. Frames of the
// binary keep their names where they lead to no function that it also calls without a name.
function joinUnnamed(stacks, binary) {
  const unnamedCallers = new Map();
  for (const { frames } of stacks) {
    for (const [start, end] of callsOutOf(frames, binary)) {
      const isUnnamed = frames.slice(start, end).every((frame) => frame.is_unnamed);
      if (isUnnamed) unnamedCallers.set(frames[end], frames[start]);
    }
  }
  for (const { frames } of stacks) {
    for (const [start, end] of callsOutOf(frames, binary).reverse()) {
      const caller = unnamedCallers.get(frames[end]);
      if (caller) frames.splice(start, end - start, caller);
    }
  }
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
