import math
from pathlib import Path

import numpy as np
import pytest

from svmbench import InputError
from svmbench.study.planning.keys import checked
from svmbench.study.planning.overrides import from_arguments, from_values


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("C=1,10,inf", [1, 10, math.inf]),
        ("C=geomspace(0.25,256,6)", [0.25, 1, 4, 16, 64, 256]),
        ("C=logspace(-2,2,5)", [0.01, 0.1, 1, 10, 100]),
        ("C=logspace(-1,3,3,base=2)", [0.5, 2, 8]),
        ("kernel.gamma=geomspace(1/8,2,3)", [0.125, 0.5, 2]),
        ("kernel.gamma=1/128,1e-3", [1 / 128, 0.001]),
        ("C=[1, 10]", [1, 10]),
        ("C=1\uff0c10", [1, 10]),
        ("solver=[smo, osqp]", ["smo", "osqp"]),
        ("data=[moons,xor]", ["moons", "xor"]),
        ("data=[old] a.csv", ["[old] a.csv"]),
        ("label=[kg]", ["[kg]"]),
        ("solver.steps=[1,2]", [[1, 2]]),
        ("kernel.gamma=[1,2]", [1, 2]),
        ("seed=range(3)", [0, 1, 2]),
        ("gap_tol=null", [None]),
        ("data=2024_01", ["2024_01"]),
        ("data=007,1e3", ["007", "1e3"]),
        ("data=数据/my file (1) & #2=a.csv", ["数据/my file (1) & #2=a.csv"]),
        ("data=${oc.env:SETS,sets}/x,moons", ["${oc.env:SETS,sets}/x", "moons"]),
        ('data=C:\\sets\\,it\'s "x"', ["C:\\sets\\", 'it\'s "x"']),
        ("data='a,b.csv',moons", ["a,b.csv", "moons"]),
        ("output=a,b", ["a,b"]),
        ("test=0.2,.5,2e-1,null,t.csv", [0.2, 0.5, 0.2, None, "t.csv"]),
        ("solver=smo,~/我的.py:Mine", ["smo", "~/我的.py:Mine"]),
        ("label=0", [0]),
        ("label=Größe", ["Größe"]),
        ("positive=>50K", [">50K"]),
        ("positive=[1,7]", [["1", "7"]]),
        ("drop=[id, 'a,b', 名字,3]", [["id", "a,b", "名字", 3]]),
        ("drop=id,name", [["id", "name"]]),
        ("drop=[a],[a,b]", [["a"], ["a", "b"]]),
        ("class_weight={yes:5,no:1}", [{"yes": 5, "no": 1}]),
        ("class_weight={1:5},{1:9}", [{1: 5}, {1: 9}]),
        ("class_weight={是:5,>50K:0.5}", [{"是": 5, ">50K": 0.5}]),
    ],
)
def test_values_as_typed(argument, values):
    assert from_arguments([argument])[argument.partition("=")[0]] == values


def test_an_existing_path_is_never_split(here):
    for name in ("a,b.csv", "c.csv"):
        Path(name).touch()
    assert from_arguments(["data=a,b.csv"]) == {"data": ["a,b.csv"]}
    assert from_arguments(["data=glob(*.csv)"]) == {"data": ["a,b.csv", "c.csv"]}


def test_hydra_prefixes():
    assert from_arguments(["+experiment=x", "++C=2", "~gap_tol", "+solver.new=1"]) == {
        "experiment": ["x"],
        "C": [2],
        "lambda": [None],
        "gap_tol": [None],
        "+solver.new": [1],
    }


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("moons", "KEY=VALUE"),
        ("C=", "no value"),
        ("solver=,", "no value"),
        ("C=2^-5", "logspace"),
        ("C=1,,2", "cannot read"),
        ("C=range(1000000000000)", "1,000,000"),
        ("C=range(1,1)", "from 1"),
        ("C=range(1,5,0)", "from 1"),
        ("C=geomspace(0,1,3)", "positive"),
        ("C=interval(0,1)", "geomspace"),
        ("C=glob(*)", "solver, kernel"),
        ("data=glob(*.nothing)", "no file"),
    ],
)
def test_bad_arguments(argument, cause):
    with pytest.raises(InputError, match=cause):
        from_arguments([argument])


def test_values_from_python():
    X, y = np.eye(2), np.array([0, 1])
    sweep = from_values(
        {
            "C": np.array([1.0, 2.0]),
            "kernel__gamma": ["1e-3", 2],
            "solver": {"selection": "platt"},
            "drop": ["a", "b"],
            "test": Path("a,b"),
            "data": (X, y),
        }
    )
    assert sweep.pop("data")[0][0] is X
    assert sweep == {
        "C": [1, 2],
        "lambda": [None],
        "kernel.gamma": [0.001, 2],
        "solver.selection": ["platt"],
        "drop": [["a", "b"]],
        "test": ["a,b"],
    }
    with pytest.raises(InputError, match=r"data=\(X, y\)"):
        from_values({"weight": np.ones(5)})
    with pytest.raises(InputError, match="from 1"):
        from_values({"C": []})


@pytest.mark.parametrize(("text", "size"), [("4GB", 4e9), ("500 mb", 5e8), ("1GiB", 2**30)])
def test_sizes(text, size):
    assert checked("memory_limit", text) == size


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("C", bad) for bad in (0, -1, math.nan, "big", None, True, [1])],
        *[("cv", 1), ("cv", 2.5), ("repeats", 0), ("seed", -1), ("jobs", 0), ("test", 5)],
        *[("memory_limit", 4), ("scale", "unit"), ("reuse", "perhaps"), ("time_limit", 0)],
    ],
)
def test_bad_values_name_their_key(key, value):
    with pytest.raises(InputError, match=f"^{key} must be"):
        checked(key, value)
