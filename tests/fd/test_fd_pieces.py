"""The parts that others build on: Jacobians, linear solvers, saved solutions and the system for SciPy."""

import numpy as np
import pytest
from fd_support import answers, on_grid, solve, system_of, value
from scipy.integrate import solve_ivp

from symbpinn import fd
from symbpinn.fd import kernel, linear
from symbpinn.fd.separable import Separable
from symbpinn.model.settings import FdSettings, Settings
from symbpinn.model.system import Partial

PLANE = "space x in [0, 1], y in [0, 1]; time t in [0, 1]\n"
HEAT = PLANE + "field u; u_t = laplace(u)/10; u(x, y, 0) = sin(pi*x)*sin(pi*y); u = 0 on boundary"
TANGLED = (
    PLANE
    + """field u, v
u_t + v*u_x = div((2 + u^2)*grad(u)) + integral(u*v); v_tt + u*v_t = laplace(v) + u_xy
u = v = v_t = 0 at t = 0; dn(u) = -u^4 on boundary; v = x*t on boundary"""
)


@pytest.mark.parametrize("conserve", [False, True])
def test_the_jacobians_are_the_residuals_derivatives(conserve):
    discrete = on_grid(system_of(TANGLED), 12, conserve=conserve)
    states, changes = np.random.default_rng(0).random((2, 3, discrete.size))
    ahead, behind = (discrete.residual(0.3, *(states + step * changes)) for step in (1e-7, -1e-7))
    exact = sum(
        matrix @ change for matrix, change in zip(discrete.jacobians(0.3, *states), changes, strict=True)
    )
    assert (ahead - behind) / 2e-7 == pytest.approx(exact, rel=1e-4, abs=1e-8 * np.abs(exact).max())


def test_the_separable_solver_is_exact_for_coupled_fields_with_constant_coefficients():
    text = """space x in [0, 1], y in [0, 2] periodic; field u, v
    laplace(u) + 30*v = 1; 2*laplace(v) - u_xx - u = 0; dn(u) + u = 0 on boundary
    dn(v) + v = 0 on boundary"""
    discrete = on_grid(system_of(text), 16)
    pencil = discrete.assembly.jacobian(0, [np.zeros(discrete.size)])
    solver = Separable(discrete.mesh.blocks, discrete.discretisation.interiors, semilinear=False)
    wanted = np.random.default_rng(0).random(discrete.size)
    found = solver.factor(pencil, np.zeros(1), discrete.scales(), local=False)(
        (pencil.matrices[0] @ wanted)[None]
    )
    assert found[0] == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize("skipped", range(4))
def test_each_rung_of_the_ladder_solves_a_problem_in_three_dimensions(monkeypatch, skipped):
    monkeypatch.setattr(linear, "_MULTIGRID_FROM", 0)
    text = """space x in [0, 1], y in [0, 1], z in [0, 1]; field u
    div((1 + x*y*z)*grad(u)) = 1; u = 0 at x = 0 or x = 1; dn(u) = 0 on boundary and 0 < x < 1"""
    discrete = on_grid(system_of(text), 8, order=4)
    solver = discrete.linear_solver()
    del solver._ladder[:skipped]
    solver.linearise(0, [np.zeros(discrete.size)])
    wanted = np.random.default_rng(0).random(discrete.size)
    found = solver.factor(np.zeros(1), 1e-9)((solver.pencil.matrices[0] @ wanted)[None])
    assert found[0] == pytest.approx(wanted, abs=1e-6)
    assert len(solver._ladder) == 3 - skipped


def test_a_fused_kernel_gives_what_numpy_gives(monkeypatch, tmp_path):
    text = """space x in [0, 1]; time t in [0, 0.2]; field u; u_t + u*u_x = 0
    u(x, 0) = 1 + step(0.3 - x); u(0, t) = 2"""
    plain = on_grid(system_of(text), 50).solve(1e-3).history.values
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(kernel, "_FUSE_AFTER", 0)
    assert on_grid(system_of(text), 50).solve(1e-3).history.values == pytest.approx(plain)
    assert list(tmp_path.glob("symbpinn/kernel_*.py"))


def test_a_restored_solution_gives_the_same_derivatives():
    system = system_of(HEAT)
    solution = answers(system, 1e-6)[-1].solution
    points = np.random.default_rng(0).random((50, 3))
    found = fd.restore(system, solution.arrays()).evaluate([Partial("u", (1, 0, 1))], points)[0]
    x, y, t = points.T * np.pi
    assert np.array_equal(found, solution.evaluate([Partial("u", (1, 0, 1))], points)[0])
    assert found == pytest.approx(-(np.pi**3) / 5 * np.cos(x) * np.sin(y) * np.exp(-np.pi * t / 5), abs=2e-3)


def test_the_settings_fix_the_grid_and_the_order():
    answer = solve(HEAT, 1e-12, points=30, order=4)
    assert answer.method.startswith("33 × 33 nodes at order 4")
    assert answer.stop == "fd.points fixes the grid"
    assert value(answer, "u", 0.5, 0.5, 1) == pytest.approx(np.exp(-(np.pi**2) / 5), abs=1e-5)


@pytest.mark.parametrize(
    ("equation", "factor"),
    [
        ("u_t = u_xx", np.exp(-1)),
        ("u_tt = u_xx; u_t(x, 0) = 0", np.cos(1)),
        ("u_t - u_txx = u_xx", np.exp(-1 / 2)),
        ("u_tt - u_ttxx = u_xx; u_t(x, 0) = 0", np.cos(0.5**0.5)),
        ("(1 + x)*u_t = u_xx - x*u", np.exp(-1)),
    ],
)
def test_scipy_can_integrate_the_system(equation, factor):
    text = f"space x in [0, pi]; time t in [0, 1]; field u; {equation}; u(x, 0) = sin(x); u = 0 on boundary"
    system = fd.discretise(system_of(text), Settings(fd=FdSettings(points=20)))
    run = solve_ivp(system.rhs, system.t_span, system.z0, "Radau", jac=system.jacobian, rtol=1e-6, atol=1e-8)
    assert system.fields(1, run.y[:, -1])["u"] == pytest.approx(
        factor * np.sin(system.nodes["u"][:, 0]), abs=1e-5
    )


def test_walls_follow_their_condition_under_a_mixed_derivative():
    text = """space x in [0, 1]; time t in [0, 1]; field u; let w = exp(-t/2)*cos(x)
    u_t - u_txx = u_xx; u = w at t = 0; u = w at x = 0; u_x + u^2 = diff(w, x) + w^2 at x = 1"""
    system = fd.discretise(system_of(text), Settings(fd=FdSettings(points=20)))
    run = solve_ivp(system.rhs, system.t_span, system.z0, rtol=1e-7, atol=1e-9)
    wanted = np.exp(-1 / 2) * np.cos(system.nodes["u"][:, 0])
    assert system.fields(1, run.y[:, -1])["u"] == pytest.approx(wanted, abs=1e-6)


def test_points_that_form_a_grid_get_the_values_of_scattered_ones():
    solution = solve(HEAT, 1e-3).solution
    axes = np.linspace(0, 1, 40), np.linspace(0.1, 0.8, 30), np.linspace(0, 1, 11)
    points = np.random.default_rng(0).permutation(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3))
    partials = [Partial("u", (0, 0, 0)), Partial("u", (1, 2, 1))]
    together, apart = solution.evaluate(partials, points), solution.evaluate(partials, points[:200])
    assert together[:, :200] == pytest.approx(apart, abs=1e-7)


def test_reactions_alone_are_preconditioned_exactly_in_a_step():
    text = (
        PLANE
        + """field u, v; u_t = 1e-12*laplace(u) - 9*x*u*v; v_t = 1e-12*laplace(v) + 7*y*u - v^2
    u = v = 1 at t = 0; u = v = 1 on boundary"""
    )
    discrete, shifts = on_grid(system_of(text), 12), np.array([2 + 3j, 4 + 1j])
    state, *wanted = np.random.default_rng(0).random((3, discrete.size))
    pencil = discrete.assembly.jacobian(0, [state, state])
    right = [pencil.pattern.matrix(a) @ b for a, b in zip(pencil.shifted(shifts), wanted, strict=True)]
    solver = Separable(discrete.mesh.blocks, discrete.discretisation.interiors, semilinear=True)
    assert solver.factor(pencil, shifts, discrete.scales(), local=True)(np.array(right)) == pytest.approx(
        np.array(wanted), abs=1e-4
    )


def test_the_description_gives_exact_weights():
    text = fd.describe(system_of(HEAT), Settings(fd=FdSettings(order=4)))
    assert "(- 1*f[-2] + 16*f[-1] - 30*f[0] + 16*f[1] - 1*f[2]) / (12*h^2)" in text
