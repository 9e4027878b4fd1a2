"""Halves patches until a problem that is solved in one piece meets its target."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbpinn.pinn.attempt import Attempt, Progress
from symbpinn.pinn.gauge import Gauge
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.pace import Pace
from symbpinn.pinn.refinement import Refiner
from symbpinn.pinn.solution import NetworkSolution, Window

# Enough to show in any estimate, and little enough for Newton's method to find its way back.
_SHAKE = 0.1


def settle(
    refiner: Refiner, layout: Layout, gauge: Gauge, source: NetworkSolution | None
) -> Iterator[Attempt]:
    """The solution on each of a series of ever finer layouts. The last says why there is no other."""
    while (wanted := refiner.unseen(layout)).any():
        layout = refiner.split(layout, wanted)
    progress, pace, attempt, stop = Progress(), Pace(refiner.clock), None, "the budget ran out"
    while pace.affords(len(layout)):
        outcome = refiner.train(layout, source, gauge)
        if outcome is None:
            stop = "more patches would not fit in memory"
            break
        source = refiner.solution(outcome.window)
        refiner.clock.report(f"{len(layout)} patches, residual {outcome.error:.0e}")
        yield (attempt := Attempt(source, outcome.error))
        layout = refiner.split(layout, outcome.too_large(np.ones(layout.lower.shape[1], dtype=bool)))
        if progress.stalled(outcome.error) or np.array_equal(layout.lower, outcome.window.layout.lower):
            stop = "smaller patches no longer lowered the residual"
            break
    if attempt:
        yield replace(attempt, stop=stop)


def shaken(solution: NetworkSolution, gauge: Gauge) -> NetworkSolution:
    """Drawn a little towards level fields. Training must undo that, so it cannot agree by standing still."""
    weights = (1 - _SHAKE) * solution.weights.unflatten(1, (len(gauge.offsets), -1))
    weights[..., 0] += _SHAKE * weights.new_tensor(gauge.offsets)
    return replace(solution, windows=[Window(solution.layout, weights.flatten(1))])
