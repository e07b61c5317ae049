// Long names in little room.

// Both ends are kept, since templates and generated kernels often differ last.
function shortened(name, most) {
  if (name.length <= most) return name;
  const letters = [...name];
  const tail = Math.floor(most / 3);
  return `${letters.slice(0, most - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
}

// Short labels, no two alike. Names that are the same at both ends show where they first differ.
function distinctLabels(names, most) {
  const alike = Map.groupBy(names, (name) => shortened(name, most));
  const labels = names.map((name) => {
    const twins = alike.get(shortened(name, most)).filter((other) => other !== name);
    if (!twins.length) return shortened(name, most);
    const at = largest(twins.map((other) => sharedLength(name, other)));
    const around = name.slice(Math.max(0, at - most / 4), at + most / 3);
    return `${name.slice(0, most / 3)}…${around}…`;
  });
  const isRepeated = (label) => labels.indexOf(label) !== labels.lastIndexOf(label);
  return labels.map((label, index) => (isRepeated(label) ? `${label} #${index + 1}` : label));
}

function sharedLength(one, other) {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

// Whether a name has the text, in any case, or else matches it as a regular expression.
function matcher(text) {
  const plain = (name) => name.toLowerCase().includes(text.toLowerCase());
  try {
    const pattern = new RegExp(text, "i");
    return (name) => plain(name) || pattern.test(name);
  } catch {
    return plain; // Such as `operator(`.
  }
}

// An entry has a name and a colour, and may have `click`.
function legend(title, entries) {
  const labels = distinctLabels(
    entries.map(({ name }) => name),
    48,
  );
  const item = ({ name, colour, click }, index) =>
    element(
      "li",
      { "data-tip": name },
      element("span", { class: "swatch", style: `background: ${colour}` }),
      click ? button(labels[index], click, { class: "link" }) : labels[index],
    );
  return element("ul", { class: "legend", "aria-label": title }, entries.map(item));
}
