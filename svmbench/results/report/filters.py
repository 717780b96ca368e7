"""The keys by which the reader can narrow a report."""

from typing import Any

from svmbench.results.comparison import SAMPLES, Comparison
from svmbench.results.words import show

_ALWAYS = ("data", "svm", "kernel", "C")
_LABELS = {"svm": "formulation", "C_times_n": "C times n"}


def filters(study: Comparison) -> list[dict[str, Any]]:
    """For each key that varies: its `options`, and each problem's place among them, as `of`.

    Seeds and folds are no filters, as figures and scores average over them.
    """
    settings = [contest.setting | study.nominal[contest] for contest in study.contests]
    keys = [key for key in study.keys if key not in (*SAMPLES, "n", "d")]
    follows = {"C"} if {"lambda", "C_times_n"} & set(keys) else set()
    keys += [key for key in _ALWAYS if key not in keys and key not in follows]
    found = []
    for key in keys:
        values = list(dict.fromkeys(setting.get(key) for setting in settings))
        if all(isinstance(value, int | float | None) for value in values):
            values.sort(key=lambda value: (value is None, value or 0))
        places = {text: place for place, text in enumerate(dict.fromkeys(map(_option, values)))}
        if len(places) > 1:
            of = [places[_option(setting.get(key))] for setting in settings]
            label = _LABELS.get(key, key)
            found.append({"key": key, "label": label, "options": list(places), "of": of})
    return found


def _option(value: Any) -> str:
    return "null" if value is None else show(value)
