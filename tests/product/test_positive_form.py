"""Roots, fractional powers and logarithms of fields that reach zero, with each solver."""

import numpy as np
import pytest

import symbpinn

SOLVERS = ["fd", "pinn"]
CASES = {
    "a tank that runs dry": (
        "time t in [0, 3]; field u; u' = -sqrt(u); u(0) = 1",
        lambda t: np.maximum(1 - t / 2, 0) ** 2,
    ),
    "a catalyst with a dead core": (
        "space x in [0, 1]; field u; u'' = 48*sqrt(u); u'(0) = 0; u(1) = 1",
        lambda x: np.maximum(2 * x - 1, 0) ** 4,
    ),
    "a reaction of fractional order, carried into clean water": (
        """space x in [0, 4]; time t in [0, 1]; field u; u_t + u_x = -2*u^1.5
        u(x, 0) = exp(-8*(x - 1.5)^2); u(0, t) = 0""",
        lambda x, t: 1 / (np.exp(4 * (x - t - 1.5) ** 2) + t) ** 2,
    ),
    "Gompertz growth from a narrow seed": (
        """space x in [-6, 6]; time t in [0, 0.5]; field u; u_t = -u*log(u); u(x, 0) = exp(-1 - x^2)""",
        lambda x, t: np.exp((-1 - x**2) * np.exp(-t)),
    ),
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("tol", [1e-3, 0.1])
def test_a_field_may_reach_zero(tol, name, solver):
    spec, truth = CASES[name]
    result = symbpinn.solve(symbpinn.parse(spec), method=solver, tol=tol)
    rng = np.random.default_rng(0)
    points = {axis.name: rng.uniform(axis.lower, axis.upper, 4000) for axis in result.system.axes}
    expected = truth(**points)
    assert result.verdict == "verified", result.reasons
    assert np.sqrt(np.mean((getattr(result, solver)("u", **points) - expected) ** 2)) < tol * expected.std()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("rate", ["-1 - sqrt(u)", "-1 + u*log(u)/10", "-1 - u^2.5"])
@pytest.mark.parametrize("tol", [1e-6, 1e-3, 0.1, 0.3])
def test_a_field_that_truly_turns_negative_is_not_verified(tol, rate, solver):
    result = symbpinn.solve(
        symbpinn.parse(f"time t in [0, 1.2]\nfield u\nu' = {rate}\nu(0) = 1"), method=solver, tol=tol
    )
    assert result.verdict == "unverified"
    assert any("line 3" in reason and "negative value" in reason for reason in result.reasons)


def test_a_whole_power_keeps_its_sign():
    result = symbpinn.solve(symbpinn.parse("time t in [0, 4]; field u; u' = -u^3.0; u(0) = -1"), method="fd")
    assert result.verdict == "verified"
    assert result.fd("u", t=4) == pytest.approx(-1 / 3, rel=1e-3)


def test_the_baseline_follows_the_edge_of_barenblatts_mound():
    spec = """space x in [-8, 8]; time t in [1, 2]; field u; u_t = diff(u^1.5, x, 2)
    u(x, 1) = max(1 - x^2/15, 0)^2; u_x = 0 on boundary"""
    result, x = symbpinn.solve(symbpinn.parse(spec), method="fd"), np.linspace(-8, 8, 81)
    assert result.verdict == "verified"
    assert result.fd("u", x=x, t=2) == pytest.approx(
        2**-0.4 * np.maximum(1 - x**2 / 15 / 2**0.8, 0) ** 2, abs=1e-3
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("half", [0.1, 0.003])
def test_saturating_uptake_stays_on_its_positive_branch(half, solver):
    """With a core that is all but empty, the first integral gives the slope at the surface."""
    spec = f"space x in [0, 3]; field c; c'' = 12*c/(c + {half}); c(0) = 1; c'(3) = 0"
    result = symbpinn.solve(symbpinn.parse(spec), method=solver, tol=1e-5)
    assert result.verdict == "verified", result.reasons
    found = getattr(result, solver)
    assert found("c_x", x=0) == pytest.approx(-np.sqrt(24 * (1 - half * np.log1p(1 / half))), rel=1e-3)
    assert found("c", x=3) == pytest.approx(0, abs=1e-4)


def test_saturating_uptake_stays_positive_throughout_a_family():
    spec = "space x in [0, 3]; field c; vary K in [0.05, 1]; c'' = 12*c/(c + K); c(0) = 1; c'(3) = 0"
    result = symbpinn.solve(symbpinn.parse(spec))
    assert result.verdict == "verified", result.reasons
    assert result.fd("c_x", x=0, K=0.1) == pytest.approx(-np.sqrt(24 * (1 - 0.1 * np.log(11))), rel=1e-2)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_saturating_term_of_negative_data_keeps_its_meaning(solver):
    spec = "space x in [0, 1]; field u; u'' + u/(1 + u) = 2 + (x^2 - 5)/(x^2 - 4); u(0) = -5; u(1) = -4"
    result = symbpinn.solve(symbpinn.parse(spec), method=solver)
    assert result.verdict == "verified", result.reasons
    assert getattr(result, solver)("u", x=0.5) == pytest.approx(-4.75, abs=1e-3)


@pytest.mark.parametrize(
    ("term", "verdict"),
    [
        ("1e-7/u", "unverified"),
        ("1e-7/u^2", "unverified"),
        ("1e-7*u/(1 - exp(-u))", "verified"),
        ("(1e-7/u if u > 0.1 else 0)", "verified"),
        ("1e-7/(u + 2)", "verified"),
    ],
)
def test_a_pole_that_the_grid_steps_over_is_not_verified(term, verdict):
    spec = f"space x in [0, 1]; field u; u'' = {term}; u(0) = -0.613; u(1) = 1"
    result = symbpinn.solve(symbpinn.parse(spec), method="fd")
    assert result.verdict == verdict
    assert any("passes through zero" in reason for reason in result.reasons) == (verdict == "unverified")
