"""One solver's part of a result."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from symbpinn import analysis, language
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Problem
from symbpinn.model.solution import Answer
from symbpinn.model.system import System
from symbpinn.results import exports, queries
from symbpinn.results.summary import SOLVERS, Summary

if TYPE_CHECKING:
    import torch
    import xarray


def lowered(problem: Problem, system: System, text: str) -> sympy.Expr:
    """An expression of the language in the solvers' terms."""
    if not isinstance(text, str):
        raise mistake(f"an expression is a string, and not {text!r:.60}", 'give each on its own, as in "u_x"')
    if text in system.names:
        return system.applied(text)
    return analysis.lower_expression(problem, system, language.parse_expression(problem, text))


class Solved:
    """A solver's answer. Call it with an expression and coordinates: `result.fd("u_x", x=xs, t=0.5)`."""

    def __init__(
        self, solver: str, problem: Problem, system: System, summary: Summary, answer: Callable[[], Answer]
    ) -> None:
        run = summary.runs[solver]
        self.solver = solver
        self.seconds: float = run.seconds
        self.error_estimate: float | None = run.error_estimate
        self.fields: Mapping[str, Mapping[str, Any]] = run.fields
        self.outputs: Mapping[str, Any] = run.outputs
        self.output_errors: Mapping[str, float | None] = run.output_errors
        self.output_intervals: Mapping[str, list[float]] = run.output_intervals
        self.unknowns: Mapping[str, Mapping[str, Any]] = run.unknowns
        self._problem, self._system, self._tol, self._answer = problem, system, summary.tol, answer

    @cached_property
    def answer(self) -> Answer:
        """The solver's own record, restored on first use."""
        return self._answer()

    def __repr__(self) -> str:
        return f"<the {SOLVERS[self.solver]}'s answer, with error estimate {self.error_estimate}>"

    def __call__(self, expression: str, /, **coordinates: ArrayLike) -> np.ndarray:
        """The expression's values, with the coordinates broadcast against each other."""
        quantity = lowered(self._problem, self._system, expression)
        return queries.evaluate(self._system, self.answer, quantity, coordinates, self._tol)

    def band(self, expression: str, /, **coordinates: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """In a fit, the lower and upper ends of the 95% interval of each value."""
        quantity = lowered(self._problem, self._system, expression)
        return queries.band(self._system, self.answer, quantity, coordinates, self._tol)

    @property
    def module(self) -> "torch.nn.Module":
        """The trained network in the user's units, from columns of coordinates to columns of fields."""
        if self.solver != "pinn":
            raise mistake("only the PINN has a torch module", "use result.pinn.module")
        return self.answer.solution.module  # type: ignore[attr-defined]

    def to_xarray(self, *expressions: str, **coordinates: ArrayLike) -> "xarray.Dataset":
        """The fields, or these expressions, on a grid, with NaN outside the domain.

        Coordinates that are not given get even grids. A complex quantity stays complex.
        """
        names = expressions or [field.name for field in self._problem.fields]
        quantities = {name: lowered(self._problem, self._system, name) for name in names}
        dataset = exports.gridded(self._system, self.answer, quantities, coordinates, self._tol)
        estimate = np.nan if self.error_estimate is None else self.error_estimate
        return dataset.assign_attrs(
            solver=self.solver, error_estimate=estimate, spec=language.to_text(self._problem)
        )

    def export(self, path: str | os.PathLike[str], /, *expressions: str, **coordinates: ArrayLike) -> None:
        """Write `to_xarray(...)` as netCDF (`.nc`), CSV (`.csv`) or VTK (`.vtr`, or `.pvd` in time)."""
        write = exports.writer(Path(path))
        write(self._system, self.to_xarray(*expressions, **coordinates), Path(path))
