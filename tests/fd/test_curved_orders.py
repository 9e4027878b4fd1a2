"""Measured orders of convergence on curved boundaries, and the spectra that steps in time rely on."""

import numpy as np
import pytest

from symbpinn import analysis, language
from symbpinn.fd.curved.monomials import differentiated, exponents, monomials
from symbpinn.fd.curved.splines import spline_weights
from symbpinn.fd.plan import Plan
from symbpinn.model.settings import FdSettings
from symbpinn.numerics.norms import probe
from symbpinn.numerics.pointwise import Formula

SQUARE = "space x in [-1, 1], y in [-1, 1]; field u; let q = x^2 + y^2\n"
ELLIPSE = f"""{SQUARE}
domain x^2 + 1.5*y^2 + 0.5*x*y < 0.9
let s = sin(3*x + 1)*cos(2*y)
laplace(u) - u = -14*s
exact u = s
"""
INTERFACE = f"""{SQUARE}
let k = 20 if q < 0.3 else 1
let s = (q - 0.3)*sin(3*x + 2*y)
div(k*grad(u)) = laplace(s)
u = s on boundary
exact u = s/k
"""
DISC = SQUARE + "time t in [0, 1]; domain q < 1; u = x at t = 0\n"


def plan_of(text, **settings):
    return Plan(analysis.prepare(language.parse(text)), FdSettings(**settings))


def measured_order(text, order):
    plan = plan_of(text, order=order)
    system, mesh = plan.form.original, plan.scheme.first()
    places = probe(system, 1000, np.random.default_rng(0))
    exact = places.shaped(Formula(system, [system.exact["u"]])(places.points))
    spacings, errors = [], []
    for level in range(5):
        mesh = plan.scheme.finer(mesh, None, None) if level else mesh
        spacings.append(mesh.nodes.sizes.mean())
        errors.append(places.errors(places.values(plan.discrete(mesh).solve(1e-9)), exact)["u"])
    return np.polyfit(np.log(spacings), np.log(errors), 1)[0]


@pytest.mark.parametrize("order", [2, 6])
@pytest.mark.parametrize(
    "text",
    [
        ELLIPSE + "u = s on boundary",
        ELLIPSE + "dn(u) = dn(s) on boundary",
        ELLIPSE + "dn(u) + 3*u = dn(s) + 3*s on boundary",
        INTERFACE,
    ],
    ids=["value", "flux", "robin", "interface"],
)
def test_the_order_is_the_degree(text, order):
    assert order - 0.5 < measured_order(text, order) < 1.3 * order


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_weights_are_exact_on_polynomials(dimensions):
    rng, wanted = np.random.default_rng(0), exponents(dimensions, 3)
    offsets = rng.uniform(-2, 2, (1, 2 * len(exponents(dimensions, 4)), dimensions))
    offsets[:, 0], at = 0, np.full((1, dimensions), 0.3)
    *weights, roughness = spline_weights(offsets, 4, wanted, np.zeros(1, dtype=int), at)[:, 0]
    for orders, row in zip(wanted, weights, strict=True):
        exact = differentiated(monomials(at, 4), 4, orders)[:, 0]
        assert monomials(offsets[0], 4) @ row == pytest.approx(exact, abs=1e-8)
    assert np.abs(monomials(offsets[0], 4) @ roughness).max() < 1e-9 < abs(offsets[0, :, 0] ** 5 @ roughness)


def rates(text):
    """The finite eigenvalues of the semi-discrete system, through its resolvent at 1."""
    plan = plan_of(DISC + text)
    discrete = plan.discrete(plan.scheme.first())
    zeros = [np.zeros(discrete.size)] * (plan.form.depth + 1)
    *lower, top = (each.toarray() for each in discrete.jacobians(0.0, *zeros))
    stiffness, mass = np.eye(len(lower) * len(top), k=len(top)), np.eye(len(lower) * len(top))
    stiffness[-len(top) :], mass[-len(top) :, -len(top) :] = -np.hstack(lower), top
    inverses = np.linalg.eigvals(np.linalg.solve(stiffness - mass, mass))
    return 1 + 1 / inverses[np.abs(inverses) > 1e-5]


@pytest.mark.parametrize(
    ("condition", "slowest"),
    [("u = 0", -(2.4048256**2)), ("dn(u) = 0", 0), ("dn(u) + u = 0", -(1.2557837**2))],
)
def test_heat_decays_no_slower_than_its_first_mode(condition, slowest):
    assert rates(f"u_t = laplace(u)\n{condition} on boundary").real.max() == pytest.approx(slowest, abs=1e-3)


def test_an_interface_has_no_growing_mode():
    text = "u_t = div((100 if x^2 + 2*y^2 < 0.3 else 1)*grad(u))\ndn(u) = 0 on boundary"
    assert abs(rates(text).real.max()) < 1e-6


@pytest.mark.parametrize("condition", ["u = 0", "dn(u) = 0"])
def test_waves_hardly_grow(condition):
    found = rates(f"u_tt = laplace(u)\nu_t = 0 at t = 0\n{condition} on boundary")
    assert found.real.max() < 0.02 and np.abs(found.imag).max() > 10


def test_no_flux_leaks_at_the_corners_of_an_inclusion():
    text = "domain q < 1; div((10 if abs(x) < 0.3 and abs(y) < 0.2 else 1)*grad(u)) = 0; u = x on boundary"
    plan = plan_of(SQUARE + text)
    solution = plan.discrete(plan.scheme.first()).solve(1e-3)
    middle, side = solution.evaluate([plan.form.original.value_of("u")], np.array([[0, 0.1], [0.3, 0]]))[0]
    assert abs(middle) < 5e-3 < side
