import csv
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmbench as sb
from svmbench.data import Scaler, load_data


@pytest.fixture
def model_file(tmp_path):
    """The label is "=1+1" above an income of 20, whatever the age: g = (income - 20) / 10."""
    rows = "age,income,label\n30,10,#no\n50,10,#no\n30,30,=1+1\n50,30,=1+1\n"
    (tmp_path / "train.csv").write_text(rows)
    data = load_data(tmp_path / "train.csv")
    scaler = Scaler.fit("standard", data.X)
    problem = sb.Problem.from_data(scaler.transform(data.X), data.y, sb.Linear(), C=100)
    saved = sb.SavedModel(sb.solve(problem, "osqp").model, data.schema, scaler)
    sb.save_model(saved, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_columns_scaling_and_labels_are_applied(tmp_path, model_file):
    (tmp_path / "new.csv").write_text("income;label;age\n5;#no;44\n45;#no;20\n25;=1+1;61\n")
    prediction = sb.predict(model_file, tmp_path / "new.csv")
    assert prediction.labels.tolist() == ["#no", "=1+1", "=1+1"]
    np.testing.assert_allclose(prediction.decision_values, [-1.5, 2.5, 0.5], atol=1e-6)
    assert prediction.accuracy == 2 / 3


def test_a_data_frame_is_matched_by_name(model_file):
    values = sb.load_model(model_file).decision_function(pd.DataFrame({"income": [5], "age": [44]}))
    assert values == pytest.approx([-1.5])


def test_the_output_lines_up_with_the_input_and_stays_text(tmp_path, model_file):
    (tmp_path / "new.csv").write_text("age,income\n44,5\n20,\n61,25\n")
    prediction = sb.predict(model_file, tmp_path / "new.csv", missing="drop")
    prediction.write(tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["row", "label", "decision_value"]
    assert [row[:2] for row in rows] == [["1", "#no"], ["2", ""], ["3", "'=1+1"]]
    assert float(rows[0][2]) == pytest.approx(-1.5)
    assert (prediction.predicted, prediction.accuracy) == (2, None)


def test_a_model_of_part_of_a_matrix_reads_rows_of_the_whole(raw, train):
    X, y = raw
    K, part = X @ X.T, np.arange(1, 80, 2)
    saved = train(sb.Precomputed(), K[np.ix_(part, part)], y[part], layout="gram")
    saved = replace(saved, schema=replace(saved.schema, width=80), gram_columns=part)
    expected = train(sb.Linear(), X[part], y[part]).decision_function(X)
    np.testing.assert_allclose(sb.predict(saved, K).decision_values, expected, atol=1e-4)


def test_a_studys_folder_stands_for_its_best_model(tmp_path):
    sb.run(data="textbook", solver="smo", kernel="linear", C="inf", output=tmp_path / "a" / "b")
    values = sb.predict(tmp_path / "a" / "b", [[4, 4]]).decision_values
    np.testing.assert_allclose(values, [2], atol=1e-5)  # w = (1/2, 1/2) and b = -2
    with pytest.raises(sb.InputError, match=r"the latest one in it is .*b$"):
        sb.load_model(tmp_path)


def test_a_pipe_or_a_link_is_written_to_and_not_replaced(tmp_path, model_file):
    prediction = sb.predict(model_file, [[30, 10]])
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        prediction.write(pipe)
        assert reader.read().startswith(b"row,label,decision_value")
    (tmp_path / "link.csv").symlink_to("real.csv")
    prediction.write(tmp_path / "link.csv")
    assert (tmp_path / "real.csv").read_text().startswith("row,label,decision_value")


def test_an_estimator_is_no_saved_model(tmp_path):
    with pytest.raises(sb.InputError, match="pickle"):
        sb.save_model(sb.SVC(), tmp_path / "model.npz")
