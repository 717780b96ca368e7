// A table shows the rows and solvers in view. A click on a column's title sorts by it.

const collator = new Intl.Collator("en", { numeric: true });

function selection(table, order) {
  const isOut = (name) => data.solvers.includes(name) && !view.solvers.has(name);
  const columns = range(table.header.length).filter(
    (i) => i < table.keys || !(table.pivoted && isOut(table.header[i])),
  );
  const isIn = (i) =>
    (!table.problems.length || view.problems[table.problems[i]]) && !isOut(table.solvers[i]);
  const stored = (place) => ({ place, cells: table.rows[place], marks: table.marks[place] });
  let rows = table.race !== null ? rankingRows(data.races[table.race]) : range(table.rows.length).filter(isIn).map(stored);
  if (order) rows = sorted(rows, order, table.numeric[order.column]);
  const footer = table.values ? [{ cells: geometricMeans(table, rows), marks: "" }] : [];
  return { columns, rows, footer };
}

// Cells with no number go last in either direction.
function sorted(rows, { column, sign }, isNumeric) {
  const value = (text) => parseFloat(text.replace(/^<?(-?)inf/, "$1Infinity").replace(/^</, ""));
  const keyed = rows.map((row) => ({ row, key: isNumeric ? value(row.cells[column]) : row.cells[column] }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (!isNumeric) return sign * collator.compare(a, b);
    return Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b));
  });
  return keyed.map(({ row }) => row);
}

function tableBlock(node, table) {
  const [grid, scroller] = [node.querySelector("table"), node.querySelector(".scroll")];
  let order = null;
  let shown = null;
  const pages = pager("rows", data.first_rows, draw);
  node.querySelector(".tools").append(
    ...pages.nodes,
    downloadButton("LaTeX", `${table.name}.tex`, () => toLatex(table, shown)),
    downloadButton("Markdown", `${table.name}.md`, () => toMarkdown(table, shown)),
  );

  function sortBy(column) {
    order = { column, sign: order?.column === column ? -order.sign : 1 };
    shown = selection(table, order);
    draw();
    queueMicrotask(() => grid.querySelector("[aria-sort] button").focus());
  }

  // With `joined`, the keys share one column.
  function fill(joined) {
    const columns = shown.columns.filter((i) => !joined || i === 0 || i >= table.keys);
    const classes = (i, mark) =>
      [
        (joined && i === 0) || !table.numeric[i] ? "text" : "",
        i < table.keys ? (joined ? "key joined" : "key") : "",
        { b: "best", s: "short" }[mark] ?? "",
      ].join(" ");
    const keys = (texts, between) => texts.slice(0, table.keys).filter(Boolean).join(between);
    const titles = columns.map((i) => {
      const title = button(joined && i === 0 ? keys(table.header, ", ") : table.header[i], () => sortBy(i));
      const made = element("th", { scope: "col", className: classes(i) }, title);
      if (order?.column === i) made.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      return made;
    });
    const line = ({ cells, marks }) => {
      const text = (i) => (joined && i === 0 ? keys(cells, ", ") : cells[i]);
      return element("tr", {}, ...columns.map((i) => element("td", { className: classes(i, marks[i]) }, text(i))));
    };
    grid.replaceChildren(
      element("thead", {}, element("tr", {}, ...titles)),
      element("tbody", {}, ...pages.take(shown.rows).map(line)),
      element("tfoot", {}, ...shown.footer.map(line)),
    );
  }

  function draw() {
    if (!node.open || node.hidden) return;
    fill(false);
    scroller.classList.toggle("long", grid.tBodies[0].rows.length > data.first_rows);
    // Measured once every block is drawn, so that the page is laid out once.
    queueMicrotask(pin);
  }

  // The keys stay in place while the rest scrolls, so they must leave it room.
  function pin() {
    if (!grid.classList.toggle("pinned", scroller.scrollWidth > scroller.clientWidth)) return;
    const widths = [...grid.tHead.querySelectorAll(".key")].map((title) => title.getBoundingClientRect().width);
    if (sum(widths) > 0.55 * scroller.clientWidth) fill(true);
    for (const row of grid.rows) {
      row.querySelectorAll(".key").forEach((cell, i) => (cell.style.left = `${sum(widths.slice(0, i))}px`));
    }
  }

  node.addEventListener("toggle", draw);
  return () => {
    shown = selection(table, order);
    node.hidden = !shown.rows.length;
    pages.reset();
    draw();
  };
}
