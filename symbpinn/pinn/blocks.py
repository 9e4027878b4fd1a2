"""The least-squares problem: blocks of weighted residuals, and their normal equations."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from symbpinn.pinn.cholesky import Factor, Sparsity, sparsity
from symbpinn.pinn.dense import DenseGram
from symbpinn.pinn.emphasis import Emphasis
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.network import Jacobian, Network, View
from symbpinn.pinn.points import Entries
from symbpinn.pinn.residuals import Residual, Seeds

# Entries of a Jacobian that are formed at one time: few enough to stay in the cache.
_CHUNK = 2**19


@dataclass(frozen=True)
class Side:
    """A batch of entries, each some points in one patch."""

    patches: np.ndarray
    view: View
    inputs: list[Tensor]
    stretch: Tensor
    """From local derivatives to the user's: [entry, 1, channel, 1]."""

    @cached_property
    def index(self) -> Tensor:
        return torch.from_numpy(self.patches).to(self.stretch.device)

    def jets(self, weights: Tensor) -> Tensor:
        return self.view.jets(weights[self.index]) * self.stretch


@dataclass(frozen=True)
class Block:
    """A residual on one side, less `target`; or, with two sides, its jump from the second to the first."""

    residual: Residual
    sides: tuple[Side, ...]
    entries: Entries
    weight: Tensor
    """Broadcasts to [entry, row, point]. It is zero for the points that only pad an entry."""
    kind: str
    """One of equation, condition, joint and data."""
    target: Tensor | None = None
    emphasis: Emphasis | None = None

    def values(self, weights: Tensor) -> Tensor:
        first, *second = (self.residual.values(side.inputs, side.jets(weights)) for side in self.sides)
        less = second[0] if second else self.target
        return self.emphasised((first if less is None else first - less) * self.weight)

    def emphasised(self, values: Tensor) -> Tensor:
        return self.emphasis.residuals(values) if self.emphasis else values

    def matrices(self, jacobians: Sequence[Jacobian], entries: slice) -> list[Tensor]:
        plain = [jacobian.matrix(entries) for jacobian in jacobians]
        return [self.emphasis.matrix(matrix, entries) for matrix in plain] if self.emphasis else plain

    def slopes(self, side: Side, weights: Tensor) -> Seeds:
        """In the derivatives with respect to local coordinates."""
        seeds = self.residual.slopes(side.inputs, side.jets(weights))
        return {key: seed * side.stretch[:, 0, key[2]] for key, seed in seeds.items()}

    def jacobians(self, weights: Tensor) -> list[Jacobian]:
        result = []
        for side, sign in zip(self.sides, (1, -1), strict=False):
            weight = (sign * self.weight).expand(-1, self.residual.rows, -1)
            seeds = {key: seed * weight[:, key[0]] for key, seed in self.slopes(side, weights).items()}
            result.append(side.view.jacobian(weights[side.index], seeds, self.residual.rows))
        return result


@dataclass(frozen=True)
class Objective:
    """The sum of the squares of all the blocks, as a function of the weights [patch, weight]."""

    network: Network
    layout: Layout
    blocks: Sequence[Block]

    @property
    def linear(self) -> bool:
        return self.network.linear and all(block.residual.linear for block in self.blocks)

    @property
    def cut(self) -> bool:
        """Whether an edge cuts a patch, which leaves its features nearly dependent on the part inside."""
        return not all(block.entries.patterned for block in self.blocks if block.kind == "equation")

    def sparsity(self, groups: int = 1) -> Sparsity:
        return sparsity(len(self.layout), self._neighbours, self.network.size // groups, self.network.device)

    @cached_property
    def _neighbours(self) -> frozenset[tuple[int, int]]:
        joints = [
            [side.patches.tolist() for side in block.sides] for block in self.blocks if len(block.sides) == 2
        ]
        return frozenset(pair for left, right in joints for pair in zip(left, right, strict=True))

    def residuals(self, weights: Tensor) -> list[Tensor]:
        return [block.values(weights) for block in self.blocks]

    def by_patch(self, residuals: Sequence[Tensor]) -> np.ndarray:
        """Each patch's share of the loss."""
        shares = np.zeros(len(self.layout))
        for block, values in zip(self.blocks, residuals, strict=True):
            losses = values.square().sum(dim=(1, 2)).cpu().numpy() / len(block.sides)
            for side in block.sides:
                shares += np.bincount(side.patches, losses, len(shares))
        return shares


class Solver(Protocol):
    def solve(self, right: Tensor) -> Tensor:
        """With the damped Gram matrix. `right` is [patch, weight, column]."""


class Linearised:
    """The objective's Jacobian J at some weights."""

    def __init__(self, objective: Objective, weights: Tensor) -> None:
        self.objective, self.weights = objective, weights
        self.jacobians = [block.jacobians(weights) for block in objective.blocks]

    def transposed(self, residuals: Sequence[Tensor]) -> Tensor:
        product = torch.zeros_like(self.weights)
        for block, jacobians, values in zip(self.objective.blocks, self.jacobians, residuals, strict=True):
            for side, jacobian in zip(block.sides, jacobians, strict=True):
                product.index_add_(0, side.index, jacobian.transposed(block.emphasised(values)))
        return product

    def factor(self, damping: float) -> tuple[Solver, Tensor]:
        """The factor of the damped Gram matrix, and the diagonal that the damping multiplies."""
        count = len(self.objective.layout)
        if count == 1 and not self.objective.network.linear:
            return self._dense.factor(damping), torch.ones_like(self.weights)
        matrix = gram(self.objective, self.jacobians)
        diagonal = matrix[:count, 0].diagonal(dim1=1, dim2=2)
        # Weights in the user's units need Marquardt's scaling; for a deep network Levenberg's does better.
        metric = (
            diagonal.where(diagonal > 0, 1) if self.objective.network.linear else torch.ones_like(diagonal)
        )
        diagonal += damping * metric
        return Factor(self.objective.sparsity(), matrix), metric

    @cached_property
    def _dense(self) -> DenseGram:
        rows = []
        for block, jacobians in zip(self.objective.blocks, self.jacobians, strict=True):
            rows.append(functools.reduce(torch.add, block.matrices(jacobians, slice(None))).flatten(0, 1))
        return DenseGram(torch.cat(rows))


def gram(
    objective: Objective,
    jacobians: Sequence[Sequence[Jacobian]],
    groups: int = 1,
    dtype: torch.dtype = torch.float64,
) -> Tensor:
    """The transpose of J times J, for each of `groups` runs of J's rows: [block, group, row, column]."""
    pattern = objective.sparsity(groups)
    total = pattern.zeros(groups, dtype)
    for block, sides in zip(objective.blocks, jacobians, strict=True):
        step = max(1, _CHUNK // (block.residual.rows * block.weight.shape[2] * objective.network.size))
        for start in range(0, len(block.weight), step):
            chunk = slice(start, start + step)
            matrices = [matrix.unflatten(1, (groups, -1)) for matrix in block.matrices(sides, chunk)]
            for side, matrix in zip(block.sides, matrices, strict=True):
                total.index_add_(0, side.index[chunk], matrix.mT @ matrix)
            if len(matrices) == 2:
                left, right = (side.patches[chunk] for side in block.sides)
                pattern.add(total, left, right, matrices[0].mT @ matrices[1])
    return total
