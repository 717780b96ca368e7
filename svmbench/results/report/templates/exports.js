// What is in view of a table as text, in the same form as the files that are written beside the page.

function toLatex(table, { columns, rows, footer }) {
  const { align, head, cells, parts, most_rows } = table.latex;
  const frame = rows.length > most_rows ? data.frames.long : data.frames.float;
  // A text that is not listed is plain, or is a number that was worked out here.
  const source = (text, i) =>
    Object.hasOwn(cells[i], text) ? cells[i][text]
    : !table.numeric[i] ? text
    : text.replace(/(\d)e(-?\d+)/, "$1$$\\times 10^{$2}$$").replace(/([\d$])x/, "$1$$\\times$$");
  const tables = parts.map(([caption, all]) => {
    const own = all.filter((i) => columns.includes(i));
    if (own.length === table.keys) return "";
    const line = ({ cells: texts, marks }) => {
      const bold = (text, i) => (marks[i] === "b" ? `\\textbf{\\boldmath ${text}}` : text);
      return `${own.map((i) => bold(source(texts[i], i), i)).join(" & ")} \\\\`;
    };
    const fields = {
      caption,
      align: own.map((i) => align[i]).join(""),
      head: `${own.map((i) => head[i]).join(" & ")} \\\\`,
      body: [...rows.map(line), ...footer.flatMap((row) => ["\\midrule", line(row)])].join("\n"),
    };
    return frame.replace(/\$(\w+)/g, (_, name) => fields[name]);
  });
  return tables.join("");
}

function toMarkdown(table, { columns, rows, footer }) {
  const plain = (text) => text.trim().replace(/\s+/g, " ").replace(/[\\`*_[\]<>|&~$]/g, "\\$&");
  const line = (cell) => `| ${columns.map(cell).join(" | ")} |`;
  const body = [...rows, ...footer].map(({ cells, marks }) =>
    line((i) => (marks[i] === "b" ? `**${plain(cells[i])}**` : plain(cells[i]))),
  );
  const head = [line((i) => plain(table.header[i])), line((i) => (table.numeric[i] ? "--:" : ":--"))];
  return [`**${plain(table.title)}.** ${plain(table.note)}`.trim(), "", ...head, ...body, ""].join("\n");
}

// Text that a spreadsheet could take for a formula gains an apostrophe.
function toCsv(lines) {
  const quoted = (text) => `"${text.replace(/^(?= *[=+\-@\t\r\n'])/, "'").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" ? quoted(value) : Number(value.toPrecision(7)));
  return `\ufeff${lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("")}`;
}
