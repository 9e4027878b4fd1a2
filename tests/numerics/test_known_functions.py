import numpy as np
import pytest

from symbpinn.model import markers
from symbpinn.model.errors import SpecError
from symbpinn.model.system import Axis
from symbpinn.numerics.noise import Noise
from symbpinn.numerics.tables import Table

x, y = map(markers.symbol, "xy")
PLANE = Axis(x, 0.0, 1.0), Axis(y, -1.0, 1.0, periodic=True)


def test_a_table_is_exact_for_a_bilinear_function():
    nodes = np.array([0.0, 1.0, 4.0]), np.array([-1.0, 2.0])
    table = Table(nodes, 1 + np.multiply.outer(nodes[0] + 2, 3 * nodes[1]))
    a, b = np.array([0.0, 0.3, 4.0]), np.array([0.5, -1.0, 2.0])
    assert table((0, 0), a, b) == pytest.approx(1 + (a + 2) * 3 * b)
    assert table((1, 0), a, b) == pytest.approx(3 * b)
    assert table((1, 1), a, b) == pytest.approx(3)
    assert table((2, 0), a, b) == pytest.approx(0)


@pytest.mark.parametrize("periodic", [False, True])
def test_noise_has_unit_variance_and_a_gaussian_correlation(periodic):
    noise, points = Noise(0.5, 1, [Axis(x, 0.0, 2e4, periodic=periodic)]), np.linspace(0, 2e4 - 1, 10**5)
    values = noise((0,), points)
    assert values.mean() == pytest.approx(0, abs=0.02)
    assert values.var() == pytest.approx(1, abs=0.03)
    assert (values * noise((0,), points + 0.5)).mean() == pytest.approx(np.exp(-0.5), abs=0.03)


def test_noise_is_smooth_and_periodic():
    noise, points = Noise(0.13, 0, PLANE), np.linspace(0, 1, 50)
    assert noise((0, 1), points, -1.0) == pytest.approx(noise((0, 1), points, 1.0), abs=1e-10)
    difference = (noise((1, 1), points + 1e-6, 0.3) - noise((1, 1), points - 1e-6, 0.3)) / 2e-6
    assert noise((2, 1), points, 0.3) == pytest.approx(difference, abs=1e-4)


def test_noise_never_changes():
    """These are the values of the first release, on which users' results rest."""
    assert Noise(0.1, 7, PLANE)((0, 0), np.array([0.25, 0.9]), 0.5) == pytest.approx(
        [0.0075461248973, 2.1392814478516], rel=1e-11
    )


def test_noise_depends_on_its_seed_and_not_on_the_box():
    narrow, wide, other = (
        Noise(0.1, seed, [Axis(x, lower, 1.0)]) for seed, lower in ((0, 0.0), (0, -7.3), (1, 0.0))
    )
    assert narrow((0,), 0.4) == pytest.approx(wide((0,), 0.4))
    assert narrow((0,), 0.4) != pytest.approx(other((0,), 0.4))


def test_noise_too_fine_to_store_is_refused():
    with pytest.raises(SpecError, match="too fine"):
        Noise(1e-9, 0, PLANE)
