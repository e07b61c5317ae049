// Figures as people read them, like arrowprof/core/quantities.py.

const SCALES = {
  ns: [
    ["s", 1e9],
    ["ms", 1e6],
    ["µs", 1e3],
    ["ns", 1],
  ],
  bytes: [
    ["GB", 1e9],
    ["MB", 1e6],
    ["kB", 1e3],
    ["B", 1],
  ],
};

function scaleOf(value, unit) {
  return SCALES[unit].find(([, size]) => Math.abs(value) >= size) ?? SCALES[unit].at(-1);
}

function fixed(value, decimals) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", digits);
}

function number(value) {
  return Math.abs(value) >= 1000 ? fixed(value, 0) : String(+value.toPrecision(4));
}

function quantity(value, unit) {
  if (!Object.hasOwn(SCALES, unit)) return `${number(value)} ${unit}`;
  const [name, size] = scaleOf(value, unit);
  return `${fixed(value / size, size > 1 ? 2 : 0)} ${name}`;
}

// A value on an axis that reaches `largest`, with the decimals that tell it from one `step` on.
function tickText(value, unit, largest, step) {
  if (!Object.hasOwn(SCALES, unit)) {
    return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
  }
  const [name, size] = scaleOf(largest, unit);
  return `${fixed(value / size, Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${name}`;
}

const percent = (share) => `${fixed(100 * share, 1)}%`;
const signedPercent = (share) => (share < 0 ? "" : "+") + percent(share);
const counted = (count, noun) => `${fixed(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
