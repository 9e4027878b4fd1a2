"""Write a differential equation; get it solved twice, with a verdict on how far to trust it.

problem = symbpinn.load("burgers.pde", nu=0.02)
result = symbpinn.solve(problem, tol=1e-5)
result.pinn("u_x", x=[0.1, 0.2], t=0.5)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symbpinn.api.driver import solve
    from symbpinn.api.problems import load, parse
    from symbpinn.api.result import Result, open
    from symbpinn.api.solved import Solved
    from symbpinn.api.stages import discretise, residual_function, sample, show
    from symbpinn.api.sweeps import sweep
    from symbpinn.language import Builder, operators
    from symbpinn.model.errors import SolveError, SpecError
    from symbpinn.model.problem import Problem

__version__ = "0.3.0"
__all__ = [
    "Builder",
    "Problem",
    "Result",
    "SolveError",
    "Solved",
    "SpecError",
    "discretise",
    "load",
    "open",
    "operators",
    "parse",
    "residual_function",
    "sample",
    "show",
    "solve",
    "sweep",
]

# Names are imported on first use, so that `symbpinn --help` does not wait for SymPy.
_HOMES = {
    "api.driver": ["solve"],
    "api.problems": ["load", "parse"],
    "api.result": ["Result", "open"],
    "api.solved": ["Solved"],
    "api.stages": ["discretise", "residual_function", "sample", "show"],
    "api.sweeps": ["sweep"],
    "language": ["Builder"],
    "model.errors": ["SolveError", "SpecError"],
    "model.problem": ["Problem"],
}


def __getattr__(name: str) -> Any:
    if name == "operators":
        return importlib.import_module("symbpinn.language.operators")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"symbpinn.{module}"), name)
    raise AttributeError(f"module 'symbpinn' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
