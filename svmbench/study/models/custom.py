"""A model file holds no code, so it keeps a few values by which to know its kernel function."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.errors import InputError
from svmbench.kernels.functions import Custom

if TYPE_CHECKING:
    from svmbench.learning.model import Model

_WITNESSES = 12
# Loose enough for a function that works in single precision, on another machine.
_TOLERANCE = 1e-6


class AbsentFunction:
    """Stands for a custom kernel's code. The rest of the model can be inspected without it."""

    def __init__(self, name: str, values: Array | None) -> None:
        self.__qualname__, self.values = name, values

    def __call__(self, A: Any, B: Any) -> Any:
        raise InputError(
            f"the model uses the custom kernel {self.__qualname__!r}, and model files hold no "
            "code; give the same kernel= as in training, or load_model(path, function=...)"
        )


def name_of(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def kernel_values(kernel: Custom, vectors: Any) -> Array | None:
    """Those between a few of the support vectors."""
    if isinstance(kernel.function, AbsentFunction):
        return kernel.function.values
    few = vectors[_witnesses(vectors)]
    return _cross(kernel, few, few) if few.shape[0] else None


def with_function(model: "Model", function: Callable[[Any, Any], Any]) -> "Model":
    """The model that was read from a file, with its function back if that is still the same."""
    absent: Any = getattr(model.kernel, "function", None)
    kernel, vectors = Custom(function), model.vectors
    if vectors is not None and len(few := _witnesses(vectors)):
        if (stored := absent.values) is not None:
            found: Any = kernel_values(kernel, vectors)
            sizes = np.abs(stored) + np.median(np.abs(stored))
        else:  # Format 1 has no kernel values, but its margins are sums of them.
            terms = _cross(kernel, vectors[few], vectors) * model.coef
            stored = (model.functional_margins * model.y)[model.support[few]]
            found, sizes = terms.sum(axis=1) + model.b, np.abs(terms).sum(axis=1) + abs(model.b)
        if (excess := np.abs(found - stored) - _TOLERANCE * sizes).max() > 0:
            new, old = (values.flat[excess.argmax()] for values in (found, stored))
            raise InputError(
                f"this is not the kernel {name_of(absent)!r} that the model was trained with: on "
                f"the model's own rows it gives {new:.8g} where that gave {old:.8g}; give that "
                "function with its options (a study keeps the source in plugins/), or train anew"
            )
    return replace(model, kernel=kernel)


def _witnesses(vectors: Samples) -> Array:
    count = vectors.shape[0]
    return np.linspace(0, count - 1, min(count, _WITNESSES)).astype(np.intp)


def _cross(kernel: Custom, A: Samples, B: Samples) -> Array:
    from svmbench.kernels.build import make_gram

    return make_gram(kernel, B, check=False).cross(A)
