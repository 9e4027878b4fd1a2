import numpy as np
import pytest
from closed_forms import HEAT, HEAT_SOLUTION, Case

from symbpinn.results import queries
from symbpinn.results.expressions import settle
from symbpinn.results.outputs import outputs_of

DISC = "space x in [-1, 1], y in [-1, 1]; field u; domain x^2 + y^2 < 1; laplace(u) = -4; u = 0 on boundary"
SQUARE = DISC.replace("domain x^2 + y^2 < 1; ", "")
BALL = "space r in [0, 2] spherical; field u; laplace(u) = -6; u = 0 on boundary"
DECAY = "time t in [0, 1e5]; field y; y' = -y; y(0) = 1"
FAMILY = "time t in [0, 1]; field y; vary a in [1, 2]; y' = a; y(0) = 0"
E = np.e


def output(spec, solution, text, rival=None, tol=1e-7):
    case = Case(f"{spec}\noutput it = {text}")
    answer = case.answer(solution, rival=rival and case.solution(rival))
    return outputs_of(case.system, {"fd": answer}, tol)["fd"]["it"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("u(0.5, 1)", 1 / E),
        ("argmax(u(0.5, t - 0.25))", 0.25),
        ("maximum(u(0.5, t - 0.25) - u(0.5, t))", 1 - E**-0.25),
        ("u_x at x = 0 and t = 0", np.pi),
        ("integral(u) at t = 1", 2 / np.pi / E),
        ("integral(integral(u), t)", 2 / np.pi * (1 - 1 / E)),
        ("integral(u at x = 0.5, t)", 1 - 1 / E),
        ("integral(dn(u) on boundary) at t = 0", -2 * np.pi),
        ("maximum(u)", 1),
        ("minimum(u_x)", -np.pi),
        ("maximum(t*u*exp(-2*t))", 1 / 3 / E),
        ("argmax(x*(1 - x)^2*u/sin(pi*x) at t = 1)", 1 / 3),
        ("maximum(t*exp(-t)*integral(u))", 1 / np.pi / E),
        ("u at x = argmax(u at t = 0) and t = 1", 1 / E),
        ("diff(integral(u), t) at t = 0", -2 / np.pi),
        ("2*maximum(u) - minimum(u at x = 0.5)", 2 - 1 / E),
    ],
)
def test_outputs_of_a_transient(text, wanted):
    assert output(HEAT, HEAT_SOLUTION, text).value == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(
    ("spec", "solution", "text", "wanted"),
    [
        (DISC, "1 - x^2 - y^2", "integral(u)", np.pi / 2),
        (DISC, "1 - x^2 - y^2", "integral(dn(u) on boundary)", -4 * np.pi),
        (DISC, "1 - x^2 - y^2", "integral(u, x) at y = 0.6", 4 / 3 * 0.8**3),
        (DISC, "1 - x^2 - y^2", "maximum(x + y - u)", np.sqrt(2)),
        (DISC, "1 - x^2 - y^2", "maximum(x + u/10 at y = 0.6)", 0.8),
        (BALL, "4 - r^2", "integral(u)", 4 * np.pi * (32 / 3 - 32 / 5)),
        (DECAY, "exp(-t)", "integral(y, t)", 1),
        (DECAY, "exp(-t)", "argmax(y - y^1000)", np.log(1000) / 999),
    ],
)
def test_outputs_on_other_domains(spec, solution, text, wanted):
    assert output(spec, solution, text).value == pytest.approx(wanted, rel=1e-4)


def test_an_integral_that_vanishes_is_not_refined_for_ever():
    case = Case(DISC)
    flux = case.lowered("integral(dn(u) on boundary)")
    values, level, _ = settle(case.system, flux, case.solution("x"), None, np.zeros((1, 2)), 1e-6)
    assert abs(values[0]) < 1e-9 and level == 1


def test_the_highest_of_many_peaks_is_found():
    spec = "time t in [0, 600]; field y; y'' = -y; y(0) = 0; y'(0) = 1"
    found = output(spec, "sin(t)*(1 - 1e-5*(t - 300)^2)", "argmax(y)").value
    assert found == pytest.approx(np.pi / 2 + 2 * np.pi * 47, abs=1e-3)


def test_the_estimate_covers_the_rival_and_the_quadrature():
    assert output(HEAT, HEAT_SOLUTION, "u(0.5, 0)", rival=f"1.01*{HEAT_SOLUTION}").error == pytest.approx(
        0.01
    )
    share = output(
        HEAT, HEAT_SOLUTION, "integral(1 if u > 0.6 else 0) at t = 0", rival=HEAT_SOLUTION, tol=1e-3
    )
    assert share.value == pytest.approx(1 - 2 * np.arcsin(0.6) / np.pi, abs=1e-3)
    assert output(HEAT, HEAT_SOLUTION, "u(0.5, 0)").error is None


def test_the_pinn_is_held_against_the_baseline():
    case = Case(HEAT + "output it = u(0.5, 0)")
    answers = {"fd": case.answer(HEAT_SOLUTION), "pinn": case.answer(f"{HEAT_SOLUTION} + 1e-4")}
    assert outputs_of(case.system, answers, 1e-3)["pinn"]["it"].error == pytest.approx(1e-4)


def test_an_output_of_a_family_is_a_function_of_its_parameter():
    assert output(FAMILY, "a*t", "maximum(y)^2").value == pytest.approx(np.linspace(1, 2, 9) ** 2)
    case = Case(FAMILY)
    slope = queries.evaluate(
        case.system, case.answer("a^2*t"), case.lowered("diff(integral(y, t), a)"), {"a": [1, 1.5]}, 1e-6
    )
    assert slope == pytest.approx([1, 1.5])


@pytest.mark.parametrize(
    ("spec", "solution", "text", "wanted", "within"),
    [
        *(
            (HEAT, HEAT_SOLUTION, f"integral(step(u - {v}) at x = 0.5, t)", -np.log(v), 1e-9)
            for v in (0.41, 0.77)
        ),
        (HEAT, HEAT_SOLUTION, "integral(1 if u > 0.3 else 0) at t = 0", 1 - 2 * np.arcsin(0.3) / np.pi, 1e-9),
        (BALL, "4 - r^2", "integral(1 if u > 2.9 else 0)", 4 / 3 * np.pi * 1.1**1.5, 1e-9),
        (SQUARE, "1 - x^2 - y^2", "integral(1 if u > 0.3 else 0)", 0.7 * np.pi, 1e-4),
    ],
)
def test_the_time_or_space_above_a_threshold(spec, solution, text, wanted, within):
    assert output(spec, solution, text, tol=1e-3).value == pytest.approx(wanted, rel=within)


def test_the_highest_of_many_nearly_equal_spikes():
    spec = "time t in [0, 1000]; field y; y' = (1 if mod(t, 24) < 0.01 else 0); y(0) = 0"
    assert output(spec, "t", "maximum(1e-7*y - abs(mod(t, 24) - 0.01))").value == pytest.approx(984.01e-7)
