"""The name under which pickles of 0.1.0 and 0.2.0 hold their model."""

from typing import Any

import numpy as np

from svmbench.learning.model import Model
from svmbench.learning.points import NO_POINTS


class Ensemble:
    """Only ever unpickled. It has the fields kernel, support, counts, vectors, coef, w and b."""

    def as_model(self, n_train: int) -> Model:
        fields: dict[str, Any] = vars(self) | {"norm": np.full(len(vars(self)["b"]), np.nan)}
        fields["weights"] = fields.pop("w")
        if len(fields["counts"]) > 2:
            return Model(**fields, n_train=n_train, multiclass="ovo", **NO_POINTS)
        del fields["counts"]
        for name in ("coef", "weights", "b", "norm"):
            fields[name] = None if fields[name] is None else fields[name][0]
        return Model(**fields, n_train=n_train, **NO_POINTS)
