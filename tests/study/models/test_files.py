import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import svmbench as sb
from svmbench.study.models import model_bytes


def dot(A, B):
    return A @ B.T


def with_header(contents, **changes):
    arrays = dict(np.load(io.BytesIO(contents)))
    header = json.loads(arrays["header"].tobytes()) | changes
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def as_text(X):
    return np.array([f"{a:.1f}字{b:.0f}\0" for a, b, _ in X], dtype=object)


@pytest.mark.parametrize(
    ("kernel", "form", "scale"),
    [
        (sb.Linear(), np.array, "standard"),
        (sb.Gaussian(), np.array, "minmax"),
        (sb.Gaussian(sigma=2), csr_array, "none"),
        (sb.Polynomial(np.int64(2), np.float32(0.5)), np.array, "standard"),
        (sb.Subsequence(2), as_text, "none"),
        (sb.Precomputed(), lambda X: dot(X, X), "none"),
        (sb.Custom(dot), np.array, "none"),
    ],
)
def test_a_loaded_model_gives_its_training_margins(tmp_path, raw, train, kernel, form, scale):
    X, y = form(raw[0]), raw[1]
    saved = replace(train(kernel, X, y, scale, ("否", "是")), about={"C": float("inf")})
    sb.save_model(saved, tmp_path / "模型 1")
    loaded = sb.load_model(tmp_path / "模型 1", function=dot)
    values = saved.model.functional_margins * y
    np.testing.assert_allclose(loaded.decision_function(X), values, atol=1e-9)
    np.testing.assert_array_equal(loaded.predict(X), np.where(values > 0, "是", "否"))
    np.testing.assert_array_equal(loaded.model.kinds, saved.model.kinds)
    assert (loaded.schema, loaded.about) == (saved.schema, saved.about)


def test_a_file_of_format_1_still_opens():
    # x = 10 ("no") and 30 ("yes"), scaled to -1 and 1, gamma 1/4, hard margin.
    saved = sb.load_model(Path(__file__).parent / "format-1" / "rbf.npz")
    x = np.array([-1, 0.5, 3])
    expected = (np.exp(-((x - 1) ** 2) / 4) - np.exp(-((x + 1) ** 2) / 4)) / (1 - np.exp(-1))
    np.testing.assert_allclose(saved.decision_function(20 + 10 * x[:, None]), expected, atol=1e-6)
    assert saved.predict([[12], [29]]).tolist() == ["no", "yes"]


def test_a_custom_kernel_is_named_but_never_imported(raw, train):
    contents = model_bytes(train(sb.Custom(dot), *raw))
    named = with_header(contents, kernel={"name": "custom", "function": "numpy.inner"})
    with pytest.raises(sb.InputError, match=r"numpy\.inner.*function="):
        sb.load_model(named).predict(raw[0])


@pytest.mark.parametrize(
    "changed", [lambda A, B: 1.0001 * dot(A, B), lambda A, B: dot(A[:, :2], B[:, :2])]
)
def test_a_changed_kernel_function_is_refused(raw, train, changed):
    contents = model_bytes(train(sb.Custom(dot), *raw, "standard"))
    for source in (contents, model_bytes(sb.load_model(contents))):
        sb.load_model(source, lambda A, B: np.einsum("ik,jk", A, B))
        with pytest.raises(sb.InputError, match="not the kernel 'dot'"):
            sb.load_model(source, changed)


def test_a_newer_file_asks_for_an_upgrade(raw, train):
    contents = with_header(model_bytes(train(sb.Linear(), *raw)), version=3, arrays=["novel"])
    with pytest.raises(sb.InputError, match=r"format 3.*upgrade"):
        sb.load_model(contents)


def test_damage_is_refused_or_harmless(raw, train):
    saved = train(sb.Gaussian(), *raw, "standard")
    contents, expected = model_bytes(saved), saved.decision_function(raw[0])
    for place in range(0, len(contents), 17):
        with pytest.raises(sb.InputError, match="damaged"):
            sb.load_model(contents[:place])
        flipped = bytearray(contents)
        flipped[place] ^= 1 << place % 8
        try:
            loaded = sb.load_model(bytes(flipped))
        except sb.InputError:
            continue
        np.testing.assert_array_equal(loaded.decision_function(raw[0]), expected)


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.eye(2))
    with pytest.raises(sb.InputError, match="not an svmbench model"):
        sb.load_model(tmp_path / "data.npz")
    with pytest.raises(sb.InputError, match="cannot read"):
        sb.load_model(tmp_path / "absent.npz")


def test_a_failed_save_leaves_nothing_behind(tmp_path, raw, train):
    (tmp_path / "folder").mkdir()
    with pytest.raises(sb.InputError, match="cannot write"):
        sb.save_model(train(sb.Linear(), *raw), tmp_path / "folder")
    assert [path.name for path in tmp_path.rglob("*")] == ["folder"]
