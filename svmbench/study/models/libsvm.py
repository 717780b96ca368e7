"""Export to the model format that LIBSVM's svm-predict and its bindings read."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmbench.arrays import Samples
from svmbench.data import Label, Scaler
from svmbench.errors import InputError
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from svmbench.study.models.expansions import expansion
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
    needs_ranges = scaler.spread is not None and not isinstance(model.kernel, Linear)
    if needs_ranges and first_index == 0:
        raise InputError("svm-scale cannot scale a feature numbered 0; train with scale=none")
    if needs_ranges and ranges is None:
        raise InputError(
            f"the model was trained with scale={scaler.method}, which a LIBSVM model cannot hold; "
            "add ranges=FILE to write the scaling for svm-scale too, or train with scale=none"
        )

    found, notes = expansion(saved), list[str]()
    if found.vectors is None:
        rows = found.rows if saved.gram_columns is None else saved.gram_columns[found.rows]
        samples: Any = (f"0:{row + 1}" for row in rows)
    else:
        samples = _features(found.vectors, first_index)
    lines = [
        f"svm_type {model.variant.svm}",
        *kernel_lines,
        f"nr_class {len(found.coef) + 1}",
        f"total_sv {found.coef.shape[1]}",
        f"rho {_listed(-found.b)}",
    ]
    if found.counts is not None:
        labels, notes = _whole_labels(saved.schema.labels)
        lines += [f"label {_listed(labels)}", f"nr_sv {_listed(found.counts)}"]
    lines += ["SV", *(f"{_listed(c)} {x}" for c, x in zip(found.coef.T, samples, strict=True))]
    if needs_ranges and ranges is not None:
        write_output(ranges, _text(_range_lines(scaler)))
        notes.append(f"scale the data first: svm-scale -r {ranges} DATA > SCALED")
        if isinstance(model.kernel, Gaussian):
            notes.append(
                f"it cannot serve a file with features past number {saved.schema.width}: svm-scale "
                "drops them, while `predict` counts them in each distance"
            )
    elif ranges is not None:
        notes.append(f"the model takes unscaled data, so {ranges} was not written")
    if scaler.medians is not None:
        medians = " ".join(_features(scaler.medians[None], first_index)) or "all 0"
        notes.append(
            f"it cannot serve missing values: fill them in first; the medians are {medians}"
        )
    if saved.schema.columns and found.vectors is not None:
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
        case Sigmoid(gamma=gamma, coef0=coef0):
            return ["kernel_type sigmoid", f"gamma {gamma}", f"coef0 {coef0}"]
        case Polynomial(degree=degree, gamma=gamma, coef0=coef0):
            parameters = [f"degree {int(degree)}", f"gamma {gamma}", f"coef0 {coef0}"]
            return ["kernel_type polynomial", *parameters]
    raise InputError(
        f"LIBSVM has no {kernel.name} kernel; export to FILE.npz for a model that stands alone"
    )


def _features(X: Samples, first_index: int) -> Iterator[str]:
    from scipy.sparse import csr_array

    X = csr_array(X).sorted_indices()
    for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        pairs = zip(X.indices[start:end].tolist(), X.data[start:end].tolist(), strict=True)
        yield " ".join(f"{index + first_index}:{value!r}" for index, value in pairs)


def _whole_labels(labels: tuple[Label, ...]) -> tuple[list[int], list[str]]:
    """LIBSVM's labels are C ints. Of two, it lists first the one that positive values stand for."""
    labels = labels[::-1] if len(labels) == 2 else labels
    if all(not isinstance(v, str) and v % 1 == 0 and abs(v) < 2**31 for v in labels):
        return [int(label) for label in labels], []
    numbers = [1, -1] if len(labels) == 2 else list(range(len(labels)))
    *most, last = (f"{number} is {v!r}" for number, v in zip(numbers, labels, strict=True))
    return numbers, [f"LIBSVM's labels are whole numbers: {', '.join(most)} and {last}"]


def _listed(numbers: Any) -> str:
    return " ".join(map(repr, np.ravel(numbers).tolist()))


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
