"""Times to accuracy, and curves over seeds and repeats, from traces written by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import svmbench
from tests.results.rows import row


def trace(run, seconds, errors, optimum=10, **more):
    """Objectives whose relative errors are those."""
    sizes = optimum / (1 - np.array(errors)) if optimum > 0 else optimum * (1 - np.array(errors))
    columns = {"seconds": seconds, "iterations": range(1, len(errors) + 1), "objective": sizes}
    return pd.DataFrame(columns | more).assign(run=run)


def two_solvers(optimum=10):
    rows = [row("exact", 9, objective=optimum, gap=0, run="a")]
    rows += [row("slow", 50, "time_limit", gap=1, run="b") | {"dual_objective": -math.inf}]
    traces = [
        trace("a", [4, 8, 9], [0.5, 1e-5, 0], optimum),
        trace("b", [1, 2, 50], [0.5, 5e-3, 1e-3], optimum),
    ]
    return pd.DataFrame(rows), pd.concat(traces)


@pytest.mark.parametrize("optimum", [10, -10])
def test_a_method_with_no_bound_of_its_own_is_timed_at_the_levels_it_reaches(optimum):
    results, traces = two_solvers(optimum)
    times = svmbench.time_to_accuracy(results, traces=traces)
    assert list(times.index.get_level_values("level")) == [1e-2, 1e-4, 1e-6]
    assert times.fillna(-1).to_dict("list") == {"exact": [8, 8, 9], "slow": [2, -1, -1]}
    steps = svmbench.time_to_accuracy(results, 1e-6, cost="iterations", traces=traces)
    assert steps["exact"].tolist() == [3]


def test_the_ranking_and_the_profile_depend_on_the_level():
    results, traces = two_solvers()
    for level, first in [(1e-2, "slow"), (1e-4, "exact")]:
        assert (
            svmbench.shifted_geometric_means(results, level=level, traces=traces).index[0] == first
        )
    steps = svmbench.performance_profile(results, 1e-2, traces=traces)
    assert steps.values.tolist() == [["exact", 1, 0], ["exact", 4, 1], ["slow", 1, 1]]


def test_a_run_without_a_trace_counts_at_its_end_and_a_stationary_one_never():
    results, traces = two_solvers()
    assert svmbench.time_to_accuracy(results, [0.1], traces=traces[:0])["exact"].tolist() == [9]
    loose = results.assign(status="stationary", gap=None, dual_objective=None)
    assert svmbench.time_to_accuracy(loose, traces=traces).isna().all(axis=None)


@pytest.mark.parametrize("levels", [[], [0], "1e-2", [math.nan], None])
def test_bad_levels_are_refused(levels):
    results, traces = two_solvers()
    with pytest.raises(svmbench.InputError, match="levels must be"):
        svmbench.time_to_accuracy(results, levels, traces=traces)


def test_seeds_give_a_median_in_a_band():
    ends = [1e-4, 1e-3, 1e-1]
    rows = [row("sgd", 2, solver_seed=i, gap=0, run=i) for i in range(3)]
    traces = pd.concat(trace(i, [1, 2], [0.5, end]) for i, end in enumerate(ends))
    ax = svmbench.plot_convergence(pd.DataFrame(rows), traces=traces, ax=Figure().subplots())
    (curve,) = [line for line in ax.lines if line.get_label() == "sgd"]
    assert curve.get_xydata() == pytest.approx(np.array([[1, 0.5], [2, 1e-3]]))
    corners = ax.collections[0].get_paths()[0].vertices
    assert sorted({y for x, y in corners if x == 2}) == pytest.approx([1e-4, 1e-1])
    times = svmbench.time_to_accuracy(pd.DataFrame(rows), [1e-2, 5e-4], traces=traces)
    assert times["sgd"].fillna(-1).tolist() == [2, -1]


def test_the_curve_is_that_of_the_repeat_with_the_median_time():
    times = {"first": [8, 9], "middle": [1, 3], "last": [1.5, 2]}
    rows = [row("smo", own[1], gap=0, repeat=i, run=r) for i, (r, own) in enumerate(times.items())]
    traces = pd.concat(trace(run, own, [0.5, 0]) for run, own in times.items())
    ax = svmbench.plot_convergence(pd.DataFrame(rows), traces=traces, ax=Figure().subplots())
    assert [list(line.get_xdata()) for line in ax.lines if line.get_label() == "smo"] == [[1, 3]]


@pytest.mark.parametrize(
    ("measure", "label"), [("test_f1", "test f1"), ("own_step", "step (the solver's word)")]
)
def test_any_measure_against_any_cost(measure, label):
    results = pd.DataFrame([row("smo", 2, run="a")])
    traces = trace("a", [1, 2], [0.5, 0], kernel_evals=[10, 30], **{measure: [0.6, 0.9]})
    ax = Figure().subplots()
    svmbench.plot_convergence(results, "kernel_evals", measure, traces=traces, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[10, 0.6], [30, 0.9]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("kernel evaluations", label)
    with pytest.raises(svmbench.InputError, match=f"y must be one of .*{measure}"):
        svmbench.plot_convergence(results, y="loss", traces=traces)


def test_a_stationary_run_has_a_curve_of_its_kkt_residual_and_none_of_its_error():
    loose = {"gap": None, "dual_objective": None, "gap_rounding": math.inf}
    results = pd.DataFrame([row("smo", 2, "stationary", run="a") | loose])
    traces = trace("a", [1, 2], [0.5, 0], kkt=[1, 1e-3])
    ax = svmbench.plot_convergence(results, y="kkt", traces=traces, ax=Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[1, 1], [2, 1e-3]]
    with pytest.raises(svmbench.InputError, match="nothing to plot"):
        svmbench.plot_convergence(results, traces=traces)
