"""Reports of real studies: their text and their files."""

import csv
import re
import shlex
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmbench
from svmbench.cli import main
from svmbench.data import load_data

NAME = "<b>&_%=1+1"


def headings(page):
    return re.findall(r"<h2>(.*?)</h2>", page.read_text(encoding="utf-8"))


def text_of(page):
    return " ".join(
        unescape(re.sub(r"(?s)<script.*|<[^>]*>", " ", page.read_text("utf-8"))).split()
    )


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two solvers and two C on two data sets, with awkward names."""
    folder = tmp_path_factory.mktemp("sweep")
    cancer = load_data("breast_cancer")
    files = [folder / f"{NAME}.csv", folder / "=$x^$.csv"]
    for file, rows in zip(files, (40, 60), strict=True):
        table = pd.DataFrame(cancer.X[:rows, :3], columns=list("abc"))
        table.assign(label=cancer.y[:rows]).to_csv(file, index=False)
    keys = {"solver": ["smo", "subgradient"], "C": [2, 10], "max_iter": 3000, "repeats": 2}
    svmbench.run(data=list(map(str, files)), trace=True, output=folder / "study", **keys)
    return svmbench.write_report(folder / "study")


def test_the_verdict_comes_first_and_names_who_fell_short(sweep):
    assert headings(sweep) == [
        *("Verdict", "Speed", "Convergence", "Time to accuracy", "Tables", "Along C", "Provenance")
    ]
    text = text_of(sweep)
    assert "subgradient fell short" in text
    assert "medians over the repeats" in text and "training rows n" not in text
    assert " ".join(svmbench.Study(sweep.parent).command.split()) in text


def test_the_page_links_to_no_file_and_the_folder_has_each_kind(sweep):
    assert not re.findall(r'<a href="[^#]', sweep.read_text(encoding="utf-8"))
    files = [*sweep.parent.glob("figures/*"), *sweep.parent.glob("tables/*")]
    assert {file.suffix for file in files} == {".pdf", ".svg", ".csv", ".tex", ".md"}
    assert all(file.stat().st_size > 50 for file in files)


def test_a_curve_ends_at_the_time_in_the_table(sweep):
    drawn = pd.read_csv(sweep.parent / "figures" / "convergence_seconds.csv")
    medians = svmbench.load(sweep.parent).groupby(["data", "solver", "C"])["seconds"].median()
    assert sorted(drawn.groupby(["panel", "series"])["seconds"].max()) == pytest.approx(
        sorted(medians)
    )


def test_a_spread_reads_without_a_key_and_captions_name_the_kernel(sweep):
    assert re.search(r"[\d.]+ \([\d.]+ to [\d.]+\)", text_of(sweep.parent / "tables/seconds.md"))
    ranking = text_of(sweep.parent / "tables" / "geometric_means.md")
    assert "Kernel: rbf with gamma from" in ranking


def test_the_csv_behind_a_figure_has_the_studys_numbers(sweep):
    drawn = pd.read_csv(sweep.parent / "figures" / "runtime_C.csv")
    medians = svmbench.load(sweep.parent).groupby(["data", "solver", "C"])["seconds"].median()
    assert sorted(drawn["median"]) == pytest.approx(sorted(medians))


def test_names_stay_text(sweep):
    assert NAME not in sweep.read_text(encoding="utf-8")
    assert NAME in text_of(sweep)
    latex = (sweep.parent / "tables" / "gap.tex").read_text(encoding="utf-8")
    latex = latex.replace(r"\allowbreak{}", "")
    assert r"\textless{}b\textgreater{}\&\_\%=1+1" in latex
    assert "$x^$" in text_of(sweep.parent / "figures" / "runtime_C.svg")
    for file in (sweep.parent / "figures").glob("*.csv"):
        cells = [cell for line in csv.reader(file.read_text("utf-8").splitlines()) for cell in line]
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_several_folders_are_compared_on_their_common_problem(tmp_path):
    for name, solver in [("a", "smo"), ("b", "cvxopt"), ("c", "cvxopt")]:
        svmbench.run(solver=solver, subsample=40, trace=False, output=tmp_path / name)
    page = svmbench.write_report([tmp_path / name for name in "abca"], tmp_path / "all")
    assert page == tmp_path / "all" / "report.html"
    assert headings(page) == ["Verdict", "Tables", "Provenance"]
    assert "All 3 solvers agree" in text_of(page)
    assert "cvxopt (b)" in text_of(page)


def test_a_grid_names_its_best_setting(tmp_path):
    keys = {"C": [1e-3, 10], "kernel.gamma": [0.01, 100], "subsample": 60, "trace": False}
    results = svmbench.run(solver="smo", cv=2, test=0.3, output=tmp_path, **keys)
    mean = results[(results.C == 10) & (results.gamma == 0.01)].test_accuracy.mean()
    text = text_of(svmbench.write_report(tmp_path))
    assert f"Best accuracy at C=10 gamma=0.01: {mean:.2%} in 2-fold cross-validation" in text
    refit = svmbench.Study(tmp_path).best_run()
    assert f"refitted, {refit['test_accuracy']:.2%} on the test rows" in text
    assert f"python -m svmbench predict model={tmp_path} data=NEW.csv" in text
    assert "accuracy on the fold" in text and "test_accuracy" not in text
    assert len(pd.read_csv(tmp_path / "figures" / "accuracy.csv")) == 4


def test_a_study_with_no_answer_gives_only_the_reason(tmp_path):
    svmbench.run(solver="subgradient", C="inf", data="blobs", output=tmp_path)
    page = svmbench.write_report(tmp_path)
    assert headings(page) == ["Verdict", "Provenance"]
    assert "subgradient declined" in text_of(page)


def test_the_textbook_walks_from_the_hard_margin_to_kernels(tmp_path):
    svmbench.run(experiment="textbook", output=tmp_path)
    text = text_of(tmp_path / "report.html")
    steps = ["The hard margin", "w = (0.5, 0.5), b = -2", "The steps of SMO", "not_separable"]
    steps += ["The soft margin", "The Gaussian kernel"]
    assert re.search(".*".join(map(re.escape, steps)), text)
    points = pd.read_csv(tmp_path / "figures" / "boundary_1.csv")
    assert list(points["alpha"]) == pytest.approx([0.25, 0, 0.25], abs=1e-5)


def test_bad_folders_are_refused(sweep, tmp_path):
    with pytest.raises(svmbench.InputError, match="not a study"):
        svmbench.write_report(tmp_path)
    with pytest.raises(svmbench.InputError, match="nothing to report"):
        svmbench.write_report([])
    with pytest.raises(svmbench.InputError, match="cannot write"):
        svmbench.write_report(sweep.parent, sweep.parent / "results.csv")


def test_a_run_without_a_report_does_not_import_matplotlib(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "svmbench", "solver=smo", "data=textbook"]
    done = subprocess.run([*command, f"output={tmp_path}"], capture_output=True, text=True)
    assert done.returncode == 0
    assert "numpy" in done.stderr
    assert "matplotlib" not in done.stderr


def test_a_report_written_again_removes_its_stale_files_and_no_others(tmp_path):
    keys = {"solver": "smo", "subsample": 40, "trace": False, "report": True, "output": tmp_path}
    svmbench.run(C=[1, 10], **keys)
    assert (tmp_path / "figures" / "runtime_C.pdf").exists()
    (tmp_path / "figures" / "mine.pdf").write_text("mine")
    svmbench.run(C=1, **keys)
    assert [file.name for file in (tmp_path / "figures").iterdir()] == ["mine.pdf"]
    assert list((tmp_path / "tables").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_names_that_are_not_utf8(tmp_path):
    folder = tmp_path / "caf\udce9"
    folder.mkdir()
    files = [folder / "\udce9.csv", folder / "\udce8.csv"]
    for shift, file in enumerate(files):
        file.write_text("x,label\n" + "".join(f"{i % 7 + shift},{i % 2}\n" for i in range(20)))
    output = folder / "\udce9tude"
    svmbench.run(data=list(map(str, files)), solver="smo", trace=True, output=output)
    text = text_of(svmbench.write_report(output, folder / "\udce9.html"))
    assert r"\udce9" in text and r"\udce8" in text


def test_a_page_of_another_name_keeps_its_files_apart(tmp_path):
    results = svmbench.run(solver="smo", subsample=40, trace=False, output=tmp_path / "study")
    page = svmbench.write_report(tmp_path / "study", tmp_path / "论文 #1.html")
    assert page == tmp_path / "论文 #1.html"
    assert (tmp_path / "论文 #1_files" / "tables" / "runs.tex").exists()
    with pytest.raises(svmbench.InputError, match="attrs"):
        svmbench.write_report(results)


def test_many_classes_get_the_confusion_matrix_of_the_best_setting(tmp_path):
    keys = {"data": "iris", "solver": "smo", "kernel": "linear", "trace": False}
    results = svmbench.run(C=[1e-3, 1], cv=2, seed=[0, 1], output=tmp_path, **keys)
    svmbench.write_report(tmp_path)
    caption, _, _, _, *lines = (tmp_path / "tables" / "confusion_1.md").read_text().splitlines()
    assert "at C=1." in caption and "summed over 2 seeds" in caption
    counts = np.array([line.replace("*", "").split("|")[2:5] for line in lines], int)
    assert list(counts.sum(axis=1)) == [100, 100, 100]
    assert np.trace(counts) / 300 == pytest.approx(results[results.C == 1].test_accuracy.mean())


def test_a_regression_is_ranked_by_its_error_and_drawn_under_the_users_names(tmp_path):
    dose = np.linspace(0, 3, 40)
    table = pd.DataFrame({"dose": dose, "response": np.sin(dose)})
    keys = {"svm": "epsilon_svr", "solver": "auto", "test": 0.25, "trace": False}
    results = svmbench.run(data=table, C=[1e-3, 10], output=tmp_path, **keys)
    text = text_of(svmbench.write_report(tmp_path))
    assert f"Best RMSE at C=10: {results.test_rmse.min():#.4g} on the test rows" in text
    assert {"dose", "response", "tube"} <= set(text_of(tmp_path / "figures/boundary_1.svg").split())


def test_the_predict_command_for_a_kernel_of_ones_own_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("FILE.py").write_text("def shifted(A, B, by=0):\n    return A @ B.T + by\n")
    Path("NEW.csv").write_text("0.2,0.9\n1.1,-0.4\n")
    keys = {"kernel": "FILE.py:shifted", "kernel.by": 2, "data": "moons", "solver": "smo"}
    svmbench.run(C=[1, 2], test=0.2, trace=False, output="a study", **keys)
    page = svmbench.write_report("a study").read_text("utf-8")
    words = shlex.split(unescape(re.search("python -m svmbench (predict[^<]*)", page)[1]))
    assert words[-2:] == ["kernel=FILE.py:shifted", "kernel.by=2"]
    assert main(words) == 0
    assert len(pd.read_csv("predictions.csv")) == 2
