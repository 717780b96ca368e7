"""What the command prints at the end of a study."""

import math
from dataclasses import replace
from statistics import median

from svmbench.cli.layout import continued_lines, table_lines, wrapped
from svmbench.results.comparison import Comparison, kernel_keys
from svmbench.results.measures import STYLES, fit_columns
from svmbench.results.ratios import has_peers, ratio_table
from svmbench.results.selection import (
    averaged_over,
    best_sentence,
    is_choice,
    settings_table,
    tally,
)
from svmbench.results.table import Cell, Table, number_cell, setting_cells
from svmbench.results.verdict import verdict
from svmbench.results.words import describe
from svmbench.study.folder import Study, log_path

_MOST_ROWS, _BEST_SHOWN, _LARGE_GRID = 100, 20, 30
_FIGURES = ("objective", "gap", "kkt", "n_sv", "iterations", "seconds")
_HEADINGS = {"train_accuracy": "train", "test_accuracy": "test"}
_POSING = ("data", "svm", "loss", "bias", "nu", "epsilon")
_USUAL = {"svm": "c_svc", "loss": "hinge", "bias": "free"}


def summary(study: Study) -> list[str]:
    comparison = Comparison(study.rows)
    entries = sum(len(contest.entries) for contest in comparison.contests)
    folded = all(row["fold"] is not None for row in study.rows)
    if comparison.scores and (folded or comparison.varies("seed")):
        table = _by_setting(comparison)
    else:
        table = _by_run(comparison) if entries <= _MOST_ROWS else _by_solver(comparison)
    lines = ["", *table_lines(table, keys=table.header.index("solver")), ""]
    if has_peers(study.rows) and len(comparison.contests) <= _MOST_ROWS and not folded:
        lines += [*continued_lines(ratio_table(comparison), len(comparison.keys)), ""]
    sentences = [
        best_sentence(comparison, score, study.refit_of(score))
        for score in comparison.best
        if averaged_over(comparison) or is_choice(comparison, score)
    ]
    sentences += verdict(comparison).lines
    if folded and _would_gain_by_reuse(study):
        sentences.append(
            "These times are of cold solves. To find the best setting, reuse=true is quicker."
        )
    lines += [line for sentence in sentences for line in wrapped(sentence)]
    if failed := [row for row in study.rows if row["status"] == "failed"]:
        log = log_path(study.folder, failed[0]["run"])
        lines += [f"Traceback and prints: {log}"] if log.exists() else []
    return [*lines, f"Saved in {study.folder}"]


def _would_gain_by_reuse(study: Study) -> bool:
    rows = study.rows
    is_large = len(rows) >= _LARGE_GRID and len({row["C"] for row in rows}) > 1
    return is_large and not any(row["reused"] for row in rows)


def _by_run(comparison: Comparison) -> Table:
    columns = [*filter(comparison.has, _FIGURES), *fit_columns(comparison)]
    styles = STYLES | {"objective": ".8g"}
    body = [
        [
            *setting_cells(contest),
            Cell(label),
            Cell(entry.outcome),
            *(number_cell(entry.figure(column), styles.get(column, ".4g")) for column in columns),
        ]
        for contest in comparison.contests
        for label, entry in contest.entries.items()
    ]
    header = [*comparison.keys, "solver", "status", *(_HEADINGS.get(c, c) for c in columns)]
    note = "Seconds are the median of the repeats." if comparison.varies("repeat") else ""
    if comparison.is_seeded:
        note = "Medians over the solver seeds; the report has their ranges."
    return Table("runs", _common(comparison), header, body, note)


def _by_solver(comparison: Comparison) -> Table:
    body = []
    for solver in comparison.solvers[:_MOST_ROWS]:
        entries = [entry for _, entry in comparison.entries(solver)]
        times = [time for entry in entries for time in entry.values("seconds")]
        gaps = [gap for entry in entries for gap in entry.values("gap")]
        body.append(
            [
                Cell(solver),
                Cell(tally(row["status"] for entry in entries for row in entry.rows)),
                number_cell(max(gaps, default=math.nan), ".1e"),
                number_cell(median(times) if times else math.nan, ".3g"),
                number_cell(sum(times), ".3g"),
            ]
        )
    header = ["solver", "runs", "largest gap", "median seconds", "total seconds"]
    return Table(
        "solvers", _common(comparison), header, body, "results.csv has a row for each run."
    )


def _by_setting(comparison: Comparison) -> Table:
    scored, note = comparison.scores, ""
    if len(scored) > _MOST_ROWS:
        note = f"The best {_BEST_SHOWN} of {len(scored):,} settings; results.csv has every run."
        scored = sorted(scored, key=lambda score: score.merit, reverse=True)[:_BEST_SHOWN]
    title = f"{_common(comparison)}, means over the {averaged_over(comparison)}"
    return replace(settings_table(comparison, scored), title=title, note=note)


def _common(comparison: Comparison) -> str:
    row = comparison.rows[0]
    same = {key: row.get(key) for key in _POSING if not comparison.varies(key)}
    unusual = {key: value for key, value in same.items() if value != _USUAL.get(key)}
    strength = next((key for key in ("lambda", "C_times_n") if comparison.has(key)), "C")
    last = {} if comparison.varies(strength) else {strength: row.get(strength)}
    return describe(unusual | kernel_keys(comparison.rows) | last)
