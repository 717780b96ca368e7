"""Write report.html, and beside it each figure and table as files."""

import base64
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import matplotlib as mpl
import pandas as pd

from svmbench import __version__
from svmbench.errors import InputError
from svmbench.results.charts.chart import Chart
from svmbench.results.comparison import PROBLEM_KEYS, TOLERANCES, Comparison
from svmbench.results.export import to_latex, to_markdown
from svmbench.results.report import tables
from svmbench.results.report.sections import Block, Folded, Heading, sections
from svmbench.results.style import settings
from svmbench.results.table import Table
from svmbench.results.verdict import verdict
from svmbench.results.words import describe
from svmbench.study.folder import Study
from svmbench.study.rows import to_csv

Folder = str | os.PathLike[str]

_PAGE = "report.html"
_OUR_MARK = '<meta name="generator" content="svmbench">'
# More rows would make the page slow to open, and fit no paper.
_MOST_ROWS = 1000
_PIXELS_AN_INCH = 135
_SHARED_KEYS = [
    key for key in (*PROBLEM_KEYS, *TOLERANCES, "max_iter", "time_limit") if key != "problem"
]


def write_report(folders: Folder | Sequence[Folder], output: Folder | None = None) -> Path:
    """Report on one study, or on several together. Returns the path of the page.

    It is written into the folder `output`, by default the first study's, with the subfolders
    figures/ and tables/. If `output` is NAME.html, that is the page, and they go into NAME_files/.
    """
    if isinstance(folders, pd.DataFrame):
        raise InputError("a report is made from a study's folder; pass results.attrs['folder']")
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    studies = list({study.folder.resolve(): study for study in map(Study, given)}.values())
    if not any(study.rows for study in studies):
        raise InputError(
            "there is nothing to report: name the folder of a study with finished runs"
        )
    path, target = _places(studies[0].folder if output is None else Path(output).expanduser())
    comparison, traces, sources = _merged(studies)
    contents = sections(comparison, traces, _pictures(comparison, sources))
    failures = tables.shortfalls(comparison)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    try:
        page = environment.get_template("report.html").render(
            title=" and ".join(dict.fromkeys(map(_title, studies))),
            scope=_scope(comparison),
            studies=studies,
            verdict=verdict(comparison),
            shortfalls=failures and _publish(Folded(failures), target),
            sections={
                title: [_publish(block, target) for block in blocks]
                for title, blocks in contents.items()
                if blocks
            },
            version=__version__,
            home="" if target == path.parent else f"{quote(os.fsencode(target.name))}/",
        )
        earlier = path.read_text("utf-8", "replace") if path.is_file() else ""
        # A figure that only the earlier page showed would pass for one of this study.
        for stale in _linked(earlier) - _linked(page):
            (target / stale).unlink(missing_ok=True)
        return _write(path, page)
    except OSError as error:
        raise InputError(f"cannot write the report into {target}: {error.strerror}") from error


def _places(output: Path) -> tuple[Path, Path]:
    """The page, and the folder that holds its figures/ and tables/."""
    is_page = output.suffix.lower() in (".html", ".htm") and not output.is_dir()
    page = output if is_page else output / _PAGE
    return page, page.parent if page.name == _PAGE else page.with_name(f"{page.stem}_files")


def _linked(page: str) -> set[str]:
    """The files that a page of ours links to. Those of any other page are not ours to remove."""
    links = re.findall(r'href="(?:[^"/]*/)?((?:figures|tables)/[\w-]+\.\w+)"', page)
    return set(links) if _OUR_MARK in page else set()


def _merged(studies: list[Study]) -> tuple[Comparison, pd.DataFrame, dict[str, tuple[Study, str]]]:
    """All rows and traces, with identifiers made unique, and where each run came from."""
    names = [study.folder.resolve().name for study in studies]
    if len(set(names)) < len(names):
        names = [str(study.folder) for study in studies]
    rows, traces, sources = [], [], {}
    for index, (name, study) in enumerate(zip(names, studies, strict=True)):
        for row in study.rows:
            run, setting = f"{index}/{row['run']}", f"{index}/{row['setting']}"
            added = {"run": run, "setting": setting, "study": name}
            rows.append({**row, **added})
            sources[run] = study, row["run"]
        own = study.traces()
        traces.append(own.assign(run=[f"{index}/{run}" for run in own["run"]]))
    return Comparison(rows), pd.concat(traces), sources


def _pictures(study: Comparison, sources: dict[str, tuple[Study, str]]) -> list[Block]:
    plane = [each for each in study.contests if each.row.get("d") == 2 and not each.row.get("fold")]
    if not plane:
        return []
    # Imported here because it loads numba.
    from svmbench.results.report.lessons import lessons

    return lessons(plane, sources)


def _title(study: Study) -> str:
    names = list(dict.fromkeys(row["data"] for row in study.rows))
    return study.experiment or (", ".join(names) if 0 < len(names) <= 3 else study.folder.name)


def _scope(study: Comparison) -> str:
    counts = {"run": len(study.rows), "problem": len(study.contests), "solver": len(study.solvers)}
    sizes = ", ".join(f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items())
    first = study.rows[0]
    shared = [k for k in _SHARED_KEYS if all(row.get(k) == first.get(k) for row in study.rows)]
    return f"{sizes}. Common to all runs: {describe({key: first.get(key) for key in shared})}"


def _publish(block: Block, target: Path) -> dict[str, Any]:
    """Write a block's files, and return what the template needs to show it."""
    match block:
        case Chart():
            return _publish_chart(block, target / "figures")
        case Folded(table) | (Table() as table):
            if len(table.body) > _MOST_ROWS:
                cut = f"The first {_MOST_ROWS:,} of {len(table.body):,} rows; see results.csv."
                table = replace(table, body=table.body[:_MOST_ROWS], note=f"{table.note} {cut}")
            _write(target / "tables" / f"{table.name}.tex", to_latex(table))
            _write(target / "tables" / f"{table.name}.md", to_markdown(table))
            return {"table": table, "folded": isinstance(block, Folded)}
        case Heading(text):
            return {"heading": text}
    return {"text": block}


def _publish_chart(chart: Chart, folder: Path) -> dict[str, Any]:
    data = chart.data if chart.data["panel"].any() else chart.data.drop(columns="panel")
    lines = [data.columns, *data.itertuples(index=False)]
    stem = _write(folder / f"{chart.name}.csv", to_csv(lines))
    svg = stem.with_suffix(".svg")
    with mpl.rc_context(settings()), warnings.catch_warnings(record=True) as complaints:
        warnings.filterwarnings("always", "Glyph")
        figure = chart.figure()
        # Without dates, the same study gives the same files.
        figure.savefig(stem.with_suffix(".pdf"), dpi=300, metadata={"CreationDate": None})
        figure.savefig(svg, dpi=300, metadata={"Date": None})
    # matplotlib warns for each letter of each figure; the SVG is drawn in the reader's fonts.
    if any(str(complaint.message).startswith("Glyph") for complaint in complaints):
        advice = "The PDF lacks some letters: install a font that has them, such as Noto Sans CJK."
        chart = replace(chart, caption=f"{chart.caption} {advice}")
    width = round(figure.get_figwidth() * _PIXELS_AN_INCH)
    return {"chart": chart, "svg": base64.b64encode(svg.read_bytes()).decode(), "width": width}


def _write(path: Path, contents: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode(errors="replace") if isinstance(contents, str) else contents)
    return path
