"""Cheaper steps for large windows: conjugate gradients in float64, on a rough factor in float32.

The time derivative keeps a window well conditioned, and often leaves its fields only loosely coupled. Then a
factor for each field alone serves, at a small part of the cost. Its errors cost iterations, not accuracy.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

import torch
from torch import Tensor

from symbpinn.pinn.blocks import Linearised, Objective, gram
from symbpinn.pinn.cholesky import Factor
from symbpinn.pinn.features import FeatureJacobian

# Below this many weights in a patch, or patches times their cube, iterating costs more than it saves.
_LEAST_SIZE = 150
_LEAST_WORK = 2e7
# The damping of the rough factor, just above its round-off.
_GUARD = 3e-6
# A solve leaves this share of what there was to gain; the step's corrections take the rest.
_LEFT = 3e-3
_MOST_ITERATIONS = 50
# A shortcut that has failed is passed over for this many layouts, and for twice as many each further time.
_REST = 6


class NoShortcutError(Exception):
    """The rough factor is too rough for this problem."""


@dataclass(frozen=True)
class Shortcut:
    groups: int
    """The number of independent factors: one, or one for each field."""
    enough: float
    """A fall in the loss that is not worth an iteration."""

    def memory(self, objective: Objective) -> float:
        return 4 * objective.sparsity(self.groups).blocks * objective.network.size**2 / self.groups

    def factor(self, linearised: Linearised, damping: float) -> tuple["_Iteration", Tensor]:
        """Stands in for `Linearised.factor`."""
        objective, count = linearised.objective, len(linearised.weights)
        jacobians = cast("list[list[FeatureJacobian]]", linearised.jacobians)
        units = _units(objective, jacobians)
        rough = [
            [each.rough(units[side.index], self.groups) for side, each in zip(b.sides, sides, strict=True)]
            for b, sides in zip(objective.blocks, jacobians, strict=True)
        ]
        matrix = gram(objective, rough, self.groups, torch.float32)
        diagonal = matrix[:count].diagonal(dim1=2, dim2=3)
        units = units.repeat_interleave(objective.network.size // units.shape[1], dim=1)
        metric = diagonal.flatten(1) * units**2
        diagonal *= 1 + max(damping, _GUARD)
        try:
            factor = Factor(objective.sparsity(self.groups), matrix)
        except torch.linalg.LinAlgError:
            raise NoShortcutError from None
        return _Iteration(linearised, jacobians, damping * metric, factor, units, self.enough), metric


@dataclass
class Shortcuts:
    """Offers the shortcuts that may pay, cheapest first, and remembers which have failed."""

    _resting: Counter[int] = field(default_factory=Counter)
    _failures: Counter[int] = field(default_factory=Counter)

    def offer(self, objective: Objective, fields: int, enough: float) -> Iterator[Shortcut]:
        """To ask for the next is to say that the last one failed."""
        size = objective.network.size
        small = size < _LEAST_SIZE or len(objective.layout) * size**3 < _LEAST_WORK
        # A single row of patches is cheap to factorise exactly, and cut ones are beyond float32.
        if small or objective.layout.half.shape[1] <= 2 or objective.cut:
            return
        for groups in dict.fromkeys((fields, 1)):
            self._resting[groups] -= 1
            if self._resting[groups] < 0:
                yield Shortcut(groups, enough)
                self._resting[groups] = _REST * 2 ** self._failures[groups]
                self._failures[groups] += 1


@dataclass(frozen=True)
class _Iteration:
    linearised: Linearised
    jacobians: list[list[FeatureJacobian]]
    drag: Tensor
    factor: Factor
    units: Tensor
    enough: float

    def solve(self, right: Tensor) -> Tensor:
        """`right` is [patch, weight, 1]."""
        left = right[..., 0].clone()
        move, direction = torch.zeros_like(left), self._precondition(left)
        gain = float((left * direction).sum())
        goal = max(_LEFT * gain, self.enough)
        for _ in range(_MOST_ITERATIONS):
            image = self._times(direction)
            length = (gain / (direction * image).sum()).nan_to_num()
            move += length * direction
            left -= length * image
            steepest = self._precondition(left)
            before, gain = gain, float((left * steepest).sum())
            if gain <= goal:
                return move[..., None]
            direction = steepest + gain / before * direction
        raise NoShortcutError

    def _times(self, move: Tensor) -> Tensor:
        """The damped Gram matrix times `move`, from the Jacobian alone."""
        changes = []
        for block, jacobians in zip(self.linearised.objective.blocks, self.jacobians, strict=True):
            parts = [each.times(move[side.index]) for side, each in zip(block.sides, jacobians, strict=True)]
            changes.append(block.emphasised(functools.reduce(torch.add, parts)))
        return self.linearised.transposed(changes) + self.drag * move

    def _precondition(self, values: Tensor) -> Tensor:
        return self.factor.solve((values / self.units).float()[..., None])[..., 0] / self.units


def _units(objective: Objective, jacobians: list[list[FeatureJacobian]]) -> Tensor:
    """Each field's largest slope in each patch, since the user's units may not fit in float32."""
    first = jacobians[0][0]
    units = first.features.new_full((first.fields, len(objective.layout)), 1e-150)
    for block, sides in zip(objective.blocks, jacobians, strict=True):
        for side, jacobian in zip(block.sides, sides, strict=True):
            for (_, index, _), seed in jacobian.seeds.items():
                units[index].scatter_reduce_(0, side.index, seed.abs().amax(dim=1), "amax")
    return units.T
