"""The config that a study's folder keeps."""

import shutil
from pathlib import Path

import pytest
import yaml

from svmbench.study.planning.configs import Configs
from svmbench.study.planning.overrides import from_arguments
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.request import resolve
from svmbench.study.planning.stored import stored_config


def request(line):
    return resolve(from_arguments(line.split()), Configs())


def runs(line):
    return [run.id for run in Plan(request(line), lambda note: None).runs]


@pytest.mark.parametrize("solver", ["own/mine.py:Mine", "own.mine.Mine"])
def test_it_plans_the_same_runs_once_the_plugins_are_gone(here, solver):
    Path("own").mkdir()
    Path("own/__init__.py").touch()
    Path("own/steps.py").write_text("FIRST = 3\ndef dot(A, B): ...\ndef cost(y, predicted): ...")
    Path("own/mine.py").write_text(
        "from own.steps import FIRST\nclass Mine:\n def __init__(self, step=FIRST): ..."
    )
    line = f"data=xor solver={solver},smo kernel=own/steps.py:dot metrics=f1,own/steps.py:cost"
    line += " C=10/n,2 solver_seed=range(2) svm=c_svc,nu_svc"
    text, files, _ = stored_config(request(line), None)
    expected = runs(line)
    shutil.rmtree("own")
    for name, contents in (files | {"config.yaml": text.encode()}).items():
        Path("copy", name).parent.mkdir(parents=True, exist_ok=True)
        Path("copy", name).write_bytes(contents)
    assert runs("experiment=copy") == expected


@pytest.mark.parametrize(
    ("line", "solvers", "kept"),
    [
        ("solver=cvxopt report=true", ["smo", "osqp", "cvxopt"], ["smo", "osqp"]),
        ("solver=smo solver.selection=second_order", ["osqp", "smo"], ["osqp"]),
        ("solver=cvxopt,auto C=2", ["cvxopt", "auto"], []),
    ],
)
def test_it_grows_by_a_request_that_differs_only_in_its_solvers(line, solvers, kept):
    earlier = stored_config(request("solver=smo,osqp C=1,inf"), None)[0]
    text, _, names = stored_config(request(f"C=1,inf {line}"), earlier)
    assert ([solver["name"] for solver in yaml.safe_load(text)["solver"]], names) == (solvers, kept)
