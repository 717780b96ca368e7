import math

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import svmbench
from svmbench.results.charts.ticks import grid_labels
from svmbench.results.style import solver_series
from tests.results.rows import row


@pytest.fixture
def ax():
    return Figure().subplots()


def curves(ax):
    return {
        line.get_label(): line.get_xydata().tolist()
        for line in ax.lines
        if not line.get_label().startswith("_")
    }


def hollow(ax):
    lines = [line for line in ax.lines if line.get_markerfacecolor() == "white"]
    return [point for line in lines for point in line.get_xydata().tolist()]


def test_convergence_is_measured_against_the_best_bound_of_any_solver(ax):
    results = pd.DataFrame(
        [
            row("smo", objective=8, gap=0, run="a"),
            row("sub", status="time_limit", objective=10, gap=0.9, run="b"),
        ]
    )
    points = [
        ("b", 1, math.inf, 0),
        ("b", 2, 16, 0),
        ("b", 4, 12.5, 0),
        ("b", 3, 10, 1),
        ("a", 1, 8, 8),
    ]
    traces = pd.DataFrame(points, columns=["run", "seconds", "objective", "dual_objective"])
    assert svmbench.plot_convergence(results, traces=traces, ax=ax) is ax
    assert curves(ax) == {"smo": [[1, 1e-12]], "sub": [[2, 0.5], [3, 0.36], [3, 0.2]]}
    assert hollow(ax) == [[3, 0.2]]


def test_runtime_takes_medians_over_folds_and_marks_what_fell_short(ax):
    rows = [
        row("smo", C * seconds, C=C, fold=fold, gamma=0.1 + fold, n=80 + fold)
        for C in (1, 10)
        for fold, seconds in enumerate([1, 2, 9])
    ]
    rows[-1]["status"] = "time_limit"
    svmbench.plot_runtime(pd.DataFrame(rows), ax=ax)
    assert curves(ax) == {"smo": [[1, 2], [10, 20]]}
    assert hollow(ax) == [[10, 20]]


def test_different_problems_get_different_panels(ax):
    rows = [row("smo", C=C, gamma=gamma) for gamma in (1, 2) for C in (1, math.inf)]
    axes = svmbench.plot_runtime(pd.DataFrame(rows))
    pyplot.close(axes[0].figure)
    assert [each.get_title() for each in axes] == ["gamma=1", "gamma=2"]
    assert axes[0].get_xticklabels()[-1].get_text() == "∞"
    with pytest.raises(svmbench.InputError, match="2 panels"):
        svmbench.plot_runtime(pd.DataFrame(rows), ax=ax)


@pytest.mark.parametrize(("key", "dashes"), [("subsample", "-"), ("data", "None")])
def test_runtime_against_n_joins_only_samples_of_one_data_set(ax, key, dashes):
    rows = [row("smo", n / 100, n=n, gamma=1 / n, **{key: n}) for n in (100, 400)]
    svmbench.plot_runtime(pd.DataFrame(rows), "n", ax=ax)
    assert curves(ax) == {"smo": [[100, 1], [400, 4]]}
    assert ax.lines[0].get_linestyle() == dashes


def test_the_path_along_c_uses_only_certified_answers():
    rows = [row("sub", status="inaccurate", C=C, n_sv=99, n_bounded=99, margin=99) for C in (1, 2)]
    rows += [row("smo", C=C, n_sv=8 / C, n_bounded=4 / C, margin=1 / C) for C in (1, 2)]
    left, right = Figure().subplots(1, 2)
    svmbench.plot_support_vectors(pd.DataFrame(rows), ax=left)
    svmbench.plot_margin(pd.DataFrame(rows), ax=right)
    assert curves(left) == {"support vectors": [[1, 8], [2, 4]], "at the bound": [[1, 4], [2, 2]]}
    assert curves(right) == {"margin": [[1, 1], [2, 0.5]]}


def test_the_heat_map_averages_folds_and_outlines_the_best(ax):
    folds = {(1, 0.1): (0.5, 0.6), (1, 1): (0.6, 0.7), (9, 0.1): (0.8, 1), (9, 1): (1, 0.5)}
    rows = [
        row("smo", C=C, gamma=gamma, cv=2, fold=fold, test_accuracy=score, setting=f"{C} {gamma}")
        for (C, gamma), scores in folds.items()
        for fold, score in enumerate(scores)
    ]
    svmbench.plot_accuracy(pd.DataFrame(rows), ax=ax)
    assert np.asarray(ax.images[0].get_array()) == pytest.approx(np.array([[55, 90], [65, 75]]))
    assert [patch.get_center().tolist() for patch in ax.patches] == [[1, 0]]


def test_each_data_set_has_its_own_range_of_colours():
    rows = [
        row("smo", data=data, svm="epsilon_svr", C=C, test=0.2, test_rmse=size / C)
        for data, size in [("grams", 1000), ("kilos", 1)]
        for C in (1, 2)
    ]
    axes = svmbench.plot_accuracy(pd.DataFrame(rows))
    assert [ax.images[0].get_clim() for ax in axes] == [(500, 1000), (0.5, 1)]


def test_the_profile_runs_on_to_the_edge(ax):
    svmbench.plot_profile(pd.DataFrame([row("smo", 1), row("osqp", 4)]), ax=ax)
    assert curves(ax)["osqp"] == [[1, 0], [4, 1], [ax.get_xlim()[1], 1]]


def test_a_solver_keeps_its_look_in_any_company_and_no_two_share_one():
    plug_ins = [f"Mine{i}" for i in range(9)]
    looks = solver_series(["smo (platt)", "smo (second_order)", "osqp", *plug_ins])
    assert all(looks[name] == solver_series([name])[name] for name in ["osqp", *plug_ins])
    assert looks["smo (second_order)"].colour == solver_series(["smo"])["smo"].colour
    assert len({(look.colour, look.marker, look.dashes) for look in looks.values()}) == len(looks)


@pytest.mark.parametrize(
    ("grid", "labels"),
    [
        (np.geomspace(0.5, 2048, 4), "0.5 8 128 2048"),
        ([2.0**-5, 2.0**11, 2.0**15, math.inf], "2⁻⁵ 2¹¹ 2¹⁵ ∞"),
        ([1 / 3, 2048, 1e6], "0.333 2048 10⁶"),
    ],
)
def test_powers_of_two_are_labelled_exactly(grid, labels):
    assert " ".join(grid_labels(list(grid))) == labels


def test_speed_up_is_over_each_solvers_own_time_on_fewest_threads(ax):
    times = {"auto": [8, 5, 2], "smo": [1, 1, 2]}
    rows = [row(s, t, threads=2**i) for s in times for i, t in enumerate(times[s])]
    svmbench.plot_speedup(pd.DataFrame(rows), ax=ax)
    assert curves(ax) == {
        "auto": [[1, 1], [2, 1.6], [4, 4]],
        "smo": [[1, 1], [2, 1], [4, 0.5]],
        "ideal": [[1, 1], [4, 4]],
    }


def test_the_heat_map_of_a_regression_outlines_the_least_error_over_all_seeds(ax):
    errors = {(1, 0.1): (1, 9), (1, 0.5): (3, 3), (9, 0.1): (4, 4), (9, 0.5): (6, 8)}
    rows = [
        row("smo", svm="epsilon_svr", C=C, epsilon=epsilon, seed=seed, test_rmse=error)
        for (C, epsilon), own in errors.items()
        for seed, error in enumerate(own)
    ]
    svmbench.plot_accuracy(pd.DataFrame(rows), ax=ax)
    assert np.asarray(ax.images[0].get_array()).tolist() == [[5, 4], [3, 7]]
    assert [patch.get_center().tolist() for patch in ax.patches] == [[0, 1]]


def test_a_figure_of_too_many_panels_keeps_the_best_setting_and_says_so():
    rows = [
        row("smo", C=C, gamma=gamma, test_accuracy=0.9 if gamma == 2 else 0.5)
        for gamma in range(1, 31)
        for C in (1, 2)
    ]
    axes = svmbench.plot_runtime(pd.DataFrame(rows))
    pyplot.close(axes[0].figure)
    assert "gamma=2" in [each.get_title() for each in axes]
    assert "6 of 30 panels" in axes[0].figure.get_supxlabel()


@pytest.mark.parametrize(
    "plot",
    ["convergence", "runtime", "profile", "accuracy", "margin", "speedup", "support_vectors"],
)
def test_a_figure_with_nothing_to_show_says_what_it_needs(plot):
    results = pd.DataFrame([row("smo", setting="a", test_accuracy=None)])
    with pytest.raises(svmbench.InputError, match=r"needs|pass traces"):
        getattr(svmbench, f"plot_{plot}")(results)
