// A click on a column's title sorts by it. Cells with no number go last in either direction.
for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => {
    const body = header.closest("table").tBodies[0];
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const isText = header.classList.contains("text");
    const collator = new Intl.Collator("en", { numeric: true });
    const keyed = [...body.rows].map((row) => {
      const text = row.cells[header.cellIndex].textContent;
      return { row, key: isText ? text : parseFloat(text.replace(/^(-?)inf/, "$1Infinity")) };
    });
    keyed.sort(({ key: a }, { key: b }) => {
      if (isText) return sign * collator.compare(a, b);
      return Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b));
    });
    body.append(...keyed.map(({ row }) => row));
  });
}
