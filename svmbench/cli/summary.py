"""What the command prints at the end of a study."""

import math
from collections import Counter
from statistics import fmean, median
from typing import Any

from svmbench.cli.layout import continued_lines, table_lines, wrapped
from svmbench.results.comparison import Comparison, Entry, describe
from svmbench.results.ratios import has_peers, ratio_table
from svmbench.results.table import Cell, Table, key_cell, number_cell, setting_cells
from svmbench.results.verdict import verdict
from svmbench.study.best import Score, best_settings, scores
from svmbench.study.folder import Study, log_path

_MOST_ROWS, _BEST_SHOWN = 100, 20
# Heading, column and number format.
_FIGURES = (
    *(("objective", "objective", ".8g"), ("gap", "gap", ".1e"), ("kkt", "kkt", ".1e")),
    *(("n_sv", "n_sv", ".0f"), ("iterations", "iterations", ".0f"), ("seconds", "seconds", ".3g")),
    *(("train", "train_accuracy", ".2%"), ("test", "test_accuracy", ".2%")),
)


def summary(study: Study) -> list[str]:
    comparison = Comparison(study.rows)
    labels = {row["run"]: label for row, label in zip(study.rows, comparison.labels, strict=True)}
    entries = sum(len(contest.entries) for contest in comparison.contests)
    folded = all(row["fold"] is not None for row in study.rows)
    if folded and (scored := scores(study.rows)):
        table = _by_setting(scored, comparison, labels)
    else:
        table = _by_run(comparison) if entries <= _MOST_ROWS else _by_solver(comparison)
    lines = ["", *table_lines(table, keys=table.header.index("solver")), ""]
    if has_peers(study.rows) and len(comparison.contests) <= _MOST_ROWS and not folded:
        lines += [*continued_lines(ratio_table(comparison), len(comparison.keys)), ""]
    sentences = [*_best(study, comparison, labels), *verdict(comparison).lines]
    if any(row["reused"] for row in study.rows):
        sentences.append("With reuse=true the times are not those of cold solves.")
    lines += [line for sentence in sentences for line in wrapped(sentence)]
    if failed := [row for row in study.rows if row["status"] == "failed"]:
        log = log_path(study.folder, failed[0]["run"])
        lines += [f"Traceback and prints: {log}"] if log.exists() else []
    return [*lines, f"Saved in {study.folder}"]


def _by_run(comparison: Comparison) -> Table:
    figures = [f for f in _FIGURES if any(row[f[1]] is not None for row in comparison.rows)]
    body = [
        [
            *setting_cells(contest),
            Cell(label),
            Cell(entry.status),
            *(number_cell(_figure(entry, column), style) for _, column, style in figures),
        ]
        for contest in comparison.contests
        for label, entry in contest.entries.items()
    ]
    header = [*comparison.keys, "solver", "status", *(heading for heading, _, _ in figures)]
    repeated = any(row["repeat"] for row in comparison.rows)
    note = "Seconds are the median of the repeats." if repeated else ""
    return Table("runs", _common(comparison), header, body, note)


def _by_solver(comparison: Comparison) -> Table:
    body = []
    for solver in comparison.solvers[:_MOST_ROWS]:
        entries = [entry for _, entry in comparison.entries(solver)]
        times = [time for entry in entries for time in entry.values("seconds")]
        body.append(
            [
                Cell(solver),
                Cell(_tally([row["status"] for entry in entries for row in entry.rows])),
                number_cell(max(entry.gap for entry in entries), ".1e"),
                number_cell(median(times) if times else math.nan, ".3g"),
                number_cell(sum(times), ".3g"),
            ]
        )
    header = ["solver", "runs", "largest gap", "median seconds", "total seconds"]
    return Table(
        "solvers", _common(comparison), header, body, "results.csv has a row for each run."
    )


def _by_setting(scored: list[Score], comparison: Comparison, labels: dict[str, str]) -> Table:
    keys, note = _setting_keys(comparison, scored), ""
    if len(scored) > _MOST_ROWS:
        note = f"The best {_BEST_SHOWN} of {len(scored):,} settings; results.csv has every run."
        scored = sorted(scored, key=lambda score: -score.accuracy)[:_BEST_SHOWN]
    body = [
        [
            *(key_cell(score.rows[0][key]) for key in keys),
            Cell(labels[score.rows[0]["run"]]),
            Cell(_tally([row["status"] for row in score.rows])),
            number_cell(score.accuracy, ".2%"),
            number_cell(score.spread, ".2%"),
            number_cell(fmean(row["n_sv"] for row in score.rows), ".0f"),
            number_cell(fmean(row["seconds"] for row in score.rows), ".3g"),
        ]
        for score in scored
    ]
    header = [*keys, "solver", "runs", "accuracy", "std", "n_sv", "seconds"]
    return Table("settings", f"{_common(comparison)}, means over the folds", header, body, note)


def _best(study: Study, comparison: Comparison, labels: dict[str, str]) -> list[str]:
    best, scored = best_settings(study.rows), scores(study.rows)
    keys, sentences = _setting_keys(comparison, scored), []
    for score in best.values():
        row = score.rows[0]
        setting: dict[str, Any] = {key: row[key] for key in keys}
        if len(comparison.solvers) > 1:
            setting["solver"] = labels[row["run"]]
        if row["fold"] is not None:
            sentence = f"{score.accuracy:.2%} in {row['cv']}-fold cross-validation"
            refit = study.refit(row["setting"])
            if refit and refit["test_accuracy"] is not None:
                sentence += f"; refitted, {refit['test_accuracy']:.2%} on the test rows"
            elif refit and refit["status"] != "optimal":
                sentence += f"; its refit on all rows ended as {refit['status']}"
        elif set(keys) - {"data"}:
            sentence = f"{score.accuracy:.2%} on the test rows"
        else:
            continue
        where = f" at {describe(setting)}" if setting else ""
        sentences.append(
            f"{'Best accuracy' if len(scored) > 1 else 'Accuracy'}{where}: {sentence}."
        )
    return sentences


def _setting_keys(comparison: Comparison, scored: list[Score]) -> list[str]:
    """The keys that tell settings apart, without those that only follow the fold."""
    return [
        key for key in comparison.keys if key not in ("fold", "problem") and _steady(key, scored)
    ]


def _steady(key: str, scored: list[Score]) -> bool:
    return any(len({row[key] for row in score.rows}) == 1 for score in scored)


def _common(comparison: Comparison) -> str:
    keys = ("data", "kernel", "degree", "gamma", "length", "decay", "C")
    same = (key for key in keys if len({row.get(key) for row in comparison.rows}) == 1)
    return describe({key: comparison.rows[0].get(key) for key in same})


def _figure(entry: Entry, column: str) -> float:
    value = entry.median(column) if column == "seconds" else entry.worst[column]
    return math.nan if value is None else value


def _tally(statuses: list[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).most_common())
