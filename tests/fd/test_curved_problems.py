"""Problems on curved domains against closed forms: each is within its tolerance, and knows it."""

import numpy as np
import pytest

from symbpinn import analysis, fd, language
from symbpinn.model.errors import UnsupportedError
from symbpinn.model.settings import Settings
from symbpinn.model.solution import Clock
from symbpinn.model.system import Partial
from symbpinn.numerics.geometry import sample
from symbpinn.numerics.norms import probe
from symbpinn.numerics.pointwise import Formula

SQUARE = "space x in [-1, 1], y in [-1, 1]; let q = x^2 + y^2;"
DISC = SQUARE + "domain q < 1;"
PROBLEMS = {
    "transient": f"""{DISC} time t in [0, 1]; field u; let s = 2 + exp(-t)*sin(x + 2*y)
        u_t = laplace(u) - u^2 + s^2 + 4*(s - 2)
        u = s at t = 0; dn(u) = dn(s) on boundary; exact u = s""",
    "inclusion": f"""{SQUARE} field u; let s = 2*x/11 if q < 0.25 else x*(1 - 9/44/q)
        div((10 if q < 0.25 else 1)*grad(u)) = 0; u = s on boundary; exact u = s""",
    "re-entrant corner": f"""{SQUARE} field u; domain x < 0 or y > 0
        let s = q^(1/3)*sin(2/3*(mod(atan2(y, x) + 1, 2*pi) - 1))
        laplace(u) = 0; u = s on boundary; exact u = s""",
    "re-entrant corner between insulated walls": f"""{SQUARE} field u; domain x < 0 or y > 0
        let s = q^(1/3)*cos(2/3*(mod(atan2(y, x) + 1, 2*pi) - 1))
        laplace(u) = 0; u = s on boundary and q > 0.9999; dn(u) = 0 on boundary and q < 0.9999
        exact u = s""",
    "slit": f"""{SQUARE} field u; domain abs(y) > 1e-3 or x < 0
        let s = ((x - 1e-3)^2 + y^2)^(1/4)*cos(mod(atan2(y, x - 1e-3), 2*pi)/2)
        laplace(u) = 0; u = s on boundary; exact u = s""",
    "small hole in micrometres": """space x in [0, 1e-6], y in [0, 1e-6]; field u
        let q = (x - 3e-7)^2 + (y - 4e-7)^2
        domain q > 1e-17; laplace(u) = 0; u = 300 + log(q) on boundary; exact u = 300 + log(q)""",
    "unlike units": """space x in [-1e3, 1e3], y in [-1e-3, 1e-3]; field u
        domain (x/1e3)^2 + (1e3*y)^2 < 1; let s = sin(x/1e3)*exp(1e3*y)
        1e6*u_xx + 1e-6*u_yy = 0; u = s on boundary; exact u = s""",
    "periodic": """space x in [0, 2*pi] periodic, y in [-0.5, 1]; field u
        domain y > 0.3*sin(2*x); let s = sin(x)*exp(-y)
        laplace(u) = 0; u = s at y = 1; dn(u) = dn(s) on boundary and not y = 1; exact u = s""",
    "cylindrical": """space r in [0, 1] cylindrical, z in [-1, 1]; field u
        domain r^2 + z^2 < 1; let s = 1/sqrt(r^2 + (z - 2)^2)
        laplace(u) = 0; dn(u) + u = dn(s) + s on boundary; exact u = s""",
    "interval": """space x in [0, 3]; field u; domain (x - 1.5)^2 < 1
        u'' = -9*sin(3*x); u = sin(3*x) on boundary; exact u = sin(3*x)""",
    "ball": """space x in [-1, 1], y in [-1, 1], z in [-1, 1]; field u
        domain x^2 + y^2 + z^2 < 1; let s = sin(x + y)*exp(z)
        laplace(u) = -s; dn(u) + u = dn(s) + s on boundary; exact u = s""",
    "zero mean": f"""{DISC} field u; let s = sin(2*x)*exp(y)
        laplace(u) = -3*s; dn(u) = dn(s) on boundary; integral(u) = 0; exact u = s""",
    "plate as two equations": f"""{DISC} field w, m; let s = (1 - q)^2*exp(x)
        laplace(w) = m; laplace(m) = laplace(laplace(s)); w = dn(w) = 0 on boundary
        exact w = s, m = laplace(s)""",
    "flow": f"""{DISC} field u, v, p; let a = -cos(x)*sin(y), b = sin(x)*cos(y)
        u*u_x + v*u_y + p_x = 0.1*laplace(u) + 0.2*a
        u*v_x + v*v_y + p_y = 0.1*laplace(v) + 0.2*b
        u_x + v_y = 0; u = a on boundary; v = b on boundary; p = -0.5 at x = 0 and y = 0
        exact u = a, v = b, p = -(cos(2*x) + cos(2*y))/4""",
}


def solved(text, tol=1e-3):
    system = analysis.prepare(language.parse(text))
    settings = Settings(tol=tol).with_value("fd.order", 4 if len(system.space) == 3 else 6)
    *_, answer = fd.solve(system, settings, Clock())
    return system, answer


def error(system, answer, exact):
    places = probe(system, 2000, np.random.default_rng(0))
    return max(places.errors(places.values(answer.solution), places.shaped(exact(places.points))).values())


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_estimate_is_met_and_honest(name):
    system, answer = solved(PROBLEMS[name])
    exact = Formula(system, [system.exact[field] for field in system.names])
    assert error(system, answer, exact) < 2 * answer.error <= 2e-3


def test_a_load_on_a_plane_is_a_jump_in_the_flux():
    text = "field u; -laplace(u) = 2*cos(y)*delta(x - 0.2); u = cos(y)*exp(-abs(x - 0.2)) on boundary"
    system, answer = solved(DISC + text)
    assert error(system, answer, lambda at: (np.cos(at[:, 1]) * np.exp(-abs(at[:, 0] - 0.2)))[None]) < 1e-5


def test_a_point_load_gives_the_green_function():
    def green(at):
        z = at @ [1, 1j]
        return -np.log(abs((z - 0.3) / (1 - 0.3 * z)))[None] / (4 * np.pi)

    text = "field u; -laplace(u) = delta(x - 0.3)*delta(2*y); u = 0 on boundary"
    assert error(*solved(DISC + text, 1e-2), green) < 3e-3


@pytest.mark.parametrize("name", ["transient", "inclusion"])
def test_a_saved_solution_gives_the_same_slopes_on_the_wall_for_few_points_and_for_many(name):
    system, answer = solved(PROBLEMS[name])
    points = sample(system, system.walls[0], 2000, np.random.default_rng(0))
    slope = [Partial("u", (1, 0, 0)[: len(system.axes)])]
    values = answer.solution.evaluate(slope, points)
    exact = Formula(system, [system.exact["u"].diff(system.symbols[0])])(points)
    assert values == pytest.approx(exact, abs=2e-3)
    restored = fd.restore(system, answer.solution.arrays())
    assert restored.evaluate(slope, points[::200]) == pytest.approx(values[:, ::200], abs=1e-8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("field u, m(x); laplace(u) = m; m = integral(u, y); u = 1 on boundary", "all of space"),
        ("field w; laplace((2 if q < 0.2 else 1)*laplace(w)) = 1; w = dn(w) = 0 on boundary", "second order"),
    ],
)
def test_what_cannot_be_served_is_refused(text, cause):
    with pytest.raises(UnsupportedError, match=cause):
        solved(DISC + text)
