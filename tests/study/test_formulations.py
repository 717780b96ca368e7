"""Every kind of SVM through a study, against scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics, svm
from sklearn.multiclass import OneVsRestClassifier

import svmbench
from svmbench import InputError, Study

pytestmark = pytest.mark.usefixtures("here")

rng = np.random.default_rng(2)
X, Z = rng.normal(size=(2, 72, 2))
NAMES = np.array(["ash", "elm", "oak", "yew"])


def targets(rows):
    return np.sin(rows[:, 0]) + rows[:, 1] + rng.normal(0, 0.3, len(rows))


z, z_test = targets(X), targets(Z)
y, y_test = (NAMES[np.digitize(values, [-0.8, 0, 0.8])] for values in (z, z_test))
TIGHT = {"kernel__gamma": 0.5, "gap_tol": 1e-10, "output": "study"}
PEER = {"gamma": 0.5, "tol": 1e-9}


@pytest.mark.parametrize(
    ("keys", "peer"),
    [
        ({}, svm.SVC(**PEER)),
        ({"multiclass": "ovr"}, OneVsRestClassifier(svm.SVC(**PEER))),
        ({"svm": "nu_svc", "svm__nu": 0.7, "solver": "auto"}, svm.NuSVC(nu=0.7, **PEER)),
    ],
)
def test_many_classes(keys, peer):
    keys = {"solver": ["auto", "smo"], "metrics": "f1_macro"} | keys
    table = svmbench.run(data=(X, y), test=(Z, y_test), **keys, **TIGHT)
    predicted = peer.fit(X, y).predict(Z)
    for row in table.itertuples():
        assert (row.status, row.classes) == ("optimal", 4)
        assert row.train_accuracy == peer.score(X, y)
        assert row.test_accuracy == peer.score(Z, y_test)
        assert row.test_f1_macro == pytest.approx(
            metrics.f1_score(y_test, predicted, average="macro")
        )
        expected = metrics.confusion_matrix(y_test, predicted).tolist()
        assert Study("study").confusion(row.run) == expected
    prediction = svmbench.predict("study", (Z, y_test))
    assert prediction.labels.tolist() == predicted.tolist()
    assert prediction.accuracy == peer.score(Z, y_test)
    assert prediction.decision_values == pytest.approx(peer.decision_function(Z), abs=1e-3)


@pytest.mark.parametrize(("name", "peer"), [("epsilon_svr", svm.SVR), ("nu_svr", svm.NuSVR)])
def test_regression(name, peer):
    row = svmbench.run(data=(X, z), test=(Z, z_test), svm=name, solver="auto", **TIGHT).iloc[0]
    peer = peer(**PEER).fit(X, z)
    errors = [metrics.root_mean_squared_error(t, peer.predict(A)) for A, t in [(X, z), (Z, z_test)]]
    expected = pytest.approx([*errors, peer.score(Z, z_test)], abs=1e-4)
    assert [row.train_rmse, row.test_rmse, row.test_r2] == expected
    assert np.isnan(row.train_accuracy) and Study("study").confusion(row.run) is None
    prediction = svmbench.predict("study", (Z, z_test))
    assert prediction.labels.tolist() == pytest.approx(peer.predict(Z), abs=1e-3)
    assert [errors[0], prediction.rmse, prediction.r2] == expected


def test_novelty():
    row = svmbench.run(data=X, svm="one_class", svm__nu=0.2, solver="auto", **TIGHT).iloc[0]
    peer = svm.OneClassSVM(nu=0.2, **PEER).fit(X)
    values = peer.decision_function(X)
    assert np.mean(values < -1e-4) <= row.outliers <= np.mean(values < 1e-4)
    assert np.isnan(row.train_accuracy)
    prediction = svmbench.predict("study", Z)
    assert prediction.labels.tolist() == peer.predict(Z).tolist()
    assert prediction.outliers == np.sum(peer.predict(Z) < 0)


@pytest.mark.parametrize(
    "keys",
    [
        {"data": (X, y), "class_weight": "balanced"},
        {"data": (X, y), "multiclass": "ovr", "svm__loss": "squared_hinge"},
        {"data": (X, z), "svm": "epsilon_svr", "svm__bias": "penalised"},
        {"data": (X, z), "svm": "nu_svr"},
    ],
)
def test_reuse_and_a_resume_change_no_answer(keys):
    keys = keys | TIGHT | {"solver": "auto", "cv": 2}
    cold = svmbench.run(C=[0.5, 2], **keys | {"output": "cold"})
    svmbench.run(C=0.5, reuse=True, **keys)
    warm = svmbench.run(C=[0.5, 2], reuse=True, **keys)
    assert (warm["status"] == "optimal").all() and warm["reused"][2:].all()
    for column in ("objective", "test_accuracy", "test_rmse"):
        np.testing.assert_allclose(warm[column], cold[column], rtol=1e-4)
    assert Study("study").best_run()["n"] == len(X)


def test_a_plug_in_of_the_simple_kind_takes_many_classes_but_no_other_svm():
    class Simple:
        def solve(self, problem, control):
            return svmbench.make_solver("smo").solve(problem, control)

    table = svmbench.run(
        data=(X, y), solver=[Simple, "auto"], svm=["c_svc", "nu_svc"], svm__nu=0.7, **TIGHT
    )
    assert table["status"].tolist() == ["optimal", "optimal", "unsupported", "optimal"]
    assert table["objective"][0] == pytest.approx(table["objective"][1])


@pytest.mark.parametrize("labels", [y, y == "ash"])
def test_a_nu_that_is_too_large_is_refused(labels):
    with pytest.raises(InputError, match="the largest nu is"):
        svmbench.run(data=(X, labels), svm="nu_svc", svm__nu=0.99, solver="auto")
    assert not any(Path().iterdir())


def test_a_stationary_run_has_a_model_and_no_gap():
    keys = {"data": (X, z > 0), "kernel": "sigmoid", "solver": ["smo", "auto"], "output": "study"}
    table = svmbench.run(**keys)
    assert (table["status"] == "stationary").all() and table["gap"].isna().all()
    assert table["gamma"].tolist() == pytest.approx(2 * [1 / (2 * X.var())])
    assert svmbench.predict("study", (X, z > 0)).accuracy > 0.7
    assert svmbench.run(**keys)["seconds"].equals(table["seconds"])
