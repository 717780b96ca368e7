"""What a user of Hydra expects: interpolation, defaults lists, config groups and its own keys."""

import re
from pathlib import Path

import pytest

import svmbench
from svmbench import InputError
from svmbench.cli import main
from svmbench.study.planning import composing
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.overrides import from_arguments
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.request import resolve
from svmbench.study.planning.stored import shown_config

pytestmark = pytest.mark.usefixtures("here")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def request(line, name=None):
    folder = "conf" if Path("conf").is_dir() else None
    return resolve(from_arguments(line.split()), Configs(folder), name)


def planned(line, *columns, name=None):
    plan = Plan(request(line, name), lambda note: None)
    return [tuple(plan.describe(run).get(column) for column in columns) for run in plan.runs]


def test_a_key_follows_the_swept_key_that_it_names():
    line = "data=xor solver=smo C=1,2 kernel.gamma=${C} seed=3,4 max_iter=${seed}0"
    assert planned(line, "C", "gamma", "seed", "max_iter") == [
        (C, C, seed, 10 * seed) for C in (1, 2) for seed in (3, 4)
    ]


def test_choices_their_defaults_and_the_environment_can_be_named(monkeypatch):
    monkeypatch.setenv("SET", "xor")
    line = "data=${oc.env:SET} solver=smo kernel=poly C=${kernel.degree} output=${data}/${kernel}"
    assert planned(line, "data", "C") == [("xor", 2)]
    assert request(line).output == "xor/poly"


def test_an_experiment_may_have_variables_of_its_own():
    write({"e.yaml": "{solver: smo, my: {size: [1, 2]}, C: '${my.size}', seed: '${my.size}'}"})
    assert planned("experiment=e.yaml", "C", "seed") == [(1, 1), (2, 2)]
    assert planned("experiment=e.yaml my.size=7", "C", "seed") == [(7, 7)]


def test_a_solvers_config_may_name_a_key_of_the_study():
    write({"conf/solver/mine.yaml": "defaults: [smo, _self_]\ncache_mb: ${C}"})
    assert planned("solver=mine,smo C=5,6", "C", "cache_mb") == [
        *[(5, 5), (5, 1000), (6, 6), (6, 1000)]
    ]


def test_what_only_looks_like_an_interpolation_stays_text():
    write({"${a}.csv": "x,y\n1,0\n2,1\n"})
    line = r"solver=smo data=${a}.csv description=\${x}$"
    assert (planned(line, "data"), request(line).description) == ([("${a}.csv",)], "${x}$")
    write({"again.yaml": shown_config(request(line))})
    assert planned("experiment=again.yaml", "run") == planned(line, "run")


@pytest.mark.parametrize("entry", ["base", "base.yaml", "/experiment: base"])
def test_an_experiment_builds_on_another(entry):
    base = "solver: [smo, osqp]\nkernel: poly\nC: [1, 2]\ndata: 2024_01\ndrop: [no]"
    child = f"defaults:\n- {entry}\n- override /solver: osqp\n- _self_\n"
    write({"e/base.yaml": base, "e/child.yaml": child + "kernel: {degree: 3}\nlambda: 5"})
    write({"2024_01": "x,no,y\n1,5,a\n2,6,b\n"})
    columns = "solver", "kernel", "degree", "C", "d"
    assert planned("experiment=e/child.yaml", *columns) == [("osqp", "poly", 3, 0.1, 1)]


def test_self_orders_an_experiment_against_a_built_in_one():
    write({"conf/experiment/e.yaml": "defaults: [_self_, kernels_vs_C]\nC: 7\ndata: xor"})
    assert set(planned("+experiment=e", "data", "C")) == {("xor", 10.0**k) for k in range(-2, 3)}


def test_config_name_lies_under_an_experiment():
    write(
        {
            "conf/app.yaml": "defaults: [config, solver: smo, experiment: a]\nC: 2\nseed: 1",
            "conf/experiment/a.yaml": "# @package _global_\nseed: 5",
            "conf/experiment/b.yaml": "C: 3",
        }
    )
    assert planned("", "solver", "C", "seed", name="app") == [("smo", 2, 5)]
    assert planned("experiment=b", "C", "seed", name="app.yaml") == [(3, 1)]


def test_the_command_takes_config_name_and_hydras_run_dir():
    write({"conf/app.yaml": "{solver: smo, data: textbook, hydra: {run: {dir: 'to/${data}'}}}"})
    assert main(["--config-dir", "conf", "--config-name", "app"]) == 0
    assert len(svmbench.load("to/textbook")) == 1
    assert main(["-cp", "conf", "-cn", "app", "hydra.run.dir=at/${now:%Y}"]) == 0
    (folder,) = Path("at").iterdir()
    assert re.fullmatch(r"\d{4}", folder.name) and "run.dir" not in svmbench.Study(folder).command


def test_a_data_group_brings_its_own_keys():
    write(
        {
            "a.csv": "on,x,z\na,1,2\nb,2,1\n",
            "conf/data/plain.yaml": "data: a.csv\nlabel: on\nscale: minmax",
            "conf/data/narrow.yaml": "defaults: [plain, _self_]\ndrop: [z]",
            "conf/experiment/e.yaml": "defaults: [override /data: narrow]\nscale: standard",
        }
    )
    assert planned("solver=smo data=plain,narrow,xor", "data", "d", "scale") == [
        *[("a.csv", 2, "minmax"), ("a.csv", 1, "minmax"), ("xor", 2, "none")]
    ]
    assert planned("solver=smo experiment=e", "d", "scale") == [(1, "standard")]


def test_files_may_be_nested_optional_or_named_after_their_data():
    write(
        {
            "conf/data/uci/flowers.yaml": "data: iris",
            "conf/data/moons.yaml": "scale: minmax",
            "conf/experiment/base.yaml": "defaults: [optional local: absent]\nsolver: smo",
            "conf/experiment/sub/deep.yaml": "defaults: [/experiment/base]\nC: 4",
        }
    )
    assert planned("experiment=sub/deep data=uci/flowers,moons", "data", "scale", "C") == [
        *[("iris", "none", 4), ("moons", "minmax", 4)]
    ]


def test_nested_resolvers_and_hydras_own_values():
    write({"e.yaml": "C: ${oc.decode:${oc.env:UNSET_C,3}}\noutput: ${hydra:runtime.cwd}/to"})
    assert planned("experiment=e.yaml solver=smo", "C") == [(3,)]
    assert request("experiment=e.yaml").output == f"{Path.cwd()}/to"


def test_a_group_of_ones_own():
    write({"conf/limits/rough.yaml": "gap_tol: 1e-2", "conf/limits/brief.yaml": "max_iter: 9"})
    assert planned("solver=smo limits=rough,brief", "gap_tol", "max_iter") == [
        *[(1e-2, None), (1e-6, 9)]
    ]


def test_a_file_is_composed_again_only_when_it_or_its_base_changes(monkeypatch):
    composes, compose = [], composing.compose
    monkeypatch.setattr(composing, "compose", lambda **keys: composes.append(1) or compose(**keys))
    write({"base.yaml": "C: 1", "e.yaml": "defaults: [base]\nsolver: smo"})
    assert [planned("experiment=e.yaml", "C") for _ in range(3)] == [[(1,)]] * 3
    write({"base.yaml": "C: 2"})
    assert planned("experiment=e.yaml", "C") == [(2,)]
    assert len(composes) == 2


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("hydra/launcher=joblib", "", "jobs=N"),
        ("hydra.launcher.n_jobs=2", "", "cluster="),
        ("hydra/sweeper=optuna", "", "Optuna's can call svmbench.run"),
        ("hydra.job.chdir=true", "", "only hydra.run.dir"),
        ("experiment=e", "defaults: [override /hydra/launcher: joblib]", "jobs=N"),
        ("experiment=e", "defaults: [absent]", "absent"),
        ("experiment=e", "defaults: [e]", "back to itself"),
        ("experiment=e", "experiment: textbook", "write defaults"),
        ("experiment=e", "C: 1\nC: 2", "duplicate key"),
        ("experiment=e", "just words", "must hold keys"),
        ("experiment=e", "size: 3", "no key 'size'"),
        ("data=e", "path: a.csv", "did you mean data"),
        ("C=${cost}", "", "'cost' not found"),
        ("C=${seed} seed=${C}", "", "cannot resolve"),
        ("description=${", "", "just text"),
        ("data=xor,moons output=${data}", "", "whole study"),
    ],
)
def test_refusals(line, text, message):
    write({"conf/experiment/e.yaml": text, "conf/data/e.yaml": text})
    with pytest.raises(InputError, match=message):
        request(line)
