from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from simulated import DECAY, TIMES, column, decay, fitted, noisy, reference

import symbpinn

SPECS = Path(__file__).parents[2] / "specs"


@pytest.mark.parametrize(("rate", "start"), [(1e-10, 1e9), (1e9, 1e-10), (-3.0, -2.0)])
def test_any_magnitude_and_sign_is_found_with_no_guess(rate, start):
    times = TIMES / abs(rate)
    spec = f'time t in [0, {5 / abs(rate)}]; field y; unknown k, y0; y\' = -k*y; y(0) = y0; data "d"'
    found = fitted(spec, t=times, y=decay(times, rate, start))
    assert column(found.fd, "value") == pytest.approx([rate, start], rel=1e-5, abs=0)


@pytest.mark.parametrize("guess", ["= 1e-9", "= 1e6", "= -5", "= 0", "= 1e5 in [1e-8, 1e8]"])
def test_a_poor_guess_does_no_harm(guess):
    found = fitted(DECAY.replace("k, y0", f"k {guess}; unknown y0"), t=TIMES, y=decay(TIMES, 0.6, 50))
    assert column(found.fd, "value") == pytest.approx([0.6, 50], rel=1e-5)


def test_the_frequency_of_many_swings_is_found():
    def swing(t, k, y0):
        return y0 * np.cos(np.sqrt(k) * t)

    times = np.linspace(0.2, 30, 80)
    values = noisy(swing(times, 13.7, 2), 0.05)
    spec = "time t in [0, 30]; field y; unknown k, y0; y'' = -k*y; y(0) = y0; y'(0) = 0; data \"d\""
    found = fitted(spec, tol=1e-3, t=times, y=values)
    assert column(found.fd, "value") == pytest.approx(reference(swing, times, values, [13.7, 2])[0], rel=1e-4)


def test_chaos_is_fitted_from_poor_guesses():
    found = symbpinn.solve(SPECS / "lorenz_fit.pde", method="fd", tol=1e-6)
    assert column(found.fd, "value") == pytest.approx([10, 28, 8 / 3], rel=1e-6)


def test_chaos_is_fitted_to_one_noisy_field_with_no_guess():
    def swing(times, s, r, b):
        def rates(_, v):
            return s * (v[1] - v[0]), v[0] * (r - v[2]) - v[1], v[0] * v[1] - b * v[2]

        return solve_ivp(rates, (0, 5), [-8, 7, 27], "DOP853", times, rtol=1e-10, atol=1e-10).y[0]

    times = np.linspace(0, 5, 51)
    values = noisy(swing(times, 10, 28, 8 / 3), 1)
    spec = """time t in [0, 5]; field x, y, z; unknown s, r, b; x(0) = -8; y(0) = 7; z(0) = 27
    x' = s*(y - x); y' = x*(r - z) - y; z' = x*y - b*z; data "d" """
    found = fitted(spec, tol=1e-3, t=times, x=values)
    assert column(found.fd, "value") == pytest.approx(
        reference(swing, times, values, [10, 28, 8 / 3])[0], rel=1e-3
    )


@pytest.mark.parametrize("method", ["fd", "pinn"])
def test_the_day_of_a_change_is_found_with_its_error(method, tmp_path):
    def growth(t, rate, day):
        return np.where(t < day, rate * t, rate * day - 0.5 * (t - day))

    values = noisy(growth(TIMES, 1, 1.73), 0.02)
    spec = """time t in [0, 4]; field y; unknown rate in [0, 3], day in [0.5, 3.5]
    y' = (rate if t < day else -0.5)*y; y(0) = 1; data "d": t = t, log(y) = level"""
    found = fitted(spec, method, tol=1e-4, t=TIMES, level=values)
    best, covariance = reference(growth, TIMES, values, [1, 1.7])
    assert column(found.best, "value") == pytest.approx(best, rel=1e-4)
    assert column(found.best, "stderr") == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-2)
    found.save(tmp_path / "fit", plots=False)
    assert np.ravel(symbpinn.open(tmp_path / "fit").best.band("y", t=3)) == pytest.approx(
        np.ravel(found.best.band("y", t=3))
    )


def test_an_observed_integral_with_an_unknown_factor():
    spec = """space x in [0, pi]; time t in [0, 4]; field u; unknown D, gain
    u_t = D*u_xx; u(x, 0) = sin(x); u = 0 on boundary; data "d": t = t, gain*integral(u) = signal"""
    found = fitted(spec, t=TIMES[::3], signal=decay(TIMES[::3], 0.6, 2 * 300))
    assert column(found.fd, "value") == pytest.approx([0.6, 300], rel=1e-5)


def test_a_sample_guides_the_search_and_all_the_measurements_decide():
    times = np.linspace(0, 4, 10_000)
    values = noisy(decay(times, 0.6, 50), 1.0)
    found = fitted(DECAY, t=times, y=values)
    assert column(found.fd, "value") == pytest.approx(reference(decay, times, values, [1, 40])[0], rel=1e-6)


def test_equations_with_no_solution_anywhere_give_a_plain_error():
    spec = 'time t in [0, 4]; field y; unknown k in [5, 9]; y\' = k*y^2; y(0) = 1; data "d"'
    with pytest.raises(symbpinn.SolveError, match="could not be solved at any of the values"):
        fitted(spec, t=TIMES[10:], y=TIMES[10:])


def test_a_family_with_unknowns_is_refused():
    spec = DECAY.replace("-k*y", "-a*k*y").replace('"d"', '"d": t = t, a = 1, y = y') + "vary a in [1, 2]"
    with pytest.raises(symbpinn.SpecError, match="a family cannot be fitted"):
        fitted(spec, "both", t=TIMES, y=TIMES)
