"""The network trained on the physics alone at given values of the unknowns, and its tangents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from torch import Tensor

from symbpinn.model import markers
from symbpinn.model.errors import SolveError
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Clock, Solution
from symbpinn.model.system import Partial
from symbpinn.numerics.measurements import time_at
from symbpinn.numerics.objective import TooSlowError, moved
from symbpinn.numerics.unknowns import Unknowns
from symbpinn.pinn.attempt import Attempt
from symbpinn.pinn.blocks import Block
from symbpinn.pinn.collocation import Collocation, Handover
from symbpinn.pinn.features import FeatureNetwork
from symbpinn.pinn.fit_columns import Columns, cancelling, points_of
from symbpinn.pinn.gauge import Gauge
from symbpinn.pinn.marching import March
from symbpinn.pinn.refinement import Refiner
from symbpinn.pinn.solution import NetworkSolution, Window
from symbpinn.pinn.steady import settle
from symbpinn.pinn.weighting import Weighting

# The last solution is the first guess while no variable has moved by more than this share of itself.
_NEAR = 0.3
# A break within this share of the horizon is the horizon, but for round-off.
_SLIVER = 1e-9


@dataclass(frozen=True, eq=False)
class NetworkTangents:
    """Windows whose weights have a last axis for the variables. The network is linear in them."""

    refiner: Refiner
    windows: Sequence[Window]

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        count = self.windows[0].weights.shape[-1]
        each = [Partial(f"{k}.{name}", orders) for name, orders in partials for k in range(count)]
        return self._wide.evaluate(each, points).reshape(len(partials), count, len(points))

    def solutions(self) -> tuple[Solution, ...]:
        return tuple(
            self.refiner.solution(*(Window(w.layout, w.weights[..., k]) for w in self.windows))
            for k in range(self.windows[0].weights.shape[-1])
        )

    @cached_property
    def _wide(self) -> NetworkSolution:
        """One network with an output for each variable and field, so that all share the hidden layer."""
        system, net = self.refiner.physics.system, self.refiner.network
        count = self.windows[0].weights.shape[-1]
        fields = tuple(
            markers.function(f"{k}.{f.name}")(*f.args) for k in range(count) for f in system.fields
        )
        network = FeatureNetwork(len(fields), net.degree, net.frequencies, net.phases, net.mixing)
        windows = [Window(window.layout, window.weights.mT.flatten(1)) for window in self.windows]
        return NetworkSolution(replace(system, fields=fields), network, windows)


@dataclass(eq=False)
class Runner:
    """A `Solver` for one network and one target for its residual."""

    refiner: Refiner
    gauge: Gauge
    columns: Columns
    rng: np.random.Generator
    guide: "NetworkRun | None" = None

    def __call__(self, unknowns: Unknowns, fit: Fit, horizon: float, clock: Clock) -> "NetworkRun":
        self.columns.adopt(fit)
        last, self.refiner = self.guide, replace(self.refiner, clock=clock)
        near = last and last.horizon == horizon and moved(unknowns, last.fit, fit) <= _NEAR
        guide = last.solution if last and near else None
        transient = self.refiner.physics.clock_axis is not None
        with np.errstate(all="ignore"):
            attempt = (
                self._march(guide, horizon, unknowns.jumps.times(fit)) if transient else self._settle(guide)
            )
        if attempt is None or not attempt.residual < 1:
            failure = TooSlowError if clock.left < 0 else SolveError
            raise failure("the network could not be trained at these values of the unknowns")
        return NetworkRun(self, unknowns, fit, horizon, attempt)

    def _march(self, guide: NetworkSolution | None, horizon: float, jumps: list[float]) -> Attempt | None:
        whole = self.refiner.physics.timeline()
        first, end = whole.stations[0], time_at(self.refiner.physics.system, horizon)
        last = whole.stations[-1] if end is None else end
        between = {at for at in (*whole.stations, *jumps) if 0 < (at - first) / (last - first) < 1 - _SLIVER}
        timeline = replace(whole, stations=sorted({first, *between, last}, reverse=last < first))
        attempt = March(self.refiner, self.gauge, timeline, guide).run(self.rng)
        return None if timeline.remaining else attempt

    def _settle(self, guide: NetworkSolution | None) -> Attempt | None:
        layout = guide.layout if guide else self.refiner.base(self.refiner.physics.cuts(), self.rng)
        attempt = None
        for attempt in settle(self.refiner, layout, self.gauge, guide):
            if attempt.residual <= self.gauge.target:
                break
        return attempt


@dataclass(frozen=True, eq=False)
class NetworkRun:
    runner: Runner
    unknowns: Unknowns
    fit: Fit
    horizon: float
    attempt: Attempt

    @property
    def solution(self) -> NetworkSolution:
        return self.attempt.solution

    @cached_property
    def tangents(self) -> NetworkTangents:
        """Window by window, the changes of the weights that cancel the unknowns' columns."""
        refiner, gauge = self.runner.refiner, self.runner.gauge
        system, way = refiner.physics.system, -1 if refiner.physics.system.backward else 1
        self.runner.guide = self
        self.runner.columns.adopt(self.fit)
        found: list[Window] = []
        handover = None
        for window in self.solution.windows[::way]:
            layout, weights = window.layout, window.weights
            collocation = Collocation(refiner.physics, refiner.network, refiner.sampler, layout)
            scales = gauge.scales(reading := gauge.read(layout, collocation.field_values(), weights))
            weighting = Weighting(collocation.objective(handover), weights, scales.max(axis=0))
            objective = weighting.objective(scales)
            columns = [self._columns(block, weights, found[-1:]) for block in objective.blocks]
            found.append(Window(layout, cancelling(objective, weights, columns)))
            if (axis := refiner.physics.clock_axis) is not None:
                end = (layout.lower if system.backward else layout.upper)[0, axis]
                handover, gauge = Handover(refiner.solution(window), float(end)), gauge.after(reading)
        return NetworkTangents(refiner, found[::way])

    def _columns(self, block: Block, weights: Tensor, before: list[Window]) -> Tensor:
        """The block that starts a window has a target, which moves with the tangents of the window before."""
        columns = self.runner.columns.of(block, weights, self.unknowns, self.fit)
        if block.target is None:
            return columns
        partials = [block.residual.partial_of(row) for row in range(block.residual.rows)]
        points = points_of(block.sides[0], len(self.unknowns.system.axes))
        values = weights.new_tensor(NetworkTangents(self.runner.refiner, before).evaluate(partials, points))
        return columns - values.unflatten(2, (len(columns), -1)).permute(2, 0, 3, 1) * block.weight[..., None]
