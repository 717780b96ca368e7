"""The training rows that a study keeps once, and that its runs' model files only point into."""

from pathlib import Path
from typing import NamedTuple

from svmbench.arrays import Array, Samples
from svmbench.errors import InputError
from svmbench.study.folder import rows_path
from svmbench.study.models.archive import Archive, archive_bytes, blamed


class StoredRows(NamedTuple):
    """Which file of a study holds a model's support vectors, and their places in it."""

    name: str
    places: Array


def rows_bytes(X: Samples) -> bytes:
    return archive_bytes({"format": "svmbench rows"}, {"X": X})


def stored_samples(rows: StoredRows, model: Path | None) -> Samples:
    """Those rows, unscaled, from the study that the model's file lies in."""
    if not rows.name.isalnum():
        raise ValueError("bad name of the rows")
    path = model and rows_path(model.resolve().parent.parent, rows.name)
    if path is None or not path.is_file():
        raise InputError(
            f"{model or 'the model'} is a run's file, and its support vectors are in its study's "
            f"data/{rows.name}.npz; for a file that stands alone, run: python -m svmbench export "
            f"model=STUDY/models/{model.name if model else 'RUN.npz'} output=FILE.npz"
        )
    with blamed(path):
        return Archive(path.read_bytes()).arrays()["X"][rows.places]
