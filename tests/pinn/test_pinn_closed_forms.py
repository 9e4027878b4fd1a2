"""The PINN alone, with no setting but the tolerance, against solutions in closed form."""

import numpy as np
import pytest
from numpy import cos, exp, log, pi, sin, sqrt
from scipy.special import erfc, exp1, j1, jn_zeros

import symbpinn
from symbpinn import analysis
from symbpinn.model.errors import SolveError
from symbpinn.numerics.geometry import inside
from symbpinn.pinn.gauge import Gauge, Reading
from symbpinn.pinn.growth import Growth
from symbpinn.pinn.marching import March

CASES = {
    "growth from a tiny seed": (
        "time t in [0, 50]; field u; u' = u*(1 - u); u(0) = 1e-9",
        lambda t: 1 / (1 + (1e9 - 1) * exp(-t)),
    ),
    "raw units and an offset": (
        """space x in [0, 2e-6]; time t in [0, 400]; field u; u_t = 1e-15*u_xx
        u(x, 0) = 3e17 + 1e15*sin(pi*x/2e-6); u = 3e17 on boundary""",
        lambda x, t: 3e17 + 1e15 * sin(pi * x / 2e-6) * exp(-1e-15 * (pi / 2e-6) ** 2 * t),
    ),
    "fields whose units lie forty decades apart": (
        "time t in [0, 6]; field u, v; u' = -1e40*v; v' = 1e-40*u; u(0) = 1e20; v(0) = 0",
        lambda t: 1e20 * cos(t),
    ),
    "a transient far shorter than the span": (
        """space x in [0, 1]; time t in [0, 300]; field u; u_t = u_xx
        u(x, 0) = cos(pi*x); u_x = 0 on boundary""",
        lambda x, t: cos(pi * x) * exp(-(pi**2) * t),
    ),
    "a large transient that the first window could step over": (
        """space x in [0, 1]; time t in [0, 1e4]; field u; u_t = u_xx
        u(x, 0) = x + 30*sin(pi*x); u = x on boundary""",
        lambda x, t: x + 30 * sin(pi * x) * exp(-(pi**2) * t),
    ),
    "a level start whose weak source sets off an instability": (
        """space x in [0, pi]; time t in [0, 4]; field u; u_t = u_xx + 6*u + 1e-9*cos(x)
        u(x, 0) = 0; u_x = 0 on boundary""",
        lambda x, t: 1e-9 * cos(x) * np.expm1(5 * t) / 5,
    ),
    "a small, fast mode of a beam": (
        """space x in [0, pi]; time t in [0, 6]; field u; u_tt + u_xxxx = 0; u_t(x, 0) = 0
        u(x, 0) = sin(x) + 0.003*sin(4*x); u = 0 on boundary; u_xx = 0 on boundary""",
        lambda x, t: sin(x) * cos(t) + 0.003 * sin(4 * x) * cos(16 * t),
    ),
    "many periods": (
        "space x in [0, 2*pi] periodic; time t in [0, 1]; field u; u_t + 30*u_x = 0; u(x, 0) = sin(x)",
        lambda x, t: sin(x - 30 * t),
    ),
    "values at the end of time": (
        "space x in [0, pi]; time t in [0, 1]; field u; u_t + u_xx = 0; u(x, 1) = sin(x); u = 0 on boundary",
        lambda x, t: sin(x) * exp(t - 1),
    ),
    "a front that is pulled along by its tail": (
        """space x in [-10, 70]; time t in [0, 25]; field u; let front(s) = 1/(1 + exp(s/sqrt(6)))^2
        u_t = u_xx + u*(1 - u); u(x, 0) = front(x); u = front(x - 5*t/sqrt(6)) on boundary""",
        lambda x, t: 1 / (1 + exp(x / sqrt(6) - 5 * t / 6)) ** 2,
    ),
    "growth that spreads from a sharp edge": (
        """space x in [-60, 60]; time t in [0, 30]; field u; u_t = u_xx + u
        u(x, 0) = 1 if x < 0 else 0; u_x = 0 on boundary""",
        lambda x, t: exp(t) * erfc(x / sqrt(4 * t)) / 2,
    ),
    "a boundary layer": (
        "space x in [0, 1]; field u; -1e-3*u'' + u' = 1; u = 0 on boundary",
        lambda x: x - exp((x - 1) / 1e-3),
    ),
    "a narrow source": (
        "space x in [0, 1]; field u; -u'' = exp(-((x - 0.37)/5e-4)^2)/(5e-4*sqrt(pi)); u = 0 on boundary",
        lambda x: np.minimum(0.63 * x, 0.37 * (1 - x)),
    ),
    "two layers and a point load": (
        "space x in [0, 3]; field u; -diff((1 if x < 1 else 4)*u_x, x) = delta(2*x - 4); u(0) = 0; u'(3) = 0",
        lambda x: np.interp(x, [0, 1, 2, 3], [0, 0.5, 0.625, 0.625]),
    ),
    "the origin of a sphere": (
        "space r in [0, 1] spherical; field u; laplace(u) = 6; u(1) = 1",
        lambda r: r**2,
    ),
    "an integral in the equation": (
        """space x in [0, 1]; time t in [0, 1]; field u; u_t = u_xx/pi^2 - integral(u)
        u(x, 0) = 1 + cos(pi*x); u_x = 0 on boundary""",
        lambda x, t: (1 + cos(pi * x)) * exp(-t),
    ),
    "a division by an integral": (
        """space x in [0, 1]; time t in [0, 1]; field u; u_t = u_xx/pi^2 + u/integral(u)
        u(x, 0) = 1 + cos(pi*x); u_x = 0 on boundary""",
        lambda x, t: (1 + t) * (1 + cos(pi * x) * exp(-t)),
    ),
    "a free constant on a disc": (
        """space x in [-1, 1], y in [-1, 1]; field u; domain x^2 + y^2 < 1
        laplace(u) = 4; dn(u) = 2 on boundary; integral(u) = 0""",
        lambda x, y: x**2 + y**2 - 0.5,
    ),
    "a curved interface": (
        """space x in [-1, 1], y in [-1, 1]; field u; region core = x^2 + y^2 < 0.25
        div((3 if core else 1)*grad(u)) = 0; u = x*(1 - 0.125/(x^2 + y^2)) on boundary""",
        lambda x, y: x * (1 - 0.125 / np.maximum(x**2 + y**2, 0.25)),
    ),
    "a well in a plane": (
        """space x in [-1, 1], y in [-1, 1]; field u; -laplace(u) = delta(x - 0.2)*delta(y)
        u = -log((x - 0.2)^2 + y^2)/(4*pi) on boundary""",
        lambda x, y: -log(sqrt((x - 0.2) ** 2 + y**2)) / (2 * pi),
    ),
    "a wall that changes from fixed to insulated": (
        """space x in [-1, 1], y in [0, 1]; field u; let edge = sqrt((sqrt(x^2 + y^2) - x)/2)
        laplace(u) = 0; u = 0 at y = 0 and x >= 0; u_y = 0 at y = 0 and x < 0
        u = edge at x = -1 or x = 1 or y = 1""",
        lambda x, y: sqrt((np.hypot(x, y) - x) / 2),
    ),
    "a family": (
        "time t in [0, 2]; field u; vary k in [0.1, 10]; u' = -k*u; u(0) = 1",
        lambda t, k: exp(-k * t),
    ),
}


def error_of(result, truth):
    axes = result.system.axes
    shares = np.random.default_rng(0).random((20_000, len(axes)))
    points = np.array([axis.lower for axis in axes]) + shares * [axis.length for axis in axes]
    columns = points[inside(result.system, points)].T
    found = result.pinn("u", **{axis.name: column for axis, column in zip(axes, columns, strict=True)})
    return np.sqrt(np.mean((found - truth(*columns)) ** 2)) / truth(*columns).std()


@pytest.mark.parametrize("name", CASES)
def test_alone_it_is_verified_and_right(name):
    spec, truth = CASES[name]
    result = symbpinn.solve(symbpinn.parse(spec), method="pinn", tol=1e-3)
    assert result.verdict == "verified", result.reasons
    assert error_of(result, truth) < 1e-3


def test_a_plate_with_a_suddenly_heated_edge_is_cut_only_across_its_layer():
    spec = """space x in [0, 1], y in [0, 1]; time t in [0, 0.1]; field u; u_t = laplace(u)
    u(x, y, 0) = 0; u = 1 at x = 0; u = 0 at x = 1; u_y = 0 at y = 0 or y = 1"""
    result = symbpinn.solve(symbpinn.parse(spec))

    def images(x, y, t):
        return sum(erfc((2 * k + x) / sqrt(4 * t)) - erfc((2 * k + 2 - x) / sqrt(4 * t)) for k in range(3))

    assert result.verdict == "verified"
    assert error_of(result, images) < 1e-3
    layout = result.pinn.answer.solution.layout
    assert layout.half[:, 1].min() > 8 * layout.half[:, 0].min()


def test_a_well_is_not_mistaken_for_a_fast_change_in_time():
    spec = """space r in [0.15, 20000] cylindrical; time t in [0, 1]; field u; 2e-4*u_t = 500*laplace(u)
    u(r, 0) = 0; 1000*pi*r*u_r = -1000 at r = 0.15; u(20000, t) = 0"""
    result = symbpinn.solve(symbpinn.parse(spec))
    assert result.verdict == "verified"
    assert result.pinn("u", r=30, t=1) == pytest.approx(exp1(30**2 * 2e-4 / 2000) / (2 * pi), rel=2e-3)
    assert len(result.pinn.answer.solution.windows) < 80


def test_two_coupled_fields_in_the_plane():
    spec = """space x in [0, 1] periodic, y in [0, 1] periodic; time t in [0, 1]; field u, v
    u_t = laplace(u)/300 - v; v_t = laplace(v)/300 + u; u(x, y, 0) = sin(4*pi*x)*cos(2*pi*y)
    v(x, y, 0) = 0"""
    result = symbpinn.solve(symbpinn.parse(spec), tol=1e-2)
    assert result.verdict == "verified"
    assert (
        error_of(result, lambda x, y, t: sin(4 * pi * x) * cos(2 * pi * y) * cos(t) * exp(-(pi**2) * t / 15))
        < 1e-2
    )


def test_a_smooth_transient_on_a_disc_needs_few_patches():
    rim = jn_zeros(1, 1)[0]
    spec = f"""space x in [-1, 1], y in [-1, 1]; time t in [0, 2]; field u; domain x^2 + y^2 < 1
    u_t = laplace(u)/10; u = 0 on boundary
    u(x, y, 0) = besselj(1, {rim}*sqrt(x^2 + y^2))*cos(atan2(y, x))"""
    result = symbpinn.solve(symbpinn.parse(spec), tol=2e-4)

    def mode(x, y, t):
        return j1(rim * np.hypot(x, y)) * cos(np.arctan2(y, x)) * exp(-(rim**2) * t / 10)

    assert result.verdict == "verified"
    assert error_of(result, mode) < 2e-4
    assert len(result.pinn.answer.solution.layout) <= 24


def test_a_level_start_is_not_measured_against_its_own_tiny_spread():
    spec = """space x in [0, 10]; time t in [0, 1]; field u; u_t = u_xx
    u(x, 0) = 293; u_x = -1 at x = 0; u_x = 0 at x = 10"""
    result = symbpinn.solve(symbpinn.parse(spec))

    def flux_heated(x, t):
        return 293 + 2 * sqrt(t / pi) * exp(-(x**2) / (4 * t)) - x * erfc(x / sqrt(4 * t))

    assert result.verdict == "verified"
    assert error_of(result, flux_heated) < 1e-3
    assert len(result.pinn.answer.solution.windows) <= 12


def test_the_error_follows_the_tolerance_down():
    spec, truth = CASES["many periods"]
    assert error_of(symbpinn.solve(symbpinn.parse(spec), method="pinn", tol=1e-9), truth) < 1e-9


def test_a_complex_soliton():
    spec = """space x in [-15, 15] periodic; time t in [0, 2]; field h complex
    1j*h_t + h_xx/2 + abs(h)^2*h = 0; h(x, 0) = sech(x)"""
    result = symbpinn.solve(symbpinn.parse(spec), method="pinn", tol=1e-3)
    assert result.pinn("h", x=0.5, t=2) == pytest.approx(exp(1j) / np.cosh(0.5), abs=1e-3)


def test_a_blow_up_is_an_error_that_says_when():
    with pytest.raises(SolveError, match=r"near time (1|0\.9999\d*|1\.0000\d*)$"):
        symbpinn.solve(symbpinn.parse("time t in [0, 2]; field u; u' = u^2; u(0) = 1"), method="pinn")


def test_chaos_beyond_its_reach_is_unverified():
    spec = """time t in [0, 60]; field x, y, z; x' = 10*(y - x); y' = x*(28 - z) - y; z' = x*y - 8/3*z
    x(0) = 1; y(0) = 1; z(0) = 20"""
    assert symbpinn.solve(symbpinn.parse(spec), method="pinn", budget=4).verdict == "unverified"


def test_a_whole_answer_is_kept_when_the_next_attempt_runs_out_of_time(monkeypatch):
    spec, truth = CASES["many periods"]
    run, marches = March.run, []

    def hurried(march, rng):
        marches.append(march)
        march._pace.affords = lambda patches: len(marches) == 1 or not march.windows
        return run(march, rng)

    monkeypatch.setattr(March, "run", hurried)
    result = symbpinn.solve(symbpinn.parse(spec), method="pinn")
    assert result.verdict == "unverified"
    assert "in a later attempt, the budget ran out" in result.reasons[0]
    assert error_of(result, truth) < 1e-3


@pytest.mark.parametrize("width", [0.0026, 0.01, 0.08])
def test_an_error_that_training_cannot_move_is_not_verified(width):
    spec = f"""space x in [0, 1]; field u; let bump = exp(-((x - 0.605)/{width})^2) + sin(pi*x)/4
    u'''' = diff(bump, x, 4); u = 0 on boundary; u'' = 0 on boundary"""
    result = symbpinn.solve(symbpinn.parse(spec), method="pinn", budget=10)
    error = error_of(result, lambda x: exp(-(((x - 0.605) / width) ** 2)) + sin(pi * x) / 4)
    assert result.verdict == "unverified" or error < 1e-3
    assert result.verdict == "verified" or width < 0.05


def test_a_start_that_cannot_be_followed_is_not_blamed_on_the_budget():
    with pytest.raises(SolveError, match="could not follow the solution from its start"):
        symbpinn.solve(symbpinn.parse("time t in [0, 1]; field u; u'^2 = -1 - u^2; u(0) = 1"), method="pinn")


def test_a_seed_fixes_the_result():
    spec = symbpinn.parse(CASES["many periods"][0])
    first, again, other = (
        symbpinn.solve(spec, method="pinn", seed=k).pinn("u", x=1, t=0.5) for k in (1, 1, 2)
    )
    assert first == again != other


def test_the_growth_of_a_trace_is_read_from_a_table_too(tmp_path):
    (tmp_path / "law.csv").write_text("s,f\n-1,-3\n2,6\n")
    (tmp_path / "spec.pde").write_text(
        """time t in [0, 5]; field u, v; table f(s) from "law.csv"
        2*u' = f(u); v' = -v; u(0) = 1e-4; v(0) = 1"""
    )
    system = analysis.prepare(symbpinn.load(tmp_path / "spec.pde"))
    assert Growth.of(system).foldings == pytest.approx([7.5, 0])


def test_a_tail_falls_at_the_root_of_growth_over_diffusion():
    spec = """space x in [0, 1], y in [0, 1]; time t in [0, 20]; field u, v
    2*u_t = diff(8*u_x, x) + u_yy/2 + 2*u*(1 - u); v_t = v*(1 - v)
    u(x, y, 0) = x*y; v(x, y, 0) = x; dn(u) = 0 on boundary"""
    steepness = Growth.of(analysis.prepare(symbpinn.parse(spec))).steepness
    assert steepness == pytest.approx(np.array([[0.5, 2, 1], [np.inf, np.inf, 1]]), rel=1e-3)


def test_a_front_from_a_seed_with_edges_agrees_with_the_baseline():
    spec = """space x in [0, 150]; time t in [0, 30]; field u; u_t + 2*u_x = u_xx + u*(1 - u)
    u(x, 0) = max(0, 1 - ((x - 20)/3)^2); u(0, t) = 0; u_x = 0 at x = 150"""
    result = symbpinn.solve(symbpinn.parse(spec))
    assert result.verdict == "verified", result.reasons
    # It travels at 2 + 2, less Bramson's delay, and is a half high near there.
    front = 20 + 4 * 30 - 1.5 * log(30)
    assert result.pinn("u", x=front - 8, t=30) > 0.5 > result.pinn("u", x=front + 3, t=30)


def test_a_part_that_starts_at_zero_is_measured_by_the_whole_complex_field():
    spec = "time t in [0, 1]; field h complex; field v; h' = 1j*h; v' = -v; h(0) = 1; v(0) = 1"
    system = analysis.prepare(symbpinn.parse(spec))
    gauge = Gauge.of(system, 1e-3, 1e-8, Growth.of(system))
    extents = np.array([1, 1e-3, 0.1])
    reading = Reading(0.5, np.zeros(3), np.zeros(3), extents, extents, extents[None], 1.0, np.zeros((1, 1)))
    assert gauge.scales(reading)[0] == pytest.approx([0.15, 0.15, 0.015])
