import pandas as pd
import pytest

import svmbench
from svmbench.results.frames import compare
from svmbench.results.race import Race
from svmbench.results.report.rankings import ranking
from tests.results.rows import row

#        C=1  C=2  C=3
# a       1    3    7
# b       3    1   not optimal, though it stopped first
RESULTS = pd.DataFrame(
    [row("a", seconds, C=C) for C, seconds in [(1, 1), (2, 3), (3, 7)]]
    + [row("b", 3, C=1), row("b", 1, C=2), row("b", 0.1, "inaccurate", C=3)]
    # Neither a problem with no answer nor one that b never saw counts.
    + [row(solver, status="not_separable", C=float("inf")) for solver in "ab"]
    + [row("a", 1, C=4)]
)


def test_profile_by_hand():
    steps = svmbench.performance_profile(RESULTS)
    assert steps.values.tolist() == [["a", 1, 2 / 3], ["a", 3, 1], ["b", 1, 1 / 3], ["b", 3, 2 / 3]]


def test_a_problem_that_nobody_solved_counts_against_all():
    rows = [row("a", C=1), row("b", status="failed", C=1)]
    rows += [row(solver, status="time_limit", C=2) for solver in "ab"]
    steps = svmbench.performance_profile(pd.DataFrame(rows))
    assert steps.values.tolist() == [["a", 1, 0.5], ["b", 1, 0]]


def test_means_by_hand():
    # a: (2 * 4 * 8)^(1/3) - 1 = 3. b, charged the limit: (4 * 2 * 64)^(1/3) - 1 = 7.
    means = svmbench.shifted_geometric_means(RESULTS.assign(time_limit=63))
    assert means.attrs == {"shift": 1, "penalty": 63}
    assert means["seconds"].to_dict() == pytest.approx({"a": 3, "b": 7})
    assert means["ratio"].to_dict() == pytest.approx({"a": 1, "b": 7 / 3})
    assert means[["solved", "fastest"]].values.tolist() == [[3, 2], [2, 1]]


def test_the_report_shows_no_penalty_as_a_time():
    table = ranking(Race.to_tolerance(compare(RESULTS.assign(time_limit=63)))).table
    assert [[cell.text for cell in cells] for cells in table.body] == [
        ["a", "3 of 3", "2", "3.00", "1.00x"],
        ["b", "2 of 3", "1", "1 unsolved", "2.33x with penalties"],
    ]


def test_the_shift_follows_the_scale_of_the_times():
    slow = svmbench.shifted_geometric_means(RESULTS.assign(time_limit=None))
    quick = RESULTS.assign(seconds=RESULTS.seconds / 1000, time_limit=None)
    quick = svmbench.shifted_geometric_means(quick)
    assert (slow.attrs["penalty"], quick.attrs["shift"]) == (70, 0.001)
    assert list(quick["ratio"]) == pytest.approx(list(slow["ratio"]))


def test_solvers_that_never_met_are_not_ranked():
    with pytest.raises(svmbench.InputError, match="no problem was put to every solver"):
        svmbench.performance_profile(pd.DataFrame([row("a", C=1), row("b", C=2)]))
