"""A fit as plain arrays, and back."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from symbpinn.model.fit import Fit, Statistics
from symbpinn.model.nesting import flattened, under
from symbpinn.model.solution import Solution
from symbpinn.model.system import System
from symbpinn.numerics.differences import Quotient
from symbpinn.numerics.unknowns import Unknowns

Arrays = Mapping[str, np.ndarray]


def to_arrays(fit: Fit) -> dict[str, np.ndarray]:
    groups: dict[str, Mapping] = {
        "ranges": fit.ranges,
        "statistics": vars(fit.statistics) if fit.statistics else {},
        "rival": to_arrays(fit.rival) if fit.rival else {},
        **{f"tangent{index}": solution.arrays() for index, solution in enumerate(fit.tangents)},
    }
    return {"variables": fit.variables} | {key: np.asarray(value) for key, value in flattened(groups).items()}


def from_arrays(system: System, arrays: Arrays, restore: Callable[[System, Arrays], Solution]) -> Fit:
    """`restore` is that of the solver which made the fit."""

    def tangent(saved: Arrays) -> Solution:
        if "quotient" not in saved:
            return restore(system, saved)
        below, above = (tangent(under(saved, side)) for side in ("below.", "above."))
        return Quotient(below, above, float(saved["quotient"]))

    ranges = {name: tuple(map(tuple, ends.tolist())) for name, ends in under(arrays, "ranges.").items()}
    fit = Unknowns(system, ranges).at(arrays["variables"])
    statistics: dict = {
        key: value if value.ndim else value.item() for key, value in under(arrays, "statistics.").items()
    }
    tangents = [under(arrays, f"tangent{index}.") for index in range(len(fit.variables))]
    return replace(
        fit,
        statistics=Statistics(**statistics) if statistics else None,
        tangents=tuple(tangent(saved) for saved in tangents if saved),
        rival=from_arrays(system, rival, restore) if (rival := under(arrays, "rival.")) else None,
    )
