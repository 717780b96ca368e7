import math

import pandas as pd
import pytest

import svmbench
from svmbench.results.comparison import Comparison
from svmbench.results.report.tables import by_solver
from tests.results.rows import row


def test_keys_are_only_those_that_tell_problems_apart():
    rows = [
        row("smo", kernel=kernel, gamma=gamma, C=C)
        for kernel, gamma in [("linear", math.nan), ("rbf", 0.5)]
        for C in (1.0, math.inf)
    ]
    study = Comparison(rows)
    assert study.keys == ["kernel", "C"]
    assert study.contests[1].name == "kernel=linear C=inf"


def test_swept_options_name_variants_of_their_own_solver_only():
    rows = [row("smo", selection=s, cache=5) for s in ("platt", "second_order")]
    rows += [row("auto", threads=1), row("auto", threads=2), row("osqp", threads=2)]
    assert Comparison(rows).solvers == [
        *("smo (platt)", "smo (second_order)", "auto (threads=1)", "auto (threads=2)", "osqp")
    ]


def test_a_swept_tolerance_is_another_problem_and_an_unequal_one_is_named():
    swept = Comparison([row(s, gap_tol=t) for s in ("smo", "osqp") for t in (1e-3, 1e-6)])
    assert (swept.keys, swept.solvers) == (["gap_tol"], ["smo", "osqp"])
    unequal = Comparison([row("smo", gap_tol=1e-3), row("osqp", gap_tol=0.01)])
    assert (unequal.keys, unequal.solvers) == ([], ["smo (gap_tol=0.001)", "osqp (gap_tol=0.01)"])
    odd = Comparison([row("auto"), row("smo"), row("libsvm", gap_tol=None, kkt_tol=1e-3)])
    assert odd.solvers == ["auto", "smo", "libsvm (kkt_tol=0.001)"]


def test_pivot_takes_the_median_of_repeats_and_never_merges_problems():
    rows = [row("smo", t, gamma=1, repeat=i) for i, t in enumerate([1, 2, 9])]
    rows += [row("smo", 50, gamma=2), row("osqp", 7, gamma=1)]
    rows += [row("osqp", 300, "time_limit", objective=12, gamma=2)]
    results = pd.DataFrame(rows).assign(added_by_the_user=lambda table: 2 * table.seconds)
    times = svmbench.runtime_table(results)
    assert times.index.names == ["kernel", "C", "gamma"]
    assert times.fillna(-1).to_dict("list") == {"smo": [2, 50], "osqp": [7, -1]}
    assert svmbench.objective_table(results).loc[("rbf", 1, 2), "osqp"] == 12
    assert list(svmbench.pivot(results, "status")["osqp"]) == ["optimal", "time_limit"]


def test_two_data_sets_of_one_name_stay_apart():
    results = pd.DataFrame([row("smo", kkt=1e-3, problem="a"), row("smo", kkt=1e-5, problem="b")])
    assert list(svmbench.kkt_table(results)["smo"]) == [1e-3, 1e-5]


def test_bad_tables_are_refused():
    results = pd.DataFrame([row("smo")])
    for table, column, cause in [
        (results, "speed", "no column 'speed'"),
        (results[:0], "gap", "no runs"),
        (results.drop(columns="status"), "gap", "lack the column 'status'"),
    ]:
        with pytest.raises(svmbench.InputError, match=cause):
            svmbench.pivot(table, column)


def test_a_bound_that_rounding_made_is_not_the_best_bound():
    X = [[1, 99999999], [2, 99999999]]
    lost = svmbench.solve(svmbench.Problem.from_data(X, [1, -1], svmbench.Polynomial()), "smo")
    rounding = lost.certificate.gap_rounding
    rows = [row("smo", status=lost.status, objective=2, gap=0, gap_rounding=rounding)]
    rows += [row("exact", objective=1, gap=0)]
    assert Comparison(rows).contests[0].dual_bound == 1


def test_a_study_records_what_rounding_could_hide(tmp_path):
    data = [([[1, far], [2, far]], [1, -1]) for far in (0, 99999999)]
    table = svmbench.run(data=data, solver="smo", kernel="poly", output=tmp_path)
    entries = Comparison(svmbench.Study(tmp_path).rows).entries("smo")
    assert [entry.lost_to_rounding for _, entry in entries] == [False, True]
    assert table.gap_rounding[0] < 1e-12


def test_solver_seeds_are_one_entry_that_counts_if_most_of_them_arrive():
    statuses = {"a": ["optimal", "optimal", "time_limit"], "b": ["optimal", *["time_limit"] * 2]}
    rows = [row(s, 1 + i, statuses[s][i], solver_seed=i) for s in statuses for i in range(3)]
    assert svmbench.runtime_table(pd.DataFrame(rows)).fillna(-1).values.tolist() == [[2, -1]]
    assert [cell.text for cell in by_solver(Comparison(rows), "seconds").body[0]] == [
        *("2.00 (1.00 to 3.00), 2 of 3 seeds", "2.00 (1.00 to 3.00)*, 1 of 3 seeds")
    ]


def test_one_problem_under_two_names_is_one_problem():
    rows = [row("smo", data="a.csv", problem="p"), row("osqp", data="copy.csv", problem="p")]
    assert [list(each.entries) for each in Comparison(rows).contests] == [["smo", "osqp"]]


def test_an_option_of_the_users_kernel_names_its_problems():
    rows = [row(s, width=w, problem=f"p{w}") for w in (1, 2) for s in ("smo", "osqp")]
    assert [each.name for each in Comparison(rows).contests] == ["width=1", "width=2"]
