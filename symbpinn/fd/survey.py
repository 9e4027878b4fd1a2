"""The spacing that the data ask for along each axis, found before anything is solved.

Grids that all miss a narrow source, or alias a fast wave alike, agree on a wrong answer. So each datum is
scanned along lines that pass through the points that its own formula singles out.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from symbpinn.fd.form import Form
from symbpinn.fd.kernel import JUMPS, switch
from symbpinn.fd.spacing import Spacing, anchors_of
from symbpinn.model import markers
from symbpinn.model.fit import Fit
from symbpinn.model.system import Axis, Place
from symbpinn.numerics.geometry import spread_evenly
from symbpinn.numerics.kernels import compile_kernel

_FIRST_SCAN, _FINEST_SCAN = 2**9, 2**19
# Distances from a landmark at which the data are also looked at, as shares of the axis.
_LADDER = np.geomspace(1e-9, 1e-2, 90)
_MOST_LANDMARKS = 32
_PLAIN_LINES, _MOST_LINES = 6, 64
# Second differences below this share of a datum's range are round-off.
_NOISE = 1e-9
# A piece of the data between two jumps gets this many cells.
_CELLS_BETWEEN_JUMPS = 3
# The finest spacing that is asked for, as a share of the axis.
_FINEST = 1e-8


class Survey:
    def __init__(self, form: Form, fit: Fit | None = None) -> None:
        self._axes = [axis for axis in form.system.axes if axis.role != "vary"]
        self._symbols = [axis.symbol for axis in self._axes]
        self._words, self._functions = form.words, form.system.functions
        values = {
            markers.symbol(name): sympy.Float(value) for name, value in (fit.constants if fit else {}).items()
        }
        given = [
            (each.residual, each.place) for each in (*form.equations.values(), *form.conditions, *form.starts)
        ]
        given += [(each.integrand, Place()) for each in form.integrals]
        self.data = list(
            dict.fromkeys(
                (datum, place)
                for expression, place in given
                for datum in self._data_in(form.flat(expression).xreplace(values))
            )
        )

    def spacing(self, axis: Axis, coarsest: float) -> Spacing:
        """No coarser than `coarsest`, and not yet graded."""
        points, sizes = np.array([axis.lower, axis.upper]), np.full(2, coarsest)
        for datum, place in self.data:
            fixed = dict(place.fixed)
            if datum.has_free(axis.symbol) and axis.symbol not in fixed:
                found = self._scan(datum, fixed, axis, coarsest)
                merged = np.union1d(points, found.points)
                points, sizes = merged, np.minimum(np.interp(merged, points, sizes), found(merged))
        return Spacing(axis, points, sizes)

    def _data_in(self, node: Any) -> Iterator[sympy.Expr]:
        """Each term stands alone, lest a large one hide it. A product of powers has no scale to resolve."""
        if node.is_Atom or self._words.symbols_in(node).isdisjoint(self._symbols):
            return
        if node.is_Add or node.is_Mul or not self._words.is_data(node, self._symbols):
            if node.is_Mul:
                fixed = [part for part in node.args if self._words.is_data(part, self._symbols)]
                if len(fixed) > 1 and not any(part.is_Add for part in fixed):
                    yield from () if all(map(_is_power, fixed)) else [sympy.Mul(*fixed)]
                    node = sympy.Tuple(*(part for part in node.args if part not in fixed))
            if isinstance(node, sympy.core.relational.Relational) and node.free_symbols <= set(self._symbols):
                yield markers.indicator(node)
            elif not isinstance(node, sympy.Derivative | sympy.Subs):
                yield from (datum for part in node.args for datum in self._data_in(part))
        elif not _is_power(node):
            yield node

    def _scan(
        self, datum: sympy.Expr, fixed: dict[sympy.Symbol, float], axis: Axis, coarsest: float
    ) -> Spacing:
        kernel = compile_kernel([datum, *map(switch, datum.atoms(*JUMPS))], self._symbols, self._functions)
        columns = dict(zip(self._symbols, self._lines(datum, fixed, axis).T, strict=True))
        breaks = np.array(axis.breaks)
        marks = np.union1d(_landmarks(datum, axis), [axis.lower, axis.upper])
        near = (marks[:, None] + axis.length * np.concatenate([_LADDER, -_LADDER])).ravel()
        near = np.concatenate(
            [near[(near > axis.lower) & (near < axis.upper)], marks, breaks, (breaks[1:] + breaks[:-1]) / 2]
        )
        count = _FIRST_SCAN
        while True:
            # Uneven points cannot alias a wave into a smooth one.
            shares = (np.arange(count) + 0.5 * np.random.default_rng(0).random(count) + 0.25) / count
            points = np.union1d(axis.lower + axis.length * shares, near)
            with np.errstate(all="ignore"):
                values, *switches = kernel(*({**columns, axis.symbol: points[:, None]}).values())
                sizes = _for_curvature(points, np.real(values))
            beaten = sizes < 2 * np.gradient(points)
            sizes = np.clip(_between_jumps(points, sizes, switches), _FINEST * axis.length, coarsest)
            if beaten.sum() < 3 or count * values.shape[1] >= _FINEST_SCAN:
                return Spacing(axis, points, sizes)
            count *= 4

    def _lines(self, datum: sympy.Expr, fixed: dict[sympy.Symbol, float], along: Axis) -> np.ndarray:
        """A row of coordinates for each line of the scan."""
        free = [
            a for a in self._axes if a is not along and a.symbol not in fixed and datum.has_free(a.symbol)
        ]
        if not free:
            return np.array([[fixed.get(axis.symbol, axis.lower) for axis in self._axes]])
        shares = spread_evenly(_PLAIN_LINES, len(free), 0.37)
        plain = [[axis.lower + axis.length * s for axis, s in zip(free, row, strict=True)] for row in shares]
        marks = [[*_landmarks(datum, axis)] or [at] for axis, at in zip(free, plain[0], strict=True)]
        rows = [*plain, *itertools.islice(itertools.product(*marks), _MOST_LINES)]
        places = [fixed | {axis.symbol: at for axis, at in zip(free, row, strict=True)} for row in rows]
        return np.array([[place.get(axis.symbol, axis.lower) for axis in self._axes] for place in places])


def _is_power(node: sympy.Expr) -> bool:
    base, exponent = node.as_base_exp()
    return base.is_Symbol and exponent.is_number


def _landmarks(datum: sympy.Expr, axis: Axis) -> np.ndarray:
    """The breaks, and the roots of the linear parts of a formula: the centres of its bumps and fronts."""
    roots = [0.0, *anchors_of(axis)[1:-1]]
    for node in datum.atoms(sympy.Add):
        constant, rest = node.as_independent(axis.symbol, as_Add=True)
        slope, variable = rest.as_independent(axis.symbol, as_Add=False)
        if variable == axis.symbol and (root := -constant / slope).is_number and root.is_real:
            roots.insert(0, float(root))
    within = dict.fromkeys(root for root in roots if axis.lower <= root <= axis.upper)
    return np.array(list(within)[:_MOST_LANDMARKS])


def _for_curvature(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The distance over which curvature changes the values, a column for each line, by their range."""
    finite = np.where(np.isfinite(values), values, np.nan)
    spread = np.fmax.reduce(finite, axis=None) - np.fmin.reduce(finite, axis=None)
    spread = max(spread, _NOISE**0.5 * np.fmax.reduce(np.abs(finite), axis=None))
    gaps = np.diff(points)[:, None]
    bends = np.abs(np.diff(np.diff(finite, axis=0) / gaps, axis=0)) / spread - _NOISE * (
        1 / gaps[1:] + 1 / gaps[:-1]
    )
    curvature = np.pad(np.fmax(2 * bends / (gaps[1:] + gaps[:-1]), 0), ((2, 2), (0, 0)))
    # A jump or a kink shows at two points only, and no spacing resolves it.
    lasting = np.minimum(np.minimum(curvature[2:], curvature[:-2]), curvature[1:-1])
    return 1 / np.sqrt(lasting.max(axis=1))


def _between_jumps(points: np.ndarray, sizes: np.ndarray, switches: list[np.ndarray]) -> np.ndarray:
    """The sizes, made small enough for a few cells to fit between any two jumps along a line."""
    changes = [
        np.diff(np.asarray(each, dtype=float), axis=0) != 0
        for each in switches
        if np.shape(each)[:1] == points.shape and np.ndim(each) == 2
    ]
    for line in functools.reduce(np.logical_or, changes).T if changes else ():
        # A step takes a value of its own right on the jump, which then shows twice.
        for lower, upper in itertools.pairwise(np.flatnonzero(line & ~np.roll(line, 1))):
            width = points[upper + 1] - points[lower]
            sizes[lower : upper + 2] = np.minimum(sizes[lower : upper + 2], width / _CELLS_BETWEEN_JUMPS)
    return sizes
