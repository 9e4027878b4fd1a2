"""Trains the output layers on a layout, and says where its patches are too large or needlessly small."""

import contextlib
import itertools
from dataclasses import dataclass

import numpy as np
import torch

from symbpinn.model.solution import Clock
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

# The squared error is about this share of the energy in the highest degrees, even if the loss hides it.
_TAIL = 1e-3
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
        blame = self._blame(weighting, state, scales)
        stiffness = max(weighting.stiffness(weighting.volumes), weighting.stiffness(blame.sum(axis=1)))
        return Outcome(Window(layout, weights), reading, state.settled, blame, stiffness)

    def _minimise(self, objective: Objective, weights: torch.Tensor, target: float) -> State | None:
        enough, transient = max(_ENOUGH * target, _ROUND_OFF) ** 2, self.physics.clock_axis is not None

        def trained(factorise: Factorise) -> State:
            states = descend(objective, weights, LEAST_DAMPING, enough, factorise)
            for state in itertools.islice(states, 1 + (_WINDOW_STEPS if transient else _STEADY_STEPS)):
                if self.clock.left < 0 and state.weights is not weights:
                    break
            return state

        for shortcut in self.shortcuts.offer(objective, self.network.fields, enough) if transient else ():
            with contextlib.suppress(NoShortcutError):
                return trained(shortcut.factor) if shortcut.memory(objective) <= _MOST_MEMORY else None
        fits = 8 * objective.sparsity().blocks * self.network.size**2 <= _MOST_MEMORY
        return trained(Linearised.factor) if fits else None

    def _blame(self, weighting: Weighting, state: State, scales: np.ndarray) -> np.ndarray:
        objective, network = weighting.objective(scales), self.network
        losses = objective.by_patch(objective.residuals(state.weights)) / weighting.importance
        rough = (network.roughness(state.weights) / scales[..., None] ** 2).sum(axis=1) + 1e-300
        shares = rough * weighting.resistance
        shares /= shares.sum(axis=1, keepdims=True)
        # Outside the domain a cut patch is free to be rough, so nothing can be read from its weights.
        cut = ~self.sampler.uncut(objective.layout)
        shares[cut], rough[cut] = 1 / network.inputs, 0
        # A steady error spreads from a small patch to the whole domain, so it outweighs its volume.
        counts = np.sqrt(weighting.volumes * weighting.importance)
        tails = weighting.volumes[:, None] * _TAIL * rough
        if self.physics.clock_axis is not None:
            # The stiffer a window, the more of an unresolved change in time its loss hides.
            counts = weighting.volumes
            tails[:, self.physics.clock_axis] *= min(weighting.stiffness(counts), 1 / _TAIL)
        blame = (counts * losses)[:, None] * shares + tails + 1e-300
        return np.nan_to_num(blame, nan=1e200, posinf=1e200)
