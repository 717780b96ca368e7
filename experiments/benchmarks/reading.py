"""Reading the public data sets, against pandas' and scikit-learn's readers.

Usage: python -m svmbench.experiments.benchmarks.reading
"""

import bz2
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pandas import read_csv
from sklearn.datasets import load_svmlight_file

from svmbench.data import ReadOptions, load_data
from svmbench.data.files import find_file

from .racing import race


def main() -> None:
    for name in ("covtype.data.gz", "mnist_5k.csv.gz"):
        path = find_file(name)
        ours = partial(load_data, path, ReadOptions(positive=2))
        race(name, {"pandas": partial(read_csv, path, header=None), "svmbench": ours})
    with TemporaryDirectory() as folder:
        for name in ("a9a", "w8a", "ijcnn1", "reuters"):
            packed, plain = find_file(f"{name}.bz2"), Path(folder, name)
            plain.write_bytes(bz2.decompress(packed.read_bytes()))
            for path in (plain, packed):
                peer = partial(load_svmlight_file, path)
                race(path.name, {"scikit-learn": peer, "svmbench": partial(load_data, path)})


if __name__ == "__main__":
    main()
