from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir

from svmbench import InputError
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.keys import CAPTION
from svmbench.study.planning.overrides import from_arguments
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.request import resolve
from svmbench.study.planning.stored import shown_config


def request(line, config_dir=None):
    return resolve(from_arguments(line.split()), Configs(config_dir))


def planned(line, *columns, config_dir=None):
    plan = Plan(request(line, config_dir), lambda note: None)
    return [tuple(plan.describe(run).get(column) for column in columns) for run in plan.runs]


def test_the_default_compares_four_solvers():
    assert planned("", "solver", "data", "kernel", "C", "n", "d") == [
        (solver, "breast_cancer", "rbf", 1, 569, 30)
        for solver in ("smo", "cvxopt", "osqp", "subgradient")
    ]


def test_an_option_multiplies_only_those_that_have_it():
    line = "data=xor solver=smo,osqp solver.selection=platt,second_order kernel=linear,rbf"
    assert planned(f"{line} kernel.gamma=1,2", "kernel", "gamma", "solver", "selection") == [
        (*kernel, *solver)
        for kernel in [("linear", None), ("rbf", 1), ("rbf", 2)]
        for solver in [("smo", "platt"), ("smo", "second_order"), ("osqp", None)]
    ]


def test_equal_settings_are_one_run():
    assert len(planned("solver=smo,smo C=1,1.0 kernel.gamma=2,2.0")) == 1


def test_files_of_one_name_are_told_apart(here):
    for folder in ("a", "b", "."):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "t.txt").write_text(f"-1 1:1\n+1 1:{ord(folder)}\n")
    names = planned("solver=smo data=a/t.txt,b/t.txt,t.txt", "data")
    assert names == [("t.txt",), ("b/t.txt",), ("t.txt 3",)]


def test_glob():
    assert planned("solver=glob(*smo) data=xor", "solver") == [("block_smo",), ("smo",)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kernel.gama=1", "did you mean kernel.gamma"),
        ("gamma=1", "did you mean kernel.gamma"),
        ("c=1", "did you mean C"),
        ("solver=osqp solver.selection=platt", "no chosen solver has 'selection'"),
        ("solver=cvxpt", "did you mean cvxopt"),
        ("solver=mine.py", "mine.py:Name"),
        ("solver=absent.py:Mine", "no file absent.py"),
        ("solver=no.such.Thing", "cannot find the module"),
        ("experiment=kernel_vs_c", "did you mean kernels_vs_C"),
        ("jobs=1,2", "cannot be swept"),
        ("kernel.gamma=1 kernel.sigma=1", "not both"),
        ("kernel.gamma=-1", "kernel.gamma must be"),
        ("gap_tol=null", "gap_tol or kkt_tol"),
        ("C=range(1,2000) seed=range(2000)", "split the study"),
        ("data=textbook cv=5", "cv must be"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(InputError, match=message):
        planned(line)


def test_kernels_vs_c():
    runs = planned("experiment=kernels_vs_C", "solver", "kernel", "C")
    assert len(set(runs)) == 60
    assert sorted({C for _, _, C in runs}) == [0.01, 0.1, 1, 10, 100]


CASES = """
solver: [osqp, {name: smo, selection: second_order}]
C: 5
gap_tol: 1e-4
cases:
  - {data: moons, kernel.gamma: 1/4, description: Curved.}
  - {data: blobs, kernel: linear, C: [1, inf]}
"""


def test_cases_belong_together(here):
    Path("mine.yaml").write_text(CASES)
    columns = "data", "kernel", "gamma", "C", "gap_tol"
    assert planned("experiment=mine.yaml solver=osqp", *columns) == [
        ("moons", "rbf", 0.25, 5, 1e-4),
        ("blobs", "linear", None, 1, 1e-4),
        ("blobs", "linear", None, float("inf"), 1e-4),
    ]
    assert planned("experiment=mine.yaml data=moons C=7", "gamma", "C", "selection") == [
        (0.25, 7, None),
        (0.25, 7, "second_order"),
    ]


def test_the_resolved_config_plans_the_same_runs(here):
    Path("mine.yaml").write_text(CASES)
    line = "experiment=mine.yaml seed=1,2 test=0.25 kernel.gamma=1,2 class_weight={1:3}"
    Path("resolved.yaml").write_text(shown_config(request(line)))
    assert planned("experiment=resolved.yaml", "run") == planned(line, "run")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C: [1", "cannot read"),
        ("- 1", "must hold keys"),
        ("cases: 3", "list of mappings"),
        ("cases: [{jobs: 2}, {C: 2}]", "whole study"),
        ("kernel.degree: 3", "no chosen kernel has 'degree'"),
        ("class_weight: {yes:5,no:1}", "with spaces"),
        ("solver: ''", "from 1"),
        ("solver: {name: smo, selction: platt}", "did you mean selection"),
    ],
)
def test_bad_experiments(here, text, message):
    Path("bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        planned("experiment=bad.yaml")


def test_names_in_an_experiment_stay_as_written(here):
    Path("2024_01").write_text("x,no,on\n1,5,yes\n2,6,no\n3,7,yes\n4,8,no\n")
    Path("e.yaml").write_text(
        "{solver: smo, output: 2024-01-31, label: on, drop: [no], test: 5e-1, reuse: yes,"
        " cases: [{data: 2024_01, class_weight: {yes: 5, no: 1}, description: 1.10}]}"
    )
    columns = "data", "d", "label", "drop", "class_weight", "test", "reuse"
    assert planned("experiment=e.yaml", *columns) == [
        ("2024_01", 1, "on", '["no"]', '{"yes": 5, "no": 1}', 0.5, True)
    ]
    asked = request("experiment=e.yaml")
    assert (asked.output, asked.cases[0][CAPTION]) == ("2024-01-31", ["1.10"])


def test_a_list_sweeps_inside_a_choice_too(here):
    Path("e.yaml").write_text("{solver: smo, kernel: [{name: rbf, gamma: [1/4, 2]}, poly]}")
    assert planned("experiment=e.yaml", "gamma") == [(0.25,), (2,), (1,)]


def test_a_config_folder_adds_and_replaces(here):
    Path("conf/solver").mkdir(parents=True)
    Path("conf/solver/quick.yaml").write_text("defaults: [smo, _self_]\nselection: second_order")
    Path("conf/solver/osqp.yaml").write_text("_target_: mine.py:Mine\nstep: 2")
    Path("conf/mine.py").write_text("class Mine:\n def __init__(self, step, seed=3): ...")
    columns = "solver", "selection", "step", "solver.seed"
    assert planned("solver=quick,osqp", *columns, config_dir="conf") == [
        ("quick", "second_order", None, None),
        ("osqp", None, 2, 3),
    ]
    with pytest.raises(InputError, match=r"add solver\.step="):
        planned("solver=conf/mine.py:Mine")


def test_inside_another_hydra_application(here):
    Path("conf/solver").mkdir(parents=True)
    Path("conf/solver/quick.yaml").write_text("defaults: [smo]")
    Path("conf/app.yaml").write_text("answer: 42")
    with initialize_config_dir(str(here / "conf"), version_base="1.3"):
        assert planned("solver=quick", "solver", config_dir="conf") == [("quick",)]
        assert compose("app").answer == 42


def test_a_plugin_that_does_not_import_names_the_line(here):
    Path("broken.py").write_text("\nimport no_such_package")
    with pytest.raises(InputError, match=r"ModuleNotFoundError at line 2 of broken\.py"):
        planned("solver=broken.py:Mine")


def test_an_experiment_may_choose_in_hydras_way(here):
    chosen = "defaults:\n- override /solver: smo\n- /kernel: poly\n- _self_\n"
    Path("e.yaml").write_text(f"# @package _global_\n{chosen}kernel: {{degree: 3}}\ndata: xor\n")
    assert planned("+experiment=e.yaml", "solver", "kernel", "degree") == [("smo", "poly", 3)]


@pytest.mark.parametrize(
    ("keys", "notes"),
    [("", 1), ("kernel=rbf,poly", 1), ("scale=minmax", 0), ("kernel=linear", 0), ("drop=pay", 0)],
)
def test_a_feature_that_drowns_out_the_others_gets_a_note(here, keys, notes):
    Path("a.csv").write_text("age,pay,kids,label\n30,2000,0,a\n40,9000,3,b\n35,500,9,a\n")
    plan = Plan(request(f"data=a.csv {keys}"), lambda note: None)
    assert sum("consider scale=standard" in note for note in plan.notes) == notes
