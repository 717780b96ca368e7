"""scikit-learn's own checks and tests, run on our estimators."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmbench
from tests.estimator.samples import NAMES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def expected_failures(estimator):
    """scikit-learn's estimator of the same name fails each of these too."""
    failures = {
        f"check_sample_weight_equivalence_on_{form}_data": "it asks for more than the tolerance"
        for form in ("dense", "sparse")
        if getattr(estimator, "kernel", None) != "precomputed"
    }
    if isinstance(estimator, svmbench.NuSVC):
        failures["check_class_weight_classifiers"] = "class_weight is ignored"
    return failures


@parametrize_with_checks(
    [*(getattr(svmbench, name)() for name in NAMES), svmbench.SVC(kernel="precomputed")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_most_of_scikit_learn_s_own_tests_pass():
    modules = [f"sklearn.svm.tests.test_{name}" for name in ("svm", "sparse")]
    options = ["-q", "--tb=no", "-p", "no:cacheprovider", "-p", "tests.estimator.swap", "--pyargs"]
    command, root = [sys.executable, "-m", "pytest", *options, *modules], Path(__file__).parents[2]
    output = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    passed, counted = map(int, re.search(r"swapped: (\d+) of (\d+)", output).groups())
    assert passed >= 0.9 * counted > 200, output
