"""Each fetcher finds its cache filled, and its download function replaced by one that fails."""

import gzip
import hashlib
import json
from urllib.error import URLError

import numpy as np
import pytest
from scipy import sparse

from svmbench.data import load_data, load_test
from svmbench.errors import InputError


def offline(*args, **keys):
    raise URLError("offline")


@pytest.fixture
def libsvm_cache(tmp_path, monkeypatch):
    libsvmdata = pytest.importorskip("libsvmdata")
    monkeypatch.setattr("libsvmdata.abstraction.download", offline)
    for dataset in libsvmdata.ALL_DATASETS.values():
        monkeypatch.setattr(dataset, "dataset_dir", tmp_path)
    for name, scale in (("a1a", 1), ("a1a_test", 2)):
        sparse.save_npz(tmp_path / f"{name}_X", sparse.csc_matrix(scale * np.eye(3)))
        np.save(tmp_path / f"{name}_y", [1.0, -1.0, 1.0])


@pytest.fixture
def openml_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", offline)
    monkeypatch.setattr("sklearn.datasets._openml.time.sleep", lambda seconds: None)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    arff = (
        b"@relation toy\n@attribute size numeric\n@attribute colour {red,blue}\n"
        b"@attribute kind {p,q}\n@data\n1.5,red,p\n2.5,blue,q\n"
    )
    description = {
        "id": "7",
        "name": "toy",
        "version": "1",
        "status": "active",
        "format": "ARFF",
        "description": "",
        "file_id": "7",
        "md5_checksum": hashlib.md5(arff).hexdigest(),
        "url": "https://openml.invalid/data/v1/download/7",
    }
    flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {
            "index": str(i),
            "name": name,
            "data_type": kind,
            "is_target": str(i == 2).lower(),
            **flags,
        }
        for i, (name, kind) in enumerate(
            [("size", "numeric"), ("colour", "nominal"), ("kind", "nominal")]
        )
    ]
    replies = {
        "list/data_name/toy/limit/2/status/active/": {"data": {"dataset": [{"did": 7}]}},
        "7": {"data_set_description": description},
        "features/7": {"data_features": {"feature": features}},
        "qualities/7": {"data_qualities": {"quality": []}},
    }
    files = {
        f"api/v1/json/data/{key}": json.dumps(reply).encode() for key, reply in replies.items()
    }
    for name, content in {**files, "data/v1/download/7": arff}.items():
        path = tmp_path / "openml" / "openml.org" / f"{name}.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content))


def test_libsvm_names(libsvm_cache):
    data = load_data("libsvm:a1a")
    assert np.array_equal(data.X.toarray(), np.eye(3))
    assert data.y.tolist() == [1, -1, 1]
    assert load_test("libsvm:a1a.t", data.schema).X.sum() == 6


@pytest.mark.parametrize(("name", "cause"), [("a9b", "nearest are a9a"), ("a9a", "not be fetched")])
def test_libsvm_refusals(libsvm_cache, name, cause):
    with pytest.raises(InputError, match=cause):
        load_data(f"libsvm:{name}")


@pytest.mark.parametrize("name", ["toy", "7"])
def test_openml_names(openml_cache, name):
    data = load_data(f"openml:{name}")
    assert data.X.tolist() == [[1.5, 0, 1], [2.5, 1, 0]]
    assert data.labels == ("p", "q")


@pytest.mark.filterwarnings("ignore:A network error")
def test_openml_without_a_connection(openml_cache):
    with pytest.raises(InputError, match="not be fetched"):
        load_data("openml:8")


@pytest.mark.parametrize("name", ["w3a", "w6a.t"])
def test_a_libsvm_name_fetches_that_set(libsvm_cache, tmp_path, monkeypatch, name):
    def download(url, path, **keys):
        path.write_text("1 1:1\n-1 2:1\n" * (2 if url.endswith(f"/{name}") else 1))

    monkeypatch.setattr("libsvmdata.abstraction.download", download)
    monkeypatch.setattr("libsvmdata.libsvm.LIBSVM_DATA_HOME", tmp_path)
    stale = name.replace(".t", "_test")
    sparse.save_npz(tmp_path / f"{stale}_X", sparse.csc_matrix(np.eye(3)))
    np.save(tmp_path / f"{stale}_y", [1.0, -1.0, 1.0])
    assert load_data(f"libsvm:{name}").n == 4
    monkeypatch.setattr("libsvmdata.abstraction.download", offline)
    assert load_data(f"libsvm:{name}").n == 4
