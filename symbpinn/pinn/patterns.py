"""Sets of points in the cube [-1, 1]^d, with weights that sum to one, and polynomials on them."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from symbpinn.numerics.geometry import spread_evenly


class Pattern(NamedTuple):
    points: np.ndarray
    weights: np.ndarray


Patterns = Callable[[int], Pattern]
"""The pattern to use on a set of this dimension."""


def evenly_weighted(points: np.ndarray) -> Pattern:
    return Pattern(points, np.full(len(points), 1 / len(points)))


def crowded(dimension: int, count: int, shift: np.ndarray | float = 0.5) -> Pattern:
    """Scattered points that crowd towards the faces, which keeps a least-squares fit stable there."""
    return evenly_weighted(np.cos(np.pi * spread_evenly(count, dimension, shift)))


@functools.cache
def gauss(dimension: int, per_axis: int, varied: int = 0) -> Pattern:
    """The last `varied` axes get Chebyshev points with the ends, which keep the worst error near the mean."""
    legendre = np.polynomial.legendre.leggauss(per_axis)
    chebyshev = np.polynomial.chebyshev.chebpts2(per_axis), np.full(per_axis, 2 / per_axis)
    rules = np.array([legendre] * (dimension - varied) + [chebyshev] * varied).reshape(dimension, 2, per_axis)
    index = np.indices((per_axis,) * dimension).reshape(dimension, per_axis**dimension).T
    nodes, weights = (rules[np.arange(dimension), part, index] for part in (0, 1))
    return Pattern(nodes, (weights / 2).prod(axis=1))


def scattered(dimension: int, count: int, shift: np.ndarray | float = 0.5) -> Pattern:
    return evenly_weighted(2 * spread_evenly(count, dimension, shift) - 1)


def degrees(dimension: int, most: int) -> np.ndarray:
    """The degree along each axis of every product of polynomials up to this total, lowest first."""
    products = (
        axes
        for total in range(most + 1)
        for axes in itertools.combinations_with_replacement(range(dimension), total)
    )
    return np.array([[axes.count(axis) for axis in range(dimension)] for axes in products], dtype=int)


def legendre(points: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Products of Legendre polynomials with a mean square of one: [..., point, product]."""
    most = degrees.max(initial=0)
    table = np.polynomial.legendre.legvander(points, most) * np.sqrt(2 * np.arange(most + 1) + 1)
    values = np.ones((*points.shape[:-1], len(degrees)))
    for axis, column in enumerate(degrees.T):
        values *= table[..., axis, column]
    return values


def orthonormal(unit: np.ndarray, weights: np.ndarray, most: int) -> tuple[torch.Tensor, np.ndarray]:
    """Polynomials on weighted points [entry, point, axis], times the weights' roots, and their `degrees`."""
    kept = degrees(unit.shape[2], most)[: unit.shape[1]]
    values = np.sqrt(weights)[..., None] * legendre(unit, kept)
    return torch.linalg.qr(torch.from_numpy(values)).Q.contiguous(), kept


def highest(degrees: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Which products are of the highest degrees, and each axis's share in the slopes of those.

    Two degrees are kept, because a symmetric solution has nothing in every other one.
    """
    tail = degrees.sum(axis=1) >= most - 1
    slopes = degrees[tail] ** 3
    return tail, slopes / slopes.sum(axis=1, keepdims=True)
