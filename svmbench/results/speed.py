"""Who was fastest, by how much, and what could make the times mislead."""

import math
from collections import Counter
from statistics import geometric_mean, quantiles

from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest, Entry
from svmbench.results.words import listed, number, problems

_RIVALS_SHOWN = 4


def who_won(contests: list[Contest]) -> list[str]:
    races = [
        times
        for contest in contests
        if len(contest.entries) > 1
        and (times := {s: e.time for s, e in contest.entries.items() if 0 < e.time < math.inf})
    ]
    if len(races) > 1:
        wins = Counter(min(race, key=race.__getitem__) for race in races)
        finishes = Counter(solver for race in races for solver in race)
        winner, *others = sorted(wins, key=lambda solver: (-wins[solver], -finishes[solver]))
        words = [f"{winner} on {problems(wins[winner], len(races))}"]
        words += [f"{solver} on {wins[solver]:,}" for solver in others]
        # Margins over a solver that finished only the easy problems would flatter it.
        means = {s: geometric_mean(race[s] for race in races if s in race) for s in finishes}
        steadiest = min(finishes, key=lambda solver: (-finishes[solver], means[solver]))
        return [f"Fastest to the tolerance: {', '.join(words)}.", *_margins(steadiest, races)]
    if not races or len(races[0]) == 1:
        return []
    (seconds, winner), (later, runner_up) = sorted((t, s) for s, t in races[0].items())[:2]
    return [
        f"Fastest to the tolerance: {winner} in {number(seconds)} s, "
        f"then {runner_up} in {number(later)} s ({number(later / seconds)}x)."
    ]


def timing_doubts(study: Comparison) -> list[str]:
    doubts = []
    if any(row.get("reused") for row in study.rows):
        doubts.append("With reuse=true the times are not those of cold solves.")
    if not (races := [each for each in study.contests if len(each.solved) > 1]):
        return doubts
    if any((row.get("jobs") or 1) > 1 for row in study.rows):
        doubts.append("Several runs shared the machine, which disturbs their times.")
    leaders = [sorted(each.solved.values(), key=lambda entry: entry.time)[:2] for each in races]
    if all(len(entry.rows) == 1 for pair in leaders for entry in pair):
        return [*doubts, "Each time is a single measurement; repeats=5 shows how much it varies."]
    close = sum(_quartiles(first)[-1] >= _quartiles(second)[0] for first, second in leaders)
    if close:
        doubts.append(
            f"On {problems(close, len(races))} the times of the two fastest overlap, so their "
            "order may be chance."
        )
    return doubts


def _quartiles(entry: Entry) -> list[float]:
    """Unlike the least and the most, they are not moved by one disturbed run."""
    times = entry.values("seconds")
    return quantiles(times, method="inclusive") if len(times) > 1 else times


def _margins(winner: str, races: list[dict[str, float]]) -> list[str]:
    """How the others compare on the problems that both they and the winner solved."""
    ratios: dict[str, list[float]] = {}
    for race in races:
        for solver in race if winner in race else ():
            ratios.setdefault(solver, []).append(race[solver] / race[winner])
    del ratios[winner]
    ranked = sorted(ratios, key=lambda s: (-len(ratios[s]), geometric_mean(ratios[s])))
    words: list[str] = []
    for solver in ranked[:_RIVALS_SHOWN]:
        factor, met = f"{number(geometric_mean(ratios[solver]))}x", len(ratios[solver])
        scope = f" (on {problems(met, len(races))})" if met < len(races) else ""
        words.append(f"{solver} {factor if words else f'takes {factor} as long'}{scope}")
    return [f"Against {winner}, {listed(words)}, in the geometric mean."] if words else []
