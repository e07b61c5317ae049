// A colour follows from a name alone, so it is the same in every run and page.

// FNV-1a, and then a round that spreads the last letters over all bits.
function hashOf(name) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 0;
}

// All are light enough for dark text, in either theme.
function nameColour(name, chroma = 0.13) {
  const hash = hashOf(name);
  return `oklch(${68 + 6 * ((hash >>> 16) % 3)}% ${chroma} ${hash % 360})`;
}

function flameColour(name) {
  const hash = hashOf(name);
  return `oklch(${76 + 4 * ((hash >>> 16) % 3)}% 0.12 ${35 + (hash % 65)})`;
}

// Red for more and blue for less, at full strength from double or half.
function changeColour(base, head) {
  const strength = Math.min(1, (2 * Math.abs(head - base)) / Math.max(base, head));
  return `oklch(${88 - 18 * strength}% ${0.17 * strength} ${head > base ? 25 : 255})`;
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
