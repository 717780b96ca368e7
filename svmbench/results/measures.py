"""The measured columns of a study: which it has, and how they are written."""

from svmbench.results.comparison import Comparison
from svmbench.study.best import is_measured

#: Number formats. A metric of the user's gets four digits.
STYLES = {
    "objective": "#.8g",
    "seconds": ".3g",
    **dict.fromkeys(("n_sv", "iterations"), ".0f"),
    **dict.fromkeys(("train_accuracy", "test_accuracy", "outliers"), ".2%"),
    **dict.fromkeys(("gap", "kkt", "kkt_pair", "kkt_feasibility", "kkt_stationarity"), ".1e"),
}


def fit_columns(study: Comparison) -> list[str]:
    """The columns that say how well the models fit: accuracy, RMSE, outliers and `metrics`."""
    columns = dict.fromkeys(column for row in study.rows for column in row)
    fits = (c for c in columns if c.startswith(("train_", "test_", "outliers")) and is_measured(c))
    return [column for column in fits if study.has(column)]


def heading(study: Comparison, column: str) -> str:
    """Under cross-validation a `test_` column is about the fold that was left out."""
    side, _, measure = column.partition("_")
    if side not in ("train", "test"):
        return column
    measure = {"rmse": "RMSE", "r2": "R2"}.get(measure, measure)
    if side == "train" or not study.has("fold"):
        return f"{side} {measure}"
    folded = all(row.get("fold") is not None for row in study.rows)
    return f"{measure} on the fold" if folded else f"held-out {measure}"
