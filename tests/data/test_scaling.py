import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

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
    assert "without centring" in scaler.notes[0]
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
