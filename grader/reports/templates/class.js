"use strict";
// Sorts, searches and filters the table of students. Without it the whole table is shown.
// Only the rows on show are in the document, which keeps a class of thousands quick.
document.documentElement.classList.add("loading");
document.addEventListener("DOMContentLoaded", () => {
  const table = document.getElementById("roll");
  if (table) enhance(table);
  document.documentElement.classList.remove("loading");
});

function enhance(table) {
  const PAGE = 200;
  const [search, category, shown, more] =
    ["search", "category", "shown", "more"].map((id) => document.getElementById(id));
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const rows = [...body.rows].map((element) => {
    const cells = [...element.cells].map((cell) => cell.textContent.trim());
    return { element, cells, text: fold(`${cells.join(" ")} ${element.dataset.category}`) };
  });
  let limit = PAGE;

  function draw(newLimit) {
    limit = newLimit;
    const words = fold(search.value).split(/\s+/);
    const matches = rows.filter((row) =>
      (!category.value || row.element.dataset.category === category.value) &&
      words.every((word) => row.text.includes(word)));
    const visible = document.createDocumentFragment();
    body.replaceChildren();
    for (const row of matches.slice(0, limit)) visible.append(row.element);
    body.append(visible);
    shown.textContent = matches.length === rows.length ? "" : `${matches.length} of ${rows.length} match`;
    more.hidden = matches.length <= limit;
    more.textContent = `Show more (${matches.length - limit} left)`;
  }

  function sortBy(heading, column) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((first, second) => {
      const a = first.cells[column], b = second.cells[column];
      // A blank is no score, not a low one, so it comes last both ways.
      return a && b ? sign * compare(a, b) : !a - !b;
    });
    draw(PAGE);
  }

  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading, column));
    heading.append(button);
  });
  for (const link of document.querySelectorAll("[data-search]")) {
    link.addEventListener("click", () => {
      search.value = link.dataset.search;
      category.value = "";
      draw(PAGE);
    });
  }
  search.addEventListener("input", () => draw(PAGE));
  category.addEventListener("change", () => draw(PAGE));
  more.addEventListener("click", () => draw(limit * 3));
  window.addEventListener("beforeprint", () => draw(Infinity));
  window.addEventListener("afterprint", () => draw(PAGE));
  document.querySelector(".filters").hidden = false;
  draw(PAGE);
}
