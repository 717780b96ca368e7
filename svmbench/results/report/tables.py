"""The report's tables of runs."""

import math
from collections.abc import Callable

from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest, Entry
from svmbench.results.measures import STYLES, fit_columns, heading
from svmbench.results.table import BLANK, Cell, Table, number_cell, setting_cells, spread_cell

_RESIDUALS = ["kkt", "kkt_pair", "kkt_feasibility", "kkt_stationarity"]
_PIVOTS = {
    "objective": ("Objective", "The primal objective, an upper bound on the optimum."),
    "gap": ("Certified gap", "The objective less the dual bound, over the larger in size."),
    "kkt": ("KKT residual", "The largest violation of the KKT conditions."),
    "seconds": ("Runtime", "Seconds; the fastest to the tolerance is in bold."),
}


def by_solver(study: Comparison, column: str) -> Table:
    """One measure, with a row for each problem and a column for each solver."""

    def cell(contest: Contest, solver: str) -> Cell:
        entry = contest.entries[solver]
        if not entry.values("objective"):
            return Cell(entry.status)
        text, value, *_ = _measure(entry, column)
        if column != "seconds":
            return Cell(text + "*" * (not entry.solved), value, short=not entry.solved)
        short, fastest = entry.time == math.inf, min(e.time for e in contest.entries.values())
        text += "*" * short + share_of_seeds(entry.times)
        return Cell(text, value, not short and entry.time == fastest, short)

    title, note = _PIVOTS[column]
    return pivoted(study, study.contests, cell, column, title, note + _spread_note(study, column))


def pivoted(
    study: Comparison,
    contests: list[Contest],
    cell: Callable[[Contest, str], Cell],
    name: str,
    title: str,
    note: str,
) -> Table:
    body = [
        [
            *setting_cells(each),
            *(cell(each, s) if s in each.entries else Cell(BLANK) for s in study.solvers),
        ]
        for each in contests
    ]
    if any(cell.short and "*" in cell.text for row in body for cell in row):
        note += " *Not certified optimal."
    header, about = [*study.keys, *study.solvers], [(each, None) for each in contests]
    return Table(name, title, header, body, note, keys=len(study.keys), about=about, pivoted=True)


def runs(study: Comparison) -> Table:
    fits = [column for column in fit_columns(study) if not column.startswith("train_")]
    fits = fits or [column for column in fit_columns(study) if column != "train_accuracy"]
    columns = ["objective", "gap", "kkt", "n_sv", "iterations", "seconds", *fits]
    note = (
        "gap bounds the objective's relative error, kkt is the largest violation of the KKT "
        "conditions, and n_sv counts the support vectors. All are recomputed from the answer."
    )
    if study.has("outliers"):
        note += " outliers is the share of the training rows that lie outside the region."
    return _by_run(study, "runs", "Runs", columns, note + _spread_note(study, "seconds"))


def residuals(study: Comparison) -> Table:
    note = (
        "kkt: complementarity. kkt_pair: LIBSVM's measure, of the most violating pair. "
        "kkt_feasibility: the multipliers' breach of their constraints. kkt_stationarity: the "
        "distance of w from their expansion."
    )
    note += _spread_note(study, "kkt")
    return _by_run(study, "kkt_residuals", "KKT residuals in full", _RESIDUALS, note)


def shortfalls(study: Comparison) -> Table | None:
    about = [
        (contest, solver)
        for contest in study.contests
        for solver, entry in contest.entries.items()
        if not entry.solved and not contest.inseparable
    ]
    body = [
        [*_run_cells(each, solver, ["gap"]), Cell(each.entries[solver].worst.get("message") or "")]
        for each, solver in about
    ]
    header, title = [*study.keys, "solver", "status", "gap", "message"], "Runs that are not optimal"
    table = Table("shortfalls", title, header, body, keys=len(study.keys) + 1, about=about)
    return table if body else None


def share_of_seeds(times: list[float]) -> str:
    reached = sum(time < math.inf for time in times)
    return f", {reached} of {len(times)} seeds" if len(times) > 1 else ""


def _by_run(study: Comparison, name: str, title: str, columns: list[str], note: str) -> Table:
    about = [(contest, solver) for contest in study.contests for solver in contest.entries]
    body = [_run_cells(contest, solver, columns) for contest, solver in about]
    header = [*study.keys, "solver", "status", *(heading(study, column) for column in columns)]
    return Table(name, title, header, body, note, keys=len(study.keys) + 1, about=about)


def _run_cells(contest: Contest, solver: str, columns: list[str]) -> list[Cell]:
    entry = contest.entries[solver]
    leading = [*setting_cells(contest), Cell(solver), Cell(entry.outcome, short=not entry.solved)]
    return [*leading, *(_measure(entry, column) for column in columns)]


def _measure(entry: Entry, column: str) -> Cell:
    style = STYLES.get(column, "#.4g")
    if len(entry.rows) > 1 and (column == "seconds" or len(entry.seeds) > 1):
        return spread_cell(entry.figure(column), entry.values(column), style)
    return number_cell(entry.figure(column), style)


def _spread_note(study: Comparison, column: str) -> str:
    note = ""
    if study.is_seeded:
        note += " Figures are medians over the solver seeds, with the least and the most."
        note += " The count of seeds says how many reached the tolerance." * (column == "seconds")
    elif column == "seconds" and study.varies("repeat"):
        note += " Times are medians over the repeats, with the least and the most."
    if column == "seconds" and any(row.get("reused") for row in study.rows):
        note += " Runs reused kernel values or warm starts, so these are not times from cold."
    if column == "seconds" and any((row.get("jobs") or 1) > 1 for row in study.rows):
        note += " Several runs shared the machine."
    return note
