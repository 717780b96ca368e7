import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import model_selection, svm
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score, hinge_loss, make_scorer
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmbench
from svmbench import SVC, GridSearchCV, InputError
from svmbench.estimator import base
from svmbench.learning.model import Model
from tests.estimator.samples import NAMES, WEIGHTS, dataset, needs_weights_as_today, task, values

TIGHT = 1e-8
CS = [10, 0.3, 3]


def total(estimator, X, y=None):
    """A score that shows any change in the model."""
    return np.sin(values(estimator, X)).mean()


@pytest.fixture
def compare(monkeypatch):
    """Our search against scikit-learn's, whose every fit is cold. It counts our cold fits."""
    cold, train = [], base.train
    monkeypatch.setattr(base, "train", lambda *a, **k: cold.append(1) or train(*a, **k))

    def compare(estimator, grid, X, y, fit=None, singly=0, **options):
        options.setdefault("cv", 3)
        ours = GridSearchCV(estimator, grid, **options).fit(X, y, **fit or {})
        assert singly is None or len(cold) == singly + bool(ours.refit)
        theirs = model_selection.GridSearchCV(estimator, grid, **options).fit(X, y, **fit or {})
        assert ours.cv_results_.keys() == theirs.cv_results_.keys()
        for name, expected in theirs.cv_results_.items():
            got = ours.cv_results_[name]
            if name.startswith("param"):
                assert repr(got) == repr(expected)
            elif "time" not in name:
                np.testing.assert_allclose(got, expected, atol=1e-5, err_msg=name, strict=True)
        for name in ("best_index_", "best_params_", "n_splits_", "multimetric_", "n_features_in_"):
            assert getattr(ours, name, None) == getattr(theirs, name, None)
        return ours

    return compare


@pytest.mark.parametrize("gamma", [0.5, "scale"])
@pytest.mark.parametrize(
    ("name", "classes"), [(name, k) for name in NAMES for k in ((2, 4) if "SVC" in name else (0,))]
)
def test_every_estimator_scores_as_its_cold_fits(name, classes, gamma, compare):
    X, y, _ = task(name, classes)
    estimator = getattr(svmbench, name)(tol=TIGHT)
    grid = {"C": CS, "nu": [0.6, 0.7], "gamma": [gamma], "class_weight": ["balanced"]}
    grid = {key: listed for key, listed in grid.items() if hasattr(estimator, key)}
    compare(estimator, grid, X if gamma == 0.5 else csr_matrix(X), y, scoring=total)


@pytest.mark.parametrize(
    ("name", "classes"), [("SVC", 2), ("SVC", 4), ("SVR", 0), ("LinearSVC", 4)]
)
def test_the_best_setting_is_that_of_scikit_learn(name, classes):
    X, y, new = task(name, classes)
    grid = {"C": CS} | ({} if name == "LinearSVC" else {"gamma": [0.1, 1]})
    ours = GridSearchCV(getattr(svmbench, name)(tol=TIGHT), grid).fit(X, y)
    theirs = model_selection.GridSearchCV(getattr(svm, name)(tol=TIGHT), grid).fit(X, y)
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-5)
    ours = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(values(ours, new), values(theirs, new), atol=1e-4)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-5)


@pytest.mark.parametrize("gamma", [0.5, "scale"])
@pytest.mark.parametrize(
    ("name", "classes"), [("SVC", 2), ("SVC", 3), ("NuSVC", 2), ("SVR", 0), ("NuSVR", 0)]
)
def test_enough_rows_for_warm_starts(name, classes, gamma, compare):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(700, 4)), random.uniform(0, 2, 700)
    y = 10 + np.sin(X[:, 0]) + X[:, 1] + random.normal(size=700) / 3
    y = np.digitize(y, [9.7, 10.7][: classes - 1]) if classes else y
    estimator = getattr(svmbench, name)(gamma=gamma, tol=TIGHT)
    grid = {"nu": [0.4, 0.5]} if name == "NuSVC" else {"C": CS}
    needs_weights_as_today()
    fit = {"sample_weight": weights}
    compare(estimator, grid, X, y, fit, scoring=lambda *given, sample_weight: total(*given))


def test_held_out_values_follow_a_negative_margin():
    X, y = load_breast_cancer(return_X_y=True)
    search = GridSearchCV(svmbench.NuSVC(kernel="sigmoid"), {}, return_train_score=True).fit(X, y)
    assert min(search.cv_results_[f"mean_{side}_score"][0] for side in ("test", "train")) > 0.6


@pytest.mark.parametrize("scoring", [None, total])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed", laplacian_kernel])
def test_kernels_with_shuffled_rows(kernel, classes, scoring, compare):
    X, y, _ = dataset(classes)
    X = rbf_kernel(X) if kernel == "precomputed" else X + 5 * (kernel == "linear")
    options = {"cv": ShuffleSplit(2, train_size=0.6, test_size=0.2, random_state=0)}
    estimator = SVC(kernel=kernel, tol=TIGHT)
    compare(estimator, {"C": CS}, X, y, scoring=scoring, return_train_score=True, **options)


@pytest.mark.parametrize("scoring", [None, total])
def test_a_pipeline_s_steps_are_fitted_once_a_fold_and_setting(scoring, compare, monkeypatch):
    X, y, _ = dataset(4)
    X = pd.DataFrame(X, columns=list("abcdef"), index=np.arange(130)[::-1])
    pipeline = Pipeline([("scale", StandardScaler()), ("pca", PCA()), ("svm", SVC(tol=TIGHT))])
    grid = [
        {"pca__n_components": [2, 4], "svm__C": CS, "svm__gamma": ["scale", 0.2]},
        {
            "scale": [MinMaxScaler(), None],
            "pca": ["passthrough"],
            "svm__class_weight": [{"fig": 2}],
        },
        {"svm": [svmbench.LinearSVC(tol=TIGHT)], "svm__C": CS},
    ]
    compare(pipeline, grid, X, pd.Series(y), {"svm__sample_weight": WEIGHTS}, scoring=scoring)
    fits, fit = [], PCA.fit_transform
    monkeypatch.setattr(PCA, "fit_transform", lambda *given: fits.append(1) or fit(*given))
    GridSearchCV(pipeline, grid[0], cv=3, refit=False, scoring=scoring).fit(X, y)
    assert len(fits) == 2 * 3


@pytest.mark.parametrize(
    "estimator", [SVC(kernel="string"), make_pipeline(TfidfVectorizer(), SVC())]
)
def test_texts(estimator, compare):
    texts = [
        f"{animal} {verb}"
        for animal in ("a cat", "the dog")
        for verb in ["ran", "sat", "ate", "dug", "hid", "is"]
    ]
    name = "C" if isinstance(estimator, SVC) else "svc__C"
    compare(estimator, {name: CS}, texts, [0] * 6 + [1] * 6)


def test_several_scorers_weights_and_groups(compare):
    X, y, _ = dataset(2)
    scoring = {
        "area": "roc_auc",
        "right": "accuracy",
        "f1": make_scorer(f1_score, pos_label="apple"),
        "hinge": make_scorer(hinge_loss, response_method="decision_function"),
    }
    needs_weights_as_today()
    fit = {"sample_weight": WEIGHTS, "groups": np.arange(130) % 7}
    estimator = SVC(gamma=0.5, tol=TIGHT)
    compare(estimator, {"C": CS}, X, y, fit, scoring=scoring, refit="area", cv=GroupKFold(3))


def test_a_scorer_that_reads_the_estimator(compare):
    X, y, _ = dataset(2)

    def sizes(fitted, X, y):
        first, proof = fitted.support_vectors_[0, 0], fitted.certificate_
        return {
            "rows": fitted.support_.sum() + first,
            "other": total(fitted, X * 2) + proof.objective,
        }

    def last(results):
        return len(results["params"]) - 1

    compare(
        SVC(gamma=0.5, tol=TIGHT),
        {"C": CS},
        pd.DataFrame(X).add_prefix("x"),
        y,
        scoring=sizes,
        refit=last,
    )


def test_probabilities_are_fitted_only_for_a_scorer_that_needs_them(compare):
    X, y, _ = dataset(4)
    estimator = SVC(gamma=0.5, tol=TIGHT, probability=True)
    compare(estimator, {"C": [1, 3]}, X, y, refit=False)
    compare(estimator, {"C": [1, 3]}, X, y, singly=None, scoring="neg_log_loss")


@pytest.mark.parametrize("scoring", ["accuracy", total])
@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_scoring_takes_no_second_pass(steps, scoring, monkeypatch):
    X, y, _ = dataset(2)
    monkeypatch.setattr(Model, "apply", None)
    options = {"scoring": scoring, "error_score": "raise"}
    assert (
        GridSearchCV(make_pipeline(*steps, SVC()), {"svc__C": CS}, **options).fit(X, y).best_score_
    )


def test_folds_that_lack_a_class_or_repeat_rows(compare):
    X, y, _ = dataset(4)
    others = np.flatnonzero(y != "apple")
    splits = [(others, np.arange(40)), (np.r_[30:130, 50:90], np.arange(30))]
    compare(SVC(gamma=0.5, tol=TIGHT), {"C": CS}, X, y, cv=splits, scoring=total)


@pytest.mark.parametrize(
    ("kernel", "gamma"), [("rbf", 0.5), ("rbf", "scale"), ("poly", "scale"), ("sigmoid", "scale")]
)
@pytest.mark.parametrize("steps", [[], [StandardScaler()], [SimpleImputer(missing_values=0)]])
def test_a_fold_s_test_rows_do_not_change_its_model(steps, kernel, gamma):
    X, y, new = dataset(2)
    X[30::7, 0] = 0
    estimator = make_pipeline(
        *steps, SVC(kernel=kernel, gamma=gamma, tol=TIGHT, class_weight="balanced")
    )
    options = {"cv": KFold(5), "scoring": lambda fitted, *_: total(fitted, new)}
    search = GridSearchCV(estimator, {"svc__C": CS}, **options)
    before = clone(search).fit(X, y).cv_results_
    X[:26], y[:26] = 3 * X[:26] + 1, "pear"
    after = search.fit(X, y).cv_results_
    np.testing.assert_allclose(after["split0_test_score"], before["split0_test_score"], atol=1e-6)
    assert abs(after["split1_test_score"] - before["split1_test_score"]).min() > 1e-4


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_failures_spoil_only_their_own_settings(compare):
    X, y, _ = dataset(2)
    grid = {"C": [1, -1, np.inf, 3], "kernel": ["linear"]}
    with pytest.warns(FitFailedWarning, match="6 fits failed"):
        search = compare(SVC(tol=TIGHT), grid, X, y, singly=None)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True, True, False]
    with pytest.raises(InputError, match="C must be"):
        GridSearchCV(SVC(), grid, error_score="raise").fit(X, y)
    with pytest.raises(InputError, match=r"All the 5 fits failed.*NaN"):
        GridSearchCV(SVC(), {}).fit(X * np.nan, y)


def test_a_subclass_s_own_fit_is_called(compare):
    class Halved(SVC):
        def fit(self, X, y):
            return super().fit(X / 2, y)

    X, y, _ = dataset(2)
    compare(Halved(), {"C": CS}, X, y, singly=9, scoring=total)


@pytest.mark.parametrize("estimator", [svm.SVC(), make_pipeline(SVC(), PCA())])
def test_other_estimators_are_sent_to_scikit_learn(estimator):
    with pytest.raises(InputError, match=r"sklearn\.model_selection\.GridSearchCV"):
        GridSearchCV(estimator, {}).fit(*dataset(2)[:2])


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([GridSearchCV(SVC(), {"C": [1, 3]}, cv=2, error_score="raise")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_search_inside_cross_validation():
    X, y, _ = dataset(2)
    searches = (
        kind(SVC(kernel="precomputed", tol=TIGHT), {"C": CS})
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    ours, theirs = (model_selection.cross_val_score(s, rbf_kernel(X), y, cv=2) for s in searches)
    np.testing.assert_allclose(ours, theirs)


def test_progress_and_ctrl_c(capsys):
    X, y, _ = dataset(2)
    GridSearchCV(SVC(), {"C": CS}, verbose=1).fit(X, y)
    assert "[15/15" in capsys.readouterr().out

    def interrupted(A, B):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(SVC(kernel=interrupted), {"C": CS}).fit(X, y)
