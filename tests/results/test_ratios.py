import pandas as pd
import pytest

import svmbench
from svmbench.results.comparison import Comparison
from svmbench.results.ratios import has_peers, ratio_table
from tests.results.rows import row

ROWS = [
    *(row("libsvm", seconds, data="a", repeat=i) for i, seconds in enumerate([40, 32, 1])),
    row("auto", 2, data="a"),
    row("onedal", 4, "inaccurate", gap=1e-3, data="a", precision="float32"),
    row("onedal", 6, data="a", precision="float64"),
    row("libsvm", 4, data="b"),
    row("auto", 1, data="b"),
    row("onedal", 0.5, "inaccurate", objective=50.0, gap=0.8, data="b", precision="float32"),
    row("onedal", 24, data="b", precision="float64"),
]


def texts(table):
    return [[cell.text for cell in cells] for cells in (*table.body, *table.footer)]


def test_a_peer_counts_up_to_a_gap_of_one_percent():
    table = ratio_table(Comparison(ROWS))
    assert table.header == [
        *("data", "auto (s)", "libsvm", "onedal (float32)", "onedal (float64)", "fastest peer")
    ]
    assert texts(table) == [
        ["a", "2.00", "16.0x", "2.00x*", "3.00x", "2.00x"],
        ["b", "1.00", "4.00x", "gap 8.0e-1", "24.0x", "4.00x"],
        ["geometric mean", "", "8.00x", "2.00x (1 of 2)", "8.49x", "2.83x"],
    ]


def test_a_peer_with_a_loose_bound_is_judged_by_the_best_one():
    rows = [row("auto", 1), row("liblinear", 5, "iteration_limit", objective=10.05, gap=1.0)]
    assert texts(ratio_table(Comparison(rows))) == [["1.00", "5.00x*"]]


def test_our_own_time_counts_only_when_optimal():
    table = ratio_table(Comparison([row("auto", 1, "time_limit", gap=1e-5), row("libsvm", 9)]))
    assert texts(table) == [["time_limit", "-"]]


def test_another_reference():
    ratios = svmbench.time_ratios(pd.DataFrame(ROWS), "libsvm")
    assert list(ratios["auto"]) == [1 / 16, 1 / 4]
    with pytest.raises(svmbench.InputError, match="no solver 'smo'"):
        svmbench.time_ratios(pd.DataFrame(ROWS), "smo")


def test_ratios_need_both_sides():
    assert has_peers(ROWS)
    assert not has_peers([row("smo"), row("auto")])
    assert not has_peers([row("libsvm"), row("onedal")])
