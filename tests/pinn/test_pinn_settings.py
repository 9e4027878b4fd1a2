"""The network with all layers trained, the textbook recipe, and the pieces for reuse."""

import numpy as np
import pytest
import torch

import symbpinn
from symbpinn import analysis, pinn
from symbpinn.model.errors import SpecError
from symbpinn.pinn.refinement import Refiner

DECAY = symbpinn.parse("time t in [0, 2]; field u; u' = -u; u(0) = 1")
HEAT = symbpinn.parse(
    "space x in [0, pi]; time t in [0, 1]; field u; u_t = u_xx; u(x, 0) = sin(x); u = 0 on boundary"
)
TIMES = np.linspace(0, 2, 50)


def decay_error(**settings):
    result = symbpinn.solve(DECAY, tol=1e-6, pinn={"points": 64, **settings})
    return np.abs(result.pinn("u", t=TIMES) - np.exp(-TIMES)).max()


@pytest.mark.parametrize(
    ("settings", "reaches"),
    [
        ({"layers": (6, 5)}, 1e-5),
        ({"width": 6, "depth": 1, "activation": "sine", "windows": 3}, 1e-5),
        ({"optimizer": "adam", "steps": 300, "learning_rate": 1e-2}, 3e-2),
        ({"optimizer": "adam", "steps": 300, "learning_rate": 1e-2, "dropout": 0.02}, 1e-1),
        ({"optimizer": "lbfgs", "steps": 100, "activation": "sigmoid"}, 1e-2),
        ({"optimizer": "adam+lbfgs", "steps": 100, "activation": "relu"}, 5e-2),
    ],
)
def test_each_recipe_learns_a_decay(settings, reaches):
    assert decay_error(**settings) < reaches


def test_without_weight_on_the_condition_the_start_is_missed():
    assert decay_error(condition_weight=0, steps=10) > 1e-2 > decay_error(steps=10)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"activation": "relu"}, "second derivative"), ({"dropout": 0.1}, "adam"), ({"width": 500}, "weights")],
)
def test_a_recipe_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(SpecError, match=cause):
        symbpinn.solve(HEAT, method="pinn", pinn=settings)


def test_seven_dimensions_are_solved_by_two_deep_networks():
    names = [f"x{k}" for k in range(7)]
    ranges, mean = ", ".join(f"{name} in [0, 1]" for name in names), f"({' + '.join(names)})/7"
    spec = f"space {ranges}; field u; laplace(u) = exp({mean})/7; u = exp({mean}) on boundary"
    result = symbpinn.solve(symbpinn.parse(spec), tol=1e-2)
    assert result.verdict == "verified"
    assert result.pinn("u", **dict.fromkeys(names, 0.4)) == pytest.approx(np.exp(0.4), abs=2e-3)


def test_the_residual_function_tells_a_solution_from_a_near_miss():
    residual = pinn.residual_function(analysis.prepare(HEAT))
    points = torch.tensor([[1.0, 0.2], [2.0, 0.7]], dtype=torch.float64)
    rate = torch.tensor(1.5, dtype=torch.float64, requires_grad=True)
    assert residual(lambda p: p[:, 0].sin() * (-p[:, 1]).exp(), points).abs().max() < 1e-14
    found = residual(lambda p: p[:, 0].sin() * (-rate * p[:, 1]).exp(), points)
    assert torch.allclose(found[:, 0], -0.5 * points[:, 0].sin() * (-1.5 * points[:, 1]).exp())
    assert found.requires_grad


def test_the_trained_module_is_differentiable_in_the_users_units():
    module = symbpinn.solve(HEAT, method="pinn", tol=1e-6).pinn.module
    point = torch.tensor([[1.0, 0.5]], dtype=torch.float64, requires_grad=True)
    (slopes,) = torch.autograd.grad(module(point).sum(), point)
    assert slopes[0].tolist() == pytest.approx(
        [np.cos(1) * np.exp(-0.5), -np.sin(1) * np.exp(-0.5)], abs=1e-5
    )


def test_a_warm_start_skips_the_search_for_patches():
    spec = "space x in [0, 1]; field u; param d = {}; -d*u'' + u' = 1; u = 0 on boundary"
    cold, warm = [], []
    first = symbpinn.solve(symbpinn.parse(spec.format(1e-3)), progress=cold.append)
    second = symbpinn.solve(symbpinn.parse(spec.format(1.1e-3)), start=first, progress=warm.append)
    assert second.pinn("u", x=0.999) == pytest.approx(0.999 - np.exp(-1 / 1.1), abs=1e-2)
    assert 2 * sum("patches" in line for line in warm) < sum("patches" in line for line in cold)


def test_a_warm_start_in_time_skips_the_search_for_windows(monkeypatch):
    spec = """space x in [-1, 1]; time t in [0, 1]; field u; param nu = {}
    u_t + u*u_x = nu*u_xx; u(x, 0) = -sin(pi*x); u = 0 on boundary"""
    trained, train = [], Refiner.train
    monkeypatch.setattr(Refiner, "train", lambda *given: trained.append(given) or train(*given))
    first = symbpinn.solve(symbpinn.parse(spec.format(0.003)))
    cold = len(trained)
    second = symbpinn.solve(symbpinn.parse(spec.format(0.0033)), start=first)
    assert second.verdict == "verified"
    assert 2 * (len(trained) - cold) <= cold
