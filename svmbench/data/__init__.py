"""Reading data, the built-in sets, scaling and splitting."""

from svmbench.data.builtin import BUILT_IN
from svmbench.data.dataset import Dataset, NewRows
from svmbench.data.loading import load_data, load_rows, load_test
from svmbench.data.options import ReadOptions
from svmbench.data.scaling import SCALINGS, Scaler
from svmbench.data.schema import Column, Label, Layout, Schema, Task, class_numbers
from svmbench.data.splitting import folds, hold_out, subsample

__all__ = [
    "BUILT_IN",
    "SCALINGS",
    "Column",
    "Dataset",
    "Label",
    "Layout",
    "NewRows",
    "ReadOptions",
    "Scaler",
    "Schema",
    "Task",
    "class_numbers",
    "folds",
    "hold_out",
    "load_data",
    "load_rows",
    "load_test",
    "subsample",
]
