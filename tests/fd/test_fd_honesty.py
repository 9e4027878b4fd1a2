"""Problems on which coarse solutions agree on a wrong answer, and problems that have no answer."""

import itertools
import time

import numpy as np
import pytest
from fd_support import answers, error_of, solve, system_of, value

from symbpinn.fd import history, refinement
from symbpinn.model.errors import SolveError, UnsupportedError
from symbpinn.model.solution import Clock

LINE = "space x in [0, 1]; field u\n"
HEAT = LINE + "time t in [0, 1]; u_t = u_xx; u(x, 0) = x*(1 - x); u = 0 on boundary"


def test_a_source_narrower_than_any_scan_is_found():
    answer = solve(LINE + "-u'' = exp(-((x - 0.3137)/1e-6)^2)/(1e-6*sqrt(pi)); u = 0 on boundary", 1e-4)
    assert value(answer, "u", 0.5) == pytest.approx(0.3137 / 2, rel=1e-4)


def test_a_small_patch_of_the_start_is_found():
    text = """space x in [0, 1], y in [0, 1]; time t in [0, 3]; field u; u_t = laplace(u)
    dn(u) = 0 on boundary
    u(x, y, 0) = 1 if (x - 0.31)^2 + (y - 0.57)^2 < 0.004^2 else 0"""
    assert value(solve(text, 0.2), "u", 0.9, 0.1, 3) == pytest.approx(np.pi * 0.004**2, rel=0.05)


def test_a_wave_that_aliases_is_resolved():
    system = system_of("space x in [0, 1] periodic; field u; u = cos(2*pi*680*x); exact u = cos(2*pi*680*x)")
    assert error_of(system, answers(system, 1e-3)[-1].solution) < 1e-3


def test_a_flash_in_a_long_span_is_not_stepped_over():
    answer = solve("time t in [0, 1000]; field y; y' = exp(-((t - 637.3)/0.001)^2); y(0) = 0", 1e-6)
    assert value(answer, "y", 1000) == pytest.approx(0.001 * np.sqrt(np.pi), rel=1e-6)


def test_every_solve_follows_an_instability_that_hides_under_a_transient():
    text = """time t in [0, 3000]; field u, v; u' = 1 - u; v' = u' + (2*u - 1)*(v - u)*(3 - v)/20
    u(0) = 0; v(0) = 1e-7"""
    for answer in answers(system_of(text), 1e-3):
        assert value(answer, "v", 3000) == pytest.approx(3, abs=1e-2)


def test_an_exact_unstable_equilibrium_costs_few_steps():
    answer = solve("time t in [0, 1e9]; field u; u' = u*(1 - u); u(0) = 0", 1e-6)
    assert value(answer, "u", 1e9) == 0
    assert len(answer.solution.history.starts) < 200


def test_a_switch_just_after_a_step_is_noticed():
    period = 4 * np.sqrt(2)
    answer = solve(f"time t in [0, {3 * period}]; field x; x'' = -sign(x); x(0) = 1; x'(0) = 0", 1e-7)
    assert answer.error < 1e-7
    assert value(answer, "x", 2.75 * period) == pytest.approx(0, abs=1e-6)


def test_fast_modes_that_all_solves_damp_count_in_the_estimate():
    system = system_of(
        LINE + "time t in [0, 1]; u_tt + u_xxxx = 0; u(x, 0) = x - 2*x^3 + x^4; u_t(x, 0) = 0\n"
        "u = u_xx = 0 on boundary"
    )
    modes = np.pi * np.arange(1, 60, 2)
    answer = answers(system, 1e-4)[-1]
    error = error_of(
        system,
        answer.solution,
        lambda x, t: sum(96 / k**5 * np.sin(k * x) * np.cos(k * k * t) for k in modes),
    )
    assert error < 2 * answer.error


def test_round_off_is_not_taken_for_agreement():
    system = system_of(
        LINE + "let w = x + exp(-((x - 0.4)/2e-4)^2); u'''' = diff(w, x, 4)\n"
        "u = w on boundary; u' = diff(w, x) on boundary; exact u = w"
    )
    answer = answers(system, 1e-9)[-1]
    assert answer.error is None or error_of(system, answer.solution) < 5 * answer.error
    assert "round-off" in answer.stop


def test_a_constraint_that_contradicts_the_equation_is_a_doubt():
    text = """space x in [0, 1], y in [0, 1]; field u; laplace(u) = 1; u = 0 on boundary
    u = 5 at x = 0.5 and y = 0.5"""
    assert "cannot hold together" in solve(text, 1e-3).doubts[0]


def test_a_shock_that_is_not_in_conservation_form_is_a_doubt():
    text = """space x in [0, 1] periodic; time t in [0, 0.3]; field h, u
    h_t + u*h_x + h*u_x = 0; u_t + u*u_x + h_x = 0; h(x, 0) = 1 + step(x - 0.5); u(x, 0) = 0"""
    assert "conservation form" in solve(text, 0.01, points=200).doubts[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time t in [0, 2]; field y; y' = y^2; y(0) = 1", "blows up: y .* t = 1$"),
        (
            LINE + "time t in [0, 1]; u_t = u_xx + u^2; u(x, 0) = 40*sin(pi*x); u = 0 on boundary",
            r"t = 0\.03.*x = 0\.[45]",
        ),
        ("time t in [0, 3]; field y; y' = -1/y; y(0) = 1", r"cannot be continued past t = 0\.5"),
        (LINE + "u'' + 5*exp(u) = 0; u = 0 on boundary", "no steady solution"),
    ],
)
def test_a_failure_says_when_and_where(text, message):
    with pytest.raises(SolveError, match=message):
        solve(text, 1e-3)


def test_a_thin_front_is_no_blow_up():
    text = """space x in [-1, 1]; time t in [0, 1]; field u; u_t + u*u_x = 1e-7*u_xx; u(x, 0) = -x
    u = -x on boundary"""
    assert value(solve(text.replace("[0, 1]", "[0, 2]"), 1e-2), "u", -0.5, 2) == pytest.approx(1, abs=1e-2)


def test_the_best_answer_is_kept_at_the_deadline(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "perf_counter", lambda: float(next(ticks)))
    answer = answers(system_of(HEAT), 1e-14, Clock(deadline=1500))[-1]
    assert "time" in answer.stop or "budget" in answer.stop
    assert next(ticks) < 1510
    assert value(answer, "u", 0.5, 0) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("module", "limit", "size"), [(refinement, "MOST_UNKNOWNS", 120), (history, "MOST_BYTES", 600_000)]
)
def test_a_limit_on_size_ends_the_refinement(monkeypatch, module, limit, size):
    monkeypatch.setattr(module, limit, size)
    answer = solve(HEAT, 1e-13)
    assert "limit" in answer.stop
    assert value(answer, "u", 0.5, 0) == pytest.approx(0.25)


def test_four_dimensions_are_declined():
    text = (
        "space a in [0, 1], b in [0, 1], c in [0, 1], d in [0, 1]; field u; laplace(u) = 1; u = 0 on boundary"
    )
    with pytest.raises(UnsupportedError, match="up to 3 space dimensions"):
        solve(text, 1e-3)


@pytest.mark.parametrize(
    "rest",
    [
        "u_t = div((1 if x < 0.5 else 20)*grad(u)) + 1; u = 0 on boundary",
        """u_t = laplace(u) + 1; u = 0 at y = 0 and x <= 0.5
        dn(u) = 0 on boundary and not (y = 0 and x <= 0.5)""",
    ],
)
def test_a_preconditioner_that_fails_at_a_few_nodes_does_not_shorten_the_steps(rest):
    text = f"space x in [0, 1], y in [0, 1]; time t in [0, 1]; field u; u(x, y, 0) = 0; {rest}"
    answer = solve(text, 3e-2)
    assert answer.error < 3e-2
    assert len(answer.solution.history.starts) < 60
