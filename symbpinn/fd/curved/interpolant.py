"""Values between the nodes: the polynomial through the nearest node that best fits its neighbours.

It has the degree of the stencils, and unlike their splines it costs only a few products at each point.
"""

from collections.abc import Iterator

import numpy as np

from symbpinn.fd.curved.frame import dot
from symbpinn.fd.curved.monomials import Orders, differentiated, exponents, monomials
from symbpinn.fd.curved.support import Support
from symbpinn.fd.stencils import Stencil
from symbpinn.fd.terms import InTime

# Weights fall like the error of a Taylor polynomial, but level off within this many spacings.
_CORE = 1.0
# Keeps a fit regular where the nodes cannot tell the monomials apart.
_RIDGE = 1e-14
# From this many points for each polynomial, it pays to find its coefficients instead of each point's weights.
_CROWD = 2
# Points at a time, so that their monomials stay in the cache.
_CHUNK = 2048


class _Fits:
    """Weighted least squares for the coefficients of all monomials but the constant, around many nodes."""

    def __init__(self, offsets: np.ndarray, degree: int, degrees: np.ndarray) -> None:
        squares = dot(offsets, offsets)
        self._roots = ((squares > 0) * (squares + _CORE**2) ** (-degrees[:, None] / 2))[..., None]
        used = np.array([*map(sum, exponents(offsets.shape[2], degree)[1:])])[:, None] <= degrees
        basis = monomials(offsets, degree)[1:]
        basis *= self._roots[..., 0]
        basis[~used] = 0
        self._basis = basis.transpose(1, 0, 2)
        self._gram = self._basis @ self._basis.mT
        diagonal = np.einsum("pii->pi", self._gram)
        diagonal += _RIDGE * diagonal + (diagonal == 0)

    def coefficients(self, rises: np.ndarray) -> np.ndarray:
        """From the neighbours' values less the node's, with a last axis for any number of sets of them."""
        return np.linalg.solve(self._gram, self._basis @ (self._roots * rises))

    def weights(self, functionals: np.ndarray) -> np.ndarray:
        """What each neighbour's rise adds to a combination of each fit's coefficients."""
        return (self._roots * (self._basis.mT @ np.linalg.solve(self._gram, functionals[..., None])))[..., 0]


def interpolation(support: Support, orders: Orders, points: np.ndarray, anchors: np.ndarray) -> Stencil:
    """From the field's own unknowns to a derivative at points of the frame."""
    return Stencil(
        support.columns[anchors], _weights(support, anchors, _basis(support, orders, points, anchors))
    )


def quadrature(support: Support, points: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """The weight of each unknown in the sum of the interpolant times the measures."""
    anchors, value = support.nodes.anchors(points), (0,) * points.shape[1]
    moments = np.zeros((len(support.nodes), len(exponents(len(value), support.degree))))
    for part in _parts(len(points)):
        np.add.at(
            moments, anchors[part], measures[part, None] * _basis(support, value, points[part], anchors[part])
        )
    weights = _weights(support, np.arange(len(moments)), moments)
    return np.bincount(support.columns.ravel(), weights.ravel(), support.size)


def evaluate(
    support: Support, orders: Orders, points: np.ndarray, values: np.ndarray, in_time: InTime
) -> np.ndarray:
    """`values` has the field's unknowns at each stored time, which `in_time` blends for chosen points."""
    anchors = support.nodes.anchors(points)
    ranking = np.argsort(anchors, kind="stable")
    distinct, starts, ranks = np.unique(anchors[ranking], return_index=True, return_inverse=True)
    found = np.empty(len(points))
    if len(points) < _CROWD * len(distinct):
        for part in _parts(len(points)):
            space, time = interpolation(support, orders, points[part], anchors[part]), in_time(np.r_[part])
            gathered = values[time.nodes[:, :, None], space.nodes[:, None]]
            found[part] = dot(dot(gathered, space.weights[:, None]), time.weights)
        return found
    ends = np.append(starts[1:], len(points))
    for group, fits in _fits(support, distinct):
        first, last = starts[group][0], ends[group][-1]
        time = in_time(ranking[first:last])
        rows = np.flatnonzero(np.bincount(time.nodes.ravel()))
        near = values[rows, support.columns[distinct[group], :, None]]
        coefficients = np.concatenate([near[:, :1], fits.coefficients(near - near[:, :1])], axis=1)
        coefficients = np.ascontiguousarray(coefficients.mT).reshape(-1, coefficients.shape[1])
        places = (ranks[first:last, None] - group.start) * len(rows) + np.searchsorted(rows, time.nodes)
        for part in _parts(last - first):
            chosen = ranking[first:last][part]
            blended = Stencil(places[part], time.weights[part]).matrix(len(coefficients)) @ coefficients
            found[chosen] = dot(blended, _basis(support, orders, points[chosen], anchors[chosen]))
    return found


def _basis(support: Support, orders: Orders, points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """A row for each point, of what each coefficient of its anchor's polynomial adds to the derivative."""
    values = differentiated(
        monomials(support.offsets_of(points, anchors), support.degree), support.degree, orders
    )
    return (values * support.per_unit(orders, anchors) if any(orders) else values).T


def _weights(support: Support, anchors: np.ndarray, functionals: np.ndarray) -> np.ndarray:
    weights = np.empty((len(anchors), support.neighbours.shape[1]))
    for part, fits in _fits(support, anchors):
        weights[part] = fits.weights(functionals[part, 1:])
    weights[:, 0] = functionals[:, 0] - weights.sum(axis=1)
    return weights


def _fits(support: Support, anchors: np.ndarray) -> Iterator[tuple[slice, _Fits]]:
    for part, offsets in support.chunks(anchors):
        yield part, _Fits(offsets, support.degree, support.degrees[anchors[part]])


def _parts(count: int) -> Iterator[slice]:
    return (slice(first, min(first + _CHUNK, count)) for first in range(0, count, _CHUNK))
