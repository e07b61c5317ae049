// A timeline's lanes. Each has arrays with an entry per span, in the order of their starts.

const TITLE_PIXELS = 17;
const LEVEL_PIXELS = 16;
const MOST_LEVELS = 128;
const DEEP_LEVELS = 12;

// The lanes by id, and as they are shown: after a device's lanes comes one for its idle time.
// Deep lanes of the host, such as Python's stacks, come last, to leave the devices in view.
async function readLanes(content) {
  const columns = await unpack(content.spans);
  let first = 0;
  const lanes = content.lanes.map((lane) => {
    const own = Object.entries(columns).map(([name, all]) => [
      name,
      all.subarray(first, first + lane.spans),
    ]);
    first += lane.spans;
    return stacked({ ...lane, ...Object.fromEntries(own) });
  });
  const isDeep = (lane) => !lane.is_work && lane.levels > DEEP_LEVELS;
  const shown = lanes.toSorted((one, other) => isDeep(one) - isDeep(other));
  for (const device of content.devices) {
    const own = lanes.filter((lane) => lane.device === device.name);
    if (own.length) shown.splice(shown.indexOf(own.at(-1)) + 1, 0, idleLane(device, own));
  }
  let top = 0;
  for (const lane of shown) {
    lane.top = top + TITLE_PIXELS;
    lane.bottom = top = lane.top + lane.levels * LEVEL_PIXELS;
  }
  return { lanes, shown };
}

// Each span takes the first level that is free, so a nested one is below that around it.
function stacked(lane) {
  const { start_ns, duration_ns } = lane;
  const level = new Uint8Array(lane.spans);
  const freeFrom = [];
  for (let span = 0; span < lane.spans; span++) {
    let at = 0;
    while (at < MOST_LEVELS - 1 && at < freeFrom.length && freeFrom[at] > start_ns[span]) at++;
    level[span] = at;
    freeFrom[at] = start_ns[span] + duration_ns[span];
  }
  return { ...lane, level, levels: Math.max(1, freeFrom.length) };
}

// With starts and ends each sorted, nothing runs wherever the n-th end is before the next start.
function idleLane(device, lanes) {
  const count = sum(lanes.map((lane) => lane.spans));
  const [starts, ends] = [new Float64Array(count), new Float64Array(count)];
  let next = 0;
  for (const { start_ns, duration_ns, spans } of lanes) {
    starts.set(start_ns, next);
    for (let span = 0; span < spans; span++) ends[next++] = start_ns[span] + duration_ns[span];
  }
  starts.sort();
  ends.sort();
  // The gaps are written over the entries that have been read.
  let spans = 0;
  for (let at = 0; at + 1 < count; at++) {
    const idle = starts[at + 1] - ends[at];
    if (idle > 0) [ends[spans], starts[spans++]] = [ends[at], idle];
  }
  const name = `${device.name}, idle: ${percent(device.idle_ns / device.span_ns)}`;
  return stacked({ name, is_idle: true, spans, start_ns: ends, duration_ns: starts });
}

// The span of a level that is at a time, or else the longest within `reach` of it; -1 for none.
// The last level may have several there, of which the latest is painted on top.
function spanAt(lane, level, ns, reach) {
  const { start_ns, duration_ns } = lane;
  let [found, nearby] = [-1, -1];
  for (let span = 0; span < lane.spans && start_ns[span] <= ns + reach; span++) {
    const end = start_ns[span] + duration_ns[span];
    if (lane.level[span] !== level || end < ns - reach) continue;
    if (start_ns[span] <= ns && ns <= end && duration_ns[span] >= reach) found = span;
    if (nearby < 0 || duration_ns[span] > duration_ns[nearby]) nearby = span;
  }
  return found < 0 ? nearby : found;
}

// The first span of a lane that starts at a time or later.
function firstFrom(lane, ns) {
  let [low, high] = [0, lane.spans];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (lane.start_ns[middle] < ns) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The call that launched a span, as [lane, span]. Of those that start together it is the innermost.
function launchOf(lanes, lane, span) {
  const callLane = lanes[lane.call_lane?.[span]];
  return callLane && [callLane, firstFrom(callLane, lane.call_ns[span] + 1) - 1];
}

// The longest span that is wanted, as [lane, span].
function longestSpan(lanes, isWanted) {
  let [longest, most] = [null, -1];
  for (const lane of lanes) {
    for (let span = 0; span < lane.spans; span++) {
      if (lane.duration_ns[span] > most && isWanted(lane, span)) {
        [longest, most] = [[lane, span], lane.duration_ns[span]];
      }
    }
  }
  return longest;
}
