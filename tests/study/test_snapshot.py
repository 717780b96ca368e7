"""What runs in a worker is what the caller has."""

import importlib
import sys
from collections import UserList as Holder
from pathlib import Path

import numpy as np
import pytest

import svmbench
from svmbench import InputError
from svmbench.study import sources
from svmbench.study.fingerprint import fingerprint

# With K = G x.z on the points 1 and 3, the hard margin's objective is 1 / (2 G).
PAIR = [[1], [3]], [-1, 1]
MODULE = """
import functools, os
import numba, numpy as np
import settings_of_mine
from svmbench import Solution

G = 1.0
TABLE = np.ones(1)
FROM_OUTSIDE = float(os.environ.get("WIDTH_OF_MINE", 1))

def plain(A, B): return G * A @ B.T
def of_an_array(A, B): return TABLE[0] * A @ B.T
def of_a_module(A, B): return settings_of_mine.G * A @ B.T
def of_a_late_import(A, B):
    from settings_of_mine import factor
    return factor() * A @ B.T
def of_the_environment(A, B): return FROM_OUTSIDE * A @ B.T

@functools.cache
def remembered(): return G
def of_a_cache(A, B): return remembered() * A @ B.T

@numba.njit
def compiled(): return G
def of_numba(A, B): return compiled() * A @ B.T

class Kernel:
    G = 1.0
    def __call__(self, A, B): return self.G * A @ B.T

class Solver:
    def solve(self, problem, control):
        return Solution(np.zeros(2), message=f"G is {G}")
"""


@pytest.fixture
def mine(here, monkeypatch):
    Path("module_of_mine.py").write_text(MODULE)
    Path("settings_of_mine.py").write_text("G = 1.0\ndef factor(): return G")
    monkeypatch.syspath_prepend(here)
    yield importlib.import_module("module_of_mine")
    del sys.modules["module_of_mine"], sys.modules["settings_of_mine"]


def width(kernel, **keys):
    table = svmbench.run(data=PAIR, kernel=kernel, solver="smo", C=100, output="study", **keys)
    return pytest.approx(0.5 / table["objective"][0])


@pytest.mark.parametrize(
    "name", ["plain", "of_an_array", "of_a_module", "of_a_late_import", "of_a_cache", "of_numba"]
)
def test_a_changed_global(mine, name):
    for G in (1.0, 20.0, 1.0):
        mine.G = mine.TABLE[0] = mine.settings_of_mine.G = G
        assert width(getattr(mine, name), seed=int(G)) == G


def test_a_changed_class_and_a_patched_function(mine):
    assert (width(mine.Kernel()), width(mine.of_a_late_import)) == (1, 1)
    mine.Kernel.G, mine.settings_of_mine.factor = 2.0, lambda: 3.0
    assert (width(mine.Kernel()), width(mine.of_a_late_import)) == (2, 3)


def test_an_edit_counts_once_it_is_reloaded(mine):
    def message():
        return svmbench.run(data=PAIR, solver=mine.Solver, output="study")["message"][0]

    assert message().startswith("G is 1.0")
    Path(mine.__file__).write_text(MODULE.replace("G is", "Now G is"))
    mine.G = 5.0
    assert message().startswith("G is 5.0")
    importlib.reload(mine)
    assert message().startswith("Now G is 1.0")


def test_an_installed_module_that_is_changed_or_reloaded(mine, here, monkeypatch):
    monkeypatch.setattr(sources, "_LIBRARIES", [*sources._LIBRARIES, str(here)])
    mine.G = 2.0
    assert width(mine.plain) == 2
    Path(mine.__file__).write_text(MODULE.replace("return G * A", "return 3 * G * A"))
    assert width(importlib.reload(mine).plain) == 3


def test_a_file_sees_the_environment_of_each_study(mine, monkeypatch):
    for G in (2, 3):
        monkeypatch.setenv("WIDTH_OF_MINE", str(G))
        assert width("module_of_mine.py:of_the_environment", seed=G) == G


def test_a_fingerprint_follows_values_and_not_which_strings_are_shared():
    word, same = "a word", " ".join(["a", "word"])
    first, second = [], []
    assert fingerprint(Holder([word, word, first, first])) == fingerprint(
        Holder([word, same, second, second])
    )
    assert fingerprint(Holder([word, first, first])) != fingerprint(Holder([word, first, second]))


def test_what_cannot_travel_is_refused_with_the_way_out(mine):
    mine.G = (value for value in np.ones(1))
    with pytest.raises(InputError, match=r"cannot be sent .*FILE\.py:Name"):
        width(mine.plain)
