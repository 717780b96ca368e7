"""Saving and loading models. `formats` says what their archives hold."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from svmbench.arrays import Array
from svmbench.errors import InputError
from svmbench.kernels.functions import Custom
from svmbench.study.folder import Study, model_path
from svmbench.study.models.archive import Archive, archive_bytes, blamed
from svmbench.study.models.custom import with_function
from svmbench.study.models.formats import FORMAT, VERSION, packed, unpacked, upgraded
from svmbench.study.models.rows import StoredRows, stored_samples
from svmbench.study.models.saved import SavedModel
from svmbench.study.paths import user_path, write_output


def model_bytes(
    saved: SavedModel, rows: StoredRows | None = None, start: Array | None = None
) -> bytes:
    """The contents of a model's file. A run's names its study's `rows` in place of its vectors.

    `start` is for the next run along a path of C, should the study be resumed.
    """
    header, arrays = packed(saved)
    if rows is not None:
        header["rows"] = rows.name
        arrays |= {"vectors": None, "rows": rows.places}
    return archive_bytes(header, arrays | {"start": start})


def stored_start(contents: bytes) -> Array | None:
    with blamed("the model of the previous C"):
        return Archive(contents).arrays().get("start")


def save_model(saved: SavedModel, path: str | os.PathLike[str]) -> None:
    """Write a file that stands alone."""
    if not isinstance(saved, SavedModel):
        raise InputError(
            f"save_model takes a SavedModel, not {type(saved).__name__}; pickle an SVC instead"
        )
    write_output(path, model_bytes(saved))


def load_model(
    source: str | os.PathLike[str] | bytes, function: Callable[[Any, Any], Any] | None = None
) -> SavedModel:
    """Read a model file, its bytes, or the best model in a study's folder.

    A custom kernel's `function` must be supplied again, and is refused if it has changed.
    """
    path = None if isinstance(source, bytes) else user_path(source)
    if path and path.is_dir():
        path = model_path(path, Study(path).best_run()["run"])
    name = path or "the model"
    try:
        contents: Any = path.read_bytes() if path else source
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; give a model file") from error
    with blamed(name):
        archive = Archive(contents)
        if archive.header["format"] != FORMAT:
            raise ValueError("it has another format")
        if (version := archive.header["version"]) > VERSION:
            raise InputError(
                f"{name} has model format {version}, but this release reads up to {VERSION}; "
                "upgrade svmbench"
            )
        header, arrays = upgraded(archive) if version == 1 else (archive.header, archive.arrays())
        if "rows" in header:
            arrays["unscaled"] = stored_samples(StoredRows(header["rows"], arrays["rows"]), path)
        saved = unpacked(header, arrays)
    if function is not None and isinstance(saved.model.kernel, Custom):
        return replace(saved, model=with_function(saved.model, function))
    return saved
