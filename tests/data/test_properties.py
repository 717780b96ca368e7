"""Seeded properties: a table is the same however it is saved, and no bytes cause a crash."""

import bz2
import gzip
import io
import random

import numpy as np
import pytest

from svmbench.data import ReadOptions, load_data, load_rows
from svmbench.errors import InputError

SPELLINGS = [
    ("-1", "+1"),
    ("0", "1.0"),
    ("2", "4"),
    ("no", "yes"),
    ("FALSE", "TRUE"),
    ("B é", "M é"),
]


def saved_table(rng):
    """X, y, and their text in a form drawn at random."""
    n, d = rng.choice([12, 40, 400]), rng.randint(1, 6)
    X = [[rng.gauss(0, 10 ** rng.randint(-6, 6)) for _ in range(d)] for _ in range(n)]
    for row in X:
        row[1:2] = [float(rng.randint(-9, 2000))] * (d > 1)
    y = [0, 1, 1, 0] + [rng.randint(0, 1) for _ in range(n - 4)]
    separator, spelling = rng.choice([",", ";", "\t", " ", "   "]), rng.choice(SPELLINGS)
    mark, label_at = rng.choice(".,"), rng.choice([0, d // 2, d])
    rows = [[repr(value).removesuffix(".0").replace(".", mark) for value in row] for row in X]
    for row, side in zip(rows, y, strict=True):
        row.insert(label_at, spelling[side])
    if rng.random() < 0.6:
        names = [f"f{j}" for j in range(d)]
        names.insert(label_at, rng.choice(["Label", "outcome"]))
        rows.insert(0, names)
        if rng.random() < 0.3 and separator.strip(" "):
            rows = [[str(i - 1) if i else "", *row] for i, row in enumerate(rows)]
    quote_all, pad = rng.random() < 0.25, " " * (rng.random() < 0.25)
    ending = separator * (rng.random() < 0.2)

    def cell(text):
        return pad + (f'"{text}"' if quote_all or separator[0] in text else text) + pad

    lines = [separator.join(map(cell, row)) + ending for row in rows]
    for _ in range(rng.choice([0, 0, 3])):
        lines.insert(rng.randint(0, len(lines)), rng.choice(["", "  ", separator * d]))
    if rng.random() < 0.3:
        title = '"Measurements of the second trial"' if " " in separator else "Second trial"
        lines.insert(0, title + separator * rng.choice([0, d]))
    newline = rng.choice(["\n", "\r\n", "\r"])
    text = rng.choice(["", "\ufeff"]) + newline.join(lines) + rng.choice(["", newline])
    return X, [2 * side - 1 for side in y], text


@pytest.mark.parametrize("seed", range(10))
def test_a_table_gives_the_same_problem_however_it_is_saved(write, seed):
    rng = random.Random(seed)
    for _ in range(40):
        X, y, text = saved_table(rng)
        name, pack = rng.choice(
            [("a.txt", bytes), ("a.gz", gzip.compress), ("a.bz2", bz2.compress)]
        )
        path = write(pack(text.encode()), name)
        data = load_data(path)
        assert (data.X.tolist(), data.y.tolist()) == (X, y), text[:500]
        assert load_rows(path, data.schema).X.tolist() == X, text[:500]


def arbitrary_bytes(rng, npz):
    """Noise, a jumble of the pieces of real files, or a real file with damage."""
    pieces = [*'0123,,;;::\n\n\n\t  ."#-+e?|\r', "nan", "inf", "label", "id", "qid:", "é", "1e999"]
    kind = rng.randrange(4)
    if kind == 0:
        return rng.randbytes(rng.choice([1, 10, 1000]))
    if kind == 1:
        return "".join(rng.choices(pieces, k=rng.choice([1, 3, 10, 30, 300]))).encode()
    whole = [saved_table(rng)[2].encode(), b"1 1:0.5 3:2\n-1 2:1 3:7\n" * 3, npz]
    damaged = bytearray(rng.choice(whole)[: rng.choice([40, 200, None])])
    for _ in range(rng.randint(1, 4)):
        at, piece = rng.randrange(len(damaged) + 1), rng.choice(pieces).encode()
        damaged[at : at + rng.choice([len(piece), 0, 5])] = piece
    return bytes(damaged)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(10))
def test_arbitrary_bytes_give_data_or_a_one_line_refusal(write, read, seed):
    rng, archive = random.Random(seed), io.BytesIO()
    np.savez(archive, X=np.eye(2), y=[0, 1])
    schemas = [read(text).schema for text in ("id,a,y\n1,2,0\n3,4,1\n", "1 1:1\n0 3:1\n")]
    choices = [
        {},
        {},
        {"missing": "drop", "positive": 1},
        {"categorical": "auto"},
        {"header": True},
    ]
    choices += [{"layout": "strings"}, {"layout": "gram"}, {"encoding": "utf-16"}, {"weight": 0}]
    refused = 0
    for _ in range(200):
        content = arbitrary_bytes(rng, archive.getvalue())
        ending = rng.choice(["csv"] * 12 + ["gz", "bz2", "xz", "zip", "npz"])
        path = write(content, "a.npz" if content.startswith(b"PK") else f"a.{ending}")
        options = ReadOptions(**rng.choice(choices))
        try:
            if rng.random() < 0.3:
                assert load_rows(path, rng.choice(schemas), options).X.shape[0] > 0
            else:
                assert set(load_data(path, options).y) == {-1, 1}
        except InputError as error:
            refused += 1
            assert str(error).startswith(path.name) and "\n" not in str(error)
    assert refused > 100
