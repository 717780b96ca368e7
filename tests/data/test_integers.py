import random
import re

import numpy as np
import pytest

from svmbench.data.tables.integers import parse_integers


@pytest.mark.parametrize("digits", range(1, 9))
def test_equals_python_int(digits):
    rng = np.random.default_rng(digits)
    rows = rng.integers(1 - 10**digits, 10**digits, (50, 3)) // 10 ** rng.integers(
        digits, size=(50, 3)
    )
    rows[0] = 1 - 10**digits, 10**digits - 1, 0
    block = "".join(";".join(map(str, row)) + "\n" for row in rows)
    assert np.array_equal(parse_integers(";", 3, block.encode()), rows)


def test_accepts_exactly_the_lines_that_a_regular_expression_does():
    rng, accepted = random.Random(0), 0
    pieces = [*"07,\n-. é", "12345", "3,4\n", "3,4\n", "-5,", "6\n"]
    for _ in range(5000):
        block = "".join(rng.choices(pieces, k=rng.randint(0, 4))) + rng.choice(
            ["\n", ",1\n", "1\n"]
        )
        found = parse_integers(",", 2, block.encode())
        if re.fullmatch(r"(-?\d{1,8},-?\d{1,8}\n)+", block):
            accepted += 1
            assert found.tolist() == [list(map(int, line.split(","))) for line in block.split()]
        else:
            assert found is None, block
    assert accepted > 100


@pytest.mark.parametrize("late", ["1", "70000", "123456789012", "0.5", " 3", '"4"'])
def test_a_long_table_may_change_its_ways_late(read, late):
    data = read("Title\na,b,y\n" + "1,-2,0\n3,4,1\n" * 10_000 + f"{late},5,1\n")
    assert data.n == 20_001
    assert data.X[[0, -1]].tolist() == [[1, -2], [float(late.strip('"')), 5]]
