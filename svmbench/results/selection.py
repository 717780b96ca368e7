"""Held-out scores in words and as a table, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from svmbench.results.comparison import SAMPLES, TOLERANCES, Comparison, splitting_keys
from svmbench.results.table import BLANK, Cell, Table, key_cell, number_cell
from svmbench.results.words import describe, listed, number
from svmbench.study.best import PROTOCOL, Score
from svmbench.study.rows import Row


def settings_table(study: Comparison, scored: Sequence[Score]) -> Table:
    """A row for each setting and solver, with the mean and the spread of its score."""
    keys = _naming_keys(study)
    is_averaged = bool(over := averaged_over(study))
    nouns = list(dict.fromkeys(score.noun for score in scored))
    about = [(study.contest(score.rows[0]), study.label(score.rows[0])) for score in scored]
    body = [
        [
            *(key_cell(score.keys.get(key)) for key in keys),
            Cell(solver),
            Cell(tally(row["status"] for row in score.rows), short=not score.optimal),
            *(
                number_cell(score.mean, score.style, best=score in study.best)
                if noun == score.noun
                else Cell(BLANK)
                for noun in nouns
            ),
            *[number_cell(score.spread, score.style)] * is_averaged,
            number_cell(fmean(row.get("n_sv") or 0 for row in score.rows), ".0f"),
            number_cell(median(row.get("seconds") or 0 for row in score.rows), ".3g"),
        ]
        for score, (_, solver) in zip(scored, about, strict=True)
    ]
    header = [*keys, "solver", "runs", *nouns, *["std"] * is_averaged, "n_sv", "seconds"]
    note = "On the test rows."
    if is_averaged:
        note = f"Means over the {over}, but seconds are medians; std is the standard deviation."
    return Table("settings", "Settings", header, body, note, keys=len(keys) + 1, about=about)


def averaged_over(study: Comparison) -> str:
    """Such as "seeds and folds"; empty where a score comes from one run."""
    seeded = study.varies("seed") or study.varies("solver_seed")
    nouns = ["seeds"] * seeded + ["folds"] * study.has("fold")
    return listed(nouns) if nouns else ""


def best_sentence(study: Comparison, score: Score, refit: Row | None) -> str:
    """`refit` is the run on all training rows that followed cross-validation."""
    keys = _naming_keys(study)
    given = [key for key in keys if key in (*PROTOCOL, *TOLERANCES)]
    setting = describe({key: score.keys.get(key) for key in keys if key not in given})
    lead = (
        f"Best {score.noun}" if is_choice(study, score) else score.noun[0].upper() + score.noun[1:]
    )
    text = f"{lead}{f' at {setting}' if setting else ''}: {score}"
    if unchosen := describe({key: score.keys.get(key) for key in given}):
        text += f", with {unchosen}"
    if len(study.solvers) > 1:
        text += f", by {study.label(score.rows[0])}"
    if not score.optimal:
        text += f"; not certified ({tally(row['status'] for row in score.rows)})"
    if refit and refit.get(score.measure) is not None:
        which = f" with seed={refit['seed']}" if study.varies("seed") else ""
        text += f"; refitted{which}, {number(refit[score.measure], score.style)} on the test rows"
    elif refit and refit["status"] != "optimal":
        text += f"; its refit on all rows ended as {refit['status']}"
    return f"{text}."


def is_choice(study: Comparison, best: Score) -> bool:
    """Whether it had other settings to beat."""
    alike = ("data", "label", "positive", "subsample", "test", "cv")
    rivals = [s.keys for s in study.scores if all(s.keys.get(k) == best.keys.get(k) for k in alike)]
    return bool(splitting_keys(rivals, set(_naming_keys(study)) - set(TOLERANCES)))


def tally(statuses: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).most_common())


def _naming_keys(study: Comparison) -> list[str]:
    """The keys that tell settings apart, without those that only follow the seed or the fold."""
    candidates = [key for key in study.keys if key not in SAMPLES]
    return splitting_keys([score.keys for score in study.scores], candidates)
