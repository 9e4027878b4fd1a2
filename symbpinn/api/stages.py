"""Each stage of the compiler: as text, and as pieces for a user's own training loop or integrator."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from symbpinn import analysis, language
from symbpinn.api.packages import package
from symbpinn.api.problems import Source, as_problem, settings_of, with_settings
from symbpinn.model.errors import mistake
from symbpinn.model.system import Place, System
from symbpinn.numerics import geometry
from symbpinn.results.wording import Table

if TYPE_CHECKING:
    import torch

    from symbpinn.fd import SemiDiscrete


def show(problem: Source, stage: str = "equations") -> str:
    """Check a problem, and give one stage as text: equations, latex, scales, stencils or torch."""
    problem = as_problem(problem)
    settings, system = settings_of(problem), _compiled(problem)
    stages: dict[str, Callable[[], str]] = {
        "equations": lambda: "\n".join(
            [language.to_text(problem).rstrip(), *(f"# {note}" for note in system.notes)]
        ),
        "latex": lambda: language.to_latex(problem),
        "scales": lambda: _scales(system),
        "stencils": lambda: package("fd").describe(system, settings),
        "torch": lambda: package("pinn").describe(system),
    }
    if stage not in stages:
        raise mistake(f"there is no stage '{stage}'", "the stages are " + ", ".join(stages))
    return stages[stage]()


def residual_function(problem: Source) -> Callable[..., "torch.Tensor"]:
    """`residual(model, points, unknowns=None)`, which gives a column for each equation.

    `model` is any torch module from a column for each coordinate to one for each field, in the user's units.
    `unknowns` maps the names of unknown constants to tensors.
    """
    return package("pinn").residual_function(_compiled(problem))


def discretise(problem: Source, points: int | None = None, order: int | None = None) -> "SemiDiscrete":
    """The finite-difference system on one grid, with its exact sparse Jacobian, for SciPy's solvers.

    `points` and `order` are the settings `fd.points` and `fd.order`.
    """
    problem = as_problem(problem)
    grid = {name: value for name, value in {"points": points, "order": order}.items() if value is not None}
    return package("fd").discretise(_compiled(problem), settings_of(with_settings(problem, {"fd": grid})))


def sample(problem: Source, count: int, seed: int = 0) -> np.ndarray:
    """About `count` evenly spread points of the domain, with the columns space, time and `vary`."""
    return geometry.sample(_compiled(problem), Place(), count, np.random.default_rng(seed))


def _compiled(problem: Source) -> System:
    return replace(analysis.prepare(as_problem(problem)), exact={})


def _scales(system: System) -> str:
    axes = [
        [axis.name, f"{axis.lower:.6g}", f"{axis.upper:.6g}", ", ".join(f"{at:.6g}" for at in axis.breaks)]
        for axis in system.axes
    ]
    fields = [[name, f"{scale.offset:.6g}", f"{scale.spread:.6g}"] for name, scale in system.scales.items()]
    tables = Table(["coordinate", "from", "to", "breaks"], axes), Table(["field", "offset", "spread"], fields)
    return "\n\n".join(map(str, tables))
