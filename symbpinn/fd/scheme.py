"""High-order stencils on a box, with cuts where the equations' coefficients jump."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import sympy

from symbpinn.fd import adaptation, spacing, traits
from symbpinn.fd.box import Box, apply_along
from symbpinn.fd.form import Form
from symbpinn.fd.placing import Placing
from symbpinn.fd.sites import Nodes, bends_of
from symbpinn.fd.solution import GridSolution
from symbpinn.fd.spacing import Spacing
from symbpinn.fd.stabilisers import stabilised
from symbpinn.fd.survey import Survey
from symbpinn.fd.terms import Discretisation, Mesh, Term, into_rows
from symbpinn.model.settings import FdSettings

# The closures of third and fourth derivatives are stable up to the lower of these orders only.
_ORDER, _TOUCHY_ORDER = 8, 6
# By the number of space dimensions, the refinement from grid to grid.
_RATIOS = (1.0, 1.7, 1.45, 1.35)
# A clean jump has an eighth difference of 0.14 times its largest possible value, and a lone spike of 0.27.
_JAGGED = 0.17


class BoxScheme:
    first_cells = (1, 20, 11, 9)
    """By the number of space dimensions."""
    most_refinement = 8.0

    def __init__(self, form: Form, survey: Survey, settings: FdSettings) -> None:
        self.form, self._survey, self._points = form, survey, settings.points
        self._space = form.system.space
        self.ratio = _RATIOS[len(self._space)]
        self.growth = self.ratio ** len(self._space)
        self.cuts = [traits.is_cut(form, axis) for axis in range(len(self._space))]
        self._touchy = any(
            form.order(name, k) > 2 and (cut or not self._space[k].periodic)
            for k, cut in enumerate(self.cuts)
            for name in form.original.names
        )
        self.order = 2 * math.ceil((settings.order or (_TOUCHY_ORDER if self._touchy else _ORDER)) / 2)

    @functools.cached_property
    def equations(self) -> dict[str, sympy.Expr]:
        return stabilised(self.form)

    def first(self) -> Box:
        spacings = []
        for axis, cut in zip(self._space, self.cuts, strict=True):
            if self._points:
                wanted = spacing.even(axis, self._points / self.ratio**2)
            else:
                wanted = self._survey.spacing(axis, axis.length / self.first_cells[len(self._space)])
            wanted = spacing.roomy(wanted, self.order if cut else 2)
            if axis.periodic or len(spacing.anchors_of(axis)) > 2:
                wanted = Spacing(
                    axis, wanted.points, np.minimum(wanted.sizes, axis.length / (self.order + 4))
                )
            spacings.append(wanted.graded())
        return self.box(spacings)

    def finer(self, mesh: Mesh, solution: GridSolution | None, spreads: np.ndarray) -> Box:
        assert isinstance(mesh, Box)
        if solution is None or self._points or not self._space:
            spacings = adaptation.evenly_finer(mesh, self.ratio)
        else:
            spacings = adaptation.adapted(mesh, solution, spreads, self.ratio, self.most_refinement)
        # Continuation in pseudo-time works worse with the bends, so they wait until there is a good guess.
        bent = self.form.is_one_coordinate and (solution is not None or mesh.axes != self.form.axes)
        names = self.form.original.names
        return self.box(spacings, [name for name in names if bent and self.form.order(name, 0) > 2])

    def discretise(self, mesh: Mesh) -> Discretisation:
        assert isinstance(mesh, Box)
        placing = Placing(self.form, mesh, self.balance)

        def sketch() -> list[Term]:
            return Placing(self.form, mesh.at_order(2), self.balance).terms

        sketched = sketch if len(self._space) > 1 else None
        jagged = functools.partial(_is_jagged, mesh) if self._space else None
        return Discretisation(mesh, placing.terms, sketched, placing.interiors(), jagged)

    def balance(self, name: str, site: Nodes, rows: np.ndarray) -> list[Term]:
        return [Term(self.equations[name], site, into_rows(rows, site.box.size))]

    def box(self, spacings: list[Spacing], bent: Sequence[str] = ()) -> Box:
        if self._touchy:
            spacings = [spacing.levelled(each, cut) for each, cut in zip(spacings, self.cuts, strict=True)]
        lines = [spacing.lay(each, self.order, cut) for each, cut in zip(spacings, self.cuts, strict=True)]
        return Box(lines, self.form.axes | {bends_of(name): (0,) for name in bent}, spacings)


def _is_jagged(box: Box, state: np.ndarray) -> bool:
    for name, axes in box.axes.items():
        values = state[box.blocks[name]]
        for rank, line in enumerate(box.lines[k] for k in axes):
            shaped = values.reshape(math.prod(box.shape(name)[:rank]), len(line), -1)
            inner = apply_along(line.differences(line.order), shaped)[:, line.order // 2 : -line.order // 2]
            if np.abs(inner).max() > _JAGGED * 2**line.order * max(
                np.ptp(values), 1e-6 * np.abs(values).max()
            ):
                return True
    return False
