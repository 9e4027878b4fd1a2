"""Chooses the scheme from the equations."""

import copy
import dataclasses
import functools

import numpy as np
import sympy

from symbpinn.fd import traits
from symbpinn.fd.conservative import ConservativeScheme
from symbpinn.fd.discrete import Discrete
from symbpinn.fd.form import Form
from symbpinn.fd.scheme import BoxScheme
from symbpinn.fd.sliding import softened
from symbpinn.fd.solution import GridSolution
from symbpinn.fd.survey import Survey
from symbpinn.fd.terms import Mesh, Scheme
from symbpinn.model.fit import Fit
from symbpinn.model.settings import FdSettings
from symbpinn.model.system import System

# A field that comes this close to zero, as a share of its largest value, may have a front there.
_NEARLY_ZERO = 1e-3


class Plan:
    """All the work that does not depend on the mesh. `fit` has values for unknowns and `vary` parameters."""

    def __init__(self, system: System, settings: FdSettings, fit: Fit | None = None) -> None:
        self.form, self.settings = Form(system), settings
        self._lumped = functools.cache(
            lambda: Discrete(self.form, self.scheme.discretise(self.scheme.first()))
        )
        self._choose(fit)

    def with_values(self, fit: Fit) -> "Plan":
        """The same for other values. It shares the work on the equations."""
        other = copy.copy(self)
        other._choose(fit)
        return other

    def _choose(self, fit: Fit | None) -> None:
        time = self.form.original.time
        self.fit, self.survey = fit, Survey(self.form, fit)
        self.timing = self.survey.spacing(time, time.length).graded() if time else None
        self.scheme = self._scheme()

    def chosen_mesh(self) -> Mesh:
        """The one that `fd.points` asks for, which is the third, or else the first."""
        mesh = self.scheme.first()
        for _ in range(2 if self.settings.points else 0):
            mesh = self.scheme.finer(mesh, None, np.empty(0))
        return mesh

    def discrete(self, mesh: Mesh, softness: float = 0.0) -> Discrete:
        """With any `softness`, switches on the solution become ramps of that relative width."""
        if self.form.system.space or softness:
            given = self.scheme.discretise(mesh)
            if softness:
                terms = [
                    t._replace(expression=softened(self.form, t.expression, softness)) for t in given.terms
                ]
                given = dataclasses.replace(given, terms=terms)
            discrete = Discrete(self.form, given).with_values(self.fit)
        else:
            discrete = self._lumped().with_values(self.fit)
        discrete.timing = self.timing
        return discrete

    @property
    def is_provisional(self) -> bool:
        """Whether the scheme is right only as long as the solution is smooth, which it need not be."""
        return type(self.scheme) is BoxScheme and (
            traits.steepens(self.form) or bool(traits.degenerate(self.form))
        )

    @property
    def may_conserve(self) -> bool:
        """Whether face fluxes may hold a front together that breaks the high-order scheme."""
        return type(self.scheme) is BoxScheme and traits.has_nonlinear_transport(self.form)

    def has_front(self, solution: GridSolution) -> bool:
        """Whether a field reaches the value at which it stops diffusing."""
        values = (
            np.abs(solution.history.values[:, solution.mesh.blocks[n]]) for n in traits.degenerate(self.form)
        )
        return any(each.min() < _NEARLY_ZERO * each.max() for each in values)

    def conserve(self) -> None:
        self.scheme = ConservativeScheme(self.form, self.survey, self.settings)

    def _scheme(self) -> Scheme:
        if is_curved(self.form.original):
            from symbpinn.fd import curved

            return curved.scheme(self.form, self.survey, self.settings)
        scheme = BoxScheme(self.form, self.survey, self.settings)
        if traits.needs_fluxes(self.form, scheme.cuts):
            return ConservativeScheme(self.form, self.survey, self.settings)
        return scheme


def is_curved(system: System) -> bool:
    return system.domain is not sympy.true or bool(system.interfaces)
