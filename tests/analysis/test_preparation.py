"""What `prepare` makes of a problem."""

import numpy as np
import pytest
import sympy

from symbpinn import analysis, language
from symbpinn.model import markers
from symbpinn.numerics.geometry import sample
from symbpinn.numerics.pointwise import Formula
from symbpinn.numerics.quadrature import rule

LINE = "space x in [0, 1]; time t in [0, 1]; field u; "
HEAT = LINE + "u = 0 on boundary; u_t = u_xx"
BOX = "space x in [-1, 1], y in [-1, 1]; field u; "
FLOW = "space x in [0, 1], y in [0, 1]; field p, u, v; u = y on boundary; v = 0 on boundary; "
x, y, t = map(markers.symbol, "xyt")


def size(system, place):
    return rule(system, place, system.symbols, 2)[1].sum()


def test_a_complex_equation_splits_into_polynomials(prepared):
    system = prepared(
        "time t in [0, 1]; field h complex; param g = 2; 1j*h' + g*abs(h)^2*h = 0; h(0) = 3 + 4*1j"
    )
    a, b = system.fields
    assert system.names == ("h.re", "h.im")
    assert sympy.expand(system.equations[0].residual - a.diff(t) - 2 * (a**2 + b**2) * b) == 0
    assert sympy.expand(system.equations[1].residual + b.diff(t) - 2 * (a**2 + b**2) * a) == 0
    assert [each.residual for each in system.conditions] == [a - 3, b - 4]


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("exp(1j*h)/conj(h)", lambda z: np.exp(1j * z) / np.conj(z)),
        ("sqrt(h) + log(h) + 2^h", lambda z: np.sqrt(z) + np.log(z) + 2**z),
        ("sin(h)*tanh(h) + h^-2 + abs(c)^2*im(h)", lambda z: np.sin(z) * np.tanh(z) + z**-2 + 5 * z.imag),
    ],
)
def test_complex_functions_agree_with_numpy(text, function):
    problem = language.parse("time t in [0, 1]; field h complex; param c = 2 + 1j; h' = c*h; h(0) = 1")
    system = analysis.prepare(problem)
    lowered = analysis.lower_expression(problem, system, language.parse_expression(problem, text))
    value = lowered.xreplace(dict(zip(system.fields, map(sympy.Float, (-0.7, 0.4)), strict=True)))
    assert complex(value) == pytest.approx(function(-0.7 + 0.4j))


@pytest.mark.parametrize(
    ("domain", "flat", "curved", "perimeter"),
    [
        ("x^2 + y^2 < 1", 0, 1, 2 * np.pi),
        ("not (x > 0 and y < 0)", 6, 0, 8),
        ("max(abs(x), abs(y)) > 0.5", 8, 0, 12),
        ("abs(x) + abs(y) < 1", 0, 4, 4 * np.sqrt(2)),
        ("x^2 < 0.25 and y > -1", 4, 0, 6),
        ("x^2 + y^2 < 1 and y > 0 and sqrt(x^2 + y^2) < 1", 1, 1, np.pi + 2),
        ("(abs(x) - 0.5)^2 + y^2 > 0.01", 4, 2, 8 + 0.4 * np.pi),
        ("(x - 0.25)^2 + y^2 < 0.25 or (x + 0.25)^2 + y^2 < 0.25", 0, 2, 4 * np.pi / 3),
        ("(x < 0 and y < 0.5) or (x >= 0 and y < 0)", 6, 0, 7),
        ("0 < atan2(y, x) < 3*pi/4 and x^2 + y^2 < 1", 1, 2, 2 + 3 * np.pi / 4),
        ("mod(atan2(y, x), 2*pi) > 3*pi/4 and x^2 + y^2 < 1", 1, 2, 2 + 5 * np.pi / 4),
        ("abs(atan2(y, x)) < 1 and x^2 + y^2 < 1", 0, 3, 4),
    ],
)
def test_walls_make_up_the_boundary_with_outward_normals(prepared, domain, flat, curved, perimeter):
    system = prepared(BOX + f"domain {domain}; laplace(u) = 1; u = 0 on boundary")
    assert len(system.walls) == flat + curved
    assert sum(size(system, wall) for wall in system.walls) == pytest.approx(perimeter, rel=1e-6)
    outflow = 0
    for wall in system.walls:
        points, weights = rule(system, wall, system.symbols, 2)
        outflow += weights @ (Formula(system, wall.normal)(points).T * points).sum(axis=1)
    assert outflow == pytest.approx(2 * size(system, system.equations[0].place), rel=1e-6)


def test_boundary_of_a_region_takes_its_part_of_each_wall(prepared):
    system = prepared(
        BOX + "region a = x > 0 and y < -0.5; region b = x > 0 and y > 0.75; domain not (a or b)\n"
        "u = 1 on boundary(a)\nu = 2 on boundary(b)\n"
        "dn(u) = 0 on boundary and not boundary(a) and not boundary(b)\nlaplace(u) = 0"
    )
    lengths = [sum(size(system, c.place) for c in system.conditions if c.span.line == k) for k in (2, 3, 4)]
    assert lengths == pytest.approx([1.5, 1.25, 5.25])
    assert [axis.breaks for axis in system.axes] == [(0,), (-0.5, 0.75)]


def test_a_flux_condition_gets_each_side_s_normal(prepared):
    system = prepared(LINE + "u_t = u_xx; u(x, 0) = 0; dn(u) = 3 on boundary")
    slope = system.fields[0].diff(x)
    sides = {c.place.fixed: c.residual for c in system.conditions[1:]}
    assert sides == {((x, 0.0),): -slope - 3, ((x, 1.0),): slope - 3}


@pytest.mark.parametrize(
    ("source", "in_space", "in_time"),
    [
        ("(1 if 0.3 < x < 0.7 and t > 0.5 else u)", [0.3, 0.7], [0.5]),
        ("step(2*t - 1) + abs(x - 0.1) + delta(x - 0.6) + sign(u)", [0.1, 0.6], [0.5]),
        ("max(x, 0.2, u) + min(t^2, 0.25)", [0.2], [0.5]),
        ("floor(4*x) + (1 if mod(t, 0.5) < 0.4999 else 0)", [0.25, 0.5, 0.75], [0.4999, 0.5, 0.9999]),
        ("(1 if abs(x - 0.5) < 1e-6 else 0)", [0.499999, 0.500001], []),
        ("(1 if (x - 0.3)^2 < 1e-12 else 0) + step(x - t)", [0.299999, 0.300001], []),
        ("max(sin(3*pi*t), 0)", [], [1 / 3, 2 / 3]),
    ],
)
def test_breaks_stand_where_the_data_switch(prepared, source, in_space, in_time):
    system = prepared(f"{HEAT} + {source}; u(x, 0) = 0")
    assert system.axes[0].breaks == pytest.approx(in_space, abs=1e-12)
    assert system.axes[1].breaks == pytest.approx(in_time, abs=1e-12)


def test_a_curve_of_jumps_is_one_interface_and_a_flat_one_is_a_break(prepared):
    system = prepared(
        BOX + "let k = 2 if x^2 + y^2 < 0.25 else 3 if max(abs(x), abs(y)) < 0.75 else 1\n"
        "div(k*grad(u)) = step(0.5 - sqrt(x^2 + y^2)); u = 0 on boundary"
    )
    assert [float(each.subs({x: 0.3, y: 0.4})) for each in system.interfaces] == pytest.approx([0])
    assert system.axes[0].breaks == (-0.75, 0.75)
    assert any(
        isinstance(term, sympy.Derivative) and term.has(sympy.Piecewise)
        for term in system.equations[0].residual.args
    )


def test_a_pressure_pairs_with_continuity_and_gets_a_level(prepared):
    system = prepared(FLOW + "\nlaplace(v) = p_y\nu_x + v_y = 0\nlaplace(u) = p_x")
    assert [each.span.line for each in system.equations] == [3, 4, 2]
    assert [each.residual for each in system.integrals] == [markers.INTEGRAL(system.fields[0])]
    assert "integral(p) = 0" in system.notes[0]


@pytest.mark.parametrize(
    ("text", "spare"),
    [
        ("u_t + u_x = 0; u(x, 0) = 1; u = 1 on boundary", [(x, 1)]),
        ("u_t + u_x = 0; u(x, 1) = 1; u = 1 on boundary", [(x, 0)]),
        ("u_t + (t - 0.5)*u_x = 0; u(x, 0) = 1; u = 1 on boundary", []),
        ("u_t = -u; u(x, 0) = 1; dn(u) = 0 on boundary", [(x, 0), (x, 1)]),
        ("u_t = u_xx; u_t(x, 0) = 0; u(x, 0) = 1; u = 1 on boundary; u_x(1, t) = 0", [(t, 0), (x, 1)]),
        ("u_t = u_xx; u = 1 on boundary; u = 1 at t = 0; field w; w = u; w(x, 0) = 1", [(t, 0)]),
    ],
)
def test_conditions_that_the_equations_can_do_without(prepared, text, spare):
    assert [each.place.fixed[0] for each in prepared(LINE + text).conditions if not each.needed] == spare


@pytest.mark.parametrize(
    ("text", "side"),
    [
        (LINE + "u_t + u_xxx = 0; u(x, 0) = 0; u = 0 on boundary", 1),
        (LINE + "u_t = u_xxx; u(x, 0) = 0; u = 0 on boundary", 0),
        (LINE + "u_t = u_xxx; u(x, 1) = 0; u = 0 on boundary", 1),
        (LINE + "u_t = u_xx + 2*u_x/x; u(x, 0) = 1; u(1, t) = 0", 0),
        (LINE + "x*u_t = diff(x*u_x, x); u(x, 0) = 1; u(1, t) = 0", 0),
        ("space x in [0, 1] spherical; field u; laplace(u) = 1; u(1) = 0", 0),
        ("space x in [0, 1] spherical; field u; laplace(u) = 1; u(1) = 0; u_x = 0 at x = 0", 0),
        ("space x in [0, 1] spherical; field u; laplace(u) = -u; u(0) = 1", 0),
        ("space x in [0, 1]; field u; u''' = 1; u = 0 on boundary", 1),
    ],
)
def test_a_zero_slope_is_there_exactly_once(prepared, text, side):
    system = prepared(text)
    slopes = [each for each in system.conditions if each.residual == system.fields[0].diff(x)]
    assert [(each.place.fixed, each.needed) for each in slopes] == [(((x, side),), True)]
    assert bool(system.notes) == (slopes[0].span is None)


def test_no_slope_is_supplied_where_regularity_sets_another(prepared):
    assert len(prepared("space x in [0, 1]; field u; diff(x*u', x) = 1; u(1) = 0").conditions) == 1


def test_values_at_the_end_make_time_run_backwards(prepared):
    assert prepared(LINE + "u_t + u_xx = 0; u(x, 1) = x; u = x on boundary").backward
    assert not prepared(HEAT + "; u(x, 0) = 0").backward


def test_a_boundary_integral_is_split_by_wall(prepared):
    system = prepared(
        BOX + "laplace(u) = 1; u = 0 on boundary; output q = integral(dn(u) on x = 1 and y > 0.5)"
    )
    integrand, wall = system.outputs["q"].args
    assert system.walls[wall].fixed == ((x, 1),)
    assert integrand == sympy.Piecewise((system.fields[0].diff(x), y > sympy.S.Half), (0, True))
    assert system.axes[1].breaks == (0.5,)


def test_observations_leave_out_empty_cells(prepared):
    text = "time t in [0, 3]; field y; unknown k; y' = -k*y; y(0) = 1; "
    text += 'data "a.csv": t = d - 10, log(y) = log(n) +/- n/10'
    (observation,) = prepared(text, a="d,n\n10,1\n11,\n13,4\n").observations
    assert observation.label == "log(y)"
    assert observation.points.tolist() == [[0], [3]]
    assert observation.values == pytest.approx(np.log([1, 4]))
    assert observation.sigma == pytest.approx([0.1, 0.4])


def test_a_table_is_interpolated_and_its_rows_are_breaks(prepared):
    text = 'time t in [0, 1]; field y; table F(t) from "a.csv"; y\' = F(2*t); y(0) = 0'
    system = prepared(text, a="t,F\n2,0\n0,1\n0.5,3\n0.5,3\n")
    assert system.axes[0].breaks == (0.25,)
    assert system.functions["F"]((0,), np.array([0.25, 1.25])) == pytest.approx([2, 1.5])


def test_equal_noise_is_one_function(prepared):
    system = prepared(f"{HEAT} + noise(0.1) + noise(0.1, 2); param l = 0.1; u(x, 0) = noise(l, 0)")
    assert len(system.functions) == 2


@pytest.mark.parametrize("unit", [1e-15, 1, 1e17])
@pytest.mark.parametrize("length", [1e-6, 1e3])
@pytest.mark.parametrize(
    ("text", "offset", "spread"),
    [
        ("u_t = L^2*u_xx; u(x, 0) = U*(300 + sin(2*pi*x/L)); u = 300*U on boundary", 300, 0.5),
        ("u_t = L^2*u_xx + 8*U; u(x, 0) = 0; u = 0 on boundary", 0, 0.5),
        ("u_t = L^2*u_xx + U*L*delta(x - L/2); u(x, 0) = 0; u = 0 on boundary", 0, 0.1),
        ("u_t = 1000*L^2*u_xx; u(x, 0) = 20*U; L*dn(u) = (100*U - u)/100 on boundary", 20, 40),
        ("u_t = L^2*u_xx + 1e3*U*sin(10*pi*x/L); u(x, 0) = 0; u = 0 on boundary", 0, 0.7),
        ("u_t = -u^3/U^2; u(x, 0) = U", 1, 0.3),
    ],
)
def test_scales_follow_the_units(prepared, text, offset, spread, unit, length):
    scale = prepared(
        f"space x in [0, L]; time t in [0, 1]; field u; param U = {unit}, L = {length}; {text}"
    ).scales["u"]
    assert scale.offset / unit == pytest.approx(offset, abs=0.01)
    assert 0.2 < scale.spread / unit / spread < 5


def test_a_flux_through_a_small_wall_moves_the_field_little(prepared):
    system = prepared(
        "space r in [1e-4, 1] cylindrical; field u; laplace(u) = 0; r*u' = -1 at r = 1e-4; u(1) = 0"
    )
    assert 0.1 < system.scales["u"].spread < 10


@pytest.mark.parametrize("text", ["{heat} + {pulse}; u(x, 0) = 0", "{heat}; u(x, 0) = {pulse}"])
def test_a_narrow_pulse_sets_the_scale(prepared, text):
    system = prepared(text.format(heat=HEAT, pulse="(1e-15 if 0.3 < x < 0.30001 else 0)"))
    assert 1e-21 < system.scales["u"].spread < 1e-15


def test_a_spread_passes_along_a_chain_in_any_order(prepared):
    chain = "a' = b; b' = c; c' = d; d' = e; e' = 1e-9; a = b = c = d = e = 0 at t = 0"
    scales = prepared(f"time t in [0, 1]; field big, a, b, c, d, e; big' = 1; big(0) = 0; {chain}").scales
    assert 1e-12 < scales["a"].spread < 1e-8


def test_a_huge_power_of_a_param_is_rounded_and_not_written_out(prepared):
    system = prepared("time t in [0, 1]; field y; param a = 1 + 1e-9; y' = 0; y(0) = a^1e9")
    assert system.scales["y"].offset == pytest.approx(np.e)


@pytest.mark.parametrize(
    "text",
    [
        "u'' = 1; dn(u) = 300 - u on boundary",
        "u'' = 1; dn(u) = 5e-8*(300^4 - u^4) on boundary",
        "u'' = sinh(u - 300); dn(u) = 1 on boundary",
    ],
)
def test_with_no_value_given_the_offset_is_where_the_field_would_rest(prepared, text):
    assert prepared(f"space x in [0, 1]; field u; {text}").scales["u"].offset == pytest.approx(300)


def test_an_inequality_that_always_holds_cuts_nothing(prepared):
    system = prepared(LINE + "u_t = u_xx; u = 1 at t = 0 and 0 <= x <= 1; u = 0 on boundary and t > 0")
    assert [each.place.where for each in system.conditions] == [True] * 3


def test_a_field_that_stays_zero_still_has_a_spread(prepared):
    assert prepared(HEAT + "; u(x, 0) = 0").scales["u"].spread == 1


def test_a_box_of_fifty_dimensions(prepared):
    axes = ", ".join(f"x{k} in [0, 2]" for k in range(50))
    system = prepared(f"space {axes}; field u; laplace(u) = 1; u = x1 on boundary")
    assert len(system.conditions) == len(system.walls) == 100
    points = sample(system, system.walls[3], 4000, np.random.default_rng(0))
    assert points.mean(axis=0) == pytest.approx([1, 2, *[1] * 48], abs=0.02)


def test_a_chain_of_two_hundred_equations(prepared):
    lines = [f"field y{k}; y{k}' = y{k - 1} - y{k}; y{k}(0) = 0" for k in range(1, 200)]
    system = prepared("\n".join(["time t in [0, 300]; field y0; y0' = -y0; y0(0) = 1", *lines]))
    assert [each.span.line for each in system.equations] == list(range(1, 201))
    assert all(1e-4 < each.spread < 1e2 for each in system.scales.values())


def test_a_jump_inside_an_integral_is_a_break_wherever_the_condition_stands(prepared):
    system = prepared(LINE + "u_t + u_x = 0; u(x, 0) = 1; u = integral(u if x > 0.25 else 0) at x = 0")
    assert system.space[0].breaks == (0.25,)


def test_darcys_law_defines_the_flux_and_leaves_continuity_to_the_pressure(prepared):
    system = prepared(
        "space x in [0, 1], y in [0, 1]; field p, u, v; u = -p_x; v = -p_y; u_x + v_y = 1; p = 0 on boundary"
    )
    _, u, v = system.fields
    assert system.equations[0].residual == u.diff(x) + v.diff(y) - 1


def test_each_of_two_intervals_needs_its_own_conditions(prepared):
    system = prepared("space x in [0, 3]; field u; domain x < 1 or x > 2; u'' = 1; u = x on boundary")
    assert [each.needed for each in system.conditions] == [True] * 4


@pytest.mark.parametrize(
    ("equation", "noted"),
    [
        ("u_t = D*u_xx", True),
        ("u_t = diff(D*u_x, x)", False),
        ("D*u_t = u_xx", False),
        ("u_t = u_xx + D", False),
    ],
)
def test_a_jump_outside_the_flux_is_pointed_out(prepared, equation, noted):
    head = "space x in [0, 2]; time t in [0, 1]; field u; let D = 1 if x < 1 else 0.1\n"
    system = prepared(head + equation + "; u(x, 0) = 1; u = 0 on boundary")
    assert any("conserve the flux" in note for note in system.notes) == noted
