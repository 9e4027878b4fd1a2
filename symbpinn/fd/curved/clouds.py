"""Ever finer clouds for one problem, and the terms on each."""

import math

import numpy as np

from symbpinn.fd.curved import adaptation, features, interpolant, loads, traits
from symbpinn.fd.curved.cloud import Cloud
from symbpinn.fd.curved.damping import damping
from symbpinn.fd.curved.density import Density
from symbpinn.fd.curved.frame import Frame
from symbpinn.fd.curved.nodes import Layout, lay
from symbpinn.fd.curved.rows import Claim, Rows, claims_of, order_of
from symbpinn.fd.curved.support import Support
from symbpinn.fd.curved.terrain import Terrain
from symbpinn.fd.form import Form
from symbpinn.fd.solution import GridSolution
from symbpinn.fd.stabilisers import is_pressure, stabilised
from symbpinn.fd.survey import Survey
from symbpinn.fd.terms import Discretisation, Mesh, Term
from symbpinn.model.settings import FdSettings
from symbpinn.model.system import Place
from symbpinn.numerics.quadrature import rule

# By the number of dimensions: the degree, the nodes of the first cloud, and their growth from cloud to cloud.
_DEGREES = (0, 6, 6, 6)
_FIRST_NODES = (0, 24, 150, 250)
_GROWTHS = (0, 1.7, 2.0, 2.2)
# The angle by which a surface may turn from node to node; less in a plane flow, for its boundary layers.
_TURN, _TURN_IN_FLOW = 0.4, 0.12
# By the number of dimensions: the level of quadrature beyond which it has more points than any cloud.
_FINEST_QUADRATURE = (0, 8, 6, 3)


class LaidCloud(Cloud):
    """A cloud with what is needed to solve on it. `level` counts the coarser ones before it."""

    def __init__(
        self, layout: Layout, supports: dict[str, Support | None], claims: list[Claim], level: int
    ) -> None:
        super().__init__(layout.nodes, supports)
        self.layout, self.claims, self.level = layout, claims, level


class CloudScheme:
    def __init__(self, form: Form, survey: Survey, settings: FdSettings) -> None:
        traits.check(form)
        self.form, self._survey, self._points = form, survey, settings.points
        self._frame = Frame(form.original, traits.units_of(form))
        self._terrain = Terrain(self._frame, traits.materials_for(form))
        fluxes = [
            each.place.normal for each in form.conditions if order_of(form, each.residual, str(each.field))
        ]
        self._permeable = [
            s for s in self._terrain.sheets if s.kind == "interface" or s.place.normal in fluxes
        ]
        self._damping = {name: damping(form, name) for name in form.original.names}
        self._flows = any(is_pressure(form, name) for name in form.original.names)
        self._cautious = self._flows or any(each != 0 for each in self._damping.values())
        self._orders = {name: traits.highest_order(form, name) for name in form.original.names}
        given = [each.residual for each in (*form.equations.values(), *form.conditions, *form.starts)]
        given += [each.integrand for each in form.integrals]
        slots = [slot for each in given for slot in form.slots(each)]
        self._highest = max(2, *(sum(slot.orders) for slot in slots))
        dimensions = self._frame.dimensions
        self.degree = 2 * math.ceil((settings.order or _DEGREES[dimensions]) / 2) + self._highest - 2
        self.growth = _GROWTHS[dimensions]

    def first(self) -> LaidCloud:
        terrain, dimensions = self._terrain, self._frame.dimensions
        if self._points:
            size = self.growth ** (2 / dimensions) / self._points
        else:
            size = features.plain_spacing(terrain, _FIRST_NODES[dimensions])
        places = dict.fromkeys([*terrain.system.walls, *(each.place for each in self.form.conditions)])
        density = features.for_places(terrain, Density.even(self._frame, size), list(places))
        density = features.for_shape(
            terrain, density, _TURN_IN_FLOW if self._flows and dimensions == 2 else _TURN
        )
        density = features.for_data(terrain, density, self._survey)
        return self._cloud(density, 0)

    def finer(self, mesh: Mesh, solution: GridSolution | None, spreads: np.ndarray) -> LaidCloud:
        assert isinstance(mesh, LaidCloud)
        density = adaptation.adapted(mesh, None if self._points else solution, spreads, self.growth)
        return self._cloud(density, mesh.level + 1)

    def discretise(self, mesh: Mesh) -> Discretisation:
        assert isinstance(mesh, LaidCloud)
        measures = self._measures(mesh) if self.form.integrals else np.empty(0)

        def sketch() -> list[Term]:
            return self._terms(mesh, mesh.at_degree(2), measures)

        sketched = self._highest == 2 and self._frame.dimensions > 1
        return Discretisation(mesh, self._terms(mesh, mesh, measures), sketch if sketched else None)

    def _cloud(self, density: Density, level: int) -> LaidCloud:
        layout = lay(
            self._terrain, loads.resolving(density, level), np.random.default_rng(level), self._permeable
        )
        nodes, claims = layout.nodes, claims_of(self.form, self._terrain, layout)
        twinned = np.flatnonzero(nodes.twins != np.arange(len(nodes)))
        supports: dict[str, Support | None] = dict.fromkeys(self.form.axes)
        shared: dict[tuple[bytes, bool], Support] = {}
        for name in (name for name, axes in self.form.axes.items() if axes):
            continuous = self._orders[name] > 0 and len(twinned) > 0
            ghosts = [claim.nodes for claim in claims if claim.field == name and claim.on_ghosts]
            haunted = np.unique(np.concatenate([twinned if continuous else twinned[:0], *ghosts]))
            support = Support(nodes, haunted, continuous, self.degree, self._highest, self._cautious)
            supports[name] = shared.setdefault((haunted.tobytes(), continuous), support)
        return LaidCloud(layout, supports, claims, level)

    def _terms(self, mesh: LaidCloud, cloud: Cloud, measures: np.ndarray) -> list[Term]:
        form, rows = self.form, Rows(self.form, self._terrain, mesh.layout, cloud)
        residuals = {name: each.residual for name, each in form.equations.items()}
        equations = stabilised(
            form, {name: loads.spread(self._frame, each, mesh.level) for name, each in residuals.items()}
        )
        terms = [rows.condition(claim, form.flat(claim.condition.residual)) for claim in mesh.claims]
        for name, equation in form.equations.items():
            if (support := cloud.supports[name]) is None:
                terms.append(rows.lumped(name, form.flat(equation.residual), equation.place))
                continue
            terms.append(rows.equation(name, equations[name] + self._damping[name], mesh.claims))
            terms += (
                rows.fluxes(name, loads.without_point_loads(form.original, equation.residual))
                if support.continuous
                else ()
            )
        for name, integrand, _ in form.integrals:
            terms += rows.integral(name, form.flat(integrand), measures)
        return terms

    def _measures(self, mesh: LaidCloud) -> np.ndarray:
        """The weight of each node in an integral. An integrand has no values at ghosts, and may jump."""
        system, frame = self.form.original, self._frame
        points, weights = rule(
            system, Place(), system.space, min(mesh.level, _FINEST_QUADRATURE[frame.dimensions])
        )
        support = next(each for each in mesh.supports.values() if each).plain
        return interpolant.quadrature(support, frame.to_frame(points), weights)
