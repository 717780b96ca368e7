"""Export to the model format that LIBSVM's svm-predict and its bindings read."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.data import Label, Scaler
from svmbench.errors import InputError
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial, Precomputed
from svmbench.study.models.files import load_model
from svmbench.study.models.saved import SavedModel
from svmbench.study.paths import write_output


def export_libsvm(
    saved: SavedModel | str | os.PathLike[str],
    path: str | os.PathLike[str],
    ranges: str | os.PathLike[str] | None = None,
) -> list[str]:
    """Write the model for LIBSVM, and return what its user needs to know, a line each.

    A LIBSVM model holds no scaling. A linear model absorbs it; any other scaled model is refused
    unless `ranges` names a second file, which `svm-scale -r` applies to the data.
    """
    saved = saved if isinstance(saved, SavedModel) else load_model(saved)
    model, scaler = saved.model, saved.scaler
    kernel_lines = _kernel_lines(model.kernel)
    first_index = 1 if saved.schema.index_base is None else saved.schema.index_base
    needs_ranges = scaler.spread is not None and model.w is None
    if needs_ranges and first_index == 0:
        raise InputError("svm-scale cannot scale a feature numbered 0; train with scale=none")
    if needs_ranges and ranges is None:
        raise InputError(
            f"the model was trained with scale={scaler.method}, which a LIBSVM model cannot hold; "
            "add ranges=FILE to write the scaling for svm-scale too, or train with scale=none"
        )

    coef, b, vectors = _expansion(saved)
    positives_first = np.argsort(coef < 0, kind="stable")
    if vectors is None:
        rows = model.support if saved.gram_columns is None else saved.gram_columns[model.support]
        samples: Any = (f"0:{row + 1}" for row in rows[positives_first])
    else:
        samples = _features(vectors[positives_first], first_index)
    (negative, positive), notes = _whole_labels(saved.schema.labels)
    lines = [
        "svm_type c_svc",
        *kernel_lines,
        "nr_class 2",
        f"total_sv {len(coef)}",
        f"rho {-float(b)!r}",
        f"label {positive} {negative}",
        f"nr_sv {np.count_nonzero(coef >= 0)} {np.count_nonzero(coef < 0)}",
        "SV",
        *(f"{c!r} {x}" for c, x in zip(coef[positives_first].tolist(), samples, strict=True)),
    ]
    if needs_ranges and ranges is not None:
        write_output(ranges, _text(_range_lines(scaler)))
        notes.append(f"scale the data first: svm-scale -r {ranges} DATA > SCALED")
    elif ranges is not None:
        notes.append(f"the model takes unscaled data, so {ranges} was not written")
    if saved.schema.columns and vectors is not None:
        numbered = enumerate(saved.schema.feature_names, first_index)
        notes.append("features: " + " ".join(f"{number}:{name}" for number, name in numbered))
    write_output(path, _text(lines))
    return notes


def _kernel_lines(kernel: Kernel) -> list[str]:
    match kernel:
        case Linear() | Precomputed():
            return [f"kernel_type {kernel.name}"]
        case Gaussian(gamma=gamma):
            return ["kernel_type rbf", f"gamma {gamma}"]
        case Polynomial(degree=degree, gamma=gamma, coef0=coef0):
            parameters = [f"degree {int(degree)}", f"gamma {gamma}", f"coef0 {coef0}"]
            return ["kernel_type polynomial", *parameters]
    raise InputError(
        f"LIBSVM has no {kernel.name} kernel; it takes linear, poly, rbf and precomputed models"
    )


def _expansion(saved: SavedModel) -> tuple[Array, float, Samples | None]:
    """Coefficients, bias and vectors. A linear model is the one vector w, in unscaled units."""
    model, scaler = saved.model, saved.scaler
    if model.w is None:
        return model.coef, model.b, model.vectors
    w = model.w if scaler.spread is None else model.w / scaler.spread
    b = model.b if scaler.centre is None else model.b - float(w @ scaler.centre)
    return np.ones(1), b, w[None]


def _features(X: Samples, first_index: int) -> Iterator[str]:
    from scipy.sparse import csr_array

    X = X if is_sparse(X) else csr_array(X)
    for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        pairs = zip(X.indices[start:end].tolist(), X.data[start:end].tolist(), strict=True)
        yield " ".join(f"{index + first_index}:{value!r}" for index, value in pairs)


def _whole_labels(labels: tuple[Label, Label]) -> tuple[list[int], list[str]]:
    """LIBSVM's labels are C ints."""
    if all(not isinstance(v, str) and v % 1 == 0 and abs(v) < 2**31 for v in labels):
        return [int(label) for label in labels], []
    negative, positive = labels
    return [-1, 1], [f"LIBSVM's labels are whole numbers: 1 is {positive!r} and -1 is {negative!r}"]


def _range_lines(scaler: Scaler) -> list[str]:
    """svm-scale maps each feature's range onto [-1, 1], and values beyond it in proportion."""
    assert scaler.spread is not None
    centre = 0.0 if scaler.centre is None else scaler.centre
    ends = zip((centre - scaler.spread).tolist(), (centre + scaler.spread).tolist(), strict=True)
    return [
        "x",
        "-1 1",
        *(f"{index} {low!r} {high!r}" for index, (low, high) in enumerate(ends, 1)),
    ]


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
