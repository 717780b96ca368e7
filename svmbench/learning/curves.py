"""One convergence curve for a run of many problems."""

import math
from collections.abc import Mapping

import numpy as np

from svmbench.arrays import Array
from svmbench.core.solving import Answer
from svmbench.core.trace import TracePoint
from svmbench.learning.result import Result, summed_gap

_MOST_POINTS = 40


def summed_trace(result: Result, measured: Mapping[str, float]) -> list[TracePoint]:
    """Each point is the run as it would have ended at a looser tolerance.

    It sums each problem's first iterate within that tolerance. The last point is the run itself,
    and the only one with a model, of which `measured` was taken.
    """
    end = _end_of(result, measured)
    if not any(each and each.trace for each in result.answers):
        return [end]
    tables = [_table(each) for each in result.answers if each]
    # Without a dual bound there is no gap, and the KKT violation takes its place.
    column = TracePoint._fields.index("kkt" if math.isnan(end.gap) else "gap")
    levels = np.unique(np.concatenate([table[:, column] for table in tables]))[::-1]
    own, points = _total(np.array([table[-1] for table in tables])), list[TracePoint]()
    for level in levels[:: math.ceil(len(levels) / _MOST_POINTS)]:
        chosen = np.array([table[_first_within(table[:, column], level)] for table in tables])
        point = _total(chosen)
        if (points[-1].iterations if points else -1) < point.iterations < own.iterations:
            # What the problems share is charged from the start.
            seconds = point.seconds + end.seconds - own.seconds
            evaluations = point.kernel_evals + end.kernel_evals - own.kernel_evals
            points.append(point._replace(seconds=seconds, kernel_evals=evaluations))
    return [*points, end]


def _total(iterates: Array) -> TracePoint:
    seconds, iterations, upper, lower, _, _, evaluations = iterates.sum(axis=0).tolist()
    *_, gap, kkt, _ = iterates.max(axis=0).tolist()
    gap = summed_gap(upper, lower, gap)
    return TracePoint(seconds, int(iterations), upper, lower, gap, kkt, int(evaluations), {})


def _end_of(answer: Answer, measured: Mapping[str, float]) -> TracePoint:
    proof = answer.certificate
    assert proof is not None
    figures = proof.objective, proof.dual_objective, proof.gap, proof.kkt
    return TracePoint(answer.seconds, answer.iterations, *figures, answer.kernel_evals, measured)


def _table(answer: Answer) -> Array:
    return np.array([point[:-1] for point in answer.trace or [_end_of(answer, {})]], float)


def _first_within(errors: Array, level: float) -> int:
    within = errors <= level
    return int(within.argmax()) if within.any() else -1
