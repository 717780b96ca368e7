"""Tables and sentences as lines of at most 100 columns."""

import io
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from svmbench.results.table import Table

WIDTH = 100
_GAP = 2
_FIRST_TO_GO, _LAST_TO_GO = ("train", "iterations"), ("n_sv", "kkt")


def table_lines(table: Table, keys: int = 0) -> list[str]:
    """The first `keys` columns say what a row is about.

    Until the table fits, minor columns go and keys become headings. After that, cells wrap.
    """
    header = table.header
    rows = [[_printable(cell.text) for cell in row] for row in (*table.body, *table.footer)]
    widths = {
        place: max(cell_len(text) for text in (name, *(row[place] for row in rows)))
        for place, name in enumerate(header)
    }

    def fits() -> bool:
        return sum(widths.values()) + _GAP * (len(widths) - 1) <= WIDTH

    headings = []
    for name in (*_FIRST_TO_GO, *header[:keys][:1], *_LAST_TO_GO, *header[1:keys]):
        if name in header and not fits():
            del widths[place := header.index(name)]
            headings += [place] if place < keys else []

    lines = wrapped(table.title)
    for values, section in groupby(rows, lambda row: [row[place] for place in headings]):
        named = zip(headings, values, strict=True)
        if heading := " ".join(f"{header[place]}={value}" for place, value in named if value):
            lines += ["", *wrapped(heading)]
        grid = Grid(box=None, pad_edge=False)
        for place, width in widths.items():
            grid.add_column(
                Text(header[place]),
                justify="right" if table.is_numeric(place) else "left",
                overflow="fold",
                width=width if fits() else None,
            )
        for row in section:
            grid.add_row(*(Text(row[place]) for place in widths))
        lines += _rendered(grid, WIDTH)
    return [*lines, *wrapped(table.note)]


def continued_lines(table: Table, keys: int) -> list[str]:
    """Columns that do not fit go into another table below, beside the first `keys` again."""
    texts = [table.header, *([cell.text for cell in row] for row in (*table.body, *table.footer))]
    widths = [_GAP + max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    room = WIDTH + _GAP - sum(widths[:keys])
    parts: list[list[int]] = [[]]
    for place in range(keys, len(widths)):
        if parts[-1] and sum(widths[each] for each in parts[-1]) + widths[place] > room:
            parts.append([])
        parts[-1].append(place)
    lines = wrapped(table.title)
    for part in parts:
        lines += [*table_lines(_columns(table, [*range(keys), *part])), ""]
    return [*lines[:-1], *wrapped(table.note)]


def _columns(table: Table, places: list[int]) -> Table:
    header = [table.header[place] for place in places]
    rows = [[row[place] for place in places] for row in (*table.body, *table.footer)]
    return Table(table.name, "", header, rows)


def wrapped(sentence: str) -> list[str]:
    """Lines after the first are indented."""
    lines = _rendered(Text(_printable(sentence)), WIDTH - _GAP) if sentence else []
    return [*lines[:1], *(" " * _GAP + line for line in lines[1:])]


def _rendered(content: Grid | Text, width: int) -> list[str]:
    Console(file=(text := io.StringIO()), width=width, color_system=None).print(content)
    return [line.rstrip() for line in text.getvalue().splitlines()]


def _printable(text: str) -> str:
    """Without control characters, which a data file could use to rewrite the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
