"""A model's size follows its non-zeros, and a study keeps its rows once."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import svmbench as sb

pytestmark = pytest.mark.usefixtures("here")

rng = np.random.default_rng(0)
X, y = rng.normal(size=(200, 200)), np.arange(200) % 2


def size(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def test_a_study_keeps_its_rows_once():
    keys = {"data": (X, y), "solver": "auto", "output": "study", "trace": False}
    sb.run(C=[1, 2], cv=2, seed=[0, 1], scale="standard", class_weight=[None, {1: 2}], **keys)
    assert X.nbytes < size("study") < 2.5 * X.nbytes


def test_a_small_sample_is_kept_without_the_rest():
    table = sb.run(data=(X, y), subsample=20, test=0.2, solver="auto", output="study")
    assert size("study") < X.nbytes / 4
    model = sb.load_model("study").model
    assert table["n_sv"][0] == len(model.vectors) == 16
    values = model.decision_function(model.vectors)
    np.testing.assert_allclose(values, model.functional_margins * model.y, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_huge_feature_number_costs_nothing(classes):
    places = np.array([0, 7, 10**7 - 1] * 2)
    rows = csr_array((np.ones(6), places, np.arange(7)), (6, 10**7))
    labels = np.minimum(np.arange(6) % 3, classes - 1)
    sb.run(data=(rows, labels), kernel="linear", C=10, solver="auto", output="study")
    sb.save_model(sb.load_model("study"), "alone.npz")
    assert size(".") < 30_000
    assert sb.load_model("alone.npz").predict(rows).tolist() == labels.tolist()


def test_a_run_file_that_has_strayed_names_the_export():
    keys = {"data": "moons", "solver": "auto", "scale": "minmax", "output": "study"}
    run = sb.run(**keys)["run"][0]
    expected = sb.predict("study", "moons").decision_values
    shutil.copy(f"study/models/{run}.npz", ".")
    with pytest.raises(
        sb.InputError, match=rf"export model=STUDY/models/{run}.npz output=FILE.npz"
    ):
        sb.load_model(f"{run}.npz")
    sb.save_model(sb.load_model("study"), "alone.npz")
    shutil.rmtree("study/data")
    np.testing.assert_array_equal(sb.predict("alone.npz", "moons").decision_values, expected)
    sb.run(**keys)
    np.testing.assert_array_equal(sb.predict("study", "moons").decision_values, expected)
