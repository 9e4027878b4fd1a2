"""Measurements of the solution at other times and places than the row's own."""

import numpy as np
import pytest
from simulated import TIMES, column, fitted, noisy, reference, remarks

import symbpinn

DAYS = np.arange(7.0, 71, 7)
GROWTH = "time t in [0, 70]; field C; unknown r, K; param week = 7; C' = r*C*(1 - C/K); C(0) = 10\n"
ROD = """space x in [0, pi]; time t in [0, 4]; field u; unknown D
u_t = D*u_xx; u(x, 0) = sin(x); u = 0 on boundary
"""


def total(t, r, K):
    return K / (1 + (K / 10 - 1) * np.exp(-r * t))


def weekly(t, r, K):
    return total(t, r, K) - total(t - 7, r, K)


@pytest.mark.parametrize(
    ("method", "observed"),
    [("fd", "C(t) - C(t - 7)"), ("fd", "(2*C - (2*C at t = t - week))/2"), ("pinn", "C - C(t - 7)")],
)
def test_weekly_counts_are_differences_of_a_running_total(method, observed, tmp_path):
    counts = noisy(weekly(DAYS, 0.2, 5000), 20)
    found = fitted(GROWTH + f'data "d": t = day, {observed} = cases', method, 1e-4, day=DAYS, cases=counts)
    best, covariance = reference(weekly, DAYS, counts, [0.2, 5000])
    assert column(found.best, "value") == pytest.approx(best, rel=1e-3)
    assert column(found.best, "stderr") == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-2)
    found.save(tmp_path / "fit", plots=observed.startswith("C("))
    forecast = symbpinn.open(tmp_path / "fit").best(observed, t=[3, 30])
    assert forecast == pytest.approx([np.nan, weekly(30, *best)], rel=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("observed", "truth"),
    [
        ("diff(integral(u), t)", lambda t: -1.2 * np.exp(-0.6 * t)),
        ("diff(t*integral(u)^2, t)", lambda t: 4 * (1 - 1.2 * t) * np.exp(-1.2 * t)),
        ("diff(u(pi/2, t), t)", lambda t: -0.6 * np.exp(-0.6 * t)),
    ],
)
def test_the_rate_of_a_total_or_of_a_sensor_may_be_observed(observed, truth):
    found = fitted(ROD + f'data "d": t = t, {observed} = y', t=TIMES, y=truth(TIMES))
    assert column(found.fd, "value") == pytest.approx([0.6], rel=1e-4)


def test_a_file_may_have_a_column_for_each_sensor():
    near, far = (np.sin(x) * np.exp(-0.6 * TIMES) for x in (0.5, 2))
    spec = ROD + 'data "d": t = t, u(0.5, t) = near, u(2, t)/u(2, 0) = far'
    found = fitted(spec, t=TIMES, near=near, far=far / np.sin(2))
    assert column(found.fd, "value") == pytest.approx([0.6], rel=1e-5)
    assert [each.label for each in found.system.observations] == ["u(0.5, t)", "u(2, t)/u(2, 0)"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (GROWTH + 'data "d": t = t, C - C(t - 7) = y', "row 1 .* at t = -6.9, outside"),
        (GROWTH + 'data "d": t = t, C(t - r) = y', "must be known beforehand"),
        (GROWTH + 'data "d": t = t, C(2*t) = y', "own coordinate 't' or a constant"),
        (ROD + 'data "d": t = t, u(4, t) = y', "x = 4 lies outside"),
    ],
)
def test_what_cannot_be_read_off_the_solution_is_refused(spec, words):
    with pytest.raises(symbpinn.SpecError, match=words):
        fitted(spec, t=TIMES, y=TIMES)


def test_an_integral_is_observed_though_the_middle_of_the_box_is_cut_away():
    spec = """space x in [-1, 1], y in [-1, 1]; field u; unknown k; domain x^2 + y^2 > 0.1
    laplace(u) = -k; u = 0 on boundary; data "d": integral(u) = mass"""
    assert "integral(u)" in symbpinn.show(symbpinn.parse(spec, data={"d": {"mass": [1.0]}}))


def test_the_small_but_persistent_misfits_of_running_totals_are_pointed_out():
    days = np.arange(1.0, 71)
    counts = np.random.default_rng(0).poisson(np.diff(total(np.arange(71), 0.3, 1e6))).cumsum()
    assert "running totals" in remarks(fitted(GROWTH + 'data "d"', t=days, C=10 + counts))
    assert "running totals" not in remarks(fitted(GROWTH + 'data "d"', t=days, C=total(days, 0.3, 1e6)))
