const linked = [...document.querySelectorAll("[data-kernels]")];
const kernelsOf = (element) => element.dataset.kernels.split(" ");

// Only the element's own pane scrolls.
function centre(element) {
  const pane = element.closest(".pane");
  const inner = element.getBoundingClientRect(), outer = pane.getBoundingClientRect();
  pane.scrollTop += inner.top + inner.height / 2 - outer.top - outer.height / 2;
  if (element.matches(".box")) pane.scrollLeft += inner.left + inner.width / 2 - outer.left - outer.width / 2;
}

function choose(source) {
  const wanted = new Set(kernelsOf(source));
  for (const element of linked) element.classList.toggle("chosen", kernelsOf(element).some((n) => wanted.has(n)));
  const panes = [...document.querySelectorAll(".pane")].filter((pane) => !pane.contains(source));
  for (const pane of panes) {
    const first = pane.querySelector(".chosen");
    if (first) centre(first);
  }
  document.querySelector(source.matches(".box") ? "#kernels .chosen" : ".box.chosen")?.scrollIntoView({block: "nearest"});
}

function sortBy(heading) {
  const table = heading.closest("table"), isNumber = heading.matches(".number");
  const largestFirst = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber && heading.cellIndex > 0;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = largestFirst ? "descending" : "ascending";
  const compare = (a, b) =>
    isNumber ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent, "en", {numeric: true});
  const rows = [...table.tBodies[0].rows], column = heading.cellIndex;
  rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (largestFirst ? -1 : 1));
  for (const row of rows) table.tBodies[0].append(row);
}

for (const element of linked) {
  element.addEventListener("click", () => choose(element));
  element.addEventListener("keydown", (event) => event.key === "Enter" && choose(element));
}
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
centre(document.querySelector(".box"));
