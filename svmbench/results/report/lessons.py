"""The report's walk-through of problems with two features: picture, points and SMO's steps."""

import math
from dataclasses import replace
from itertools import count
from typing import Any

import pandas as pd

from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits
from svmbench.kernels.build import make_gram
from svmbench.learning.model import Model
from svmbench.results.charts.boundary import boundary
from svmbench.results.charts.chart import evenly, selection_note
from svmbench.results.contest import Contest
from svmbench.results.report.sections import Block, Folded, Heading
from svmbench.results.table import Cell, Table, number_cell
from svmbench.results.teaching import point_table, smo_steps
from svmbench.results.words import describe, number, show
from svmbench.study.folder import Study
from svmbench.study.models import load_model
from svmbench.study.rows import Row

_MOST_PICTURES = 6
_MOST_POINTS, _MOST_STEPS, _MOST_UNFOLDED = 500, 30, 20


def lessons(contests: list[Contest], sources: dict[str, tuple[Study, str]]) -> list[Block]:
    """`sources` gives each run's study, and its name there."""
    cases: dict[str | None, list[tuple[Contest, Row, Study, str]]] = {}
    for contest in contests:
        row = min(contest.entries.values(), key=lambda e: (not e.solved, e.gap)).worst
        study, run = sources[row["run"]]
        if row.get("objective") is not None or contest.inseparable:
            cases.setdefault(study.case_description(run), []).append((contest, row, study, run))
    blocks: list[Block] = []
    indices = count(1)
    for step, (text, problems) in enumerate(cases.items(), 1):
        if text:
            title, *paragraphs = text.strip().split("\n\n")
            blocks += [Heading(f"{step}. {title}"), *paragraphs]
        shown = evenly(problems, _MOST_PICTURES)
        blocks += filter(None, [selection_note(len(shown), len(problems), "problems").strip()])
        for problem in shown:
            blocks += _lesson(next(indices), *problem)
    return blocks


def _lesson(index: int, contest: Contest, row: Row, study: Study, run: str) -> list[Block]:
    if (training := study.training_data(run)) is None:
        return []
    X, y = training
    keys = dict.fromkeys(["data", "kernel", *study.kernel_columns, "C", *contest.setting])
    title = describe({key: row.get(key) for key in keys})
    if (file := study.model_file(run)) is None:
        points = pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "y": y}).rename_axis("point")
        chart = boundary(None, points, f"boundary_{index}", title)
        return [replace(chart, caption=f"The status is {row['status']}.")]
    model = load_model(file).model
    points = point_table(model, X)
    chart = boundary(model, points, f"boundary_{index}", title)
    tables = []
    if len(points) <= _MOST_POINTS:
        note = "Alpha is the multiplier; kkt is the point's violation of the KKT conditions."
        tables.append(_table(f"points_{index}", "Where each point stands", points, note))
        if row["solver"] == "smo" and not row.get("reused") and row["iterations"]:
            tables.append(_steps(index, model, X, row))
    folded = [table if len(table.body) <= _MOST_UNFOLDED else Folded(table) for table in tables]
    return [replace(chart, caption=_summary(model, row)), *folded]


def _summary(model: Model, row: Row) -> str:
    words = [f"b = {model.b:.4g}", f"margin 2/|w| = {number(row['margin'], '.4g')}"]
    if model.w is not None:
        words.insert(0, f"w = ({', '.join(number(part, '.4g') for part in model.w)})")
    support = f"Of {len(model.y):,} points, {row['n_sv']:,} are support vectors"
    if row["n_bounded"]:
        support += f", {row['n_bounded']:,} of them at the bound C"
    scaled = "" if row["scale"] == "none" else " The features are shown as scaled."
    return (
        f"{', '.join(words)}, objective {number(row['objective'], '.6g')} ({row['status']}, by "
        f"{row['solver']}). {support}.{scaled}"
    )


def _steps(index: int, model: Model, X: Any, row: Row) -> Table:
    problem = Problem(make_gram(model.kernel, X), model.y, model.C)
    most = min(_MOST_STEPS, row["iterations"])
    limits = Limits(row["gap_tol"], row["kkt_tol"], max_iter=most)
    steps = smo_steps(problem, limits, seed=row["seed"], selection=row["selection"])
    note = (
        "Points i and j are the pair. E1 and E2 are their errors g(x) - y before the step, eta the "
        "curvature, and [L, H] the range of alpha2. The multipliers, b and the dual objective are "
        "those after it."
    )
    title = "The steps of SMO"
    if len(steps) < row["iterations"]:
        title = f"The first {len(steps)} of SMO's {row['iterations']:,} steps"
    return _table(f"smo_steps_{index}", title, steps, note)


def _table(name: str, title: str, frame: pd.DataFrame, note: str) -> Table:
    # What is 0 but for rounding would distract from the lesson.
    sizes = frame.select_dtypes(float).abs()
    is_noise = sizes < 1e-12 * sizes[sizes < math.inf].max()
    frame = frame.assign(**frame[sizes.columns].mask(is_noise, 0.0)).reset_index()
    body = [[_cell(value) for value in row] for row in frame.itertuples(index=False)]
    return Table(name, title, [column.replace("_", " ") for column in frame], body, note)


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        return number_cell(value, ".5g")
    return Cell(show(value), None if isinstance(value, str) else value)
