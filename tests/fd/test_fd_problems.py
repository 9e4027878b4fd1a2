"""Each kind of problem is solved to its tolerance, and the estimate does not understate the error."""

import numpy as np
import pytest
from fd_support import answers, error_of, solve, system_of, value
from scipy.special import erfc

LINE, SQUARE, TIME = "space x in [0, 1]\n", "space x in [0, 1], y in [0, 1]\n", "time t in [0, 1]\n"
BUMP = "let b = x^2*(1 - x)^2*sin(pi*y)^2\n"
SMOOTH = {
    "tiny seed": "time t in [0, 100]; field u; u' = u*(1 - u); u(0) = 1e-30\n"
    "exact u = 1/(1 + (1e30 - 1)*exp(-t))",
    "stiff": TIME + "field u; u' = -1e9*(u - cos(t)) - sin(t); u(0) = 1; exact u = cos(t)",
    "algebraic": TIME + "field u, z; u' = -z; z^3 + z = u^3 + u; u(0) = 9\n"
    "exact u = 9*exp(-t), z = 9*exp(-t)",
    "equilibrium": TIME + "field a, b; a' + b' = -a; b = 2*a; a + b = 3 at t = 0; exact a = exp(-t/3)",
    "terminal value": LINE + TIME + "field u; u_t + u_xx/9 = 0; u(x, 1) = sin(3*x)\n"
    "u = sin(3*x)*exp(t - 1) on boundary\n"
    "exact u = sin(3*x)*exp(t - 1)",
    "raw units": "space x in [0, 1e-9]; time t in [0, 1e-15]; field n; n_t = 1e-3*n_xx\n"
    "let w = 1e17 + 1e13*cos(1e9*pi*x)*exp(-1e15*pi^2*t); n = w at t = 0; n_x = 0 on boundary; exact n = w",
    "string": LINE + TIME + "field u; u_tt = u_xx; u(x, 0) = 0; u_t(x, 0) = pi*sin(pi*x); u = 0 on boundary\n"
    "exact u = sin(pi*x)*sin(pi*t)",
    "sound": LINE + TIME + "field p, u; p_t + u_x = 0; u_t + p_x = 0; p(x, 0) = cos(pi*x); u(x, 0) = 0\n"
    "u = 0 on boundary; exact p = cos(pi*x)*cos(pi*t)",
    "mixed derivative": "space x in [0, 2*pi] periodic\n" + TIME + "field u; u_t + u_x = u_txx\n"
    "u(x, 0) = cos(x)\n"
    "exact u = cos(x - t/2)",
    "soliton": "space x in [0, 16]\n" + TIME + "field u; let w = 2*sech(x - 6 - 4*t)^2\n"
    "u_t + 6*u*u_x + u_xxx = 0\n"
    "u = w at t = 0; u = w on boundary; u_x = diff(w, x) at x = 16; exact u = w",
    "complex": "space x in [0, 2*pi] periodic\n" + TIME + "field h complex; 1j*h_t + h_xx + abs(h)^2*h = 0\n"
    "h(x, 0) = exp(2*1j*x); exact h = exp(1j*(2*x - 3*t))",
    "point load": LINE + "field w; w'''' = delta(x - 1/2); w(0) = 0; w'(0) = 0; w''(1) = 0; w'''(1) = 0\n"
    "exact w = x^2*(3/2 - x)/6 if x < 1/2 else (3*x - 1/2)/24",
    "inner conditions": "space x in [-20, 20]; field y; y'' + y = 0; y(0) = 1; y'(0) = 0; exact y = cos(x)",
    "zero mean": LINE + "field u; u'' = 1; u'(0) = 0; u'(1) = 1; integral(u) = 0; exact u = x^2/2 - 1/6",
    "nonlocal": LINE + TIME + "field u; u_t = -u*integral(u); u(x, 0) = 2*x; exact u = 2*x/(1 + t)",
    "ratio of integrals": LINE + TIME + "field u; u_t = -u*integral(x*u)/integral(u); u(x, 0) = x\n"
    "exact u = x*exp(-2*t/3)",
    "beam under a fast load": LINE + "field w; let s = x^2 + sin(90*x)/10; w'''' = diff(s, x, 4)\n"
    "w = s on boundary; w' = diff(s, x) on boundary; exact w = s",
    "weight that jumps": LINE + TIME + "field u; u_t = -u*integral(step(x - 0.3)*u); u(x, 0) = exp(x)\n"
    "exact u = exp(x)/(1 + (exp(1) - exp(0.3))*t)",
    "reservoir": LINE + TIME + "field u(x, t), m(t); u_t = u_xx; m' = -u_x at x = 1\n"
    "u(x, 0) = cos(pi*x/2); m(0) = 0\n"
    "u_x = 0 at x = 0; u = 0 at x = 1; exact m = 2/pi*(1 - exp(-pi^2*t/4))",
    "eigenvalue": LINE + "field y, k; y'' = -k*y; k' = 0; y(0) = 0; y'(0) = 1; y(1) = 0\n"
    "exact y = sin(pi*x)/pi",
    "boundary layer": LINE + "field u; u' = 1e-6*u''; u(0) = 0; u(1) = 1; exact u = exp(1e6*(x - 1))",
    "pole": "space r in [0, 1], a in [0, 2*pi] periodic; field u(r, a); u_rr + u_r/r + u_aa/r^2 = 0\n"
    "u = 1 + cos(a) + sin(2*a) at r = 1; exact u = 1 + r*cos(a) + r^2*sin(2*a)",
    "cylinder": "space r in [0, 1] cylindrical, z in [0, 1]; field u; laplace(u) = 0\n"
    "u = besselj(0, r)*exp(z) on boundary; exact u = besselj(0, r)*exp(z)",
    "plate": SQUARE + BUMP + "field w; laplace(laplace(w)) = laplace(laplace(b))\n"
    "w = dn(w) = 0 on boundary; exact w = b",
    "split plate": SQUARE + BUMP + "field w, m; laplace(w) = m; laplace(m) = laplace(laplace(b))\n"
    "w = dn(w) = 0 on boundary; exact w = b",
    "minimal surface": SQUARE + "field u; div(grad(u)/sqrt(1 + u_x^2 + u_y^2)) = 0\n"
    "u = log(cos(y)/cos(x)) on boundary; exact u = log(cos(y)/cos(x))",
    "flow": SQUARE + "field u, v, p; let U = sin(x)*cos(y), V = -cos(x)*sin(y)\n"
    "u*u_x + v*u_y + p_x = laplace(u) + 2*U; u*v_x + v*v_y + p_y = laplace(v) + 2*V; u_x + v_y = 0\n"
    "u = U on boundary; v = V on boundary; p = 1/2 at x = 0 and y = 0\n"
    "exact u = U, v = V, p = (cos(2*x) + cos(2*y))/4",
    "cube": "space x in [0, 1], y in [0, 1], z in [0, 1]\n" + TIME + "field u\n"
    "let w = sin(x + y + z)*exp(-3*t)\n"
    "u_t = laplace(u); u = w at t = 0; u = w on boundary; exact u = w",
}  # fmt: skip


@pytest.mark.parametrize("name", SMOOTH)
def test_it_meets_the_tolerance_and_knows_it(name):
    system = system_of(SMOOTH[name])
    answer = answers(system, 1e-6)[-1]
    assert answer.error <= 1e-6
    assert not answer.doubts
    assert error_of(system, answer.solution) < max(2 * answer.error, 1e-9)


def barenblatt(x, t):
    return np.maximum(t ** (-1 / 3) - x**2 / (12 * t), 0)


def two_temperatures(x, y):
    """The field of a square that is hot on one side, by images of the strip's closed form."""
    heights = [2 * k + y for k in range(5)], [2 * k + 2 - y for k in range(5)]
    strip = [sum(np.arctan2(np.sin(np.pi * x), np.sinh(np.pi * h)) for h in each) for each in heights]
    return 2 / np.pi * (strip[0] - strip[1])


ROUGH = {
    "step": (
        "space x in [-10, 10]\n" + TIME + "field u; u_t = u_xx; u(x, 0) = step(-x); u_x = 0 on boundary",
        1e-5,
        lambda x, t: erfc(x / np.sqrt(4 * t)) / 2,
    ),
    "corners": (
        SQUARE + "field u; laplace(u) = 0; u = 1 at y = 0; u = 0 on boundary and not y = 0",
        1e-3,
        two_temperatures,
    ),
    "shock": (
        LINE + TIME + "field u; u_t + diff(u^2/2, x) = 0; u(x, 0) = 1 if x < 0.2 else 0; u(0, t) = 1",
        3e-2,
        lambda x, t: x < 0.2 + t / 2,
    ),
    "shock of another conserved quantity": (
        LINE + TIME + "field u; diff(u^2/2, t) + diff(u^3/3, x) = 0; u(x, 0) = 0.6 if x < 0.2 else 0.2\n"
        "u(0, t) = 0.6",
        6e-2,
        lambda x, t: np.where(x < 0.2 + t * (0.208 / 3) / 0.16, 0.6, 0.2),
    ),
    "sonic rarefaction": (
        "space x in [-2, 2]\n" + TIME + "field u; u_t + u*u_x = 0; u(x, 0) = sign(x)",
        1e-2,
        lambda x, t: np.clip(x / t, -1, 1),
    ),
    "porous medium": (
        "space x in [-6, 6]; time t in [1, 3]; field u; u_t = diff(u^2, x, 2)\n"
        "u(x, 1) = max(1 - x^2/12, 0); u = 0 on boundary",
        1e-3,
        barenblatt,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", ROUGH)
def test_the_estimate_stays_honest_where_the_order_drops(name):
    text, tol, truth = ROUGH[name]
    system = system_of(text)
    answer = answers(system, tol)[-1]
    assert answer.error <= tol
    assert error_of(system, answer.solution, truth) < 1.5 * answer.error


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        (
            "time t in [0, 3]; field u; u' = (-1 if u > 0.5 else 2) + t/2; u(0) = 1",
            lambda t: np.where(t < 2 - 2**0.5, 1 - t + t**2 / 4, 0.5 + np.maximum(t - 2, 0) ** 2 / 4),
        ),
        (
            "time t in [0, 9]; field u; u'' = -u - 0.4*sign(u'); u(0) = 1; u'(0) = 0",
            lambda t: np.where(t < np.pi, 0.4 + 0.6 * np.cos(t), -0.2),
        ),
    ],
    ids=["threshold", "dry friction"],
)
def test_a_solution_slides_along_a_switch(text, truth):
    system = system_of(text)
    answer = answers(system, 1e-4)[-1]
    assert error_of(system, answer.solution, truth) < 2 * answer.error <= 2e-4


def test_a_coefficient_may_jump_at_a_periodic_seam():
    answer = solve("space x in [0, 1] periodic; field u; diff((1 + x)*u', x) = 2*x - 1; u(0.5) = 0", 1e-8)
    # The flux is x^2 - x + c, with c such that u is periodic.
    c = 1.5 / np.log(2) - 2
    assert value(answer, "u", 0) == pytest.approx(0.875 - (2 + c) * np.log(1.5), abs=1e-8)


def test_a_point_source_in_the_plane_gives_the_green_function():
    answer = solve(SQUARE + "field u; -laplace(u) = delta(x - 0.5)*delta(y - 0.5); u = 0 on boundary", 1e-3)
    k = np.pi * np.arange(1, 40, 2)
    assert value(answer, "u", 0.5, 0.2) == pytest.approx(
        np.sum(np.sinh(0.2 * k) / (k * np.cosh(k / 2))), rel=1e-3
    )


def test_conditions_may_take_turns_in_time():
    text = LINE + "time t in [0, 2]; field u; u_t = u_xx; u(x, 0) = 0; u_x = 0 at x = 0\n"
    answer = solve(text + "u_x = 1 at x = 1 and t < 0.5; u_x = 0 at x = 1 and t >= 0.5", 1e-5)
    assert value(answer, "u", 0.3, 2) == pytest.approx(0.5, abs=1e-5)


def test_continuation_finds_a_solution_that_newton_alone_misses():
    answer = solve(LINE + "field u; 1e-3*u'' = u*u'; u(0) = 1; u(1) = -0.5", 1e-4)
    assert answer.error <= 1e-4
    assert value(answer, "u", 0.9) == pytest.approx(1, abs=1e-4)
