"""Each block of a report as files for a paper, and as what the page's template needs."""

import base64
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib as mpl

from svmbench.results.charts.chart import Chart
from svmbench.results.charts.convergence import COST_NAMES
from svmbench.results.charts.layout import figure
from svmbench.results.comparison import Comparison, kernel_keys
from svmbench.results.latex import to_latex, typeset
from svmbench.results.markdown import to_markdown
from svmbench.results.race import Race
from svmbench.results.report.blocks import Block, Folded, Group, Heading, Ranking, View
from svmbench.results.report.payload import Payload
from svmbench.results.style import settings
from svmbench.results.table import Table
from svmbench.results.words import describe, number
from svmbench.study.best import grouped
from svmbench.study.rows import KERNEL_PARAMETERS, Row, to_csv

# The page holds the folder's figures too, for a reader without JavaScript, up to this size.
_BYTES_OF_IMAGES = 2_000_000


class Publisher:
    """`files` are the paths that it wrote, relative to the `folder`."""

    def __init__(self, study: Comparison, folder: Path) -> None:
        self.payload, self.files = Payload(study), list[str]()
        self._folder, self._kernels = folder, kernels_note(study.rows)
        self._room = _BYTES_OF_IMAGES

    def publish(self, block: Block) -> dict[str, Any]:
        match block:
            case Chart():
                return self._chart(block, filed=True)
            case View(chart, filed=filed):
                return self._chart(chart, filed) | {"view": block, "cost": COST_NAMES[block.cost]}
            case Table():
                return self._table(block)
            case Folded(table):
                return self._table(table) | {"folded": True}
            case Ranking(table, race):
                return self._table(table, race)
            case Group(blocks, about):
                inner = [self.publish(each) for each in blocks]
                return {"blocks": inner, "index": self.payload.add_group(about)}
            case Heading(text):
                return {"heading": text}
        return {"text": block}

    def _table(self, table: Table, race: Race | None = None) -> dict[str, Any]:
        if table.about or race:
            kernels = kernels_note([contest.row for contest, _ in table.about if contest])
            table = replace(table, note=f"{table.note} {kernels or self._kernels}".strip())
        pieces = typeset(table)
        self._write(f"tables/{table.name}.tex", to_latex(table, pieces))
        self._write(f"tables/{table.name}.md", to_markdown(table))
        return {"table": table, "index": self.payload.add_table(table, pieces, race)}

    def _chart(self, chart: Chart, filed: bool) -> dict[str, Any]:
        contests = dict.fromkeys(contest for panel in chart.panels for contest in panel.about)
        caption = f"{chart.caption} {kernels_note([contest.row for contest in contests])}".strip()
        # A metric's name is part of the chart's.
        chart = replace(chart, name=re.sub(r"[^\w-]", "_", chart.name), caption=caption)
        shown: dict[str, Any] = {"chart": chart, "index": self.payload.add_chart(chart)}
        if not filed:
            return shown
        stem = f"figures/{chart.name}"
        self._write(f"{stem}.csv", to_csv(chart.numbers()))
        pdf, svg = self._place(f"{stem}.pdf"), self._place(f"{stem}.svg")
        with mpl.rc_context(settings()), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph"
            )  # The page says so once, not for each letter.
            made = figure(chart)
            # Without dates, the same study gives the same files.
            made.savefig(pdf, dpi=300, metadata={"CreationDate": None})
            made.savefig(svg, dpi=300, metadata={"Date": None})
        self._room -= len(encoded := base64.b64encode(svg.read_bytes()).decode())
        return shown | {"svg": encoded} if self._room > 0 else shown

    def _write(self, name: str, contents: str | bytes) -> None:
        encoded = contents.encode(errors="replace") if isinstance(contents, str) else contents
        self._place(name).write_bytes(encoded)

    def _place(self, name: str) -> Path:
        self.files.append(name)
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def kernels_note(rows: Sequence[Row]) -> str:
    """Such as "Kernels: linear; rbf with gamma=0.5."."""
    words = []
    for own in grouped(rows, lambda row: row.get("kernel")):
        shared = kernel_keys(own)
        name = shared.pop("kernel", "")
        parameters = [describe(shared)] if shared else []
        for key in (key for key in KERNEL_PARAMETERS if key not in shared):
            if values := {row[key] for row in own if row.get(key) is not None}:
                least, most = (number(end(values), ".4g") for end in (min, max))
                parameters.append(
                    f"{key} from {least} to {most}" if least != most else f"{key}={most}"
                )
        words.append(f"{name} with {', '.join(parameters)}" if parameters else name)
    return f"Kernel{'s' * (len(words) > 1)}: {'; '.join(words)}." if any(words) else ""
