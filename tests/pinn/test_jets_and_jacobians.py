"""Forward jets, per-point Jacobians and the block-sparse step, each against torch's own arithmetic."""

import itertools

import numpy as np
import pytest
import torch

import symbpinn
from symbpinn import analysis
from symbpinn.pinn.blocks import Linearised
from symbpinn.pinn.cholesky import Factor, Sparsity
from symbpinn.pinn.collocation import Collocation
from symbpinn.pinn.deep import DeepNetwork
from symbpinn.pinn.dense import DenseGram
from symbpinn.pinn.features import FeatureNetwork, pattern_for
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.marquardt import LEAST_DAMPING, State, descend
from symbpinn.pinn.physics import Physics
from symbpinn.pinn.points import Sampler
from symbpinn.pinn.shortcuts import Shortcut
from symbpinn.pinn.weighting import Smoothing, Weighting

CPU = torch.device("cpu")
UP_TO_FOURTH = tuple(orders for orders in itertools.product(range(5), repeat=2) if sum(orders) <= 4)
COUPLED = """
space x in [0, 2] periodic; time t in [0, 1]; field u, v
u_t + u*v_x + 0.1*u_xxxx = sin(pi*x)*t
v_t - v_txx = exp(-u)*u_x
u(x, 0) = cos(pi*x); v(x, 0) = 1
"""


def network_of(kind, rng, wrapped=(False, False)):
    if kind == "features":
        network = FeatureNetwork.random(2, 2, 5, rng, CPU)
        return network, lambda patches: torch.tensor(rng.normal(0, 0.1, (patches, network.size)))
    network = DeepNetwork(
        (5, 4), kind, wrapped, torch.tensor([1.0, -2.0]).double(), torch.tensor([3.0, 0.5]).double()
    )
    return network, lambda patches: network.random_weights(patches, rng)


@pytest.mark.parametrize("kind", ["tanh", "sigmoid", "sine", "features"])
@pytest.mark.parametrize("wrapped", [(False, False), (True, False)])
def test_jets_match_autograd_up_to_fourth_and_mixed_derivatives(kind, wrapped):
    rng = np.random.default_rng(0)
    network, draw = network_of(kind, rng, wrapped)
    weights, local = draw(1), torch.tensor(rng.uniform(-1, 1, (7, 2)), requires_grad=True)
    jets = network.view(local.detach().numpy()[None], UP_TO_FOURTH).jets(weights)[0]
    values = network.evaluate(weights, torch.zeros(7, dtype=int), local, ((0, 0),))[:, 0]
    for field, (channel, orders) in itertools.product(range(2), enumerate(UP_TO_FOURTH)):
        expected = values[field]
        for axis in [0] * orders[0] + [1] * orders[1]:
            expected = torch.autograd.grad(expected.sum(), local, create_graph=True)[0][:, axis]
        assert expected.abs().max() > 1e-6
        assert (jets[field, channel] - expected).abs().max() < 1e-4 * expected.abs().max()


def test_a_wrapped_input_makes_the_network_periodic():
    network, draw = network_of("tanh", np.random.default_rng(0), (True, False))
    jets = network.view(np.array([[[-1, 0.3], [1, 0.3], [0, 0.3]]]), UP_TO_FOURTH).jets(draw(1))
    assert torch.allclose(jets[..., 0], jets[..., 1])
    assert not torch.allclose(jets[..., 0], jets[..., 2])


@pytest.mark.parametrize("kind", ["tanh", "features"])
@pytest.mark.parametrize("cuts", [[0, 2], [0, 0.5, 1, 2]])
def test_the_damped_step_matches_one_from_an_autograd_jacobian(kind, cuts):
    rng = np.random.default_rng(1)
    physics = Physics(analysis.prepare(symbpinn.parse(COUPLED)), 1e-3)
    network, draw = network_of(kind, rng)
    layout = Layout.grid([cuts, [0, 1]], [0])
    sampler = Sampler(physics.materials, lambda dimension: pattern_for(3, dimension), rng)
    weights = draw(len(layout))
    plain = Collocation(physics, network, sampler, layout).objective()
    objective = Weighting(plain, weights, np.ones(2), Smoothing.strong(3)).objective(
        np.ones((len(layout), 2))
    )

    def residuals(at):
        return torch.cat([values.flatten() for values in objective.residuals(at)])

    jacobian = torch.autograd.functional.jacobian(residuals, weights, vectorize=True).flatten(1)
    linearised = Linearised(objective, weights)
    gradient = linearised.transposed(objective.residuals(weights))
    assert torch.allclose(gradient.flatten(), jacobian.T @ residuals(weights))
    factor, metric = linearised.factor(1e-3)
    expected = torch.linalg.solve(jacobian.T @ jacobian + 1e-3 * metric.flatten().diag(), gradient.flatten())
    assert (factor.solve(gradient[..., None]).flatten() - expected).norm() < 1e-7 * expected.norm()


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("unit", [1, 1e-60])
def test_a_shortcut_finds_the_step_of_the_exact_factor(groups, unit):
    rng = np.random.default_rng(1)
    spec = f"""space x in [0, 2]; time t in [0, 0.5]; field u, v
    u_t = u_xx/50 - v/{unit}; v_t = v_xx/9 + {unit}*u
    u(x, 0) = cos(pi*x); v(x, 0) = 0; u_x = 0 on boundary; v_x = 0 on boundary"""
    physics = Physics(analysis.prepare(symbpinn.parse(spec)), 1e-3)
    network = FeatureNetwork.random(2, 2, 6, rng, CPU)
    layout = Layout.grid([np.linspace(0, 2, 21).tolist(), [0, 0.5]], [0])
    plain = Collocation(
        physics, network, Sampler(physics.materials, network.pattern, rng), layout
    ).objective()
    weights, scales = torch.zeros(20, network.size, dtype=torch.float64), np.array([1, unit])
    objective = Weighting(plain, weights, scales, Smoothing.strong(6)).objective(np.tile(scales, (20, 1)))
    *_, exact = descend(objective, weights, LEAST_DAMPING)
    *_, rough = descend(objective, weights, LEAST_DAMPING, factorise=Shortcut(groups, 0).factor)
    assert exact.loss < 1e-6 * State.at(objective, weights).loss
    assert rough.loss == pytest.approx(exact.loss, rel=1e-2)


@pytest.mark.parametrize("rows", [5, 60])
def test_the_dense_step_is_the_same_on_either_side(rows):
    generator = torch.Generator().manual_seed(0)
    jacobian = torch.randn(rows, 30, dtype=torch.float64, generator=generator)
    gradient = jacobian.sum(dim=0)[:, None]
    expected = torch.linalg.solve(jacobian.T @ jacobian + 0.25 * torch.eye(30), gradient)
    assert torch.allclose(DenseGram(jacobian).factor(0.25).solve(gradient[None])[0], expected)


def grid_graph(rows, columns):
    nodes = np.arange(rows * columns).reshape(rows, columns)
    return np.concatenate(
        [[nodes[:, :-1].ravel(), nodes[:, 1:].ravel()], [nodes[1:].ravel(), nodes[:-1].ravel()]], axis=1
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (9, 8)])
def test_block_cholesky_solves_as_the_dense_one_does(shape):
    count, size, generator = shape[0] * shape[1], 12, torch.Generator().manual_seed(0)
    left, right = grid_graph(*shape)
    pattern = Sparsity(count, frozenset(zip(left.tolist(), right.tolist(), strict=True)), size, CPU)
    links = torch.randn(len(left), size, size, dtype=torch.float64, generator=generator)
    dense = 40 * torch.eye(count * size, dtype=torch.float64).view(count, size, count, size)
    dense[left, :, right], dense[right, :, left] = links, links.mT
    matrix = pattern.zeros(1, torch.float64)
    matrix[:count] = 40 * torch.eye(size)
    pattern.add(matrix, left, right, links[:, None])
    loads = torch.randn(count, size, 2, dtype=torch.float64, generator=generator)
    expected = torch.linalg.solve(dense.view(count * size, -1), loads.flatten(0, 1))
    assert torch.allclose(Factor(pattern, matrix).solve(loads).flatten(0, 1), expected)


def test_the_factor_of_a_chain_of_patches_grows_linearly():
    def blocks(count):
        return Sparsity(count, frozenset(itertools.pairwise(range(count))), 100, CPU).blocks

    assert blocks(800) / blocks(100) == pytest.approx(8, rel=0.1)


def test_halved_patches_tile_the_box_and_join_up_again():
    rng = np.random.default_rng(2)
    layout = Layout.grid([[0, 0.3, 1], [2, 3]], [0])
    for _ in range(5):
        layout = layout.split(rng.random(layout.lower.shape) < 0.4)
    points = rng.uniform([0, 2], [1, 3], (500, 2))
    assert (2 * layout.half).prod(axis=1).sum() == pytest.approx(1)
    assert np.abs(layout.local(layout.locate(points, np.zeros(500, int)), points)).max() <= 1
    for _ in range(12):
        layout = layout.merged(np.ones(layout.lower.shape, bool))
    assert sorted(layout.upper.tolist()) == [[0.3, 3], [1, 3]]
