"""The verdict: who agrees, who fell short and by how much, who failed, and who was fastest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from svmbench.core.protocol import Status
from svmbench.results.comparison import Comparison, Contest, Entry
from svmbench.results.table import number

_NO_ANSWER = {Status.FAILED: "failed on", Status.UNSUPPORTED: "declined"}
_MESSAGES_SHOWN = 3


@dataclass(frozen=True)
class Verdict:
    """`agree`: every run is optimal, and on each problem the objectives match."""

    agree: bool
    headline: str
    details: list[str]

    @property
    def lines(self) -> list[str]:
        return [self.headline, *self.details]


def verdict(study: Comparison) -> Verdict:
    posed = [contest for contest in study.contests if not contest.inseparable]
    clashes = [contest for contest in posed if _clashes(contest)]
    records = {
        solver: [(each, entry) for each, entry in study.entries(solver) if not each.inseparable]
        for solver in study.solvers
    }
    sound = [s for s, own in records.items() if own and all(entry.solved for _, entry in own)]
    details = [line for solver, own in records.items() for line in _setbacks(solver, own)]
    agree = bool(posed) and not details and not clashes
    if not posed:
        return Verdict(False, f"{_inseparable(study.contests, len(study.contests))}.", [])
    if inseparable := [contest for contest in study.contests if contest.inseparable]:
        details.append(f"{_inseparable(inseparable, len(study.contests))}.")
    if clashes:
        worst = max(clashes, key=_spread)
        headline = (
            f"The solvers disagree on {_share(len(clashes), len(posed))}: objectives that are "
            f"each certified differ by {number(_spread(worst), '.1e')}{_at(worst)}."
        )
    else:
        headline = _agreement(sound, len(study.solvers), posed)
        if inseparable:
            headline = headline.replace(" problems", " solvable problems")
    return Verdict(agree, headline, details + _fastest(posed))


def _spread(contest: Contest, solvers: Sequence[str] | None = None) -> float:
    """The relative range of the certified objectives."""
    objectives = [
        objective
        for solver, entry in contest.solved.items()
        if solvers is None or solver in solvers
        for objective in entry.values("objective")
    ]
    top = max(objectives, default=0.0)
    return 1 - min(objectives) / top if 0 < top < math.inf else 0.0


def _clashes(contest: Contest) -> bool:
    tolerances = [entry.worst.get("gap_tol") or math.inf for entry in contest.solved.values()]
    return _spread(contest) > max(tolerances, default=0)


def _agreement(sound: list[str], solvers: int, posed: list[Contest]) -> str:
    if not sound:
        solved = sum(bool(contest.solved) for contest in posed)
        if not solved:
            return "No run reached the tolerance."
        if solvers == 1:
            return f"{_share(solved, len(posed))} reached the tolerance."
        return f"No solver was optimal throughout; between them, on {_share(solved, len(posed))}."
    met = [contest for contest in posed if any(solver in contest.entries for solver in sound)]
    shared = [each for each in met if sum(solver in each.entries for solver in sound) > 1]
    if not shared:
        only = "Only " if len(sound) < solvers else ""
        verb = "is" if len(sound) == 1 else "are"
        scope = f" on {_share(len(met), len(posed))}" if len(posed) > 1 else ""
        return f"{only}{_listed(sound)} {verb} certified optimal{scope}."
    who = _listed(sound)
    if len(sound) == solvers:
        who = "Both solvers" if solvers == 2 else f"All {solvers} solvers"
    scope = f" on {_share(len(shared), len(posed))}" if len(posed) > 1 else ""
    if any(solver not in contest.entries for contest in shared for solver in sound):
        scope = " wherever they met"
    spread = max(_spread(contest, sound) for contest in shared)
    match = f"objectives within {number(spread, '.1e')}" if spread else "equal objectives"
    return f"{who} agree{scope}: certified optimal, with {match}."


def _setbacks(solver: str, record: list[tuple[Contest, Entry]]) -> list[str]:
    """A line for falling short, and one for each way of giving no answer."""
    lines = []
    missed = [(contest, entry) for contest, entry in record if not entry.solved]
    if short := [(contest, entry) for contest, entry in missed if entry.status not in _NO_ANSWER]:
        statuses = Counter(entry.status for _, entry in short)
        why = ", ".join(s if len(statuses) == 1 else f"{n} {s}" for s, n in statuses.most_common())
        scope = f" on {_share(len(short), len(record))}" if len(record) > 1 else ""
        contest, entry = max(short, key=lambda pair: pair[1].gap)
        at_worst = f", worst{_at(contest)}" if len(short) > 1 else _at(contest)
        lines.append(f"{solver} fell short{scope} ({why}){at_worst}: {_miss(contest, entry)}.")
    for status, verb in _NO_ANSWER.items():
        reasons = Counter(
            entry.worst.get("message") or "no message"
            for _, entry in missed
            if entry.status == status
        )
        if reasons:
            shown = [reason.splitlines()[0] for reason, _ in reasons.most_common(_MESSAGES_SHOWN)]
            if len(reasons) > len(shown):
                shown.append(f"and {len(reasons) - len(shown)} more")
            scope = _share(reasons.total(), len(record))
            lines.append(f"{solver} {verb} {scope}: {' | '.join(shown)}")
    return lines


def _miss(contest: Contest, entry: Entry) -> str:
    row = entry.worst
    if row.get("objective") is None:
        return "no answer"
    # The message names the measures that are over their tolerances, and the remedy.
    words = [row.get("message") or f"gap {number(entry.gap, '.1e')}"]
    if contest.solved:
        best = min(other.worst["objective"] for other in contest.solved.values())
        if 0 < best < row["objective"] < math.inf:
            excess = float(f"{100 * (row['objective'] / best - 1):.2g}")
            words.append(f"objective {excess:g}% above the best")
    return "; ".join(words)


def _fastest(posed: list[Contest]) -> list[str]:
    races = [
        sorted((entry.median("seconds"), solver) for solver, entry in contest.solved.items())
        for contest in posed
        if len(contest.entries) > 1 and contest.solved
    ]
    if len(races) > 1:
        wins = Counter(race[0][1] for race in races).most_common()
        first = f"{wins[0][0]} on {_share(wins[0][1], len(races))}"
        words = [first, *(f"{solver} on {count:,}" for solver, count in wins[1:])]
        return [f"Fastest to the tolerance: {', '.join(words)}."]
    if not races or len(races[0]) == 1:
        return []
    (seconds, winner), (next_seconds, runner_up) = races[0][:2]
    return [
        f"Fastest to the tolerance: {winner} in {number(seconds)} s, "
        f"then {runner_up} in {number(next_seconds)} s."
    ]


def _inseparable(contests: list[Contest], total: int) -> str:
    where = f" in {_share(len(contests), total)}" if total > 1 else ""
    if len(contests) == 1:
        where = _at(contests[0])
    return f"No hyperplane separates the classes{where}; a finite C has an answer"


def _share(count: int, total: int) -> str:
    if count < total:
        return f"{count:,} of {total:,} problems"
    return {1: "the problem", 2: "both problems"}.get(total, f"all {total:,} problems")


def _at(contest: Contest) -> str:
    return f" at {contest.name}" if contest.name else ""


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
