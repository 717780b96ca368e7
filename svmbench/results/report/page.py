"""Write report.html, and beside it each figure and table as files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from svmbench import __version__
from svmbench.errors import InputError
from svmbench.results.comparison import PROBLEM_KEYS, TOLERANCES, Comparison
from svmbench.results.report import tables
from svmbench.results.report.blocks import Folded
from svmbench.results.report.filters import filters
from svmbench.results.report.font import embedded_font
from svmbench.results.report.publishing import Publisher
from svmbench.results.report.sections import sections
from svmbench.results.report.sources import Sources
from svmbench.results.selection import best_sentence, is_choice
from svmbench.results.verdict import verdict
from svmbench.results.words import describe
from svmbench.study.folder import Study

Folder = str | os.PathLike[str]

_PAGE = "report.html"
_OUR_MARK = '<meta name="generator" content="svmbench">'
_SHARED_KEYS = (*PROBLEM_KEYS, *TOLERANCES, "max_iter", "time_limit")
# A table starts with this many rows, which are also there for a reader without JavaScript.
_FIRST_ROWS = 25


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
    try:
        publisher = Publisher((sources := Sources(studies)).comparison, target)
        page = _page(sources, publisher)
        earlier = path.read_text("utf-8", "replace") if path.is_file() else ""
        # A figure that only the earlier page had would pass for one of this study.
        for stale in _files(earlier) - set(publisher.files):
            (target / stale).unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"cannot write the report into {target}: {error.strerror}") from error
    return path


def _page(sources: Sources, publisher: Publisher) -> str:
    study, payload = sources.comparison, publisher.payload
    failures = tables.shortfalls(study)
    shortfalls = failures and publisher.publish(Folded(failures))
    published = {
        title: [publisher.publish(block) for block in blocks]
        for title, blocks in sections(sources).items()
    }
    narrowing, font = filters(study), embedded_font(payload.letters)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=" and ".join(dict.fromkeys(map(_title, sources.studies))),
        scope=_scope(study),
        studies=sources.studies,
        verdict=verdict(study),
        best=_best(sources),
        filters=narrowing,
        solvers=study.solvers,
        shortfalls=shortfalls,
        sections=published,
        first_rows=_FIRST_ROWS,
        files=publisher.files,
        lacks_letters=not payload.letters <= set(font["glyphs"]),
        dark_colours=payload.dark_colours(),
        packed=payload.packed(filters=narrowing, font=font, first_rows=_FIRST_ROWS),
        version=__version__,
    )


def _best(sources: Sources) -> list[dict[str, Any]]:
    study = sources.comparison
    return [
        {
            "sentence": best_sentence(study, score, sources.refit(score)),
            "command": sources.command(score),
            "chosen": is_choice(study, score),
        }
        for score in study.best
    ]


def _places(output: Path) -> tuple[Path, Path]:
    """The page, and the folder that holds its figures/ and tables/."""
    is_page = output.suffix.lower() in (".html", ".htm") and not output.is_dir()
    page = output if is_page else output / _PAGE
    return page, page.parent if page.name == _PAGE else page.with_name(f"{page.stem}_files")


def _files(page: str) -> set[str]:
    """The files that were written with a page of ours. Any other page's are not ours to remove."""
    names = re.findall(r'(?:href|content)="(?:[^"/]*/)?((?:figures|tables)/[\w-]+\.\w+)"', page)
    return set(names) if _OUR_MARK in page else set()


def _title(study: Study) -> str:
    names = list(dict.fromkeys(row["data"] for row in study.rows))
    return study.experiment or (", ".join(names) if 0 < len(names) <= 3 else study.folder.name)


def _scope(study: Comparison) -> str:
    counts = {"run": len(study.rows), "problem": len(study.contests), "solver": len(study.solvers)}
    sizes = ", ".join(f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items())
    shared = {key: study.rows[0].get(key) for key in _SHARED_KEYS if not study.varies(key)}
    return f"{sizes}. Common to all runs: {describe(shared)}"
