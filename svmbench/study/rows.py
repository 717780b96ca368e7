"""The results table: its columns, and its forms as a DataFrame and as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from svmbench.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

#: One run: plain JSON values by column name. A value that does not apply is None or left out.
Row: TypeAlias = Mapping[str, Any]

KERNEL_PARAMETERS = ("gamma", "sigma", "degree", "coef0", "length", "decay", "normalize")
CERTIFIED = (
    *("objective", "dual_objective", "gap", "kkt", "kkt_pair", "kkt_feasibility"),
    *("kkt_stationarity", "b", "margin", "n_sv", "n_bounded", "gap_rounding"),
)
MEASURED = (
    *CERTIFIED,
    *("iterations", "kernel_evals", "seconds", "peak_mb", "train_accuracy", "test_accuracy"),
    *("train_rmse", "test_rmse", "test_r2", "outliers"),
)
#: Where and how a run was made, and the identifiers that tie rows together.
CONTEXT = ("reused", "host", "jobs", "threads", "problem", "setting", "run")
#: Every trace has these columns, and those of format 1 no others.
TRACE = ("seconds", "iterations", "objective", "dual_objective", "gap", "kkt")

_NUMERIC = (*MEASURED, "d", "fold", "gap_tol", "kkt_tol", "C", "nu", "epsilon", "classes")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def measures(task: str, y: Array, predicted: Array) -> dict[str, float]:
    """Our own, which a side's name turns into columns. Constant targets have no R squared."""
    if task != "regression":
        return {"accuracy": np.count_nonzero(predicted == y) / len(y)}
    error, spread = float(np.mean((predicted - y) ** 2)), float(np.var(y))
    return {"rmse": math.sqrt(error)} | ({"r2": 1 - error / spread} if np.ptp(y) else {})


def to_frame(rows: Sequence[Row], columns: Sequence[str]) -> "pd.DataFrame":
    """The rows as a DataFrame in which a missing number is NaN."""
    import pandas as pd

    return pd.DataFrame({name: _column(name, rows) for name in columns}, copy=False)


def _column(name: str, rows: Sequence[Row]) -> Any:
    """Numbers as an array, which pandas takes several times as fast as a list."""
    values = [row.get(name) for row in rows]
    kinds = set(map(type, values))
    if kinds in ({int}, {bool}):
        return np.array(values)
    if str in kinds:  # Arrow, where pandas keeps text, refuses a file name that is not UTF-8.
        return [encodable(value) for value in values]
    is_numeric = name in _NUMERIC or name.startswith(("train_", "test_")) or not kinds <= {NoneType}
    return np.array(values, float) if is_numeric and kinds <= {int, float, NoneType} else values


def encodable(value: Any) -> Any:
    """Text that can be written as UTF-8, even if it is a file name that was not."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def to_csv(lines: Iterable[Iterable[Any]]) -> bytes:
    """CSV that a spreadsheet shows as written: UTF-8 with its mark, and no formulas."""
    text = io.StringIO()
    csv.writer(text).writerows(map(spreadsheet_cell, line) for line in lines)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def spreadsheet_cell(value: Any) -> Any:
    """Text that could be taken for a formula gains one leading apostrophe; NaN becomes empty."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
