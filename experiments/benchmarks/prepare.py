"""Make the .npz files of the speed experiments from their publishers' files.

Usage: python -m svmbench.experiments.benchmarks.prepare FOLDER

It downloads nothing. For each file that FOLDER lacks, it says what to put there.
"""

import gzip
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from svmbench.arrays import Array

_SAMPLE = 50_000
_LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary.html"


def magic(table: Path) -> tuple[Array, Array]:
    """Standardised, and shuffled since the publisher sorts by class. Gamma rays are +1."""
    rows = pd.read_csv(table, header=None).sample(frac=1, random_state=0)
    X = rows.iloc[:, :-1].to_numpy(float)
    return (X - X.mean(0)) / X.std(0), rows.iloc[:, -1].to_numpy() == "g"


def fashion(images: Path, labels: Path) -> tuple[Array, Array]:
    """Raw pixels. The even classes are +1."""
    classes = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    pixels = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(len(classes), -1), classes % 2 == 0


def covtype(table: Path) -> tuple[Array, Array]:
    """A sample, scaled to [0, 1]. Class 2 is +1."""
    rows = pd.read_csv(table, header=None).sample(frac=1, random_state=0).to_numpy()[:_SAMPLE]
    X = rows[:, :-1] - rows[:, :-1].min(0)
    return X / np.maximum(X.max(0), 1), rows[:, -1] == 2


# For each file: what makes it, from which files, and who publishes those.
_RECIPES: dict[str, tuple[Callable[..., tuple[Array, Array]], list[str], str]] = {
    "magic.npz": (magic, ["magic04.data"], "the UCI repository's MAGIC Gamma Telescope"),
    "fashion10k.npz": (
        fashion,
        ["t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"],
        "https://github.com/zalandoresearch/fashion-mnist",
    ),
    "covtype50k.npz": (covtype, ["covtype.data.gz"], "the UCI repository's Covertype"),
}


def prepare(folder: Path) -> None:
    for name, (make, sources, publisher) in _RECIPES.items():
        if (folder / name).exists():
            continue
        if all((folder / source).exists() for source in sources):
            X, positive = make(*(folder / source for source in sources))
            np.savez_compressed(folder / name, X=X, y=np.where(positive, 1, -1))
            print(f"{name}: written")
        else:
            print(f"{name}: add {' and '.join(sources)} from {publisher}, and run this again")
    for name in ("a9a.bz2", "w8a.bz2", "ijcnn1.bz2"):
        if not (folder / name).exists():
            print(f"{name}: add the training file from {_LIBSVM}, compressed with bzip2")
    if not (folder / "reuters.bz2").exists():
        print("reuters.bz2: add Bottou's LIBSVM file of Reuters-21578, money-fx, likewise")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    prepare(Path(sys.argv[1]))
