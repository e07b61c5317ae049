// The page's one tooltip. A browser's own cuts long names short, and a canvas has none.

const LONGEST_TIP = 4000;
const tipSources = new WeakMap();

// `lines` gives the text for a pointer event over the node: a name first, or no lines for none.
function withTip(node, lines) {
  tipSources.set(node, lines);
  return node;
}

function tipLines(event) {
  for (let node = event.target; node instanceof Element; node = node.parentElement) {
    if (tipSources.has(node)) return tipSources.get(node)(event);
    if (node.dataset.tip) return [node.dataset.tip];
    const overflows = node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight;
    if (node.classList.contains("clipped") && overflows) return [node.textContent];
  }
}

function showTip(event) {
  const tooltip = document.getElementById("tooltip");
  const lines = tipLines(event)?.filter(Boolean);
  tooltip.hidden = !lines?.length;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(...lines.map((line) => element("div", {}, shortened(line, LONGEST_TIP))));
  const { clientWidth, clientHeight } = document.documentElement;
  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = event.clientY + 18 + height < clientHeight;
  tooltip.style.left = `${Math.max(8, Math.min(event.clientX + 12, clientWidth - width - 8))}px`;
  const top = fitsBelow ? event.clientY + 18 : Math.max(8, event.clientY - height - 8);
  tooltip.style.top = `${top}px`;
}

function startTooltips() {
  const hide = () => (document.getElementById("tooltip").hidden = true);
  addEventListener("pointermove", showTip);
  addEventListener("pointerdown", showTip); // A finger does not hover.
  addEventListener("wheel", hide, { passive: true });
  document.documentElement.addEventListener("mouseleave", hide);
}
