"""Model files: an .npz archive of plain arrays, one of which is a JSON header.

Nothing is pickled, and nothing that a file names is ever imported or run.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from svmbench import __version__
from svmbench.arrays import Array, Samples, is_sparse
from svmbench.data import Scaler, Schema
from svmbench.errors import InputError
from svmbench.kernels.functions import Custom, Kernel, Linear, Precomputed
from svmbench.study.folder import Study, model_path
from svmbench.study.models.saved import SavedModel
from svmbench.study.paths import user_path, write_output

FORMAT, VERSION = "svmbench model", 1

_KERNELS = {kind.name: kind for kind in get_args(Kernel)}
# The fields of `Model` with an entry a training point, stored as the rows of one array.
_PER_POINT = ("y", "C", "alpha", "functional_margins", "kkt_residuals")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


def model_bytes(saved: SavedModel) -> bytes:
    """The contents of the model's file."""
    model = saved.model
    vector_header, vector_arrays = _packed_vectors(model.vectors)
    candidates = {
        "support": model.support,
        "coef": model.coef,
        "points": np.array([getattr(model, name) for name in _PER_POINT]),
        "w": model.w,
        "centre": saved.scaler.centre,
        "spread": saved.scaler.spread,
        "medians": saved.scaler.medians,
        "gram_columns": saved.gram_columns,
        **vector_arrays,
    }
    arrays: dict[str, Any] = {name: a for name, a in candidates.items() if a is not None}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        # The archive's directory has no checksum, so it could lose an optional array unnoticed.
        "arrays": list(arrays),
        "kernel": _kernel_json(model.kernel),
        "b": model.b,
        "norm": model.norm,
        "schema": saved.schema.to_json(),
        "scale": saved.scaler.method,
        "about": saved.about,
        **vector_header,
    }
    text = json.dumps(header, default=lambda number: number.item())
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


def save_model(saved: SavedModel, path: str | os.PathLike[str]) -> None:
    if not isinstance(saved, SavedModel):
        raise InputError(
            f"save_model takes a SavedModel, not {type(saved).__name__}; pickle an SVC instead"
        )
    write_output(path, model_bytes(saved))


def load_model(
    source: str | os.PathLike[str] | bytes, function: Callable[[Any, Any], Any] | None = None
) -> SavedModel:
    """Read a model file, its bytes, or the best model in a study's folder.

    A custom kernel's `function` must be supplied again.
    """
    if not isinstance(source, bytes) and (folder := user_path(source)).is_dir():
        source = model_path(folder, Study(folder).best_run()["run"])
    name = "the model" if isinstance(source, bytes) else str(source)
    try:
        contents = source if isinstance(source, bytes) else user_path(source).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; give a model file") from error
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            header = json.loads(_member(archive, "header").tobytes())
            _require(header["format"] == FORMAT, "it has another format")
            if header["version"] <= VERSION:
                arrays = {key: _member(archive, key) for key in header["arrays"]}
                return _unpacked(header, arrays, function)
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged, or not an svmbench model ({error!r:.80}); "
            "copy it again, or train the model anew"
        ) from error
    raise InputError(
        f"{name} has model format {header['version']}, but this release reads up to {VERSION}; "
        "upgrade svmbench"
    )


class AbsentFunction:
    """Stands for a custom kernel's code. The rest of the model can be inspected without it."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __call__(self, A: Any, B: Any) -> Any:
        raise InputError(
            f"the model uses the custom kernel {self.__qualname__!r}, and model files hold no "
            "code; give the same kernel= as in training, or load_model(path, function=...)"
        )


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    # Read whole before it is parsed, so that the archive's checksum is verified first.
    return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def _kernel_json(kernel: Kernel) -> dict[str, Any]:
    if isinstance(kernel, Custom):
        name = getattr(kernel.function, "__qualname__", type(kernel.function).__qualname__)
        return {"name": kernel.name, "function": name}
    return {"name": kernel.name, **asdict(kernel)}


def _packed_vectors(X: Samples | None) -> tuple[dict[str, Any], dict[str, Array | None]]:
    if X is not None and is_sparse(X):
        return {"sparse_width": X.shape[1]}, {
            "data": X.data,
            "indices": X.indices,
            "indptr": X.indptr,
        }
    if X is None or X.dtype != object:
        return {}, {"vectors": X}
    if not all(isinstance(sample, str) for sample in X):
        raise InputError("only a model of numbers or strings can be saved; use pickle for others")
    return {"strings": list(X)}, {}


def _unpacked_vectors(header: dict[str, Any], arrays: dict[str, Array]) -> Samples | None:
    if "strings" in header:
        return np.array(header["strings"], dtype=object)
    if "sparse_width" not in header:
        return arrays.get("vectors")
    from scipy.sparse import csr_array

    shape = (len(arrays["indptr"]) - 1, header["sparse_width"])
    X = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
    X.check_format()  # Compiled code trusts the indices.
    return X


def _unpacked(
    header: dict[str, Any], arrays: dict[str, Array], function: Callable[[Any, Any], Any] | None
) -> SavedModel:
    from svmbench.learning.model import Model

    parameters = dict(header["kernel"])
    kind = _KERNELS[parameters.pop("name")]
    if kind is Custom:
        parameters["function"] = function or AbsentFunction(str(parameters["function"]))
    model = Model(
        kernel=kind(**parameters),
        support=arrays["support"],
        coef=arrays["coef"],
        vectors=_unpacked_vectors(header, arrays),
        n_train=arrays["points"].shape[1],
        weights=arrays["w"] if kind is Linear else None,
        b=float(header["b"]),
        norm=float(header["norm"]),
        **dict(zip(_PER_POINT, arrays["points"], strict=True)),
    )
    scaler = Scaler(header["scale"], *map(arrays.get, ("centre", "spread", "medians")))
    count = len(model.support)
    _require(model.coef.shape == (count,) and np.isfinite(model.coef).all(), "bad coefficients")
    _require(np.isin(model.support, np.arange(len(model.y))).all(), "bad support rows")
    if kind not in (Linear, Precomputed):
        _require(model.vectors is not None and model.vectors.shape[0] == count, "bad vectors")
    schema = Schema.from_json(header["schema"])
    return SavedModel(model, schema, scaler, arrays.get("gram_columns"), header["about"])


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
