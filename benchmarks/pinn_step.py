"""Where the time of one Levenberg-Marquardt step goes, and how it grows with patches and with dimensions."""

import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import symbpinn
from symbpinn import analysis
from symbpinn.model.settings import PinnSettings, Settings
from symbpinn.model.solution import Clock
from symbpinn.pinn.blocks import Linearised, Objective, gram
from symbpinn.pinn.cholesky import Factor
from symbpinn.pinn.collocation import Collocation
from symbpinn.pinn.ladder import Ladder
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.physics import Physics
from symbpinn.pinn.recipe import Recipe
from symbpinn.pinn.training import Trainer
from symbpinn.pinn.weighting import Smoothing, Weighting

CPU = torch.device("cpu")
TOL = 1e-5


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def parts(objective: Objective, weights: torch.Tensor) -> dict[str, float]:
    linearised, residuals = Linearised(objective, weights), objective.residuals(weights)
    matrix = gram(objective, linearised.jacobians)
    matrix[: len(weights)].diagonal(dim1=2, dim2=3).mul_(1.001).add_(1e-9)
    factor = Factor(objective.sparsity(), matrix.clone())
    return {
        "Residuals": seconds(lambda: objective.residuals(weights)),
        "Slopes": seconds(lambda: Linearised(objective, weights)),
        "Jacobian and Gram": seconds(lambda: gram(objective, linearised.jacobians)),
        "Cholesky": seconds(lambda: Factor(objective.sparsity(), matrix.clone())),
        "Solve": seconds(lambda: factor.solve(linearised.transposed(residuals)[..., None])),
    }


def operations(objective: Objective) -> float:
    """Those of the Gram matrix and its factor."""
    rows = sum(
        block.residual.rows * len(block.weight) * block.weight.shape[2] * (2 * len(block.sides) - 1)
        for block in objective.blocks
    )
    return 2 * rows * objective.network.size**2 + objective.sparsity().flops


def by_patches(peak: float) -> None:
    system = analysis.prepare(symbpinn.load(Path(__file__).parent.parent / "specs" / "burgers.pde"))
    rng = np.random.default_rng(0)
    ladder = Ladder(Physics(system, TOL), Settings(tol=TOL), Clock(), CPU, rng)
    refiner = ladder.refiner(TOL)
    for index, count in enumerate((16, 64, 256, 1024)):
        layout = Layout.grid([np.linspace(-1, 1, count + 1).tolist(), [0, 0.1]], [0])
        weights = refiner.guess(layout, None, ladder.gauge(TOL, 0))
        plain = Collocation(ladder.physics, refiner.network, refiner.sampler, layout).objective()
        objective = Weighting(plain, weights, np.ones(1), Smoothing.strong(refiner.network.degree)).objective(
            np.ones((count, 1))
        )
        times = parts(objective, weights)
        total = sum(times.values())
        if not index:
            print(
                f"| Patches | Step, ms | ms a patch | {' | '.join(times)} | Rate / matrix product |\n"
                + "|---" * 9
                + "|"
            )
        shares = " | ".join(f"{time / total:.0%}" for time in times.values())
        rate = operations(objective) / total / peak
        print(f"| {count} | {1e3 * total:.1f} | {1e3 * total / count:.2f} | {shares} | {rate:.0%} |")


def by_dimensions() -> None:
    print(
        "| Dimensions | Weights | Step, ms | Jets and Jacobian, ms | Those per dimension |\n"
        + "|---" * 5
        + "|"
    )
    for count in (5, 10, 20, 50):
        ranges = ", ".join(f"x{k} in [0, 1]" for k in range(count))
        spec = f"space {ranges}; field u; laplace(u) = 2; u = x0^2 on boundary"
        physics, rng = Physics(analysis.prepare(symbpinn.parse(spec)), TOL), np.random.default_rng(0)
        network = Recipe(physics, Settings(), Clock(), CPU, rng).first_network()
        weights = network.random_weights(1, rng)
        trainer = Trainer(physics, network, PinnSettings(points=2000), Clock(), rng)
        times = parts(trainer.objective(Layout.grid(physics.cuts(), [0]), None, weights, False), weights)
        step, jets = 1e3 * sum(times.values()), 1e3 * (times["Residuals"] + times["Slopes"])
        print(f"| {count} | {network.size} | {step:.0f} | {jets:.0f} | {jets / count:.1f} |")


def main() -> None:
    square = torch.rand(2000, 2000, dtype=torch.float64)
    peak = 2 * 2000**3 / seconds(lambda: square @ square)
    print(f"A large matrix product runs at {peak / 1e9:.0f} GFLOP/s in float64.\n")
    by_patches(peak)
    print()
    by_dimensions()


if __name__ == "__main__":
    main()
