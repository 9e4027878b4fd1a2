"""Which expression each row of a box holds: conditions and joints take rows, and equations keep the rest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import sympy

from symbpinn.analysis.jumps import flux_through
from symbpinn.fd.box import Box
from symbpinn.fd.form import Form
from symbpinn.fd.kernel import JUMPS, KINKS
from symbpinn.fd.sites import BEND, DIFFERENCE, Nodes, Quadrature, bends_of
from symbpinn.fd.stabilisers import along, is_pressure, orientation
from symbpinn.fd.terms import Slot, Term, into_rows
from symbpinn.model.errors import unsupported
from symbpinn.model.system import Constraint, Place
from symbpinn.numerics.geometry import on_place

Balance = Callable[[str, Nodes, np.ndarray], list[Term]]
"""The terms of a field's equation, from its nodes and the row of each (negative where it does not hold)."""


class _Spare(NamedTuple):
    name: str
    upper: bool
    row: int


class Placing:
    def __init__(self, form: Form, box: Box, balance: Balance) -> None:
        self._form, self._box = form, box
        self.rows = np.arange(box.size)
        """The row to which the equation at each unknown's node is added."""
        anywhere = form.is_balanced_line and (
            form.is_one_coordinate or len(form.conditions) == len(self._spare_rows())
        )
        self.terms = [
            *(self._anywhere() if anywhere else self._sides()),
            *self._joints(),
            *self._singular_ends(),
        ]
        for name, equation in form.equations.items():
            site = self._site(form.axes[name], equation.place)
            rows = self.rows[box.blocks[name]]
            if name in form.multipliers or equation.place.fixed or not form.axes[name]:
                self.terms.append(self._term(equation.residual, site, rows))
            else:
                self.terms += balance(name, site, rows)
        self.terms += [*self._integrals(), *self._bends()]

    def interiors(self) -> dict[str, tuple[np.ndarray, ...]]:
        """If each equation holds on a product of sets of nodes, those sets."""
        found = {}
        for name, block in self._box.blocks.items():
            holds = (self.rows[block] >= 0).reshape(self._box.shape(name))
            ranks = range(holds.ndim)
            masks = tuple(np.asarray(holds.any(axis=tuple(set(ranks) - {k}))) for k in ranks)
            if holds.ndim > 1:
                # A pressure's own block says nothing of how it acts.
                if not holds[np.ix_(*masks)].all() or (
                    name in self._form.equations and is_pressure(self._form, name)
                ):
                    return {}
                found[name] = masks
        return found

    def _term(self, expression: sympy.Expr, site: Nodes, rows: np.ndarray, sign: float = 1.0) -> Term:
        return Term(self._form.flat(expression), site, into_rows(rows, self._box.size, sign))

    def _fixed(self, place: Place) -> dict[int, int]:
        space = self._form.words.space
        values = {space.index(symbol): value for symbol, value in place.fixed if symbol in space}
        return {k: self._box.lines[k].nearest(value) for k, value in values.items()}

    def _site(self, axes: tuple[int, ...], place: Place) -> Nodes:
        return self._box.select(axes, self._fixed(place))

    def _claim(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that are still free, which are then no longer."""
        claimed = np.where((rows >= 0) & (self.rows[rows] >= 0), rows, -1)
        self.rows[claimed[claimed >= 0]] = -1
        return claimed

    def _height(self, condition: Constraint) -> int:
        slots = self._form.slots(condition.residual)
        return max((sum(slot.orders) for slot in slots), default=0)

    def _sides(self) -> Iterator[Term]:
        """A field's first condition on a side takes the rows there, and each further one the next layer.

        Where conditions meet, the one with the lowest derivative has the node.
        """
        layered = []
        depths: dict[tuple[str, int, int], np.ndarray] = {}
        for condition, holds in self._split_by_place(sorted(self._form.conditions, key=self._height)):
            name = str(condition.field)
            site = self._site(self._form.axes[name], condition.place)
            axis, node = next(iter(self._fixed(condition.place).items()))
            if axis not in self._form.axes[name]:
                raise unsupported(f"finite differences cannot impose this on '{name}'", span=condition.span)
            if (idle := self._idle_field(name, axis, condition)) and (name, axis, node) in depths:
                # At a corner these conditions repeat the other side's, and also give the twist twice over.
                for k in (k for k in self._form.axes[name] if k != axis and not self._box.lines[k].wraps):
                    holds = holds & (
                        np.minimum(site.index[k], len(self._box.lines[k]) - 1 - site.index[k]) > (k < axis)
                    )
                name = idle
            depth = depths.setdefault((name, axis, node), np.zeros(site.count, dtype=int))
            for layer in np.unique(depth[holds]).tolist():
                rows = site.rows(name, axis, -layer if node else layer)
                layered.append((layer, condition, site, np.where(holds & (depth == layer), rows, -1)))
            depth += holds
        for _, condition, site, rows in sorted(layered, key=lambda each: each[0]):
            yield self._term(condition.residual, site, self._claim(rows))

    def _idle_field(self, name: str, axis: int, condition: Constraint) -> str | None:
        """If a second-order field has two conditions on a side, another that has none: a vorticity, say."""
        form = self._form
        here = [each.field for each in form.conditions if each.place == condition.place]
        if here.count(name) < 2 or form.order(name, axis) > 2:
            return None
        taken = {each.field for each in form.conditions if each.place.fixed == condition.place.fixed}
        idle = (
            other
            for other in form.original.names
            if other not in taken and form.axes[other] == form.axes[name]
        )
        return max(idle, key=lambda other: form.order(other, axis), default=None)

    def _split_by_place(self, conditions: list[Constraint]) -> Iterator[tuple[Constraint, np.ndarray]]:
        """Each condition with the nodes of its side at which it holds.

        Parts of a side are closed, so at a node where two meet, no more hold than do beside it.
        """
        system = self._form.system
        counts: dict[tuple, np.ndarray] = {}
        masks = []
        for condition in conditions:
            site = self._site(self._form.axes[str(condition.field)], condition.place)
            holds = np.ones(site.count, dtype=bool)
            if condition.place.where is not sympy.true:
                rest = np.tile([axis.lower for axis in system.axes[len(system.space) :]], (site.count, 1))
                holds = on_place(system, condition.place, np.hstack([site.points, rest]))
            masks.append(holds & ~self._flows_out(condition, site))
        for condition, holds in zip(conditions, masks, strict=True):
            name, (axis, _) = str(condition.field), next(iter(self._fixed(condition.place).items()))
            count = counts.setdefault((name, condition.place.fixed), np.zeros(len(holds), dtype=int))
            if condition.place.where is not sympy.true:
                holds = holds & (count < max((self._form.order(name, axis) + 1) // 2, 1))
            count += holds
            yield condition, holds

    def _flows_out(self, condition: Constraint, site: Nodes) -> np.ndarray:
        """Where a given flow carries the field out through a side. A value imposed there would reflect."""
        form, name = self._form, str(condition.field)
        axis = next(iter(self._fixed(condition.place)))
        slopes, nowhere = form.coefficients(name), np.zeros(site.count, dtype=bool)
        across = [slot for slot in slopes if slot.orders[axis]]
        if across != [along(form, name, axis, 1)] or (sign := orientation(form, name)) is None:
            return nowhere
        outflow = sign * slopes[across[0]] * condition.place.normal[axis]
        return (
            form.kernel(outflow).fixed(site) > 0 if form.words.is_data(outflow, form.words.space) else nowhere
        )

    def _anywhere(self) -> Iterator[Term]:
        """Each condition on a line takes the spare row that suits it best. An end that is left needs none."""
        spare = self._spare_rows()
        if len(spare) < len(self._form.conditions):
            raise unsupported(
                f"these equations take {len(spare)} conditions, and there are {len(self._form.conditions)}",
                "finite differences cannot tell which of them to leave out",
            )
        for condition in self._form.conditions:
            name, upper = self._wanted(condition)
            misfits = [(each.upper != upper, each.name != name) for each in spare]
            rows = np.array([spare.pop(misfits.index(min(misfits))).row])
            yield self._term(condition.residual, self._site((), condition.place), self._claim(rows))

    def _wanted(self, condition: Constraint) -> tuple[str, bool]:
        """The condition's field, and whether it stands at the upper end of the line."""
        return str(condition.field), self._fixed(condition.place).get(0) == len(self._box.lines[0]) - 1

    def _spare_rows(self) -> list[_Spare]:
        """On a line, each equation gives up rows evenly at both ends, wherever the conditions stand.

        Rows from one end only would leave the parasitic modes of a wide stencil free at the other.
        """
        form, spare = self._form, []
        wanted = [self._wanted(each) for each in form.conditions]
        for name in (name for name in form.original.names if form.axes[name]):
            block, upper_first = (
                self._box.blocks[name],
                wanted.count((name, True)) > wanted.count((name, False)),
            )
            for k in range(form.order(name, 0)):
                upper = bool(k % 2) != upper_first
                spare.append(_Spare(name, upper, block.stop - 1 - k // 2 if upper else block.start + k // 2))
        return spare

    def _singular_ends(self) -> Iterator[Term]:
        """Where an equation is infinite and has no condition, as at a pole, the solution is merely smooth."""
        form, box = self._form, self._box
        for name in form.original.names:
            kernel = form.kernel(form.flat(form.equations[name].residual)) if form.axes[name] else None
            for axis in (k for k in form.axes[name] if not box.lines[k].wraps):
                for site in (
                    box.select(form.axes[name], {axis: end}) for end in (0, len(box.lines[axis]) - 1)
                ):
                    if kernel and (self.rows[rows := site.rows(name)] >= 0).any():
                        infinite = ~np.isfinite(sum(kernel.known(site), np.zeros((site.count, 1))))[:, 0]
                        smooth = form.words.symbol(along(form, name, axis, 1, kind=DIFFERENCE))
                        yield Term(
                            smooth, site, into_rows(self._claim(np.where(infinite, rows, -1)), box.size)
                        )

    def _joints(self) -> Iterator[Term]:
        """Across a cut, an equation of order m keeps m quantities continuous: its flux, and so on down."""
        for axis, line in enumerate(self._box.lines):
            for name in self._form.original.names if line.joints else ():
                quantities = self._continuous(name, axis) if axis in self._form.axes[name] else []
                for joint in line.joints if quantities else ():
                    yield from self._joint(name, axis, joint, quantities)

    def _continuous(self, name: str, axis: int) -> list[sympy.Expr]:
        form = self._form
        quantities = [form.equations[name].residual]
        for _ in range(form.order(name, axis)):
            quantities.append(
                flux_through(form.system, quantities[-1], {form.words.space[axis]: sympy.S.One})
            )
        return quantities[:0:-1]

    def _joint(
        self, name: str, axis: int, joint: tuple[int, int], quantities: list[sympy.Expr]
    ) -> Iterator[Term]:
        sites = [self._box.select(self._form.axes[name], {axis: node}) for node in joint]
        for k, quantity in enumerate(quantities):
            rows = self._claim(sites[k % 2].rows(name, axis, (k // 2) * (1 if k % 2 else -1)))
            yield from (
                self._term(quantity, site, rows, sign) for site, sign in zip(sites, (-1, 1), strict=True)
            )
        if len(quantities) % 2:
            # One side has given up a row more than the other, so the two share the equation there.
            facing = sites[1].rows(name, axis, len(quantities) // 2)
            self.rows[rows[rows >= 0]] = self.rows[facing[rows >= 0]]

    def _integrals(self) -> Iterator[Term]:
        form, box = self._form, self._box
        for name, integrand, over in form.integrals:
            flat = form.flat(integrand)
            rough = [
                k for k in over if any(node.has(form.words.space[k]) for node in flat.atoms(*JUMPS, *KINKS))
            ]
            site = Quadrature(box, {*form.axes[name], *over}, over, rough)
            yield Term(flat, site, into_rows(site.rows(name), box.size, -site.measure))
            value = form.words.symbol(Slot(name, (0,) * len(box.lines)))
            yield Term(value, box.site(name), into_rows(box.site(name).rows(name), box.size))

    def _bends(self) -> Iterator[Term]:
        words, box = self._form.words, self._box
        for name in (name for name in box.axes if bends_of(name) in box.axes):
            site, own = box.site(name), bends_of(name)
            gap = words.symbol(Slot(own, (0,))) - words.symbol(Slot(name, (2,), kind=BEND))
            yield Term(gap, site, into_rows(site.rows(own), box.size))
