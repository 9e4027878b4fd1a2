"""Which expression each row of a cloud holds.

A surface node has a row for its own unknown and may have one for a ghost's. A value condition takes the first
and needs no ghost. A condition on a derivative takes the ghost's, so that the equation holds at the wall too.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import sympy

from symbpinn.analysis.jumps import flux_through
from symbpinn.fd.curved.cloud import Cloud, Spots
from symbpinn.fd.curved.nodes import Layout
from symbpinn.fd.curved.support import Support
from symbpinn.fd.curved.terrain import Terrain
from symbpinn.fd.form import Form
from symbpinn.fd.terms import Slot, Term, into_rows
from symbpinn.model.system import Constraint, Place
from symbpinn.numerics.geometry import on_place


class Claim(NamedTuple):
    """A condition holds at these surface nodes, in the rows of a field's unknowns or of their ghosts."""

    condition: Constraint
    nodes: np.ndarray
    field: str
    on_ghosts: bool


def order_of(form: Form, expression: sympy.Expr, name: str) -> int:
    """That of the highest derivative in space of a field, or -1 if the field is absent."""
    slots = form.slots(expression)
    return max((sum(slot.orders) for slot in slots if slot.field == name), default=-1)


def claims_of(form: Form, terrain: Terrain, layout: Layout) -> list[Claim]:
    """Where conditions overlap, those with the lowest derivatives hold."""
    feet, holds = terrain.frame.to_system(layout.feet), {}
    for condition in form.conditions:
        sheets = [k for k, sheet in enumerate(terrain.sheets) if sheet.place.normal == condition.place.normal]
        holds[condition] = np.isin(layout.sheets, sheets) & on_place(terrain.system, condition.place, feet)
    orders = {name: order_of(form, form.equations[name].residual, name) for name in form.original.names}
    free = {name: np.ones((2, len(feet)), dtype=bool) for name in orders}
    claims = []

    def claim(constraint: Constraint, name: str, wanted: np.ndarray) -> None:
        """`wanted` has a row for the nodes' own rows, and one for their ghosts'."""
        for on_ghosts, taken in zip((False, True), wanted & free[name], strict=True):
            claims.extend([Claim(constraint, np.flatnonzero(taken), name, on_ghosts)] * bool(taken.any()))
        free[name] &= ~wanted

    for condition in sorted(holds, key=lambda each: order_of(form, each.residual, str(each.field))):
        name = str(condition.field)
        first = holds[condition] & free[name].all(axis=0)
        ghostly = _needs_ghost(form, condition, holds) & (orders[name] >= 2)
        further = holds[condition] & ~first & (order_of(form, condition.residual, name) > 0)
        claim(condition, name, np.array([first & ~ghostly, first & ghostly]) | further)
    # A plate written as two equations has both conditions on one field, whose equation moves to the other.
    for name, other in itertools.permutations((name for name in orders if orders[name] == 2), 2):
        moved = ~free[name].any(axis=0) & free[other].all(axis=0)
        claim(form.equations[name], other, np.array([moved, np.zeros_like(moved)]))
    return claims


def _needs_ghost(form: Form, condition: Constraint, holds: Mapping[Constraint, np.ndarray]) -> np.ndarray:
    """Where the condition differentiates its field, or joins it to others in a condition that does."""
    name = str(condition.field)
    fields = {slot.field for slot in form.slots(condition.residual)}
    related = holds if len(fields) > 1 else [condition]
    pulling = [holds[each] for each in related if order_of(form, each.residual, name) > 0]
    return np.any([np.zeros_like(holds[condition]), *pulling], axis=0)


class Rows:
    def __init__(self, form: Form, terrain: Terrain, layout: Layout, cloud: Cloud) -> None:
        self._form, self._terrain, self._layout, self._cloud = form, terrain, layout, cloud
        self._everywhere = Spots(cloud, np.arange(len(cloud.nodes)), averaged=not terrain.materials.switches)
        self._sites: dict[bytes, Spots] = {}

    def equation(self, name: str, flat: sympy.Expr, claims: list[Claim]) -> Term:
        """On an interface it holds on both sides; twins that share a row put one side's in a ghost's."""
        support, nodes = self._support(name), self._cloud.nodes
        rows = self._rows(name, np.arange(len(nodes)), on_ghosts=False)
        if support.continuous:
            later = np.flatnonzero(nodes.twins < np.arange(len(nodes)))
            rows[later] = self._rows(name, later, on_ghosts=True)
        for claim in claims:
            if claim.field == name and not claim.on_ghosts:
                rows[claim.nodes] = -1
        return Term(flat, self._everywhere, into_rows(rows, self._cloud.size))

    def condition(self, claim: Claim, flat: sympy.Expr) -> Term:
        rows = self._rows(claim.field, claim.nodes, claim.on_ghosts)
        return Term(flat, self._site(claim.nodes), into_rows(rows, self._cloud.size))

    def fluxes(self, name: str, residual: sympy.Expr) -> Iterator[Term]:
        """The flux through an interface is the same on both its sides."""
        twins, sheets = self._cloud.nodes.twins, self._layout.sheets
        earlier = np.flatnonzero(twins > np.arange(len(twins)))
        for number in np.unique(sheets[earlier]).tolist():
            normal = dict(zip(self._form.words.space, self._terrain.sheets[number].place.normal, strict=True))
            flux = self._form.flat(flux_through(self._form.system, residual, normal))
            own = earlier[sheets[earlier] == number]
            rows = self._rows(name, own, on_ghosts=True)
            for side, sign in ((own, 1.0), (twins[own], -1.0)):
                yield Term(flux, self._site(side), into_rows(rows, self._cloud.size, sign))

    def lumped(self, name: str, flat: sympy.Expr, place: Place) -> Term:
        """The one row of a field that does not vary in space, at the point of its place if it has one."""
        nodes = self._cloud.nodes
        fixed = dict(place.fixed)
        somewhere = nodes.frame.to_user(nodes.points[-1])
        point = [fixed.get(symbol, at) for symbol, at in zip(self._form.words.space, somewhere, strict=True)]
        beside = nodes.frame.to_frame(np.array([point]))
        site = Spots(self._cloud, nodes.anchors(beside), beside)
        return Term(flat, site, into_rows(np.array([self._cloud.blocks[name].start]), self._cloud.size))

    def integral(self, name: str, flat: sympy.Expr, measures: np.ndarray) -> list[Term]:
        """`measures` has a weight for each node."""
        cloud, row = self._cloud, self._cloud.blocks[name].start
        value = self._form.words.symbol(Slot(name, (0,) * cloud.nodes.frame.dimensions))
        total = Term(flat, self._everywhere, into_rows(np.full(len(measures), row), cloud.size, -measures))
        return [total, Term(value, cloud.site(name), into_rows(np.array([row]), cloud.size))]

    def _support(self, name: str) -> Support:
        support = self._cloud.supports[name]
        assert support
        return support

    def _rows(self, name: str, nodes: np.ndarray, on_ghosts: bool) -> np.ndarray:
        support = self._support(name)
        entries = len(support.nodes) + np.searchsorted(support.haunted, nodes) if on_ghosts else nodes
        return self._cloud.blocks[name].start + support.numbers[entries]

    def _site(self, anchors: np.ndarray) -> Spots:
        feet = self._layout.feet[anchors]
        beside = None if np.array_equal(feet, self._cloud.nodes.points[anchors]) else feet
        return self._sites.setdefault(anchors.tobytes(), Spots(self._cloud, anchors, beside))
