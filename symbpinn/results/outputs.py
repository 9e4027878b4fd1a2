"""The numbers that a spec asks for with `output`, each with an estimate of its numerical error."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import sympy

from symbpinn.model.errors import UnsupportedError
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Answer, Solution
from symbpinn.model.system import System
from symbpinn.numerics.norms import along
from symbpinn.results import fit_bands
from symbpinn.results.expressions import Evaluator, settle

# Values of each `vary` parameter at which a family's outputs are listed, by the number of parameters.
_LISTED = {1: 9, 2: 3}


class Output(NamedTuple):
    value: float | list[float]
    error: float | None
    interval: list[float] | None
    failure: str = ""


def listed_members(system: System) -> np.ndarray:
    """A row of `vary` parameters for each member whose outputs the summary lists."""
    shares = np.linspace(0, 1, _LISTED.get(len(system.varied), 2))
    return np.array(list(itertools.product(*(along(axis, shares) for axis in system.varied))))


# An output may be infinite, and its error then has no value.
@np.errstate(invalid="ignore")
def outputs_of(system: System, answers: Mapping[str, Answer], tol: float) -> dict[str, dict[str, Output]]:
    """Each solver's outputs. The PINN's are also held against a baseline that is within `tol`."""
    found = {
        solver: {
            name: _output(system, expression, answer, tol) for name, expression in system.outputs.items()
        }
        for solver, answer in answers.items()
    }
    if len(found) == 2 and (error := answers["fd"].error) is not None and error <= tol:
        for name, baseline in found["fd"].items():
            own = found["pinn"][name]
            distance = np.abs(np.subtract(own.value, baseline.value)).max()
            found["pinn"][name] = own._replace(error=float(np.hypot(distance, baseline.error or 0)))
    return found


def _output(system: System, expression: sympy.Expr, answer: Answer, tol: float) -> Output:
    """An output that cannot be computed does not cost the user the solve."""
    try:
        return _measured(system, expression, answer, tol)
    except UnsupportedError as error:
        return Output(np.nan, None, None, error.diagnostics[0].cause)


def _measured(system: System, expression: sympy.Expr, answer: Answer, tol: float) -> Output:
    family = listed_members(system)
    middle = [axis.middle for axis in system.axes if axis.role != "vary"]
    points = np.hstack([np.tile(middle, (len(family), 1)), family])
    values, level, change = settle(system, expression, answer.solution, answer.fit, points, tol)
    values = values.real.astype(float)

    def measure(solution: Solution, fit: Fit | None) -> np.ndarray:
        return Evaluator(system, expression, fit, level)(points, solution).real

    error = interval = None
    if answer.rival:
        rival = measure(answer.rival, answer.fit and answer.fit.of_rival)
        error = float(np.abs(values - rival).max()) + change
    if answer.fit and (ends := fit_bands.interval(system, answer, measure)):
        interval = [float(np.squeeze(end)) for end in ends]
    return Output(values.tolist() if system.varied else values.item(), error, interval)
