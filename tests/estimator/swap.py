"""A pytest plug-in that puts our estimators in the place of scikit-learn's, for its own tests.

    pytest -p tests.estimator.swap --pyargs sklearn.svm.tests.test_svm sklearn.svm.tests.test_sparse

It ends with the share that passes, of the cases that build an estimator and use no refused option,
negative weight or private member.
"""

import inspect
import re
from collections import Counter

import pytest
from sklearn import svm

from svmbench import estimator
from tests.estimator.samples import NAMES

PRIVATE = re.compile(r"\b(clf|est)\._[a-z]")
REFUSED = re.compile(
    r"poses another problem|regression needs a finite C|weights must be finite and at least 0"
)
fits, counts = [], Counter()


def watch(method):
    def watched(self, *args):
        fits.append(self)
        return method(self, *args)

    return watched


def pytest_configure(config):
    for name in NAMES:
        setattr(svm, name, getattr(estimator, name))
    for name in ("_checked", "_ready"):
        setattr(estimator.base.SVM, name, watch(getattr(estimator.base.SVM, name)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call":
        error = call.excinfo and call.excinfo.value
        is_refused = error and REFUSED.search(f"{error} {error.__context__}")
        if not fits or is_refused or PRIVATE.search(inspect.getsource(item.function)):
            counts["left out"] += 1
        else:
            counts[report.outcome] += 1
        fits.clear()
    return report


def pytest_terminal_summary(terminalreporter):
    passed, counted = counts["passed"], counts["passed"] + counts["failed"]
    terminalreporter.write_line(
        f"swapped: {passed} of {counted} pass; {counts['left out']} left out"
    )
