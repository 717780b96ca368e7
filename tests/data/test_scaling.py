import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import svmbench
from svmbench import Gaussian, Linear, Polynomial
from svmbench.data import Scaler
from svmbench.errors import InputError

PEERS = {"standard": StandardScaler(), "minmax": MinMaxScaler((-1, 1))}
RNG = np.random.default_rng(0)
TRAINING, TEST = RNG.normal(5, 3, (2, 40, 4)) * (RNG.random((2, 40, 4)) < 0.5)


@pytest.mark.parametrize("method", PEERS)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_equals_scikit_learn_and_survives_json(method, form):
    scaler = Scaler.fit(method, form(TRAINING))
    scaled = scaler.transform(form(TEST))
    np.testing.assert_allclose(scaled, PEERS[method].fit(TRAINING).transform(TEST), atol=1e-14)
    stored = Scaler.from_json(json.loads(json.dumps(scaler.to_json())))
    assert np.array_equal(stored.transform(TEST), scaled)


@pytest.mark.parametrize("method", PEERS)
def test_large_sparse_data_stays_sparse_and_differs_only_by_a_shift(method):
    wide = sparse.hstack([sparse.csr_array(TRAINING), sparse.csr_array((40, 10**6))], format="csr")
    scaler = Scaler.fit(method, wide)
    scaled = scaler.transform(wide)
    assert scaled.nnz == wide.nnz
    shift = scaled[:, :4].toarray() - PEERS[method].fit_transform(TRAINING)
    assert np.ptp(shift, axis=0).max() < 1e-13


@pytest.mark.parametrize("method", PEERS)
def test_constant_huge_and_tiny_columns(method):
    X = np.array([[0.1, 1e308, 1e-300], [0.1, -1e308, 3e-300]] * 3)
    np.testing.assert_allclose(Scaler.fit(method, X).transform(X)[:2], [[0, 1, -1], [0, -1, 1]])


def test_none_and_refusals():
    assert Scaler.fit("none", TRAINING).transform(TEST) is TEST
    with pytest.raises(InputError, match="none, standard or minmax"):
        Scaler.fit("robust", TRAINING)
    with pytest.raises(InputError, match="not to a Gram matrix"):
        Scaler.fit("standard", np.eye(2), "gram")


@pytest.mark.parametrize("method", PEERS)
def test_uncentred_data_gets_the_gamma_of_the_centred(method, monkeypatch):
    monkeypatch.setattr("svmbench.data.scaling._SMALL", 0)
    X = RNG.normal(5, 1, (60, 9)) * (RNG.random((60, 9)) < [0.05] * 8 + [1])
    scaler = Scaler.fit(method, sparse.csr_array(X))
    centred = PEERS[method].fit_transform(X)[:, np.ptp(X, axis=0) > 0]
    variance = np.var(np.pad(centred, [(0, 0), (0, 9 - centred.shape[1])]))
    assert scaler.kernel_for(Gaussian()).gamma == pytest.approx(1 / (9 * variance))
    assert scaler.kernel_for(Gaussian(2.0)) == Gaussian(2.0)
    assert scaler.kernel_for(Linear()) == Linear()
    for kernel, free_bias in ((Polynomial(), True), (Linear(), False)):
        with pytest.raises(InputError, match="use scale=none"):
            scaler.kernel_for(kernel, free_bias)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_medians_come_from_the_training_rows(form):
    X = np.array([[1, 0, np.nan], [np.nan, 0, np.nan], [2, np.nan, np.nan], [9, 5, np.nan]])
    scaler = Scaler.from_json(Scaler.fit("none", form(X), impute=True).to_json())
    filled = scaler.transform(form([[np.nan] * 3, [100, 100, 100]]))
    assert sparse.csr_array(filled).toarray().tolist() == [[2, 0, 0], [100, 100, 100]]
    assert Scaler.fit("standard", form(X), impute=True).centre[0] == 3.5


def test_a_model_keeps_its_medians_and_a_category_for_missing(write, tmp_path):
    rows = ["size,town,label", "2,Oslo,a", ",Oslo,a", "4,,a", "9,Rome,b", "7,Rome,b", "8,Rome,"]
    keys = {"categorical": "town", "missing": "impute", "solver": "smo", "kernel": "linear"}
    svmbench.run(data=write("\n".join(rows)), output=tmp_path / "study", **keys)
    model = svmbench.load_model(tmp_path / "study")
    assert model.schema.feature_names == ["size", "town=Oslo", "town=Rome", "town=(missing)"]
    found = svmbench.predict(model, write("size,town\n?,Rome\n3,\n", "new.csv")).decision_values
    assert found == pytest.approx(model.decision_function([[5.5, 0, 1, 0], [3, 0, 0, 1]]))


def test_large_sparse_data_gives_the_model_of_dense_data(tmp_path):
    X = sparse.random_array((40, 900_000), density=2e-5, rng=0, format="lil")
    X[:, 0] = RNG.normal(500, 1, (40, 1))
    keys = {"data": (X.tocsr(), np.arange(40) % 2), "scale": "standard", "solver": "smo"}
    svmbench.run(kernel="rbf", output=tmp_path, **keys)
    varied = np.count_nonzero(X.tocsr().max(axis=0).toarray())
    assert svmbench.load_model(tmp_path).model.kernel.gamma == pytest.approx(1 / varied)
