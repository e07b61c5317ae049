// Tables like those of tables.html.

// A row is a name, and then its cells. A heading that starts with > is of figures.
function table(headings, rows) {
  const kind = (column) => (headings[column].startsWith(">") ? "n" : "text");
  const heading = (text, column) => element("th", { class: kind(column) }, text.replace(">", ""));
  const row = ([name, ...cells]) =>
    element(
      "tr",
      {},
      element("td", { class: "name" }, element("div", { class: "clipped" }, name)),
      cells.map((cell, index) => element("td", { class: kind(index + 1) }, cell)),
    );
  const top = element("tr", { class: "headings" }, headings.map(heading));
  const made = element("table", {}, top, rows.map(row));
  nameCells(made);
  return element("div", { class: "rows" }, made);
}

// In a narrow window, page.css shows each cell's heading beside it.
function nameCells(made) {
  const [headings, ...rows] = made.rows;
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    const heading = headings.cells[cell.cellIndex].textContent.trim();
    if (heading) cell.dataset.heading = heading;
    cell.classList.toggle("blank", !cell.childElementCount && !cell.textContent.trim());
  }
}
