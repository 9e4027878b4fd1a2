"""Tangents by differences of whole solves, for variables that move a jump in the equations.

The day of a lockdown changes the solution, though the equation's derivative in it is zero almost everywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symbpinn.model.nesting import flattened
from symbpinn.model.solution import Solution
from symbpinn.model.system import Partial


@dataclass(frozen=True, eq=False)
class Quotient:
    """The difference of two solutions over `width`."""

    below: Solution
    above: Solution
    width: float

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        return (self.above.evaluate(partials, points) - self.below.evaluate(partials, points)) / self.width

    def arrays(self) -> dict[str, np.ndarray]:
        return flattened(
            {"quotient": np.array(self.width), "below": self.below.arrays(), "above": self.above.arrays()}
        )


@dataclass(frozen=True, eq=False)
class Separate:
    """`Tangents` that share no work, so that each can be of its own kind."""

    each: Sequence[Solution]

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        return np.stack([tangent.evaluate(partials, points) for tangent in self.each], axis=1)

    def solutions(self) -> tuple[Solution, ...]:
        return tuple(self.each)
