"""`svmbench.run`, against scikit-learn and worked values."""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmbench
from svmbench import InputError, Study
from svmbench.data import folds

pytestmark = pytest.mark.usefixtures("here")

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 3)) * [1, 5, 0.2]
y = np.where(X[:, 0] + X[:, 2] * 4 + rng.normal(size=90) > 0.4, 1, -1)
TIGHT = {"solver": "smo", "solver__selection": "second_order", "gap_tol": 1e-9}


def dual_value(K, C=1.0, **fit):
    peer = SVC(kernel="precomputed", C=C, tol=1e-9).fit(K, y, **fit)
    beta, rows = peer.dual_coef_[0], peer.support_
    return np.abs(beta).sum() - beta @ K[np.ix_(rows, rows)] @ beta / 2


def test_the_worked_example_and_what_is_kept_of_it():
    table = svmbench.run(data="textbook", solver="smo", kernel="linear", C="inf", trace=True)
    (row,) = table.to_dict("records")
    assert row["status"] == "optimal"
    assert [row[k] for k in ("objective", "b", "margin")] == pytest.approx([0.25, -2, 8**0.5])
    assert (row["n"], row["d"], row["n_sv"], row["train_accuracy"]) == (3, 2, 2, 1)
    assert (row["host"], row["jobs"], row["reused"]) == (socket.gethostname(), 1, False)

    study = Study(table.attrs["folder"])
    assert study.folder.parents[1] == Path("outputs").resolve()
    pd.testing.assert_frame_equal(svmbench.load(study.folder), table)
    assert svmbench.load_model(study.model_file(row["run"])).model.w == pytest.approx([0.5, 0.5])
    assert study.training_data(row["run"])[0].tolist() == [[3, 3], [4, 3], [1, 1]]
    assert study.traces()["objective"].iloc[-1] == pytest.approx(0.25)
    assert study.provenance["versions"]["numpy"] == np.__version__
    assert eval(study.command)["run"].tolist() == [row["run"]]


def test_arrays_weights_and_a_test_set():
    weights = rng.uniform(0.5, 2, len(y))
    Z, labels = X[:40] + 0.3, y[:40]
    row = svmbench.run(
        data=(X, y, weights),
        test=(Z, labels),
        kernel__gamma=0.2,
        class_weight={y.max(): 3},
        **TIGHT,
    ).iloc[0]
    weights = weights * np.where(y > 0, 3, 1)
    peer = SVC(gamma=0.2, tol=1e-9).fit(X, y, weights)
    assert row.objective == pytest.approx(
        dual_value(rbf_kernel(X, gamma=0.2), sample_weight=weights)
    )
    assert row.test_accuracy == peer.score(Z, labels)


def test_cross_validation_scales_inside_each_fold_and_refits_the_best():
    table = svmbench.run(data=(X, y), cv=3, scale="standard", C=[0.01, 3], output="cv", **TIGHT)
    for C, rows in table.groupby("C"):
        peer = make_pipeline(StandardScaler(), SVC(C=C, tol=1e-9))
        assert rows["fold"].tolist() == [0, 1, 2]
        assert rows["n"].tolist() == [60, 60, 60]
        assert rows["test_accuracy"].tolist() == list(cross_val_score(peer, X, y, cv=folds(y, 3)))
    study = Study("cv")
    best = study.best_run()
    assert (best["C"], best["n"], best["fold"]) == (3, 90, None)
    values = svmbench.load_model(study.model_file(best["run"])).decision_function(X)
    assert values == pytest.approx(peer.fit(X, y).decision_function(X), abs=1e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"kernel__gamma": 0.2},
        {"kernel__gamma": 0.2, "scale": "minmax"},
        {},
        {"kernel": "poly", "subsample": 80, "class_weight": "balanced"},
    ],
)
def test_reuse_changes_no_answer(keys):
    keys = keys | TIGHT | {"data": (X, y), "cv": 3, "test": 0.2, "C": [4, 0.25, 1]}
    cold, warm = (svmbench.run(**keys, reuse=reuse, output=str(reuse)) for reuse in (False, True))
    assert warm["objective"].tolist() == pytest.approx(cold["objective"].tolist(), rel=1e-8)
    assert warm[["gamma", "test_accuracy"]].equals(cold[["gamma", "test_accuracy"]])
    assert warm["reused"].all() and not cold["reused"].any()
    assert (warm["kernel_evals"] == 0).all() and (cold["kernel_evals"] > 0).all()
    refits = [Study(folder).best_run()["test_accuracy"] for folder in ("False", "True")]
    assert refits[0] == refits[1]


def test_warm_starts_follow_rising_c_and_survive_a_resume():
    class Telling:
        def solve(self, problem, control):
            start = control.warm_start
            told = "cold" if start is None else f"{start.max():g}"
            alpha = svmbench.make_solver("smo").solve(problem, control).alpha
            return svmbench.Solution(alpha, message=told)

    keys = {"data": (X, y), "solver": Telling, "kernel": "linear", "reuse": True, "output": "path"}
    assert svmbench.run(C=[0.2, 0.1], **keys)["message"].tolist() == ["0.2", "cold"]
    table = svmbench.run(C=[0.1, 0.2, 0.4], **keys)
    assert table["message"].tolist() == ["cold", "0.2", "0.4"]
    assert table["reused"].tolist() == [False, True, True]


@pytest.mark.parametrize("keys", [{"cv": 3}, {"test": 0.3, "subsample": 70}])
def test_a_precomputed_matrix_is_cut_both_ways(keys):
    K = rbf_kernel(X, gamma=0.2)
    given = svmbench.run(data=(K, y), kernel="precomputed", output="K", **keys, **TIGHT)
    direct = svmbench.run(data=(X, y), kernel__gamma=0.2, output="X", **keys, **TIGHT)
    assert given["objective"].tolist() == pytest.approx(direct["objective"].tolist())
    assert given["test_accuracy"].equals(direct["test_accuracy"])
    values = [
        svmbench.load_model(Study(name).model_file(table["run"][0])).decision_function(data)
        for name, table, data in [("K", given, K), ("X", direct, X)]
    ]
    assert values[0] == pytest.approx(values[1], abs=1e-3)


def test_a_users_kernel_in_each_form():
    Path("conf/kernel").mkdir(parents=True)
    Path("conf/kernel/mine.yaml").write_text("_target_: own_kernels.laplace\ngamma: 0.3")
    Path("own_kernels.py").write_text(
        "import numpy as np\n"
        "def laplace(A, B, gamma=0.3):\n"
        "    return np.exp(-gamma * np.abs(A[:, None] - B).sum(2))\n"
    )
    kernels = [
        lambda A, B: np.exp(-0.3 * np.abs(A[:, None] - B).sum(2)),
        "own_kernels.py:laplace",
        "mine",
    ]
    table = svmbench.run(
        config_dir="conf", data=(X, y), kernel=kernels, kernel__gamma=[0.3, 1], **TIGHT
    )
    assert table["kernel"].tolist() == ["<lambda>", "laplace", "laplace", "mine", "mine"]
    optima = [dual_value(laplacian_kernel(X, gamma=gamma)) for gamma in (0.3, 0.3, 1, 0.3, 1)]
    assert table["objective"].tolist() == pytest.approx(optima)


def test_an_option_may_be_a_matrix():
    def bilinear(A, B, M=None):
        return A @ M @ B.T

    table = svmbench.run(data=(X, y), kernel=bilinear, kernel__M=np.eye(3) / 2, **TIGHT)
    assert table["objective"].tolist() == pytest.approx([dual_value(X @ X.T / 2)])


def test_kernel_objects_and_strings():
    table = svmbench.run(data=(X, y), kernel=svmbench.Gaussian(sigma=2), **TIGHT)
    assert table[["kernel", "sigma", "gamma"]].values.tolist() == [["rbf", 2, 0.125]]
    words = ["cat", "cart", "dog", "drag"], ["a", "a", "b", "b"]
    table = svmbench.run(data=words, test=words, kernel="string", kernel__length=2, C=9, **TIGHT)
    assert table[["status", "test_accuracy"]].values.tolist() == [["optimal", 1]]


def test_input_that_only_a_worker_can_judge():
    with pytest.raises(InputError, match="-2"):
        svmbench.run(data=([[1, 3], [3, 1]], [0, 1]), kernel="precomputed", output="new/study")
    with pytest.raises(InputError, match="selection"):
        svmbench.run(data="xor", solver="smo", solver__selection="best")
    assert not any(Path().iterdir())
    far = [[1000], [-2000]], [1, -1]
    table = svmbench.run(data=far, solver="smo", kernel="poly", kernel__degree=[61, 1])
    assert table["status"].tolist() == ["failed", "optimal"]


def test_solver_objects_keep_their_options_apart():
    @dataclass
    class Constant:
        share: float = 0.5

        def solve(self, problem, control):
            return svmbench.Solution(problem.C * self.share)

    class Plain(Constant):
        __dataclass_fields__ = {}  # noqa: RUF012

    twins = [[0], [0]], [1, -1]
    table = svmbench.run(data=twins, solver=[Constant(1.0), Constant, Plain(0.25), Plain(0.75)])
    assert table["solver"].tolist() == ["Constant", "Constant", "Plain", "Plain 2"]
    assert table["dual_objective"].tolist() == [2, 1, 0.5, 1.5]
    table = svmbench.run(data=twins, solver=Constant(), solver__share=[0.1, 0.2])
    assert table["dual_objective"].tolist() == [0.2, 0.4]


def test_jobs_share_the_cores():
    class Pools:
        def solve(self, problem, control):
            import time

            from threadpoolctl import threadpool_info

            from svmbench.compute.threads import thread_count

            time.sleep(0.05)
            most = max(thread_count(), *(pool["num_threads"] for pool in threadpool_info()))
            raise svmbench.Unsupported(f"{os.getpid()} {most}")

    jobs = min(2, cpu_count())
    table = svmbench.run(data="xor", solver=Pools, repeats=4, jobs=2)
    told = table["message"].str.split(expand=True).astype(int)
    assert told[0].nunique() == jobs
    assert (told[1] == table["threads"]).all() and (told[1] <= cpu_count() // jobs).all()
    assert table[["repeat", "jobs"]].values.tolist() == [[repeat, jobs] for repeat in range(4)]


def test_joblib_still_works_after_a_study(tmp_path):
    script = """
import joblib, numpy, svmbench
svmbench.run(data="xor", solver="smo")
print(joblib.Parallel(2)(joblib.delayed(len)(numpy.ones(300_000)) for _ in range(2)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "[300000, 300000]\n"
    assert "Traceback" not in done.stderr
