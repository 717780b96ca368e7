"""The verdict: who agrees, who fell short and by how much, who failed, and who was fastest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest, Entry, relative_range
from svmbench.results.speed import timing_doubts, who_won
from svmbench.results.words import listed, number, problems

_NO_ANSWER = {"failed": "failed on", "unsupported": "declined"}
_MESSAGES_SHOWN, _NAMES_SHOWN = 3, 4


@dataclass(frozen=True)
class Verdict:
    """`agree`: every run is optimal, and on each problem the objectives match.

    `speed` says who won and by how much, and `doubts` why the times may mislead.
    """

    agree: bool
    headline: str
    details: list[str]
    speed: list[str]
    doubts: list[str]

    @property
    def lines(self) -> list[str]:
        return [self.headline, *self.details, *self.speed, *self.doubts]


def verdict(study: Comparison) -> Verdict:
    inseparable = [contest for contest in study.contests if contest.inseparable]
    posed = [contest for contest in study.contests if not contest.inseparable]
    if not posed:
        return Verdict(False, _inseparable(inseparable, len(study.contests)), [], [], [])
    provable = [contest for contest in posed if not contest.unprovable] or posed
    records = {
        solver: [(each, each.entries[solver]) for each in posed if solver in each.entries]
        for solver in study.solvers
    }
    results = {s: [s in each.solved for each in provable if s in each.entries] for s in records}
    sound = [solver for solver, own in results.items() if own and all(own)]
    details = [line for solver, own in records.items() for line in _setbacks(solver, own)]
    details += _uncertified(posed)
    if clashes := [contest for contest in posed if _clashes(contest)]:
        worst = max(clashes, key=_spread)
        headline = (
            f"The solvers disagree on {problems(len(clashes), len(posed))}: objectives that are "
            f"each certified differ by {number(_spread(worst), '.1e')}{_at(worst)}."
        )
    else:
        headline = _agreement(sound, len(study.solvers), provable)
        if len(provable) < len(posed):
            headline = headline.replace(" problems", " provable problems")
            headline += " That is the one provable problem." * (len(provable) == 1)
    agree = not details and not clashes
    if zero := [contest for contest in posed if contest.is_zero]:
        where = _at(zero[0]) if len(zero) == 1 else f" on {problems(len(zero), len(posed))}"
        details.append(f"The optimum is zero{where}, so the model is a constant.")
    if inseparable:
        headline = headline.replace(" problems", " solvable problems")
        details.append(_inseparable(inseparable, len(study.contests)))
    return Verdict(agree, headline, details, who_won(posed), timing_doubts(study))


def _spread(contest: Contest, solvers: Sequence[str] | None = None) -> float:
    """The relative range of the certified objectives."""
    if contest.is_zero:
        return 0.0
    return relative_range(
        objective
        for solver, entry in contest.solved.items()
        if solvers is None or solver in solvers
        for objective in entry.values("objective")
    )


def _clashes(contest: Contest) -> bool:
    tolerances = [entry.worst.get("gap_tol") or math.inf for entry in contest.solved.values()]
    return _spread(contest) > max(tolerances, default=0)


def _agreement(sound: list[str], solvers: int, posed: list[Contest]) -> str:
    if not sound:
        solved = sum(bool(contest.solved) for contest in posed)
        if not solved and any(contest.unprovable for contest in posed):
            return "No run is certified."
        if not solved:
            seeds = (e.times for contest in posed for e in contest.entries.values())
            is_partial = any(min(times) < math.inf for times in seeds)
            return f"No {'solver always' if is_partial else 'run'} reached the tolerance."
        if solvers == 1:
            return f"{problems(solved, len(posed))} reached the tolerance."
        return f"No solver was optimal throughout; between them, on {problems(solved, len(posed))}."
    met = [contest for contest in posed if any(solver in contest.entries for solver in sound)]
    shared = [each for each in met if sum(solver in each.entries for solver in sound) > 1]
    if not shared:
        only = "Only " if len(sound) < solvers else ""
        verb = "is" if len(sound) == 1 else "are"
        scope = f" on {problems(len(met), len(posed))}" if len(posed) > 1 else ""
        return f"{only}{listed(sound)} {verb} certified optimal{scope}."
    who = listed(sound) if len(sound) <= _NAMES_SHOWN else f"{len(sound)} of {solvers} solvers"
    if len(sound) == solvers:
        who = "Both solvers" if solvers == 2 else f"All {solvers} solvers"
    scope = f" on {problems(len(shared), len(posed))}" if len(posed) > 1 else ""
    if any(solver not in contest.entries for contest in shared for solver in sound):
        scope = " wherever they met"
    spread = max(_spread(contest, sound) for contest in shared)
    match = f"objectives within {number(spread, '.1e')}" if spread else "equal objectives"
    return f"{who} agree{scope}: certified optimal, with {match}."


def _setbacks(solver: str, record: list[tuple[Contest, Entry]]) -> list[str]:
    """A line for falling short, and one for each way of giving no answer."""
    lines = []
    missed = [(contest, entry) for contest, entry in record if not entry.solved]
    missed = [(contest, entry) for contest, entry in missed if entry.status != "stationary"]
    if short := [(contest, entry) for contest, entry in missed if entry.status not in _NO_ANSWER]:
        statuses = Counter(entry.status for _, entry in short)
        why = ", ".join(s if len(statuses) == 1 else f"{n} {s}" for s, n in statuses.most_common())
        scope = f" on {problems(len(short), len(record))}" if len(record) > 1 else ""
        if (seeds := [seed for _, entry in short for seed in entry.seeds])[len(short) :]:
            why += f" in {sum(not seed.solved for seed in seeds):,} of {len(seeds):,} seeds"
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
            scope = problems(reasons.total(), len(record))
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
        if best < row["objective"] < math.inf and best and not contest.is_zero:
            excess = float(f"{100 * (row['objective'] - best) / abs(best):.2g}")
            words.append(f"objective {excess:g}% above the best")
    return "; ".join(words)


def _uncertified(posed: list[Contest]) -> list[str]:
    """A line for the runs that are stationary, which is the kernel's doing and no solver's."""
    found = [(c, e) for c in posed for e in c.entries.values() if e.status == "stationary"]
    if not found:
        return []
    contest, entry = found[0]
    count = len({contest for contest, _ in found})
    where = _at(contest) if count == 1 else f" on {problems(count, len(posed))}"
    why = entry.worst.get("message") or "the KKT conditions hold, but there is no dual bound"
    return [f"Stationary, not certified{where}: {why.removesuffix('.')}."]


def _inseparable(contests: list[Contest], total: int) -> str:
    where = f" in {problems(len(contests), total)}" if total > 1 else ""
    if len(contests) == 1:
        where, row = _at(contests[0]), next(iter(contests[0].entries.values())).worst
        if (row.get("classes") or 2) > 2:  # The message names those that overlap.
            return f"Not separable{where}: {row['message']}."
    return f"No hyperplane separates the classes{where}; a finite C has an answer."


def _at(contest: Contest) -> str:
    return f" at {contest.name}" if contest.name else ""
