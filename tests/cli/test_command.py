import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from rich.cells import cell_len

import svmbench
import svmbench.experiments
from svmbench import Study
from svmbench.study.planning.keys import defaults

ROOT = Path(svmbench.__file__).parents[1]


def test_a_comparison_says_what_it_read_and_that_the_solvers_agree(command):
    status, out, _ = command("-m data=textbook kernel=linear C=inf solver=smo,osqp output=study")
    assert status == 0
    assert out.startswith("textbook: 3 rows, 2 features")
    rows = [line.split()[:3] for line in out.splitlines()]
    assert ["smo", "optimal", "0.25"] in rows and ["osqp", "optimal", "0.25"] in rows
    assert "Both solvers agree" in out
    assert out.endswith("Saved in study\n")
    again = shlex.split(Study("study").command)
    assert again[:3] == ["python", "-m", "svmbench"] and "output=study" not in again
    assert "2 of 2 runs are finished" in command(f"{shlex.join(again[3:])} output=study").out


def test_a_wide_table_fits_100_columns(command):
    name = "一个很长的名字 with spaces (and brackets) [bold] 2024_01.csv"
    Path(name).write_text("x,z,label\n" + "".join(f"{i},{i % 3},{i % 2}\n" for i in range(12)))
    status, out, _ = command(
        f"'data={name},xor' solver=smo solver.selection=max_violating,second_order "
        "kernel=poly,rbf kernel.gamma=0.0123456,2 scale=none,standard test=0.25"
    )
    table = out.split("\n\n", 1)[1]
    assert status == 0
    assert max(map(cell_len, table.splitlines())) <= 100
    assert table.count(" optimal ") >= 32


def test_a_long_sweep_is_summed_up(command):
    out = command("data=textbook solver=smo C=range(1,121)").out
    assert "120 optimal" in out and len(out.splitlines()) < 12


def test_cross_validation_names_the_best_setting(command):
    out = command("data=xor solver=smo kernel=linear,rbf cv=4 output=study").out
    means = svmbench.load("study").groupby("kernel")["test_accuracy"].mean()
    assert f"Best accuracy at kernel=rbf: {means['rbf']:.2%} in 4-fold cross-validation" in out


def test_a_failed_run_gives_status_1(command):
    Path("mine.py").write_text("class Mine:\n def solve(self, problem, control): 1 / 0")
    status, out, _ = command("data=xor solver=mine.py:Mine,smo")
    assert status == 1
    assert "ZeroDivisionError" in out
    assert "mine.py" in Path(out.split("Traceback and prints: ")[1].split()[0]).read_text()


@pytest.mark.parametrize(
    "line",
    [
        *("C=0", "data=absent.csv", "data=motifs", "--bogus", "--cfg hydra", "moons", "C = 1"),
        *("--config-dir absent", "solver=smo solver.cache_mb=lots", "subsample=many", "check"),
        "check solver=smo gap_tol=null",
        *("check solver=smo solver.selection=x", "report", "report absent", "predict model=x"),
        *("predict modl=x", "export model=absent.npz output=x", "solver=json.JSONDecoder"),
        *("label={a:1}", "solver=smo +solver.novel=1", "+kernel.novel=1"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(command, line):
    status, _, err = command(line)
    assert status == 2
    assert err.startswith("error: ") and err.count("\n") == 1
    assert not any(Path().iterdir())


@pytest.mark.parametrize("path", ["x" * 300, "loop"], ids=["long", "loop"])
@pytest.mark.parametrize(
    "line",
    [
        *("output={}", "experiment={}", "solver={}/a.py:A", "--config-dir {}", "report {}"),
        *("predict model={} data=xor", "export model={} output=x"),
    ],
)
def test_a_path_that_cannot_be_looked_up_is_named(command, line, path):
    Path("loop").symlink_to("loop")
    status, _, err = command(line.format(path))
    assert status == 2 and f"cannot use the path '{path[:50]}" in err


def test_a_tilde_that_is_no_home_folder_is_a_letter(command):
    assert command("data=textbook solver=smo output=~draft").status == 0
    assert len(svmbench.load("~draft")) == 1


def test_help_lists_every_key(command):
    status, out, _ = command("--help")
    assert status == 0
    assert all(f"\n  {key}: " in out for key in defaults())
    assert "selection" in out and "kernels_vs_C" in out


def test_cfg_job_shows_the_resolved_config_and_runs_nothing(command):
    config = yaml.safe_load(command("solver=smo kernel=poly kernel.degree=3 C=1,2 --cfg job").out)
    assert (config["solver"]["selection"], config["kernel"]["degree"]) == ("platt", 3)
    assert (config["C"], config["gap_tol"]) == ([1, 2], 1e-6)
    assert not any(Path().iterdir())


def test_check_says_what_went_wrong(command):
    Path("mine.py").write_text(
        "import os\n"
        "from svmbench import Solution\n"
        "class Idle:\n"
        "    def solve(self, problem, control):\n"
        "        if problem.gram.kernel.name == 'precomputed':\n"
        "            os._exit(7)\n"
        "        return Solution(problem.y * 0)\n"
    )
    status, out, _ = command("check solver=mine.py:Idle")
    lines = out.splitlines()
    assert status == 1
    assert lines[0].startswith("failed") and "gap" in lines[0]
    assert any("precomputed" in line and "exited with status 7" in line for line in lines)
    assert lines[-1].startswith("Idle: ")


def test_check_takes_a_tolerance(command):
    Path("mine.py").write_text(
        "from svmbench import Solution, make_solver\n"
        "class Rough:\n"
        "    def solve(self, problem, control):\n"
        "        exact = make_solver('smo').solve(problem, control)\n"
        "        return Solution(exact.alpha * 0.999, stopped=exact.stopped)\n"
    )
    lines = command("check solver=mine.py:Rough gap_tol=1e-6,0.1").out.splitlines()
    assert [line.split()[0] for line in lines if line.endswith("  XOR") or "  XOR " in line] == [
        *("failed", "passed")
    ]


def test_check_gives_up_on_a_solver_that_always_runs_out_of_time(command):
    Path("mine.py").write_text(
        "from svmbench import Solution\n"
        "class Late:\n"
        "    def solve(self, problem, control):\n"
        "        return Solution(problem.y * 0, stopped='time_limit')\n"
    )
    status, out, _ = command("check solver=mine.py:Late")
    assert status == 1
    assert "left out" in out and out.endswith(" 3 failed\n")


def test_the_example_plugin_passes_the_check(command):
    example = Path(svmbench.experiments.__file__).with_name("projected_gradient.py")
    status, out, _ = command(f"check 'solver={example}:ProjectedGradient'")
    assert status == 0
    assert out.endswith(" 0 failed\n")


def test_on_a_terminal_there_is_a_bar_and_the_parent_stays_light(tmp_path):
    script = (
        "import sys; from svmbench.cli import main; main(['solver=smo']);"
        "print('loaded', {'numba', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    screen, terminal = pty.openpty()
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"}
    streams = {"stdout": terminal, "stderr": terminal}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment, **streams):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"1/1" in shown and b"smo is certified optimal" in shown
    assert b"loaded set()" in shown


def test_time_ratios_of_many_solvers_break_no_word(command):
    solvers = "auto,block_smo,cvxopt,liblinear,libsvm,newton,osqp,smo,subgradient"
    out = command(f"data=textbook solver={solvers} kernel=linear,rbf C=inf").out
    ratios = out.split("Time relative to auto")[1].split("Median seconds")[0]
    assert max(map(cell_len, ratios.splitlines())) <= 100
    assert ratios.count("unsupported") == 5 and ratios.count("geometric mean") == 2
    assert set(solvers.split(",")) <= set(ratios.split())


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("--solver smo", "write solver=smo"),
        ("--kernel.gamma=2", "write kernel.gamma=2"),
        ("moons.csv", "write data=moons.csv"),
        ("reprot study", "did you mean report?"),
        ("solver=smo, osqp", "write solver=smo,osqp"),
        ("C = 1", "write C=1"),
        ("C 1", "write C=1"),
        ("data=my file.csv", "'data=my file.csv'"),
        ("check mine.py:Mine", "write solver=mine.py:Mine"),
        ("predict study new.csv", "model=PATH data=PATH"),
        ("kernel=gaussian", "did you mean rbf?"),
        ("kernel=polynomial", "did you mean poly?"),
        ("kernel.gamma=scale", "is the default"),
        ("test=20%", "0.2"),
        ("X=1", "data=(X, y)"),
    ],
)
def test_a_usual_slip_is_answered_with_what_to_type(command, line, fix):
    status, _, err = command(line)
    assert status == 2 and fix in err
