"""Where pickles of 0.2.0 look for `Model`, which now lies in a higher layer."""

from typing import Any

import svmbench


def __getattr__(name: str) -> Any:
    if name != "Model":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return svmbench.Model
