"""The baseline's answer: values on a mesh over time, with their interpolant."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symbpinn.fd.box import Box
from symbpinn.fd.history import History
from symbpinn.fd.stencils import Stencil, pick
from symbpinn.fd.terms import Mesh, Sample
from symbpinn.model.system import Partial, System

# This many points are checked for being a grid, on which the interpolant works one axis at a time.
_MANY_POINTS = 10_000
# That takes all the unknowns at each of its times, which pays up to this many for each point.
_MOST_STORED = 20


@dataclass(frozen=True, eq=False)
class GridSolution:
    """It is linear in `history.values`."""

    system: System
    mesh: Mesh
    history: History
    noise: np.ndarray | float = 0.0
    """For each field, the size of the error from round-off, which successive solutions may share."""

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        return np.array([self._evaluate(partial, points) for partial in partials]).reshape(
            len(partials), len(points)
        )

    def on(self, sample: Sample, times: np.ndarray) -> np.ndarray:
        """A row for each field, over the sample's points and, within each, the times."""
        states = self.history.at(times)
        rows = [
            self.mesh.resample(name, states[self.mesh.blocks[name]], sample) for name in self.system.names
        ]
        return np.array(rows).reshape(len(rows), -1)

    def arrays(self) -> dict[str, np.ndarray]:
        history = self.history
        steps = {"times": history.times, "starts": history.starts, "width": np.array(history.width)}
        return self.mesh.arrays() | steps | {"values": history.values}

    def _evaluate(self, partial: Partial, points: np.ndarray) -> np.ndarray:
        system, space = self.system, len(self.system.space)
        field = system.fields[system.names.index(partial.field)]
        if any(
            order and s not in field.args for s, order in zip(system.symbols, partial.orders, strict=False)
        ):
            return np.zeros(len(points))

        if len(points) > _MANY_POINTS and space and isinstance(self.mesh, Box):
            axes, places = zip(
                *(np.unique(each, return_inverse=True) for each in points.T[: space + bool(system.time)]),
                strict=True,
            )
            stored = self.mesh.size * (len(axes[-1]) if system.time else 1)
            if math.prod(map(len, axes)) <= 2 * len(points) and stored <= _MOST_STORED * len(points):
                states = (
                    self.history.at(axes[space], partial.orders[space])
                    if system.time
                    else self.history.values.T
                )
                values = states[self.mesh.blocks[partial.field]]
                table = self.mesh.on_grid(partial.field, partial.orders, values, axes[:space])
                return table.reshape(*map(len, axes))[places]

        def in_time(chosen: np.ndarray) -> Stencil:
            if system.time:
                return self.history.interpolation(points[chosen, space], partial.orders[space])
            return pick(np.zeros(len(chosen), dtype=int))

        return self.mesh.evaluate(
            partial.field, partial.orders[:space], points[:, :space], self.history.values, in_time
        )


def restore_history(arrays: Mapping[str, np.ndarray]) -> History:
    return History(
        arrays["times"], np.ascontiguousarray(arrays["values"]), arrays["starts"], int(arrays["width"])
    )
