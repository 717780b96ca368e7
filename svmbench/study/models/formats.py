"""A saved model as a header and arrays, and back. docs/models.md describes them."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

import numpy as np

from svmbench import __version__
from svmbench.arrays import Array
from svmbench.core.terms import Variant
from svmbench.data import Scaler, Schema
from svmbench.kernels.functions import Custom, Kernel, Linear, Precomputed
from svmbench.study.models.archive import Archive, csr
from svmbench.study.models.custom import AbsentFunction, kernel_values, name_of
from svmbench.study.models.saved import SavedModel

if TYPE_CHECKING:
    from svmbench.learning.model import Model

FORMAT, VERSION = "svmbench model", 2

Parts: TypeAlias = tuple[dict[str, Any], dict[str, Any]]

_KERNELS = {kind.name: kind for kind in get_args(Kernel)}
# The fields of `Model` and `Scaler`, by where they are kept.
_IN_HEADER = ("n_train", "multiclass", "epsilon", "tie_is_positive")
_ARRAYS = ("support", "coef", "vectors", "weights", "counts")
_PER_POINT = ("y", "C", "alpha", "functional_margins", "kkt_residuals")
_SCALING = ("centre", "spread", "medians")


def packed(saved: SavedModel) -> Parts:
    model, kernel = saved.model, saved.model.kernel
    arrays = {name: getattr(model, name) for name in _ARRAYS}
    arrays |= {name: getattr(saved.scaler, name) for name in _SCALING}
    arrays["gram_columns"] = saved.gram_columns
    if len(model.y):
        arrays |= {name: getattr(model, name) for name in _PER_POINT}
        # A multiplier is nearly always its coefficient's size. 0 stands for that, and so -1 for 0.
        same = model.alpha == _sizes(model.support, model.coef, model.n_train)
        arrays["alpha"] = np.where(same, 0.0, np.where(model.alpha == 0, -1.0, model.alpha))
        arrays["kkt_residuals"] = np.minimum(model.kkt_residuals, 1e38).astype(np.float32)
    if isinstance(kernel, Custom):
        parameters = {"function": name_of(kernel.function)}
        arrays["kernel_values"] = kernel_values(kernel, model.vectors)
    else:
        parameters = asdict(kernel)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "kernel": {"name": kernel.name, **parameters},
        "variant": list(model.variant),
        **{name: np.asarray(getattr(model, name)).tolist() for name in ("b", "norm", *_IN_HEADER)},
        "schema": saved.schema.to_json(),
        "scale": saved.scaler.method,
        "about": saved.about,
    }
    return header, arrays


def unpacked(header: dict[str, Any], arrays: dict[str, Any]) -> SavedModel:
    """`arrays` may hold the support vectors as `unscaled`."""
    from svmbench.learning.model import Model

    parameters = dict(header["kernel"])
    kind = _KERNELS[parameters.pop("name")]
    if kind is Custom:
        absent = AbsentFunction(str(parameters["function"]), arrays.get("kernel_values"))
        parameters = {"function": absent}
    scaler = Scaler(header["scale"], *map(arrays.get, _SCALING))
    if "unscaled" in arrays:
        arrays["vectors"] = scaler.transform(arrays["unscaled"])
    fields: dict[str, Any] = {name: np.asarray(arrays.get(name, ()), float) for name in _PER_POINT}
    if len(fields["y"]) and header["version"] > 1:
        sizes, kept = _sizes(arrays["support"], arrays["coef"], header["n_train"]), fields["alpha"]
        fields["alpha"] = np.where(kept == 0, sizes, np.maximum(kept, 0.0))
    fields |= {name: arrays.get(name) for name in _ARRAYS}
    form = float if header["multiclass"] is None else lambda values: np.array(values, float)
    model = Model(
        kernel=kind(**parameters),
        variant=Variant(*header["variant"]),
        b=form(header["b"]),
        norm=form(header["norm"]),
        **{name: header[name] for name in _IN_HEADER},
        **fields,
    )
    schema = Schema.from_json(header["schema"])
    _check(model, schema)
    return SavedModel(model, schema, scaler, arrays.get("gram_columns"), header["about"])


def upgraded(archive: Archive) -> Parts:
    """A file of format 1, which knew one formulation and two classes."""
    header = archive.header
    arrays: dict[str, Any] = {name: archive.member(name) for name in header["arrays"]}
    arrays |= dict(zip(_PER_POINT, arrays["points"], strict=True), weights=arrays.get("w"))
    if "strings" in header:
        arrays["vectors"] = np.array(header["strings"], dtype=object)
    if "sparse_width" in header:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        arrays["vectors"] = csr(*parts, header["sparse_width"])
    added = {"variant": ["c_svc", "hinge", "free"], "multiclass": None, "epsilon": 0.0}
    return header | added | {"n_train": len(arrays["y"]), "tie_is_positive": False}, arrays


def _sizes(support: Array, coef: Array, n: int) -> Array:
    sizes = np.zeros(n)
    sizes[support] = np.abs(coef)
    return sizes


def _check(model: "Model", schema: Schema) -> None:
    """Compiled code trusts the shapes."""
    count, k, support = len(model.support), model.classes, model.support
    shapes = {None: ((), ()), "ovo": ((k - 1,), (k * (k - 1) // 2,)), "ovr": ((k,), (k,))}
    slots, problems = shapes[model.multiclass]
    has_weights = isinstance(model.kernel, Linear) and model.weights is not None
    needs_vectors = not (has_weights or isinstance(model.kernel, Precomputed))
    counts = np.array([count]) if model.counts is None else model.counts
    holds = {
        "coefficients": model.coef.shape == (*slots, count) and np.isfinite(model.coef).all(),
        "intercepts": np.shape(model.b) == problems,
        "support rows": ((support >= 0) & (support < model.n_train)).all(),
        "vectors": not needs_vectors or np.shape(model.vectors)[:1] == (count,),  # type: ignore[arg-type]
        "classes": counts.min() >= 0 and counts.sum() == count and k in (0, len(schema.labels)),
    }
    if faults := [name for name, held in holds.items() if not held]:
        raise ValueError(f"bad {faults[0]}")
