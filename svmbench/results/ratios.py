"""Time ratios: our solvers beside the fastest peer of each problem."""

import math
from collections.abc import Iterable
from statistics import geometric_mean

from svmbench.errors import InputError
from svmbench.results.comparison import Comparison, family
from svmbench.results.contest import Contest, relative_range
from svmbench.results.table import BLANK, Cell, Table, setting_cells
from svmbench.results.words import number
from svmbench.study.rows import Row

PEERS = ("libsvm", "onedal", "liblinear")
#: A peer stops by its own rule, so its time counts without a certificate, up to this gap.
PEER_GAP = 1e-2
FASTEST_PEER = "fastest peer"


def has_peers(rows: Iterable[Row]) -> bool:
    """Whether a study holds peers beside other solvers, and so calls for the table of ratios."""
    return len({row["solver"] in PEERS for row in rows}) == 2


def time_ratios(study: Comparison, reference: str | None = None) -> list[dict[str, float]]:
    """For each problem, each solver's median seconds over the reference's, and the fastest peer's.

    A ratio is NaN where either time does not count.
    """
    reference = _reference(study, reference)
    ratios = []
    for contest in study.contests:
        times = {solver: _time(contest, solver) for solver in study.solvers}
        if peers := _peers(study):
            counted = [times[peer] for peer in peers if not math.isnan(times[peer])]
            times[FASTEST_PEER] = min(counted, default=math.nan)
        ratios.append({solver: time / times[reference] for solver, time in times.items()})
    return ratios


def _reference(study: Comparison, wanted: str | None = None) -> str:
    """The one asked for; else `auto`, or the first solver that is not a peer."""
    if wanted is None:
        ours = [solver for solver in study.solvers if solver not in _peers(study)]
        return min(ours or study.solvers, key=lambda solver: family(solver) != "auto")
    if wanted not in study.solvers:
        raise InputError(f"the study has no solver {wanted!r}; it has {', '.join(study.solvers)}")
    return wanted


def ratio_table(study: Comparison) -> Table:
    """A row a problem: the reference's seconds, then how many times as long the others took."""
    reference, ratios = _reference(study), time_ratios(study)
    columns = ratios[0] if len(_peers(study)) > 1 else study.solvers
    others = [solver for solver in columns if solver != reference]
    body = [
        [
            *setting_cells(contest),
            _cell(contest, reference, _time(contest, reference), ""),
            *(_cell(contest, solver, row[solver], "x") for solver in others),
        ]
        for contest, row in zip(study.contests, ratios, strict=True)
    ]
    means = [_mean([row[solver] for row in ratios]) for solver in others]
    note = (
        f"Median seconds over those of {reference}; above 1x, {reference} is faster. A peer's time "
        f"counts if it is optimal or within {PEER_GAP:g} of the best bound; any other only if "
        "optimal."
    )
    if any(cell.short for row in body for cell in row):
        note += " *Counted, though it missed the tolerance."
    return Table(
        "time_ratios",
        f"Time relative to {reference}",
        [*study.keys, f"{reference} (s)", *others],
        body,
        note,
        ([Cell("geometric mean"), *[Cell("")] * len(study.keys), *means],) if study.keys else (),
        len(study.keys),
        [(contest, None) for contest in study.contests],
        pivoted=True,
    )


def _peers(study: Comparison) -> set[str]:
    return {solver for solver in study.solvers if family(solver) in PEERS}


def _time(contest: Contest, solver: str) -> float:
    entry = contest.entries.get(solver)
    if entry is None:
        return math.nan
    # A peer with no multipliers has a loose bound of its own; another solver's holds for it too.
    bounds = [contest.dual_bound, entry.worst.get("objective") or math.nan]
    is_bounded = all(map(math.isfinite, bounds)) and relative_range(bounds) <= PEER_GAP
    is_near = entry.worst["solver"] in PEERS and (entry.gap <= PEER_GAP or is_bounded)
    seconds = entry.median("seconds") if is_near else entry.time
    return seconds if 0 < seconds < math.inf else math.nan


def _cell(contest: Contest, solver: str, value: float, unit: str) -> Cell:
    entry = contest.entries.get(solver)
    if not math.isnan(value):
        short = entry is not None and not entry.solved
        return Cell(number(value) + unit + "*" * short, value, short=short)
    if entry is None or not math.isnan(_time(contest, solver)):
        return Cell(BLANK)
    is_wrong = entry.status == "inaccurate" and math.isfinite(entry.gap)
    return Cell(f"gap {number(entry.gap, '.1e')}" if is_wrong else entry.status)


def _mean(ratios: list[float]) -> Cell:
    counted = [ratio for ratio in ratios if not math.isnan(ratio)]
    if not counted:
        return Cell(BLANK)
    share = f" ({len(counted)} of {len(ratios)})" if len(counted) < len(ratios) else ""
    mean = geometric_mean(counted)
    return Cell(f"{number(mean)}x{share}", mean)
