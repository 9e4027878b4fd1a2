"""More weight on the parts of a residual that are smooth.

A derivative damps a wiggle in the residual but not its mean, which is a false source. Plain least squares
treats the two alike, and so fails to conserve what the equation conserves.
"""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from symbpinn.pinn.patterns import orthonormal


@dataclass(frozen=True)
class Emphasis:
    """Multiplies the orthonormal `modes` [entry or 1, point, mode] by 1 + `gains` [entry, 1, mode]."""

    modes: Tensor
    gains: Tensor

    @classmethod
    def of(cls, unit: np.ndarray, weights: np.ndarray, boosts: Tensor, degree: int) -> "Emphasis":
        """For points `unit` [entry or 1, point, axis]. Each entry's boost fades from its mean to `degree`."""
        if len(unit) == 1:
            modes, degrees = _shared_modes(unit.tobytes(), weights.tobytes(), unit.shape[2], degree)
        else:
            modes, degrees = _modes(unit, weights, degree)
        fading = 1 - degrees.to(boosts) / degree
        return cls(modes.to(boosts.device), boosts[:, None, None] ** fading - 1)

    def residuals(self, values: Tensor) -> Tensor:
        """`values` is [entry, row, point]."""
        modes = self.modes.squeeze(0)
        return values + (values @ modes * self.gains) @ modes.mT

    def matrix(self, matrix: Tensor, entries: slice) -> Tensor:
        """`matrix` is [entry, row and point, weight]."""
        modes = self.modes.expand(len(self.gains), -1, -1)[entries].to(matrix.dtype)
        for rows in matrix.split(modes.shape[1], dim=1):
            rows.baddbmm_(modes, (modes.mT @ rows).mul_(self.gains[entries].mT))
        return matrix


@functools.lru_cache(maxsize=32)
def _shared_modes(unit: bytes, weights: bytes, axes: int, degree: int) -> tuple[Tensor, Tensor]:
    return _modes(np.frombuffer(unit).reshape(1, -1, axes), np.frombuffer(weights)[None], degree)


def _modes(unit: np.ndarray, weights: np.ndarray, degree: int) -> tuple[Tensor, Tensor]:
    """Orthonormal polynomials below this degree, and their degrees."""
    modes, degrees = orthonormal(unit[..., unit.any(axis=(0, 1))], weights, degree - 1)
    return modes, torch.from_numpy(degrees.sum(axis=1))
