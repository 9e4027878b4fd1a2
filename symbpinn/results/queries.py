"""An expression at the points that a user names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy.core.function import AppliedUndef

from symbpinn.model.errors import SpecError, mistake
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Answer, Solution
from symbpinn.model.system import Axis, System
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.structure import free_coordinates
from symbpinn.results import fit_bands
from symbpinn.results.expressions import Evaluator, settle

# This many points need a few gigabytes.
_MOST_POINTS = 50_000_000


def input_names(system: System) -> list[str]:
    """The coordinates, and the fields that are arguments of an unknown function, as `u` is in `f(u)`."""
    return [axis.name for axis in system.axes] + [field.name for field in _arguments(system)]


def check_names(system: System, names: Collection[str]) -> None:
    for name in sorted({*names} - {*input_names(system)}):
        raise mistake(
            f"'{name}' is not a coordinate", "the coordinates are " + ", ".join(input_names(system))
        )


def check_size(counts: list[int]) -> None:
    if (total := np.prod(counts, dtype=float)) > _MOST_POINTS:
        raise mistake(
            f"{total:.3g} points are more than the limit of {_MOST_POINTS:,}", "ask for fewer at a time"
        )


def as_numbers(values: ArrayLike) -> np.ndarray:
    """NumPy would turn a date or a duration into a count of whichever unit it happens to be stored in."""
    if (kind := np.asarray(values).dtype).kind in "Mmc":
        raise mistake(f"a coordinate is a real number, and not {kind}", "give it in the units of the spec")
    return np.asarray(values, float)


def evaluate(
    system: System, answer: Answer, expression: sympy.Expr, inputs: Mapping[str, ArrayLike], tol: float
) -> np.ndarray:
    """The values at points that must all lie in the domain."""
    query = _query(system, expression, inputs)
    _refuse_outside(query, query.within)
    return query.values(answer, tol, np.ones(len(query.points), bool))


def masked(
    system: System, answer: Answer, expression: sympy.Expr, lines: Mapping[str, ArrayLike], tol: float
) -> np.ndarray:
    """The values on the grid of these lines, with NaN where `domain` cuts it away. A number adds no axis."""
    spread = [name for name, line in lines.items() if np.ndim(line)]
    grid = dict(zip(spread, np.ix_(*(as_numbers(lines[name]) for name in spread)), strict=True))
    query = _query(system, expression, {**lines, **grid})
    _refuse_outside(query, inside(query.system.uncut, query.points))
    return query.values(answer, tol, query.within)


def band(
    system: System, answer: Answer, expression: sympy.Expr, inputs: Mapping[str, ArrayLike], tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% interval of each value of a fitted solution."""
    query = _query(system, expression, inputs)
    _refuse_outside(query, query.within)
    level = settle(query.system, query.expression, answer.solution, answer.fit, query.points[:1], tol).level

    def measure(solution: Solution, fit: Fit) -> np.ndarray:
        return Evaluator(query.system, query.expression, fit, level)(query.points, solution).real

    if (ends := fit_bands.interval(system, answer, measure)) is None:
        raise mistake("this answer has no band", "a band comes from fitting unknowns to data")
    return ends[0].reshape(query.shape)[()], ends[1].reshape(query.shape)[()]


@dataclass(frozen=True, eq=False)
class _Query:
    system: System
    expression: sympy.Expr
    points: np.ndarray
    shape: tuple[int, ...]
    given: Collection[str]

    @property
    def within(self) -> np.ndarray:
        """Which points lie in the domain. Its shape counts only if every space coordinate is given."""
        whole = all(axis.name in self.given for axis in self.system.space)
        return inside(self.system if whole else self.system.uncut, self.points)

    def values(self, answer: Answer, tol: float, kept: np.ndarray) -> np.ndarray:
        axes, found = self.system.axes, np.empty(0)
        if kept.any():
            points = self.points[kept].clip([axis.lower for axis in axes], [axis.upper for axis in axes])
            found = settle(self.system, self.expression, answer.solution, answer.fit, points, tol).values
        values = np.full(len(kept), np.nan, np.result_type(found, float))
        values[kept] = found
        return values.reshape(self.shape)[()]


def _query(system: System, expression: sympy.Expr, inputs: Mapping[str, ArrayLike]) -> _Query:
    check_names(system, inputs)
    try:
        broadcast = np.broadcast_arrays(*map(as_numbers, inputs.values()))
    except SpecError:
        raise
    except (TypeError, ValueError) as error:
        raise mistake(f"the coordinates are not arrays of numbers that broadcast together: {error}") from None
    arrays, shape = dict(zip(inputs, broadcast, strict=True)), broadcast[0].shape if inputs else ()
    check_size(list(shape))
    system, expression = _with_given_fields(system, expression, arrays)
    needed = free_coordinates(system, expression)
    needed |= {axis.symbol for axis in system.varied if expression.has(axis.symbol, *system.fields)}
    if missing := [axis.name for axis in system.axes if axis.symbol in needed and axis.name not in arrays]:
        mend = f"give each coordinate that is needed, as with --at {missing[0]}=... or as a keyword in Python"
        raise mistake(f"no value is given for {' or '.join(missing)}", mend)
    columns = [arrays.get(axis.name, np.full(shape, axis.middle)) for axis in system.axes]
    return _Query(
        system, expression, np.stack(columns, axis=-1).reshape(-1, len(columns)), shape, list(arrays)
    )


def _arguments(system: System) -> list[sympy.Expr]:
    arguments = (argument for unknown in system.unknowns for argument in unknown.arguments)
    return list(dict.fromkeys(argument for argument in arguments if isinstance(argument, AppliedUndef)))


def _with_given_fields(
    system: System, expression: sympy.Expr, arrays: Mapping[str, np.ndarray]
) -> tuple[System, sympy.Expr]:
    """In an unknown function, a field whose values are given stands as one more coordinate."""
    given = {
        field: sympy.Symbol(field.name, real=True) for field in _arguments(system) if field.name in arrays
    }
    called = {call.name for call in expression.atoms(AppliedUndef)} & {u.name for u in system.unknowns}
    derived = any(
        derivative.has(*given) and set(derivative.variables) & {*system.symbols}
        for derivative in expression.atoms(sympy.Derivative)
    )
    if not (given and called) or derived or (changed := expression.xreplace(given)).has(*system.fields):
        return system, expression
    reach = max(np.abs(np.nan_to_num(arrays[field.name])).max(initial=1) for field in given)
    axes = tuple(Axis(symbol, -reach, reach, "vary") for symbol in given.values())
    return replace(system, axes=system.axes + axes, fields=()), changed


def _refuse_outside(query: _Query, within: np.ndarray) -> None:
    if len(outside := np.flatnonzero(~within)):
        place = zip(query.system.axes, query.points[outside[0]], strict=True)
        named = [(axis, value) for axis, value in place if axis.name in query.given]
        beyond = [
            f"{a.name} runs from {a.lower:.12g} to {a.upper:.12g}"
            for a, v in named
            if not a.lower <= v <= a.upper
        ]
        point = ", ".join(f"{axis.name} = {value:.12g}" for axis, value in named)
        raise mistake(
            f"point {outside[0] + 1}, {point}, is outside the domain",
            "; ".join(beyond) or "it lies in the part of the box that 'domain' cuts away",
        )
