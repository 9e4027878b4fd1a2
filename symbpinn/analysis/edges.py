"""The edge of a region as smooth pieces, and what a formula comes to on one piece."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from symbpinn.analysis.switches import smooth, zeros
from symbpinn.model.system import Axis, Place, System
from symbpinn.numerics.cover import cover
from symbpinn.numerics.geometry import on_place, sample
from symbpinn.numerics.pointwise import differentiate
from symbpinn.numerics.regions import level, level_of, region, relations_in, slack

_SAMPLES = 48
# How far off a piece its two sides are looked at, in units of the slack.
_STEP_ASIDE = 10


def flat_piece(system: System, axis: Axis, value: float, outward: int) -> Place:
    normal = tuple(sympy.Integer(outward * (other.symbol == axis.symbol)) for other in system.space)
    return Place(fixed=((axis.symbol, value),), normal=normal)


def curved_piece(system: System, surface: sympy.Expr) -> Place:
    gradient = [differentiate(surface, axis.symbol) for axis in system.space]
    length = sympy.sqrt(sympy.Add(*(slope**2 for slope in gradient)))
    return Place(surface=surface, normal=tuple(slope / length for slope in gradient))


class Edges:
    """Answers questions about pieces of surfaces in a system's box."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._box = system.uncut
        self._samples: dict[Place, np.ndarray] = {}
        self._decide = functools.cache(self._decision)
        self._domain = smooth(system.domain)

    def walls(self) -> tuple[Place, ...]:
        sides = [
            flat_piece(self.system, axis, value, outward)
            for axis in self.system.space
            for value, outward in ((axis.lower, -1), (axis.upper, 1))
            if not axis.periodic and not (axis.radial and value == 0)
        ]
        return (*filter(self.is_real, sides), *self.of_region(self.system.domain))

    def of_region(self, formula: sympy.Basic) -> Iterator[Place]:
        """The pieces of a region's edge that lie within the box, with normals that point out of it."""
        formula = smooth(formula)
        seen: list[Place] = []
        for relation in relations_in(formula):
            for pair in self._both_ways(level_of(relation)):
                points = self._points(pair[0])
                if not len(points) or any(on_place(self._box, other, points).all() for other in seen):
                    continue
                seen.append(pair[0])
                for piece in pair:
                    beyond = smooth(~self.restrict(formula, piece, side=1))
                    if self._meets(piece, beyond & self.restrict(formula, piece, side=-1)):
                        yield dataclasses.replace(piece, where=beyond)

    def is_real(self, place: Place) -> bool:
        """Whether the place has more of the domain than a touch."""
        piece = dataclasses.replace(place, where=sympy.true)
        domain = self.restrict(self._domain, piece, side=-1 if place.normal else 0)
        return self._meets(piece, domain & place.where)

    def restrict(self, formula: Any, piece: Place, side: int = 0) -> Any:
        """The formula on the piece (side 0), just outside it (1) or just inside it (-1).

        Comparisons that have one value all over the piece, but for its rim, give way to that value.
        """
        piece = dataclasses.replace(piece, where=sympy.true)
        return sympy.S(
            formula.xreplace({each: self._decide(each, piece, side) for each in relations_in(formula)})
        )

    def _decision(self, relation: Any, piece: Place, side: int) -> Any:
        function, points = level(self._box, level_of(relation)), self._points(piece)
        coincides = bool(function.vanishes(points).all())
        if isinstance(relation, sympy.Eq | sympy.Ne):
            return sympy.S(coincides == isinstance(relation, sympy.Eq))
        if coincides and not side:
            return sympy.S("=" in relation.rel_op)
        if coincides:
            normals = np.zeros(points.shape)
            for k, entry in enumerate(piece.normal):
                normals[:, k] = level(self._box, entry)(points)
            steps = side * _STEP_ASIDE * np.abs(normals) @ slack(self._box)
            return sympy.S(bool(np.mean(function(points + steps[:, None] * normals) < 0) > 0.5))
        low, high = function.bounds(*cover(self._box, piece))
        return sympy.true if (high <= 0).all() else sympy.false if (low >= 0).all() else relation

    def _meets(self, piece: Place, formula: Any) -> bool:
        if formula in (sympy.true, sympy.false):
            return bool(formula)
        points = self._points(dataclasses.replace(piece, where=formula))
        return bool(region(self._box, formula).surrounds(points).any())

    def _points(self, place: Place) -> np.ndarray:
        if place not in self._samples:
            self._samples[place] = sample(self._box, place, _SAMPLES, np.random.default_rng(0))
        return self._samples[place]

    def _both_ways(self, function: sympy.Expr) -> list[tuple[Place, Place]]:
        system = self.system
        axes = [axis for axis in system.space if axis.symbol in function.free_symbols]
        if len(axes) > 1:
            return [(curved_piece(system, function), curved_piece(system, -function))]
        return [
            (flat_piece(system, axis, value, 1), flat_piece(system, axis, value, -1))
            for axis in axes
            for value in zeros(system, function, axis.symbol)
        ]
