// Making elements. Children are nodes or text, and never markup, so a user's names stay text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

// An attribute that is a function listens for the event of its name.
function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(text, click, attributes = {}) {
  return element("button", { type: "button", click, ...attributes }, text);
}

function searchBox(placeholder, listeners) {
  const attributes = {
    type: "search",
    autocomplete: "off",
    placeholder,
    "aria-label": placeholder,
  };
  return element("input", { ...attributes, ...listeners });
}

function checkbox(text, checked, changed) {
  const change = (event) => changed(event.target.checked);
  const box = element("input", { type: "checkbox", autocomplete: "off", checked, change });
  return element("label", {}, box, text);
}

// `options` has the text of each value.
function choice(text, options, changed) {
  const items = Object.entries(options).map(([value, name]) => element("option", { value }, name));
  const change = (event) => changed(event.target.value);
  return element("label", {}, text, element("select", { autocomplete: "off", change }, items));
}

// Draws now, and again when the node's width changes.
function drawToFit(node, draw) {
  let width = node.clientWidth;
  draw(width);
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== width) {
      width = node.clientWidth;
      requestAnimationFrame(() => draw(width));
    }
  }).observe(node);
}
