"""`svmbench.run`: the command, for scripts and notebooks."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from svmbench.study.workers.process import start_early

if TYPE_CHECKING:
    import pandas as pd


def run(*, config_dir: str | PathLike[str] | None = None, **keys: Any) -> "pd.DataFrame":
    """Run a study and return its table, a row a run. The keys are those of the command.

    A list sweeps. `kernel__gamma=` stands for `kernel.gamma=`, and `lambda_=` for `lambda=`.
    `solver`, `kernel` and `metrics` also take classes, functions and objects; `data` and `test`
    also take `(X, y)` or a DataFrame.
    The table's `attrs` hold the study's `folder` and `notes` on what was read.
    """
    if not (keys.get("cluster") or keys.get("debug")):
        start_early(1)
    # These imports are slow, so they are made while the worker makes its own.
    import pandas  # noqa: F401

    from svmbench.study.planning.configs import Configs
    from svmbench.study.planning.overrides import from_values
    from svmbench.study.planning.request import resolve
    from svmbench.study.runner import carry_out

    request = resolve(from_values(keys), Configs(config_dir))
    given = keys if config_dir is None else keys | {"config_dir": config_dir}
    study = carry_out(request, _call_that_repeats(given))
    if request.report:
        from svmbench.results.report import write_report

        write_report([study.folder])
    return study.table()


def _call_that_repeats(keys: dict[str, Any]) -> str:
    """Without `output`, which would resume the study instead."""
    named = [f"{k}={_source(v)}" for k, v in keys.items() if k.isidentifier() and k != "output"]
    dotted = [f"{k!r}: {_source(v)}" for k, v in keys.items() if not k.isidentifier()]
    spread = [f"**{{{', '.join(dotted)}}}"] if dotted else []
    return f"svmbench.run({', '.join(named + spread)})"


def _source(value: Any) -> str:
    """A value as it could be written; arrays and objects by their kind alone."""
    if isinstance(value, list | tuple) and all(not isinstance(v, list) for v in value[:1]):
        return ("[{}]" if isinstance(value, list) else "({})").format(
            ", ".join(map(_source, value))
        )
    if isinstance(value, PathLike):
        return repr(str(value))
    if isinstance(value, float) and value == float("inf"):
        return "'inf'"
    if getattr(value, "ndim", 2) < 2 and value.size <= 100 and hasattr(value, "tolist"):
        return _source(value.tolist())
    if isinstance(value, str | int | float | range | dict | None):
        return repr(value)
    return getattr(value, "__name__", f"<{type(value).__name__}>")
