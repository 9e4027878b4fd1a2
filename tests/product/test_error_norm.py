import numpy as np
import pytest
from closed_forms import HEAT, HEAT_SOLUTION, Case

from symbpinn.numerics.distance import measure
from symbpinn.results.comparison import Referee

SQUARE = "space x in [0, 1], y in [0, 1]; field u; laplace(u) = 0; u = x on boundary"
SPREAD_OF_X = 12**-0.5


def error(spec, got, true, seed=0):
    case = Case(spec)
    return max(measure(case.system, case.solution(*got), case.solution(*true), seed).errors.values())


@pytest.mark.parametrize("offset", [0, 293, 1e9])
def test_an_offset_does_not_flatter_the_error(offset):
    assert error(SQUARE, [f"{offset} + x + 0.01"], [f"{offset} + x"]) == pytest.approx(
        0.01 / SPREAD_OF_X, rel=0.01
    )


def test_a_constant_is_measured_by_its_size_and_zero_by_its_scale():
    assert error(SQUARE, ["50.5"], ["50"]) == pytest.approx(0.01)
    assert error(SQUARE, ["0.01"], ["0"]) == pytest.approx(0.01 / Case(SQUARE).system.scales["u"].spread)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("bump", "mean_square"),
    [
        ("exp(-y/1e-7)", 1e-7 / 2),
        ("exp(-((x - 0.37)/3e-4)^2)", 3e-4 * np.sqrt(np.pi / 2)),
        ("exp(-((x - 0.2 - y/2)/1e-3)^2)", 1e-3 * np.sqrt(np.pi / 2)),
        ("exp(-(x + y)/1e-4)", 1e-8 / 4),
    ],
    ids=["layer", "standing shock", "moving shock", "corner"],
)
def test_narrow_deviations_are_measured(bump, mean_square, seed):
    wanted = np.sqrt(mean_square) / SPREAD_OF_X
    assert error(SQUARE, [f"x + {bump}"], ["x"], seed) == pytest.approx(wanted, rel=0.15)


def test_a_fast_start_sets_the_spread():
    spec = "time t in [0, 1]; field y; y' = -1e6*y; y(0) = 1"
    assert error(spec, ["exp(-1e6*t) + 1e-6"], ["exp(-1e6*t)"]) == pytest.approx(
        1e-6 / np.sqrt(5e-7), rel=0.02
    )


def test_only_the_domain_counts():
    spec = SQUARE + "; domain x + y < 1"
    assert error(spec, ["x + (1 if x + y > 1.001 else 0.01)"], ["x"]) == pytest.approx(
        0.01 * 18**0.5, rel=0.02
    )


def test_a_family_has_the_error_of_its_worst_member():
    spec = "time t in [0, 1]; field y; vary a in [0.001, 1]; y' = a; y(0) = 0"
    assert error(spec, ["a*t + 1e-5"], ["a*t"]) == pytest.approx(1e-2 / SPREAD_OF_X, rel=0.01)


def test_the_parts_of_a_complex_field_count_as_one():
    spec = "time t in [0, 1]; field h complex; h' = 1; h(0) = 0"
    assert error(spec, ["t", "0.01"], ["t", "0"]) == pytest.approx(0.01 / SPREAD_OF_X, rel=0.01)


def test_a_value_that_is_not_a_number_is_an_infinite_error():
    assert error(SQUARE, ["sqrt(x - 0.5)"], ["x"]) == np.inf


def test_the_place_of_a_deviation_is_named():
    case = Case(SQUARE)
    distance = measure(case.system, case.solution("x + exp(-((x - 0.25)/1e-3)^2)"), case.solution("x"))
    assert distance.where().startswith("mostly in u, at 0.249") and "y" not in distance.where().split(", ")[1]


def test_the_judge_allows_for_the_baseline_and_ends_on_the_full_measurement():
    case = Case(HEAT)
    referee = Referee(case.system, case.answer(HEAT_SOLUTION, error=3e-4), tol=1e-3, seed=0)
    assert referee(case.solution(HEAT_SOLUTION))["u"] == pytest.approx(3e-4)
    assert referee(case.solution(f"{HEAT_SOLUTION} + 0.1"))["u"] > 0.1
    close = case.solution(f"{HEAT_SOLUTION} + 1e-4*x")
    assert referee(close) == referee.allowing(measure(case.system, close, case.solution(HEAT_SOLUTION)))
