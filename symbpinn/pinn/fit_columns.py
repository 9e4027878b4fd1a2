"""The unknowns as further columns of the network's Jacobian."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from symbpinn.model.errors import SolveError
from symbpinn.model.fit import Fit
from symbpinn.numerics.pointwise import slot
from symbpinn.numerics.unknowns import Slopes, Unknowns
from symbpinn.pinn.blocks import Block, Linearised, Objective, Side, Solver
from symbpinn.pinn.marquardt import LEAST_DAMPING
from symbpinn.pinn.physics import Physics
from symbpinn.pinn.residuals import Residual

# More damping than this would falsify the tangents.
_MOST_DAMPING = 1e-6


@dataclass
class Columns:
    physics: Physics
    _slopes: dict[Residual, Slopes] = field(default_factory=dict)

    def adopt(self, fit: Fit) -> None:
        self.physics.trial.constants, self.physics.trial.functions = fit.constants, fit.functions

    def of(self, block: Block, weights: Tensor, unknowns: Unknowns, fit: Fit) -> Tensor:
        """The derivatives of a block's values in the variables: [entry, row, point, variable]."""
        first, *second = (self._on(block.residual, side, weights, unknowns, fit) for side in block.sides)
        return (first - second[0] if second else first) * block.weight[..., None]

    def _on(self, residual: Residual, side: Side, weights: Tensor, unknowns: Unknowns, fit: Fit) -> Tensor:
        system, partials = self.physics.system, residual.form.partials
        if residual not in self._slopes:
            arguments = [*system.symbols, *map(slot, partials)]
            self._slopes[residual] = Slopes(system, residual.form.expressions, arguments)
        jets = side.jets(weights).cpu().numpy()
        slots = [
            jets[:, system.names.index(name), residual.channels.index(k)].ravel() for name, k in partials
        ]
        points = points_of(side, len(system.axes))
        slopes = self._slopes[residual](unknowns, fit, len(points), *points.T, *slots)
        shaped = slopes.reshape(residual.rows, unknowns.size, len(jets), -1)
        return torch.from_numpy(shaped).to(weights.device).permute(2, 0, 3, 1)


def points_of(side: Side, dimensions: int) -> np.ndarray:
    return torch.stack(side.inputs[:dimensions], dim=-1).flatten(0, 1).cpu().numpy()


def cancelling(objective: Objective, weights: Tensor, columns: Sequence[Tensor]) -> Tensor:
    """The changes of the weights that best cancel each block's columns: [patch, weight, variable]."""
    factor = _factored(Linearised(objective, weights))
    blocks = [
        [
            (side.index, each.matrix(slice(None)))
            for side, each in zip(b.sides, b.jacobians(weights), strict=True)
        ]
        for b in objective.blocks
    ]
    moves = weights.new_zeros(*weights.shape, columns[0].shape[-1])
    # The second pass recovers the digits that the Gram matrix lost.
    for _ in range(2):
        pulled = torch.zeros_like(moves)
        for sides, column in zip(blocks, columns, strict=True):
            left = sum((matrix @ moves[index] for index, matrix in sides), column.flatten(1, 2))
            for index, matrix in sides:
                pulled.index_add_(0, index, matrix.mT @ left)
        moves -= factor.solve(pulled)
    return moves


def _factored(linearised: Linearised) -> Solver:
    for damping in np.geomspace(LEAST_DAMPING, _MOST_DAMPING, 10):
        with contextlib.suppress(torch.linalg.LinAlgError):
            return linearised.factor(float(damping))[0]
    raise SolveError("the network's Jacobian is singular at these values")
