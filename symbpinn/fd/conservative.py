"""Second-order finite volumes on a box, for the shocks and fronts that the chain rule would misplace."""

import dataclasses
import functools

import numpy as np
import sympy

from symbpinn.fd.box import Box
from symbpinn.fd.faces import Faces
from symbpinn.fd.fluxes import Balances
from symbpinn.fd.form import Form
from symbpinn.fd.scheme import BoxScheme
from symbpinn.fd.sites import Nodes
from symbpinn.fd.stabilisers import stabilised
from symbpinn.fd.survey import Survey
from symbpinn.fd.terms import Discretisation, Mesh, Term, into_rows
from symbpinn.model.settings import FdSettings


class ConservativeScheme(BoxScheme):
    # A second-order scheme needs more cells, and gains less from each refinement.
    first_cells = (1, 64, 24, 12)

    def __init__(self, form: Form, survey: Survey, settings: FdSettings) -> None:
        super().__init__(form, survey, dataclasses.replace(settings, order=2))
        self.cuts = [False] * len(self.cuts)
        self.balances = Balances(form)
        if self.balances.is_explicit:
            # The smallest cell sets the step, and a front must meet ever smaller cells all along its path.
            self.most_refinement = self.ratio

    @functools.cached_property
    def equations(self) -> dict[str, sympy.Expr]:
        return stabilised(self.form, self.balances.rests)

    @functools.cached_property
    def face_fluxes(self) -> dict[str, list[sympy.Expr]]:
        balances = self.balances
        return {
            name: [balances.at_face(name, each) for each in found] for name, found in balances.fluxes.items()
        }

    def discretise(self, mesh: Mesh) -> Discretisation:
        assert isinstance(mesh, Box)
        paces = []
        if self.balances.is_explicit:
            for name, block in mesh.blocks.items():
                scatter = into_rows(np.arange(block.start, block.stop), mesh.size)
                paces += [Term(self._paces[name, axis], mesh.site(name), scatter) for axis in mesh.axes[name]]
        return dataclasses.replace(super().discretise(mesh), sketch=None, unresolved=None, paces=paces)

    def balance(self, name: str, site: Nodes, rows: np.ndarray) -> list[Term]:
        terms = super().balance(name, site, rows)
        for (axis, factor, _), flux in zip(self.balances.fluxes[name], self.face_fluxes[name], strict=True):
            faces = site.box.shared((Faces, site, axis), functools.partial(Faces, site, axis))
            terms.append(
                Term(flux, faces, faces.divergence(name, rows, self.form.kernel(factor).fixed(site)))
            )
        return terms

    @functools.cached_property
    def _paces(self) -> dict[tuple[str, int], sympy.Expr]:
        return {(name, k): self.balances.pace(name, k) for name, axes in self.form.axes.items() for k in axes}
