import math
import subprocess
import sys

from svmbench.results.comparison import Comparison
from svmbench.results.verdict import verdict
from tests.results.rows import row


def judge(rows):
    return verdict(Comparison(rows))


def test_agreement_and_the_fastest():
    judged = judge([row("smo", 0.5), row("osqp", 0.25, objective=10.000002), row("cvxopt", 2)])
    assert judged.agree
    assert judged.lines == [
        "All 3 solvers agree: certified optimal, with objectives within 2.0e-7.",
        "Fastest to the tolerance: osqp in 0.250 s, then smo in 0.500 s (2.00x).",
        "Each time is a single measurement; repeats=5 shows how much it varies.",
    ]


def test_a_quick_wrong_answer_falls_short_and_does_not_win():
    rows = [row(solver, t, C=C) for C in (1, 2) for solver, t in [("smo", 2), ("osqp", 3)]]
    rows += [row("sub", 1, C=1), row("sub", 1, "iteration_limit", objective=11, gap=0.2, C=2)]
    judged = judge(rows)
    assert not judged.agree
    assert judged.lines == [
        "smo and osqp agree on both problems: certified optimal, with equal objectives.",
        "sub fell short on 1 of 2 problems (iteration_limit) at C=2: gap 2.0e-1; "
        "objective 10% above the best.",
        "Fastest to the tolerance: smo on 1 of 2 problems, sub on 1.",
        "Against smo, osqp takes 1.50x as long and sub 0.500x (on 1 of 2 problems), in the "
        "geometric mean.",
        "Each time is a single measurement; repeats=5 shows how much it varies.",
    ]


def test_one_bad_repeat_is_enough_to_fall_short():
    rows = [row("smo"), row("smo", status="time_limit", gap=0.5, repeat=1), row("smo", repeat=2)]
    assert judge(rows).lines == [
        "No run reached the tolerance.",
        "smo fell short (time_limit): gap 5.0e-1.",
    ]


def test_certified_objectives_that_differ_are_a_disagreement_unless_no_gap_was_asked():
    rows = [row("smo"), row("osqp", objective=10.1)]
    assert not judge(rows).agree
    assert "disagree" in judge(rows).headline
    assert judge([each | {"gap_tol": math.nan} for each in rows]).agree


def test_failures_and_refusals_give_their_reasons():
    rows = [
        row("smo"),
        row("mine", status="failed", message="ZeroDivisionError: x\ntraceback"),
        row("osqp", status="unsupported", message="needs 20 GB"),
    ]
    assert judge(rows).lines == [
        "Only smo is certified optimal.",
        "mine failed on the problem: ZeroDivisionError: x",
        "osqp declined the problem: needs 20 GB",
    ]


def test_an_inseparable_problem_counts_against_nobody():
    hard = [row(solver, status="not_separable", C=math.inf) for solver in ("smo", "osqp")]
    assert not judge(hard).agree
    judged = judge([row("smo"), row("osqp"), *hard])
    assert judged.agree
    assert judged.details[0].startswith("No hyperplane separates the classes at C=inf")


def test_many_who_agree_are_counted_and_the_others_named():
    judged = judge([*map(row, "abcde"), row("slow", status="time_limit")])
    assert judged.headline.startswith("5 of 6 solvers agree") and "slow" in judged.details[0]


def test_of_many_classes_the_inseparable_ones_are_named():
    hard = row("smo", status="not_separable", classes=3, message="classes 'a' and 'c': they mix")
    assert judge([hard]).headline == "Not separable: classes 'a' and 'c': they mix."


def test_the_summary_imports_no_heavy_library():
    code = (
        "import sys, svmbench.results.verdict, svmbench.results.ratios;"
        "print({'pandas', 'matplotlib', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_agreement_is_not_claimed_for_problems_that_a_solver_never_saw():
    rows = [row(solver, C=C) for solver in ("smo", "osqp") for C in (1, 2)] + [row("mine", C=1)]
    assert judge(rows).headline.startswith("All 3 solvers agree wherever they met:")


def test_a_stationary_run_is_not_certified_and_wins_no_race():
    loose = {"status": "stationary", "message": "float32", "gap": None, "dual_objective": None}
    judged = judge([row(solver) | loose for solver in ("smo", "auto")])
    assert not judged.agree
    assert judged.lines == ["No run is certified.", "Stationary, not certified: float32."]
    rows = [
        row(solver, C=C) | (loose if C == 3 else {})
        for solver in ("smo", "auto")
        for C in (1, 2, 3)
    ]
    assert not judge(rows).agree
    assert judge(rows).headline.startswith("Both solvers agree on both provable problems")


def test_negative_objectives_are_compared_by_size():
    def negative(solver, objective, **keys):
        return row(solver, svm="nu_svc", C=None, objective=objective, gap=0, **keys)

    assert judge([negative("smo", -10), negative("osqp", -10.000002)]).agree
    assert "differ by 9.1e-2" in judge([negative("smo", -10), negative("osqp", -11)]).headline
    short = judge([negative("smo", -10), negative("sub", -9, status="time_limit")])
    assert "objective 10% above the best" in short.details[0]


def test_answers_to_a_zero_optimum_agree_whatever_their_rounding():
    rows = [row("smo", objective=3e-17), row("osqp", objective=1e-12)]
    judged = judge([each | {"dual_objective": -1e-18, "gap": 0} for each in rows])
    assert judged.agree
    assert judged.details == ["The optimum is zero, so the model is a constant."]


def test_formulations_are_never_compared_with_each_other():
    rows = [
        row(s, objective=P, loss=loss)
        for loss, P in [("hinge", 9), ("squared_hinge", 5)]
        for s in "ab"
    ]
    assert judge(rows).headline.startswith("Both solvers agree on both problems")


def test_seeds_are_counted_and_overlapping_times_are_doubted():
    rows = [row(s, t + i, solver_seed=i) for s, t in [("a", 1), ("b", 2)] for i in range(3)]
    rows += [
        row("c", 9, status, solver_seed=i) for i, status in enumerate(["optimal", "time_limit"])
    ]
    lines = judge(rows).lines
    assert lines[1].startswith("c fell short (time_limit in 1 of 2 seeds)")
    assert lines[2] == "Fastest to the tolerance: a in 2.00 s, then b in 3.00 s (1.50x)."
    assert "may be chance" in lines[3]
