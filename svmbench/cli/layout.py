"""Tables and sentences as lines of at most 100 columns."""

import io
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from svmbench.results.table import Table

WIDTH = 100
_GAP = 2


def table_lines(table: Table, expendable: Sequence[str] = ()) -> list[str]:
    """The `expendable` columns are left out, in that order, until it fits. Then cells wrap."""
    rows = [[_printable(cell.text) for cell in row] for row in (*table.body, *table.footer)]
    widths = {
        place: max(cell_len(text) for text in (name, *(row[place] for row in rows)))
        for place, name in enumerate(table.header)
    }
    for name in expendable:
        if name in table.header and sum(widths.values()) + _GAP * (len(widths) - 1) > WIDTH:
            del widths[table.header.index(name)]
    grid = Grid(box=None, pad_edge=False)
    for place in widths:
        numeric = table.is_numeric(place)
        heading = Text(table.header[place])
        grid.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(row[place]) for place in widths))
    Console(file=(text := io.StringIO()), width=WIDTH, color_system=None).print(grid)
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    return [*wrapped(table.title), *lines, *wrapped(table.note)]


def wrapped(sentence: str, indent: str = "  ") -> list[str]:
    text = _printable(sentence)
    return textwrap.wrap(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _printable(text: str) -> str:
    """Without control characters, which a data file could use to rewrite the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
