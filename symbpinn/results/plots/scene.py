"""What there is to draw: quantities on slices of the domain, from each solver, and their difference."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy

from symbpinn.model.errors import mistake
from symbpinn.model.solution import Answer
from symbpinn.model.system import Axis, System
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.norms import along, probe
from symbpinn.results import queries
from symbpinn.results.expressions import ranges_over_points
from symbpinn.results.plots.style import plain
from symbpinn.results.summary import SOLVERS

# Slices pass a little off the middle, where symmetric solutions tend to vanish.
_OFF_MIDDLE = 0.4
# Time is drawn in its logarithm if most of some field's change falls in this first share of the span.
_EARLY, _MOST = 0.01, 0.6
# More labels than this run into each other beside a colour bar.
_TICKS = 5
_SHARES_OF_TIME = np.geomspace(1e-10, 1, 101)

Lines = Mapping[str, Any]
"""A number or a line of numbers for each coordinate."""


class Quantity(NamedTuple):
    label: str
    expression: sympy.Expr

    @property
    def costly(self) -> bool:
        return ranges_over_points(self.expression)


class Sampled(NamedTuple):
    """Each solver's values, and the best picture of their error that there is, with its title."""

    values: dict[str, np.ndarray]
    difference: np.ndarray | None
    title: str


@dataclass(frozen=True, eq=False)
class Scene:
    system: System
    answers: Mapping[str, Answer]
    tol: float
    held: Mapping[str, float]
    """The coordinates that the user has fixed."""

    @cached_property
    def anchor(self) -> dict[str, float]:
        """A point of the domain at the last time, through which slices pass."""
        system = self.system
        shares = {"space": _OFF_MIDDLE, "time": float(not system.backward), "vary": 0.5}
        point = np.array([along(axis, np.array(shares[axis.role])) for axis in system.axes])
        if not inside(system, point[None])[0]:
            count = len(system.space)
            others = probe(system, 256, np.random.default_rng(0)).points[:, :count]
            gaps = (others - point[:count]) / [axis.length for axis in system.space]
            point[:count] = others[np.linalg.norm(gaps, axis=1).argmin()]
        usual = {axis.name: float(value) for axis, value in zip(system.axes, point, strict=True)}
        return {**usual, **self.held}

    @cached_property
    def earliest(self) -> float | None:
        """The first time worth drawing, if the action is so early that time needs a logarithmic axis."""
        system, time = self.system, self.system.time
        if time is None or time.lower != 0 or system.backward:
            return None
        places = probe(system, 16, np.random.default_rng(0))
        times = time.upper * _SHARES_OF_TIME
        points = np.repeat(places.points[: len(places.weights), None], len(times), axis=1)
        points[..., system.axes.index(time)] = times
        solution = next(iter(self.answers.values())).solution
        values = solution.evaluate(
            [system.value_of(name) for name in system.names], points.reshape(-1, len(system.axes))
        )
        change = np.abs(np.diff(values.reshape(len(values), -1, len(times)))).sum(axis=1).cumsum(axis=1)
        change = change[change[:, -1] > 1e-6 * np.abs(values).max(axis=1)]
        shares = (change / change[:, -1:]).max(axis=0, initial=0)
        early = shares[np.searchsorted(_SHARES_OF_TIME, _EARLY) - 1] > _MOST
        return float(times[np.argmax(shares > 0.01)]) if early else None

    def logarithmic(self, axis: Axis) -> bool:
        return axis.logarithmic or (axis.role == "time" and self.earliest is not None)

    def line(self, axis: Axis, count: int) -> np.ndarray:
        if axis.role == "time" and self.earliest:
            axis = replace(axis, lower=self.earliest, logarithmic=True)
        return along(axis, np.linspace(0, 1, count))

    def label(self, panel: Any, side: str, axis: Axis) -> None:
        """Name the panel's "x" or "y" side after an axis."""
        panel.set(**{f"{side}label": plain(axis.name)})
        if self.logarithmic(axis):
            panel.set(**{f"{side}scale": "log"})
        else:
            panel.locator_params(side, nbins=_TICKS)
            panel.ticklabel_format(axis=side, scilimits=(-2, 4))

    def values(self, answer: Answer, quantity: Quantity, lines: Lines) -> np.ndarray:
        """An array with a dimension for each line, in their order. Other coordinates stay at the anchor."""
        rest = {name: value for name, value in self.anchor.items() if name not in lines}
        values = queries.masked(self.system, answer, quantity.expression, {**lines, **rest}, self.tol)
        if np.iscomplexobj(values) and np.nan_to_num(values.imag).any():
            raise mistake(f"'{quantity.label}' is complex", "draw its abs, re or im")
        return np.where(np.isfinite(values), values.real, np.nan)

    def sample(self, quantity: Quantity, lines: Lines) -> Sampled:
        values = {solver: self.values(answer, quantity, lines) for solver, answer in self.answers.items()}
        if len(values) == len(SOLVERS):
            return Sampled(values, values["pinn"] - values["fd"], "PINN − baseline")
        ((solver, answer),) = self.answers.items()
        known = {
            field: self.system.exact[field.name]
            for field in self.system.fields
            if field.name in self.system.exact
        }
        if not (exact := quantity.expression.xreplace(known)).has(*self.system.fields) and known:
            reference = self.values(answer, quantity._replace(expression=exact), lines)
            return Sampled(values, values[solver] - reference, f"{SOLVERS[solver]} − exact")
        if answer.rival:
            rival = replace(answer, solution=answer.rival, fit=answer.fit and answer.fit.of_rival)
            other = "coarser solve" if solver == "fd" else "second network"
            return Sampled(
                values, values[solver] - self.values(rival, quantity, lines), f"{SOLVERS[solver]} − {other}"
            )
        return Sampled(values, None, "")

    def caption(self, axes: list[Axis], drawn: list[Axis]) -> str:
        """Where a slice lies: the values of those of `axes` that are not drawn."""
        fixed = [f"{axis.name} = {self.anchor[axis.name]:.3g}" for axis in axes if axis not in drawn]
        return ", ".join(fixed if len(fixed) <= 3 else [fixed[0], "…", fixed[-1]])
