"""Trains the output layers on a layout, and says where its patches are too large or needlessly small."""

import contextlib
import itertools
from dataclasses import dataclass

import numpy as np
import torch

from symbpinn.model.solution import Clock
from symbpinn.pinn.blame import apportion
from symbpinn.pinn.blocks import Linearised, Objective
from symbpinn.pinn.collocation import Collocation, Handover
from symbpinn.pinn.features import FeatureNetwork
from symbpinn.pinn.forcing import Forcing
from symbpinn.pinn.gauge import Gauge, Reading
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.loads import PointLoad
from symbpinn.pinn.marquardt import LEAST_DAMPING, Factorise, State, descend
from symbpinn.pinn.physics import Physics
from symbpinn.pinn.points import Sampler
from symbpinn.pinn.shortcuts import NoShortcutError, Shortcuts
from symbpinn.pinn.solution import NetworkSolution, Window
from symbpinn.pinn.weighting import MILD, Smoothing, Weighting

# Patches, and axes of a patch, are halved together if their squared errors are within these factors.
_ALIKE_PATCHES = 30.0
_ALIKE_AXES = 4.0
# Training is repeated if it shows that a field's scale was off by more than this factor.
_SURPRISE = 30.0
# Far from a steady solution Gauss-Newton may need many steps to find its way; a window that does is too long.
_STEADY_STEPS = 40
_WINDOW_STEPS = 6
# Bytes for a factorisation's blocks, which are most of what a step holds.
_MOST_MEMORY = 2e9
# A step that would lower the residual by less than this share of the target, or than round-off, is the last.
_ENOUGH = 3e-2
_ROUND_OFF = 1e-12
_THINNEST = 1e-11
# With less, the factorisation of a window with cut patches mostly fails and has to be repeated.
_CUT_DAMPING = 10 * LEAST_DAMPING


@dataclass(frozen=True)
class Outcome:
    window: Window
    reading: Reading
    settled: bool
    blame: np.ndarray
    """Each patch's part in the squared relative residual, shared among the axes along which it is rough."""
    stiffness: float
    """Of a typical patch, or of those that are to blame if that is more."""

    @property
    def error(self) -> float:
        return float(np.sqrt(self.blame.sum()))

    def share(self, axis: int) -> float:
        """Of the squared error."""
        return float(self.blame[:, axis].sum() / self.blame.sum())

    def too_large(self, axes: np.ndarray) -> np.ndarray:
        layout = self.window.layout
        blame = (
            self.blame * axes * (layout.half > _THINNEST * np.abs(layout.centre)) * (layout.lineage < 2**40)
        )
        worst = blame.max(axis=1, keepdims=True)
        return (blame * _ALIKE_AXES > worst) & (worst * _ALIKE_PATCHES > worst.max())


@dataclass(frozen=True)
class Refiner:
    physics: Physics
    network: FeatureNetwork
    sampler: Sampler
    forcings: list[Forcing | PointLoad]
    clock: Clock
    shortcuts: Shortcuts

    def solution(self, *windows: Window) -> NetworkSolution:
        return NetworkSolution(self.physics.system, self.network, windows)

    def base(self, cuts: list[list[float]], rng: np.random.Generator) -> Layout:
        return self.sampler.pruned(Layout.grid(cuts, self.physics.materials.present(rng)))

    def unseen(self, layout: Layout) -> np.ndarray:
        wanted = np.zeros(layout.lower.shape, dtype=bool)
        for forcing in self.forcings:
            wanted |= forcing.unseen(layout, self.physics.materials, self.network.pattern)
        return wanted & (layout.lineage < 2**30)

    def split(self, layout: Layout, wanted: np.ndarray) -> Layout:
        return self.sampler.pruned(layout.split(wanted))

    def guess(self, layout: Layout, source: NetworkSolution | None, gauge: Gauge) -> torch.Tensor:
        """Weights that match `source`, which is held at its last value beyond its end; or level fields."""
        network, system = self.network, self.physics.system
        unit = network.pattern(network.inputs).points
        values = np.broadcast_to(gauge.offsets[:, None, None], (network.fields, len(layout), len(unit)))
        if source:
            points = (layout.centre[:, None] + layout.half[:, None] * unit).reshape(-1, network.inputs)
            points = points.clip(source.layout.lower.min(axis=0), source.layout.upper.max(axis=0))
            partials = [system.value_of(name) for name in system.names]
            values = source.evaluate(partials, points, layout.material.repeat(len(unit))).reshape(
                values.shape
            )
        return network.project(torch.tensor(values, device=network.device).transpose(0, 1))

    def train(
        self,
        layout: Layout,
        source: NetworkSolution | None,
        gauge: Gauge,
        handover: Handover | None = None,
    ) -> Outcome | None:
        """None if the layout is too large for the memory."""
        collocation = Collocation(self.physics, self.network, self.sampler, layout)
        plain, fields = collocation.objective(handover), collocation.field_values()
        weights = self.guess(layout, source, gauge)
        reading = gauge.read(layout, fields, weights)
        scales = gauge.scales(reading) if source else gauge.expected + np.zeros_like(reading.sizes)
        mild = self.physics.clock_axis is None and self.physics.order <= 2
        smoothing = MILD if mild else Smoothing.strong(self.network.degree)
        for _ in range(2):
            weighting = Weighting(plain, weights, scales.max(axis=0), smoothing)
            if (trained := self._minimise(weighting.objective(scales), weights, gauge.target)) is None:
                return None
            state, weights = trained, trained.weights
            reading = gauge.read(layout, fields, weights)
            earlier, scales = scales, gauge.scales(reading)
            if not np.ptp(np.log(scales / earlier)) > np.log(_SURPRISE):
                break
        blame = apportion(self.network, weighting, fields, weights, scales, self.physics.clock_axis)
        stiffness = max(weighting.stiffness(weighting.volumes), weighting.stiffness(blame.sum(axis=1)))
        return Outcome(Window(layout, weights), reading, state.settled, blame, stiffness)

    def _minimise(self, objective: Objective, weights: torch.Tensor, target: float) -> State | None:
        enough, transient = max(_ENOUGH * target, _ROUND_OFF) ** 2, self.physics.clock_axis is not None
        least = _CUT_DAMPING if transient and objective.cut else LEAST_DAMPING

        def trained(factorise: Factorise) -> State:
            states = descend(objective, weights, least, enough, factorise, least)
            for state in itertools.islice(states, 1 + (_WINDOW_STEPS if transient else _STEADY_STEPS)):
                if self.clock.left < 0 and state.weights is not weights:
                    break
            return state

        for shortcut in self.shortcuts.offer(objective, self.network.fields, enough) if transient else ():
            with contextlib.suppress(NoShortcutError):
                return trained(shortcut.factor) if shortcut.memory(objective) <= _MOST_MEMORY else None
        fits = 8 * objective.sparsity().blocks * self.network.size**2 <= _MOST_MEMORY
        return trained(Linearised.factor) if fits else None
