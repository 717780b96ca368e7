"""Tables as LaTeX (booktabs) and Markdown. Whatever a user named stays text in both."""

import re

from svmbench.results.table import Cell, Table

# A float cannot break across pages, so a longer table becomes a longtable.
_ROWS_ON_A_PAGE = 45
_LONGEST_UNWRAPPED = 32
_COMPACT = r"\footnotesize\setlength{\tabcolsep}{4pt}"
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Bare, these would be read as an argument of the line break before them.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
    }
)


def to_latex(table: Table) -> str:
    """A float for `\\input`. It needs booktabs, and longtable if it has over 45 rows."""
    align = "".join(_latex_column(table, i) for i in range(len(table.header)))
    caption = _latex_text(f"{table.title}. {table.note}".strip())
    caption = rf"\caption{{{caption}}}\label{{tab:{table.name.replace('_', '-')}}}"
    head = [r"\toprule", _latex_row([Cell(title) for title in table.header]), r"\midrule"]
    body = [_latex_row(row) for row in table.body]
    if table.footer:
        body += [r"\midrule", *map(_latex_row, table.footer)]
    if len(table.body) > _ROWS_ON_A_PAGE:
        start = ["{" + _COMPACT, rf"\begin{{longtable}}{{{align}}}", caption + r" \\"]
        start += [*head, r"\endfirsthead", *head, r"\endhead"]
        end = [r"\end{longtable}}"]
    else:
        start = [r"\begin{table}[htbp]", r"\centering" + _COMPACT, caption + r"\smallskip"]
        start += [rf"\begin{{tabular}}{{{align}}}", *head]
        end = [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*start, *body, r"\bottomrule", *end, ""])


def to_markdown(table: Table) -> str:
    rule = ["--:" if table.is_numeric(i) else ":--" for i in range(len(table.header))]
    rows = [[_markdown_text(title) for title in table.header], rule]
    rows += [[_markdown_cell(cell) for cell in row] for row in (*table.body, *table.footer)]
    caption = f"**{_markdown_text(table.title)}.** {_markdown_text(table.note)}".strip()
    return "\n".join([caption, "", *(f"| {' | '.join(row)} |" for row in rows), ""])


def _latex_column(table: Table, column: int) -> str:
    if table.is_numeric(column):
        return "r"
    is_long = any(len(row[column].text) > _LONGEST_UNWRAPPED for row in table.body)
    return r"p{0.33\linewidth}" if is_long else "l"


def _latex_row(cells: list[Cell]) -> str:
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_cell(cell: Cell) -> str:
    text = _latex_text(cell.text)
    if cell.value is not None:
        text = re.sub(r"e\+?(-?)0*(\d+)", r"$\\times 10^{\1\2}$", text)
        text = re.sub(r"(?<!\S)-", "$-$", text).replace("inf", r"$\infty$")
        text = re.sub(r"(?<=\d)x", r"$\\times$", text)
    return rf"\textbf{{\boldmath {text}}}" if cell.best else text


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(_LATEX))


def _markdown_cell(cell: Cell) -> str:
    text = _markdown_text(cell.text)
    return f"**{text}**" if cell.best else text


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
