"""`libsvm:NAME` and `openml:NAME`, downloaded once and cached by the packages that fetch them."""

import difflib
import re
from collections.abc import Callable
from typing import Any

from svmbench.arrays import is_sparse
from svmbench.errors import InputError


def fetch_libsvm(name: str) -> tuple[Any, Any]:
    """A set of the LIBSVM collection. Test files are `a9a.t` there and `a9a_test` in libsvmdata."""
    try:
        import libsvmdata
    except ImportError as error:
        raise InputError("this needs another package: pip install libsvmdata") from error
    name = name.removesuffix(".t") + "_test" if name.endswith(".t") else name
    if name not in libsvmdata.ALL_DATASETS:
        nearest = difflib.get_close_matches(name, libsvmdata.ALL_DATASETS, 3, cutoff=0.3)
        fix = f"the nearest are {', '.join(nearest)}" if nearest else "see libsvmdata.supported"
        raise InputError(f"libsvmdata has no such set; {fix}")
    dataset = libsvmdata.ALL_DATASETS[name]
    file = name.replace("_test", ".t")
    if re.fullmatch(r"w\da(\.t)?", file) and dataset.dataset_file != file:
        # libsvmdata 0.5 fetches w1a under these names, and may have cached it under them.
        dataset = type(dataset)(f"{file}.own", file, dataset.task_name, dataset.n_features)
    try:
        X, y = dataset.get_X_y()
    except (OSError, RuntimeError, ValueError, EOFError) as error:
        raise _not_fetched(error) from error
    if is_sparse(y):
        raise InputError("it has several labels a row (multilabel data); choose a set with one")
    return X, y


def fetch_openml(name: str) -> Any:
    """An OpenML set by name or number: (X, y), or one DataFrame if it names no target."""
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        fetched = datasets.fetch_openml(**which, as_frame="auto")
    except (OSError, ValueError, EOFError) as error:
        raise _not_fetched(error) from error
    if fetched.target is None:
        return fetched.data
    return fetched.data, fetched.target


def _not_fetched(error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(f"it could not be fetched ({cause}); check the name and the connection")


FETCHERS: dict[str, Callable[[str], Any]] = {"libsvm": fetch_libsvm, "openml": fetch_openml}
