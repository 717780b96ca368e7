"""Which character parts the cells of a text table, and its rows under that choice."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import mode
from typing import Any, NamedTuple

from svmbench.data.cells import folded, is_number
from svmbench.data.labels import holds
from svmbench.data.limits import MAX_LINE_LENGTH
from svmbench.data.schema import Layout, Schema
from svmbench.errors import InputError

SPACES = " "


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


class Dialect(NamedTuple):
    """`SPACES` stands for any run of spaces and tabs. Unless `quoted`, a quote is plain text."""

    separator: str
    quoted: bool = True

    def rows(self, lines: Iterable[str], strict: bool = True) -> Iterator[Row]:
        """Every row with anything in it, its cells stripped."""
        if self.separator == SPACES:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        elif self.quoted:
            padded = re.compile(rf'("(?:[^"]|"")*+")(?: +(?=[{self.separator}\n]))?')
            lines = (padded.sub(r"\1", line) if '" ' in line else line for line in lines)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        form: Any = {"delimiter": self.separator, "quotechar": '"' if self.quoted else None}
        reader, done = csv.reader(lines, skipinitialspace=True, strict=strict, **form), 0
        try:
            for cells in reader:
                if any(cells := list(map(str.strip, cells))):
                    yield Row(done + 1, reader.line_num, cells)
                done = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"line {done + 1} opens a quote that does not close at the end of its cell; "
                "close it, and double each quote inside a quoted cell"
            ) from error


def typical(rows: list[Row]) -> list[list[str]]:
    """The rows that show what the data is like: the later ones, of the commonest length."""
    later = _later(rows)
    length = mode(map(len, reversed(later)))
    return [cells for cells in later if len(cells) == length]


def _later(rows: list[Row]) -> list[list[str]]:
    rows = [row for row in rows if not row.cells[0].startswith("#")] or rows
    return [row.cells for row in rows[(len(rows) + 1) // 3 :]]


def choose_dialect(lines: list[str], layout: Layout, schema: Schema | None) -> Dialect:
    """The separator that cuts these first lines most evenly and finds the most numbers."""
    lines = [line for line in lines if line[0] != "#"] or lines
    text, is_text = "".join(lines).replace("\t", "\t" + SPACES), layout == "strings"
    present = [separator for separator in ("\t", ";", ",", "|", SPACES) if separator in text]
    if present == [","] and schema is None and not is_text:
        return Dialect(",")
    bodies, even, numeric = {}, {}, {}
    for separator in present:
        rows = list(islice(Dialect(separator).rows(lines, strict=False), 60))
        if not rows or len((body := typical(rows))[0]) < 2:
            continue
        even[separator] = len(body) / len(_later(rows))
        # Strings to predict may come one a line, commas and all.
        if not (schema and is_text) or _resembles(rows, schema, separator, even[separator]):
            bodies[separator] = cells = [cell for cells in body for cell in cells[:20]]
            size = sum(len(cell) for cell in cells if is_number(cell))
            numeric[separator] = size / max(1, sum(map(len, cells)))
    spaced = bodies.pop(SPACES, None)
    if not bodies:
        is_spaced = spaced and (even[SPACES] > 0.8 or not is_text)
        return Dialect(SPACES if is_spaced else "\t" if is_text else ",")
    best = max(bodies, key=lambda separator: even[separator] + numeric[separator])
    if spaced and not is_text and even[SPACES] > 0.8 and numeric[SPACES] > numeric[best]:
        # As in `1,5 2,5 yes`, or numbers aligned with both tabs and spaces.
        several = any(re.match(r"[-+.,\deE]+ +[-+]?\d", cell) for cell in bodies[best])
        marks = all(is_number(cell) and cell[-1] != "," for cell in spaced if "," in cell)
        marks = marks and not re.search(r"[^\W\d],[^\W\d]", text)
        best = SPACES if {",": marks, "\t": several}.get(best) else best
    # For a model of one feature, 1,5 may be that feature.
    lone = best == "," and schema is not None and (schema.width, schema.decimal) == (1, "comma")
    return Dialect(";" if lone and all(map(is_number, text.split()[1:])) else best)


def _resembles(rows: list[Row], schema: Schema, separator: str, evenness: float) -> bool:
    """Whether, cut like this, the rows show a training column's name or a column of labels."""
    names, body = {folded(column.name) for column in schema.columns if column.name}, typical(rows)
    top = next((row.cells for row in rows[:5] if len(row.cells) == len(body[0])), [])
    if separator != SPACES and names.intersection(map(folded, top)):
        return True
    labels, columns = [*schema.classes, *schema.labels, "", "?"], zip(*body, strict=True)
    are_targets = schema.task == "regression" and all(is_number(cells[-1]) for cells in body)
    return evenness > 0.8 and (are_targets or any(holds(labels, column) for column in columns))
