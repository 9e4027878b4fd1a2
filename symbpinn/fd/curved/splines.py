"""Finite-difference weights on scattered nodes, exact on polynomials and on splines centred at the nodes.

The polynomials give the order, and the splines keep the weights small and the spectrum stable, as in Bayona,
Flyer, Fornberg and Barnett (J. Comput. Phys. 332, 2017). Plain least squares is unstable beyond degree 4.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from symbpinn.fd.curved.frame import dot
from symbpinn.fd.curved.monomials import Orders, differentiated, monomials

# The spline is this power of the distance: the lowest whose fourth derivatives are continuous.
_POWER = 5
# Keeps the system regular where the nodes cannot tell the monomials apart.
_RIDGE = 1e-17


def spline_weights(
    offsets: np.ndarray, degree: int, wanted: Sequence[Orders], stencils: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """For each wanted derivative and then for the roughness, a row of weights for each point `at`.

    Each row of `offsets` is a stencil. It begins with zero, and any further zeros are padding. `stencils`
    says, in rising order, which of them serves each point. The roughness is how far the value nearest to
    the point is from what the others predict, scaled to be at most 1 on a sawtooth.
    """
    squares = dot(offsets, offsets)
    real = squares > 0
    real[:, 0] = True
    radii = np.sqrt(np.maximum(squares.max(axis=1), 1))[:, None]
    offsets, at, count = offsets / radii[..., None], at / radii[stencils], offsets.shape[1]
    matrices, away = _system(offsets, degree, real), at[:, None] - offsets[stencils]
    right, powers = np.zeros((len(at), len(wanted) + 1, matrices.shape[1])), monomials(at, degree)
    for k, (orders, spline) in enumerate(zip(wanted, _derivatives(away, wanted), strict=True)):
        right[:, k, :count] = -spline * real[stencils]
        right[:, k, count:] = differentiated(powers, degree, orders).T
    right[np.arange(len(at)), -1, dot(away, away).argmin(axis=1)] = 1
    weights = _solve_shared(matrices, stencils, right)[..., :count].swapaxes(0, 1)
    weights[:-1] /= radii[stencils] ** np.array([*map(sum, wanted)])[:, None, None]
    weights[-1] /= np.abs(weights[-1]).sum(axis=1, keepdims=True) + np.finfo(float).tiny
    # A large constant in a field must drop out of its derivatives exactly.
    weights[..., 0] += np.array([*(not any(each) for each in wanted), False])[:, None] - weights.sum(axis=2)
    return weights


def _solve_shared(matrices: np.ndarray, owners: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each matrix is factored once for all the rows of right-hand sides that it owns, which are replaced."""
    counts = np.bincount(owners)
    for count in np.unique(counts):
        alike, own = counts == count, counts[owners] == count
        columns = right[own].reshape(alike.sum(), -1, right.shape[2]).mT
        right[own] = np.linalg.solve(matrices[alike].mT, columns).mT.reshape(-1, *right.shape[1:])
    return right


def _system(offsets: np.ndarray, degree: int, real: np.ndarray) -> np.ndarray:
    count, basis = offsets.shape[1], monomials(offsets, degree).transpose(1, 0, 2)
    norms, ones = dot(offsets, offsets)[..., None], np.ones((*real.shape, 1))
    squares = (
        np.concatenate([-2 * offsets, norms, ones], axis=2)
        @ np.concatenate([offsets, ones, norms], axis=2).mT
    )
    np.abs(squares, out=squares)
    splines = np.sqrt(squares)
    for _ in range(_POWER // 2):
        splines *= squares
    if not real.all():
        splines *= real[:, None] & real[..., None]
        basis = basis * real[:, None]
    matrices = np.zeros((len(offsets), count + basis.shape[1], count + basis.shape[1]))
    np.negative(splines, out=matrices[:, :count, :count])
    matrices[:, count:, :count], matrices[:, :count, count:] = basis, basis.mT
    diagonal = np.einsum("pii->pi", matrices)
    diagonal[:, :count], diagonal[:, count:] = ~real, -_RIDGE
    return matrices


def _derivatives(offsets: np.ndarray, wanted: Sequence[Orders]) -> Iterator[np.ndarray]:
    """Those of the spline, by the chain rule through the square of the distance."""
    squares = np.maximum(dot(offsets, offsets), 1e-30)
    outer, doubled = [squares ** (_POWER / 2)], 2 * np.moveaxis(offsets, -1, 0)
    for times in range(max(map(sum, wanted))):
        outer.append(outer[-1] * (_POWER / 2 - times) / squares)
    for orders in wanted:
        total = np.zeros(squares.shape)
        for pairs in itertools.product(*(range(order // 2 + 1) for order in orders)):
            term = outer[sum(orders) - sum(pairs)]
            for slope, order, paired in zip(doubled, orders, pairs, strict=True):
                if order:
                    term = (
                        term
                        * slope ** (order - 2 * paired)
                        * (math.perm(order, 2 * paired) / math.factorial(paired))
                    )
            total += term
        yield total
