"""Tables as LaTeX (booktabs) that fit the text width of an `article`. Users' names stay text.

Long cells wrap, and columns that still do not fit go into further tables beside the same keys.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from string import Template

from svmbench.results.table import Table

# Widths are in em. An article's line holds this many at \footnotesize, at 10, 11 and 12 pt.
_LINE, _GAP = 38.5, 0.95
_KEYS_WIDTH, _CAPTION_WORD = 24, 20
_WRAP_AT = (math.inf, 20, 14, 10, 8)
_BOLD = 1.16
# Upper bounds on the letters of Computer Modern; any other counts as 1.1.
_WIDTHS = (
    dict.fromkeys("ABCDEFGHIJKLNOPQRSTUVXYZ+=<>&_x", 0.8)
    | dict.fromkeys("abdhknpquvy", 0.56)
    | dict.fromkeys("0123456789ceogz*/", 0.5)
    | dict.fromkeys("frst()", 0.4)
    | dict.fromkeys(" .,:;ijl-", 0.34)
)
# A float cannot break across pages, so a table of more lines becomes a longtable.
_LINES_ON_A_PAGE = 42
# In a bold cell, an em would be wider.
_COMPACT = r"\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\unitlength}{1em}"
_HEAD = "\\toprule\n$head\n\\midrule\n"
FLOAT = (
    f"\\begin{{table}}[htbp]\n\\centering{_COMPACT}\n$caption\\smallskip\n"
    f"\\begin{{tabular}}{{@{{}}$align@{{}}}}\n{_HEAD}$body\n\\bottomrule\n"
    "\\end{tabular}\n\\end{table}\n"
)
LONG = (
    f"{{{_COMPACT}\n\\begin{{longtable}}{{@{{}}$align@{{}}}}\n$caption \\\\\n"
    f"{_HEAD}\\endfirsthead\n{_HEAD}\\endhead\n$body\n\\bottomrule\n\\end{{longtable}}}}\n"
)
_ESCAPES = str.maketrans(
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


@dataclass(frozen=True)
class Typeset:
    """A table's pieces, from which the report's page also builds the rows that are in view.

    `cells` has, for each column, the LaTeX of each text that is not its own LaTeX. `parts` are the
    caption and the columns of each table. With over `most_rows` they are longtables.
    """

    align: str
    head: list[str]
    cells: list[dict[str, str]]
    parts: list[tuple[str, list[int]]]
    most_rows: int


def typeset(table: Table) -> Typeset:
    columns, rows = range(len(table.header)), [*table.body, *table.footer]
    # Whether each text is a number, and how wide it is.
    texts: list[dict[str, tuple[bool, float]]] = [{} for _ in columns]
    for column, own in enumerate(texts):
        for text, value, best, _ in sorted({row[column] for row in rows}, key=lambda c: c.best):
            is_number = value is not None
            own[text] = is_number, _width(text, is_number) * (_BOLD if best else 1)
    natural = [max((width for _, width in own.values()), default=0) for own in texts]
    fits = (_fit(table, natural, wrap_at) for wrap_at in _WRAP_AT)
    widths, parts = min(filter(None, fits), key=lambda fit: len(fit[1]))
    align = "".join("r" if table.is_numeric(column) else "l" for column in columns)
    head = [_cell(table.header[i], False, None, widths[i], align[i], "b") for i in columns]
    cells = [
        {
            text: source
            for text, (is_number, width) in texts[i].items()
            if (source := _cell(text, is_number, width, widths[i], align[i], "t")) != text
        }
        for i in columns
    ]
    lines = max(
        math.ceil(1.3 * natural[i] / widths[i]) if natural[i] > widths[i] else 1 for i in columns
    )
    head_lines = max(math.ceil(1.3 * _width(table.header[i]) / widths[i]) for i in columns)
    most_rows = (_LINES_ON_A_PAGE - head_lines - len(table.note) // 60) // lines
    captions = [_caption(table, part, len(parts)) for part in range(len(parts))]
    return Typeset(align, head, cells, list(zip(captions, parts, strict=True)), most_rows)


def to_latex(table: Table, pieces: Typeset | None = None) -> str:
    """Floats for `\\input`. They need booktabs and longtable."""
    pieces, tables = pieces or typeset(table), []
    for caption, columns in pieces.parts:
        lines = [
            " & ".join(
                rf"\textbf{{\boldmath {source}}}" if row[i].best else source
                for i in columns
                for source in [pieces.cells[i].get(row[i].text, row[i].text)]
            )
            + r" \\"
            for row in (*table.body, *table.footer)
        ]
        lines[len(table.body) : len(table.body)] = [r"\midrule"] * bool(table.footer)
        frame = Template(LONG if len(table.body) > pieces.most_rows else FLOAT)
        head = " & ".join(pieces.head[i] for i in columns) + r" \\"
        align = "".join(pieces.align[i] for i in columns)
        body = "\n".join(lines)
        tables.append(frame.substitute(align=align, caption=caption, head=head, body=body))
    return "".join(tables)


def _fit(
    table: Table, natural: list[float], wrap_at: float
) -> tuple[list[float], list[list[int]]] | None:
    """Each column's width, and the columns of each part; None if some column fits no part."""
    is_last = wrap_at == _WRAP_AT[-1]
    # A heading may be narrower than a number, which must not break.
    heads = [min(_width(title), wrap_at - 3 * is_last) for title in table.header]
    widths = [max(1.2, head, min(own, wrap_at)) for head, own in zip(heads, natural, strict=True)]
    keys = list(range(table.keys))
    while (
        is_last
        and sum(widths[i] + _GAP for i in keys) > _KEYS_WIDTH
        and max(widths[: len(keys)]) > 1.3
    ):
        widths[max(keys, key=widths.__getitem__)] -= 0.1
    parts = [keys]
    for column in range(table.keys, len(widths)):
        if sum(widths[i] + _GAP for i in parts[-1]) + widths[column] > _LINE:
            if parts[-1] == keys and not is_last:
                return None
            parts.append(keys)
        parts[-1] = [*parts[-1], column]
    too_wide = any(sum(widths[i] + _GAP for i in part) - _GAP > _LINE for part in parts)
    return None if too_wide and not is_last else (widths, parts)


def _caption(table: Table, part: int, parts: int) -> str:
    title = f"{table.title} ({part + 1} of {parts})" if parts > 1 else table.title
    text = _words(f"{title}. {'' if part else table.note}", False, _CAPTION_WORD)
    label = table.name.replace("_", "-") + (f"-{part + 1}" if part else "")
    return rf"\caption{{{text}}}\label{{tab:{label}}}"


def _cell(text: str, is_number: bool, width: float | None, room: float, align: str, at: str) -> str:
    if (_width(text) if width is None else width) <= room:
        return _source(" ".join(text.split()), is_number)
    ragged = r"\raggedleft" if align == "r" else r"\raggedright"
    box = rf"\parbox[{at}]{{{room:.1f}\unitlength}}"
    return rf"{box}{{{ragged}\strut {_words(text, is_number, room)}\strut}}"


def _words(text: str, is_number: bool, room: float) -> str:
    """A word that is wider than the room may break after a sign, or failing that anywhere."""
    words = []
    for word in text.split():
        if _width(word, is_number) <= room:
            words.append(_source(word, is_number))
            continue
        pieces = re.findall(r"[^\W_]*[\W_]|[^\W_]+", word)
        pieces = [p for piece in pieces for p in ([piece] if _width(piece) <= room else piece)]
        words.append(r"\allowbreak{}".join(_source(piece, False) for piece in pieces))
    return " ".join(words)


def _source(text: str, is_number: bool) -> str:
    if is_number and text.replace(".", "").isdigit():
        return text
    text = re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))
    if is_number:
        text = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r"$\\times 10^{\1\2}$", text)
        text = re.sub(r"(?<![^\s(])-", "$-$", text).replace("inf", r"$\infty$")
        text = re.sub(r"(?<=[\d$])x", r"$\\times$", text)
    return text


@lru_cache(4096)
def _width(text: str, is_number: bool = False) -> float:
    # In a number, e-7 becomes a power of ten and - a minus.
    typeset = 1.3 * len(re.findall(r"\de", text)) + 0.45 * text.count("-") if is_number else 0
    return sum(_WIDTHS.get(letter, 1.1) for letter in text) + typeset
