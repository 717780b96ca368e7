"""The report's walk-through of problems with few features: picture, points and SMO's steps."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Custom
from svmbench.learning.model import Model
from svmbench.results.charts.boundary import Sample, picture
from svmbench.results.charts.chart import Chart, Panel, sample
from svmbench.results.comparison import SAMPLES, kernel_keys
from svmbench.results.contest import Contest
from svmbench.results.report.blocks import Block, Folded, Group, Heading
from svmbench.results.report.sources import Sources
from svmbench.results.table import Cell, Table, key_cell, number_cell
from svmbench.results.teaching import point_table, smo_steps
from svmbench.results.words import describe, number, show
from svmbench.study.best import grouped
from svmbench.study.models import load_model
from svmbench.study.rows import Row

# A picture evaluates its model on a fine grid, and takes some 30 kB of the page.
_MOST_PICTURES, _MOST_DRAWN = 48, 3000
_MOST_POINTS, _MOST_STEPS, _MOST_UNFOLDED = 500, 30, 20
_NAMED = re.compile(r"\bpoints?\s+(\d+(?:(?:,\s+|,?\s+(?:and|or)\s+)\d+)*)", re.IGNORECASE)
_POINTS_NOTE = "Alpha is the multiplier; kkt is the point's violation of the KKT conditions."
_STEPS_NOTE = (
    f"Its first {_MOST_STEPS} at most. Points i and j are the pair. E1 and E2 are their errors "
    "g(x) - y before the step, eta the curvature, and [L, H] the range of alpha2. The multipliers, "
    "b and the dual objective are those after it."
)


@dataclass(frozen=True, eq=False)
class _Lesson:
    """One problem, with the run that answered it best."""

    contest: Contest
    row: Row
    sample: Sample
    model: Model | None


def lessons(contests: list[Contest], sources: Sources) -> list[Block]:
    """A described case is a `Group` under its heading. Of several seeds the first is drawn."""
    study = sources.comparison

    def description(contest: Contest) -> str | None:
        folder, run = sources.origin(contest.row)
        return folder.case_description(run)

    def setting(contest: Contest) -> tuple[Any, ...]:
        keys = contest.setting | study.nominal[contest]
        return description(contest), *(keys[key] for key in keys if key not in ("n", *SAMPLES))

    answered = [c for c in contests if c.inseparable or _best_run(c).get("objective") is not None]
    cases = grouped((own[0] for own in grouped(answered, setting)), description)
    blocks: list[Block] = []
    for index, case in enumerate(cases, 1):
        shown = sample(
            case, max(2, _MOST_PICTURES // len(cases)), [c in study.winners for c in case]
        )
        text = description(case[0]) or ""
        own = _case(index, list(filter(None, (_lesson(c, sources) for c in shown))), text, sources)
        if own and len(shown) < len(case):
            own.insert(
                0,
                f"These are {len(shown)} of {len(case):,} settings. svmbench.plot_boundary draws "
                "any other from its model file.",
            )
        if text:
            title, *paragraphs = text.strip().split("\n\n")
            own = [Group([Heading(f"{index}. {title}"), *paragraphs, *own], case)]
        blocks += own
    return blocks


def _best_run(contest: Contest) -> Row:
    entry = min(
        contest.entries.values(), key=lambda e: (not e.values("objective"), not e.solved, e.gap)
    )
    return entry.worst


def _lesson(contest: Contest, sources: Sources) -> _Lesson | None:
    study, run = sources.origin(row := _best_run(contest))
    if (training := study.training_data(run)) is None:
        return None
    X, y = training
    names, labels, task = ["x1", "x2", "y"], ["y = -1", "y = +1"], "classes"
    if schema := study.schema(run):
        label = next((c.name for c in schema.columns if c.role == "label" and c.name), "y")
        names, task = [*schema.feature_names, label], schema.task
        if schema.labels != (-1, 1):
            labels = [f"{label} = {show(each)}" for each in schema.labels]
    if row["scale"] != "none":
        names[:-1] = [f"{name} (scaled)" for name in names[:-1]]
    if not (rows := Sample(X, y, task, names, labels)).is_drawable:
        return None
    model = load_model(file).model if (file := study.model_file(run)) else None
    if model and isinstance(model.kernel, Custom):
        return None  # A model file holds no code, so this one cannot be evaluated.
    return _Lesson(contest, row, rows, model)


def _case(index: int, found: list[_Lesson], text: str, sources: Sources) -> list[Block]:
    if not found:
        return []
    named = {int(each) for run in _NAMED.findall(text) for each in re.findall(r"\d+", run)}
    panels, points, steps = [], {}, {}
    for lesson in found:
        X, model, row = lesson.sample.X, lesson.model, lesson.row
        frame = point_table(model, X) if model and len(model.y) and len(X) <= _MOST_DRAWN else None
        panel = _panel(lesson, named, frame)
        panels.append(panel._replace(best=lesson.contest in sources.comparison.winners))
        if model and frame is not None and len(X) <= _MOST_POINTS:
            points[lesson.contest] = frame
            is_textbook = (row["svm"], row["loss"], row["bias"]) == ("c_svc", "hinge", "free")
            if (
                is_textbook
                and row["solver"] == "smo"
                and row["iterations"]
                and not row.get("reused")
            ):
                steps[lesson.contest] = _steps(model, X, row)
    tables = [
        _table(f"{name}_{index}", title, frames, note)
        for name, title, frames, note in [
            ("points", "Where each point stands", points, _POINTS_NOTE),
            ("smo_steps", "The steps of SMO", steps, _STEPS_NOTE),
        ]
        if frames
    ]
    caption = "Numbers are those of the training rows, from 0." * any(p.labels for p in panels)
    if len(panels) == 1:
        caption, panels = f"{panels[0].note} {caption}".strip(), [panels[0]._replace(note="")]
    chart = Chart(f"boundary_{index}", "The model and its training points", caption, panels)
    return [chart, *(each if len(each.body) <= _MOST_UNFOLDED else Folded(each) for each in tables)]


def _panel(lesson: _Lesson, named: set[int], frame: pd.DataFrame | None) -> Panel:
    row, (X, y) = lesson.row, (lesson.sample.X, lesson.sample.y)
    if frame is None:
        frame = pd.DataFrame(X, columns=["x1", "x2"][: X.shape[1]]).assign(y=y).rename_axis("point")
    lines = frame[:: math.ceil(len(X) / _MOST_DRAWN)].reset_index()
    strengths = {key: row.get(key) for key in ("C", "nu")}
    keys = {"data": row["data"]} | kernel_keys([row]) | strengths | lesson.contest.setting
    note = _summary(lesson.model, row) if lesson.model else f"The status is {row['status']}."
    note += " The optimum is zero, so the model is a constant." * lesson.contest.is_zero
    return picture(lesson.sample, lesson.model, named, _MOST_DRAWN)._replace(
        title=describe(keys),
        about=[lesson.contest],
        note=note + f" {len(lines):,} of the points are drawn." * (len(lines) < len(X)),
        numbers=[list(lines.columns), *lines.itertuples(index=False)],
    )


def _summary(model: Model, row: Row) -> str:
    words = []
    if model.classes <= 2:
        if model.w is not None:
            words.append(f"w = ({', '.join(number(part, '.4g') for part in model.w)})")
        words.append(f"b = {model.b:.4g}")
    if model.classes == 2 and row.get("margin") is not None:
        words.append(f"margin 2/|w| = {number(row['margin'], '.4g')}")
    words.append(f"{'objective' if words else 'Objective'} {number(row['objective'], '.6g')}")
    support = f"Of {row['n']:,} points, {row['n_sv']:,} are support vectors"
    if row["n_bounded"]:
        support += f", {row['n_bounded']:,} of them at their bound"
    return f"{', '.join(words)} ({row['status']}, by {row['solver']}). {support}."


def _steps(model: Model, X: Any, row: Row) -> pd.DataFrame:
    problem = Problem(make_gram(model.kernel, X), model.y, model.C)
    limits = Limits(row["gap_tol"], row["kkt_tol"], max_iter=min(_MOST_STEPS, row["iterations"]))
    return smo_steps(problem, limits, seed=row["solver_seed"], selection=row["selection"])


def _table(name: str, title: str, frames: dict[Contest, pd.DataFrame], note: str) -> Table:
    settings = [contest.setting for contest in frames]
    keys = [key for key in settings[0] if len({setting[key] for setting in settings}) > 1]
    columns = list(dict.fromkeys(column for frame in frames.values() for column in frame))
    body, about = [], []
    for contest, frame in frames.items():
        # What is 0 but for rounding would distract from the lesson.
        sizes = frame.select_dtypes(float).abs()
        is_noise = sizes < 1e-12 * sizes[sizes < math.inf].max()
        frame = frame.assign(**frame[sizes.columns].mask(is_noise, 0.0)).reindex(columns=columns)
        leading = [key_cell(contest.setting[key]) for key in keys]
        body += [[*leading, *map(_cell, row)] for row in frame.itertuples()]
        about += [(contest, None)] * len(frame)
    header = [*keys, *(str(title).replace("_", " ") for title in (frame.index.name, *columns))]
    return Table(name, title, header, body, note, keys=len(keys) + 1, about=about)


def _cell(value: Any) -> Cell:
    return number_cell(value, ".5g") if isinstance(value, float) else key_cell(value)
