"""The report's tables of runs."""

import math

from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest, Entry
from svmbench.results.ranking import shifted_geometric_means
from svmbench.results.table import BLANK, Cell, Table, number_cell, setting_cells
from svmbench.results.words import number

_STYLES = {"objective": "#.8g", "n_sv": ".0f", "iterations": ".0f", "test_accuracy": ".2%"}
_RESIDUALS = ("kkt", "kkt_pair", "kkt_feasibility", "kkt_stationarity")
_PIVOTS = {
    "objective": ("Objective", "The primal objective, an upper bound on the optimum."),
    "gap": ("Certified gap", "The objective less the dual bound, over the objective."),
    "kkt": ("KKT residual", "The largest violation of the KKT conditions."),
    "seconds": ("Runtime", "Seconds; the fastest to the tolerance is in bold."),
}


def by_solver(study: Comparison, column: str) -> Table:
    """One measure, with a row for each problem and a column for each solver."""
    title, note = _PIVOTS[column]
    body = [
        [*setting_cells(contest), *(_pivoted(contest, solver, column) for solver in study.solvers)]
        for contest in study.contests
    ]
    if any(cell.short for row in body for cell in row):
        note += " *Not optimal."
    if column == "seconds":
        note += _timing_note(study)
    return Table(column, title, [*study.keys, *study.solvers], body, note)


def runs(study: Comparison) -> Table:
    columns = ["objective", "gap", "kkt", "n_sv", "iterations", "seconds"]
    if any(row.get("test_accuracy") is not None for row in study.rows):
        columns.append("test_accuracy")
    note = (
        "gap bounds the objective's relative error, kkt is the largest violation of the KKT "
        "conditions, and n_sv counts the support vectors. All are recomputed from the answer."
    )
    return _by_run(study, "runs", "Runs", columns, note + _timing_note(study))


def residuals(study: Comparison) -> Table:
    note = (
        "kkt: complementarity. kkt_pair: LIBSVM's measure, of the most violating pair. "
        "kkt_feasibility: the multipliers' breach of their constraints. kkt_stationarity: the "
        "distance of w from their expansion."
    )
    return _by_run(study, "kkt_residuals", "KKT residuals in full", list(_RESIDUALS), note)


def shortfalls(study: Comparison) -> Table | None:
    body = [
        [*_run_cells(contest, solver, ["gap"]), Cell(entry.worst.get("message") or "")]
        for contest in study.contests
        for solver, entry in contest.entries.items()
        if not entry.solved and not contest.inseparable
    ]
    header = [*study.keys, "solver", "status", "gap", "message"]
    return Table("shortfalls", "Runs that are not optimal", header, body) if body else None


def means(study: Comparison) -> Table:
    ranking = shifted_geometric_means(study)
    body = [
        [
            Cell(str(solver)),
            number_cell(row["solved"], ".0f"),
            number_cell(row["fastest"], ".0f"),
            number_cell(row["seconds"], ".3g", best=row["ratio"] == 1),
            number_cell(row["ratio"], ".3g"),
        ]
        for solver, row in ranking.iterrows()
    ]
    problems, shift = ranking["problems"].iloc[0], ranking.attrs["shift"]
    note = f"Over {problems:,} problems, with a shift of {shift:g} s."
    if (ranking["solved"] < problems).any():
        note += f" A run that is not optimal is charged {ranking.attrs['penalty']:.3g} s."
    header = ["solver", "solved", "fastest", "mean (s)", "ratio to the best"]
    return Table("geometric_means", "Shifted geometric mean of the runtime", header, body, note)


def _by_run(study: Comparison, name: str, title: str, columns: list[str], note: str) -> Table:
    body = [_run_cells(each, solver, columns) for each in study.contests for solver in each.entries]
    return Table(name, title, [*study.keys, "solver", "status", *columns], body, note)


def _run_cells(contest: Contest, solver: str, columns: list[str]) -> list[Cell]:
    entry = contest.entries[solver]
    leading = [*setting_cells(contest), Cell(solver), Cell(entry.status, short=not entry.solved)]
    return [*leading, *(_measure(entry, column) for column in columns)]


def _measure(entry: Entry, column: str) -> Cell:
    if column != "seconds":
        value = entry.worst.get(column)
        return number_cell(math.nan if value is None else value, _STYLES.get(column, ".1e"))
    times, seconds = entry.values(column), entry.median(column)
    if len(times) < 2:
        return number_cell(seconds, ".3g")
    below, above = 100 * (1 - min(times) / seconds), 100 * (max(times) / seconds - 1)
    return Cell(f"{number(seconds)} -{below:.0f}/+{above:.0f}%", seconds)


def _pivoted(contest: Contest, solver: str, column: str) -> Cell:
    if (entry := contest.entries.get(solver)) is None:
        return Cell(BLANK)
    if entry.worst.get("objective") is None:
        return Cell(entry.status)
    cell = _measure(entry, column)
    if not entry.solved:
        return Cell(f"{cell.text}*", cell.value, short=True)
    fastest = min(other.median("seconds") for other in contest.solved.values())
    return Cell(cell.text, cell.value, best=column == "seconds" and cell.value == fastest)


def _timing_note(study: Comparison) -> str:
    note = ""
    if any(row.get("repeat") for row in study.rows):
        note += " Times are medians over the repeats, with the range around them."
    if any(row.get("reused") for row in study.rows):
        note += " Runs reused kernel values or warm starts, so these are not times from cold."
    if any((row.get("jobs") or 1) > 1 for row in study.rows):
        note += " Several runs shared the machine."
    return note
