"""The data of the speed experiments."""

import gzip
from pathlib import Path

import numpy as np
import pytest

import svmbench
from svmbench.experiments.benchmarks.prepare import prepare


def test_an_experiment_without_its_data_says_how_to_get_it(here, monkeypatch):
    monkeypatch.delenv("SVMBENCH_DATA", raising=False)
    for name in ("speed_rbf", "speed_linear"):
        with pytest.raises(svmbench.InputError, match=r"no file.*benchmarks\.prepare"):
            svmbench.run(experiment=name)


def test_the_publishers_files_become_ours(here, capsys):
    prepare(here)
    assert "magic.npz: add magic04.data" in capsys.readouterr().out
    Path("magic04.data").write_text("1,10,g\n3,30,h\n")
    for name, contents in {
        "covtype.data.gz": b"5,0,2\n9,0,7\n",
        "t10k-images-idx3-ubyte.gz": bytes(16) + bytes([1, 2, 3, 4]),
        "t10k-labels-idx1-ubyte.gz": bytes(8) + bytes([4, 7]),
    }.items():
        Path(name).write_bytes(gzip.compress(contents))
    prepare(here)
    for name, positive, negative in [
        ("magic.npz", [-1, -1], [1, 1]),
        ("covtype50k.npz", [0, 0], [1, 0]),
        ("fashion10k.npz", [1, 2], [3, 4]),
    ]:
        with np.load(name) as made:
            rows = dict(zip(made["y"].tolist(), made["X"].tolist(), strict=True))
        assert rows == {1: positive, -1: negative}
