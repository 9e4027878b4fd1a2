"""The compiler to array code, and the flattening of derivatives, against SymPy's own results."""

import numpy as np
import pytest
import sympy

from symbpinn.model import markers
from symbpinn.model.errors import UnsupportedError
from symbpinn.model.fit import Fit
from symbpinn.model.system import Axis, Constraint, Partial, System
from symbpinn.numerics.kernels import Program, compile_kernel
from symbpinn.numerics.pointwise import Formula, differentiate, flatten
from symbpinn.numerics.tables import Table, overreach

x, t, k = map(markers.symbol, "xtk")
u, m, f = markers.function("u")(x, t), markers.function("m")(t), markers.function("f")
SYSTEM = System((Axis(x, 0.0, 1.0), Axis(t, 0.0, 1.0, "time")), (u, m), (), (), {})
POINTS = np.array([[0.13, 0.9], [0.52, 0.31], [0.77, 0.05]])
FORMULAS = {"u": sympy.exp(x * t) + x**3, "m": sympy.cos(t)}
SMOOTH = [
    *(each(x) for each in (sympy.tan, sympy.asin, sympy.acos, sympy.atan, sympy.sech, sympy.erf, sympy.erfc)),
    *(each(1, 3 * x) for each in (sympy.besselj, sympy.bessely, sympy.besseli, sympy.besselk)),
    sympy.atan2(t, x - 0.5) * sympy.log(x) / sympy.tanh(t),
    x**t + x**-3 + x**11 + sympy.sqrt(x) + sympy.cbrt(t),
]
ROUGH = [
    sympy.Piecewise((x**2, (x < 0.5) & (t > 0.5)), (x * t, (x < 0.6) | (t > 2)), (3, True)),
    sympy.Max(x, t, 0.6) + sympy.Min(x**2, t) + abs(x - t),
    sympy.Mod(-7 * x, 2)
    + x * sympy.floor(5 * x)
    + sympy.ceiling(t)
    + x * sympy.Heaviside(x - t)
    + sympy.sign(x - t),
]


class Exact:
    def evaluate(self, partials, points):
        return np.array(
            [by_sympy(sympy.diff(FORMULAS[name], (x, a), (t, b)), points) for name, (a, b) in partials]
        )


def by_sympy(expression, points=POINTS):
    return np.array([float(expression.subs({x: a, t: b})) for a, b in points])


@pytest.mark.parametrize("expression", SMOOTH + ROUGH)
def test_values_and_slopes(expression):
    values, slopes = compile_kernel([expression, differentiate(expression, x)], [x, t])(*POINTS.T)
    step = np.array([1e-6, 0])
    assert values == pytest.approx(by_sympy(expression))
    differences = (by_sympy(expression, POINTS + step) - by_sympy(expression, POINTS - step)) / 2e-6
    assert slopes == pytest.approx(differences, rel=1e-6, abs=1e-7)


def test_a_shared_part_is_computed_once():
    assert Program([sympy.sin(x) + 1, 2 * sympy.sin(x)], [x]).source.count("sin(") == 1


def test_no_name_of_the_user_s_reaches_the_code():
    symbol, function = sympy.Symbol("import os"), markers.function("exit()")
    source = Program([symbol + function(symbol)], [symbol]).source
    assert "import" not in source
    assert "exit" not in source


def test_a_long_sum():
    expression = sympy.Add(*(sympy.cos(n * x) for n in range(1, 2001)))
    assert compile_kernel([expression], [x])(0.0) == pytest.approx([2000])


def test_what_has_no_array_form_is_refused():
    with pytest.raises(UnsupportedError):
        compile_kernel([sympy.zeta(x)], [x])


@pytest.mark.parametrize(
    "expression",
    [
        sympy.Derivative((1 + u**2) * u.diff(x), x),
        sympy.Derivative(m * sympy.sin(u), x, t, x),
        sympy.Derivative(sympy.Derivative(x * u, t) / m, x),
    ],
)
def test_derivatives_of_fluxes_are_carried_out(expression):
    wanted = expression.xreplace({u: FORMULAS["u"], m: FORMULAS["m"]}).doit()
    assert Formula(SYSTEM, [expression])(POINTS, Exact())[0] == pytest.approx(by_sympy(wanted))


def test_a_field_has_no_derivative_along_a_coordinate_that_it_lacks():
    assert flatten(SYSTEM, [sympy.Derivative(m * u, x)]).partials == (
        Partial("m", (0, 0)),
        Partial("u", (1, 0)),
    )


def test_a_fitted_function_follows_the_chain_rule():
    fit = Fit({"k": 2.0}, {"f": lambda orders, value: np.sin(value + orders[0] * np.pi / 2)})
    values = Formula(SYSTEM, [sympy.Derivative(k * f(x * u), x, x)], fit)(POINTS, Exact())
    assert values[0] == pytest.approx(by_sympy(2 * sympy.sin(x * FORMULAS["u"]).diff(x, 2)))


def test_a_removable_gap_takes_its_limit():
    values = Formula(SYSTEM, [sympy.sin(3 * x) / x])(np.array([[0.0, 0.5]]))
    assert values[0] == pytest.approx([3], rel=1e-10)


@pytest.mark.parametrize(("top", "count"), [(1.2, 1), (2.0, 0)])
def test_a_solution_that_leaves_a_table_is_reported(top, count):
    table = Table((np.array([0.0, top]),), np.ones(2))
    system = System(SYSTEM.axes, (u,), (Constraint(u.diff(t) - f(u)),), (), {}, functions={"f": table})
    assert len(overreach(system, Exact(), POINTS, None, 1e-3)) == count
