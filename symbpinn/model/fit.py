"""What a fit found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from symbpinn.model.system import KnownFunction

if TYPE_CHECKING:
    from symbpinn.model.solution import Solution

Ranges = Mapping[str, tuple[tuple[float, float], ...]]
"""For each unknown function, the range of each argument that its spline spans."""


@dataclass(frozen=True, eq=False)
class Statistics:
    """The linearised uncertainty of the fit's variables."""

    predicted: np.ndarray
    """The model's value for each measurement, with the observations one after another."""
    noise: np.ndarray
    """The stated or estimated standard deviation of each measurement."""
    root: np.ndarray
    """`root @ root.T` is the covariance within the directions that the data determine."""
    free: np.ndarray
    """A column for each direction that the data leave free; these are orthonormal in units of `sizes`."""
    sizes: np.ndarray
    """A change in each variable that counts as large."""
    influence: np.ndarray
    """The length of each variable's column in the Jacobian of the weighted misfits."""
    freedom: float
    """The number of measurements less the effective number of variables."""
    quantile: float
    """The half-width of a 95% interval, in standard errors."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Values for the unknowns and, if a solver fitted them, how sure they are."""

    constants: Mapping[str, float]
    functions: Mapping[str, KnownFunction] = field(default_factory=dict)
    variables: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The same values as the optimiser sees them."""
    ranges: Ranges = field(default_factory=dict)
    statistics: Statistics | None = None
    tangents: tuple["Solution", ...] = ()
    """The derivative of the solution with respect to each variable."""
    rival: "Fit | None" = None
    """The values that go with the answer's rival. Their distance from these is the numerical error."""

    @property
    def of_rival(self) -> "Fit":
        return self.rival or self
