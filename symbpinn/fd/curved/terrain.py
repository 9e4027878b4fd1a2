"""The domain as the nodes see it: what is inside, in which material, and the surfaces that bound each."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy

from symbpinn.analysis.edges import curved_piece, flat_piece
from symbpinn.analysis.places import origin
from symbpinn.fd.curved.frame import Frame, dot, length
from symbpinn.fd.curved.materials import Materials
from symbpinn.model.system import Place
from symbpinn.numerics.cover import cover
from symbpinn.numerics.geometry import on_place, sample
from symbpinn.numerics.regions import Level, level, region, slack
from symbpinn.numerics.roots import crossings

OUTSIDE = -1
# How far from a surface its own side is looked at, as a share of the largest coordinate.
_NUDGE = 1e-13
_PROJECTION_STEPS = 5
_SEEDS = 64


@dataclass(frozen=True, eq=False)
class Sheet:
    """A smooth piece of surface, on which `level` is zero and across which it grows along the normal."""

    kind: Literal["wall", "axis", "interface"]
    place: Place
    level: Level


class Terrain:
    """All points are in the `frame`."""

    def __init__(self, frame: Frame, materials: Materials) -> None:
        self.frame, self.materials, self.system = frame, materials, frame.system
        self.box = frame.to_frame(bounding_box(cover(self.system, Place())))
        self.nudge = _NUDGE * max((np.abs(frame.to_user(self.box)) / frame.units).max(), 1)
        self.slack = (slack(self.system)[: frame.dimensions] / frame.units).max() + 2 * self.nudge
        """A point this near a surface is on it."""
        self._domain = region(self.system, self.system.domain)
        seeds = {sheet: self._seeds(sheet) for sheet in self._candidates()}
        self.seeds = {sheet: points for sheet, points in seeds.items() if len(points)}
        """Points on each sheet, with some on every part of it, however small."""
        self.sheets = list(self.seeds)

    def label(self, points: np.ndarray) -> np.ndarray:
        """The material at each point, or `OUTSIDE`."""
        points = self.frame.wrapped(points)
        full = self.frame.to_system(points)
        inside = self._domain.combine([each(full) < 0 for each in self._domain.levels], len(full))
        inside &= ((points >= self.box[0]) & (points <= self.box[1])).all(axis=1)
        return np.where(inside, self.materials(full), OUTSIDE)

    def may_meet(self, lower: np.ndarray, upper: np.ndarray, sheet: Sheet | None = None) -> np.ndarray:
        """False only for boxes that miss the sheet, or the domain if no sheet is given."""
        meets = ((lower <= self.box[1]) & (upper >= self.box[0])).all(axis=1)
        corners = self.frame.to_system(lower), self.frame.to_system(upper)
        if sheet:
            low, high = sheet.level.bounds(*corners)
            return meets & (low <= 0) & (high >= 0)
        holds = [each.bounds(*corners)[0] <= 0 for each in self._domain.levels]
        return meets & self._domain.combine(holds, len(lower))

    def normals(self, sheet: Sheet, points: np.ndarray) -> np.ndarray:
        gradient = self._gradient(sheet, self.frame.to_system(points))
        return gradient / (length(gradient)[:, None] + np.finfo(float).tiny)

    def project(self, sheet: Sheet, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points moved onto the sheet's surface by Newton's method, and whether they land on it."""
        for _ in range(_PROJECTION_STEPS if sheet.place.surface is not None else 1):
            full = self.frame.to_system(points)
            gradient = self._gradient(sheet, full)
            with np.errstate(all="ignore"):
                steps = gradient * (sheet.level(full) / (gradient**2).sum(axis=1))[:, None]
            points = points - np.where(np.isfinite(steps), steps, 0)
        points = self.frame.wrapped(points)
        aside = self.nudge * self.normals(sheet, points)
        behind = self.label(points - aside)
        if sheet.kind == "interface":
            ahead = self.label(points + aside)
            return points, (behind != ahead) & (behind != OUTSIDE) & (ahead != OUTSIDE)
        return points, (behind != OUTSIDE) & on_place(self.system, sheet.place, self.frame.to_system(points))

    def blocks(self, starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Whether each of a row of steps from each start passes through a sheet, as no chord does."""
        blocked = np.zeros(steps.shape[:2], dtype=bool)
        reach = length(steps).max(axis=1, keepdims=True, initial=0)
        for sheet in self.sheets:
            rows = np.flatnonzero(self.may_meet(starts - reach, starts + reach, sheet))
            ends = (starts[rows, None] + steps[rows]).reshape(-1, starts.shape[1])
            found = self._crosses(sheet, np.repeat(starts[rows], steps.shape[1], axis=0), ends)
            blocked[rows] |= found.reshape(len(rows), steps.shape[1])
        return blocked

    def _crosses(self, sheet: Sheet, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        first, last = (self._gradient(sheet, self.frame.to_system(each)) for each in (starts, ends))
        # A step through a thin hole has the same sign at both ends, so it is cut short where the level turns.
        rise, fall = dot(first, ends - starts), dot(last, ends - starts)
        turns = (dot(first, last) < 0) & (rise > 0) & (fall < 0)
        shares = np.divide(rise, rise - fall, out=np.ones(len(starts)), where=turns)
        ends = self.frame.to_system(starts + shares[:, None] * (ends - starts))
        rows, roots = crossings(sheet.level, self.frame.to_system(starts), ends, pieces=1)
        roots, landed = self.project(sheet, self.frame.to_frame(roots))
        # From a start on the sheet itself, only a step outwards through a wall is blocked.
        away = length(self.frame.between(starts[rows], roots)) > self.slack
        away |= (sheet.kind != "interface") & (sheet.level(ends[rows]) > 0)
        return np.bincount(rows[landed & away], minlength=len(starts)) > 0

    def _gradient(self, sheet: Sheet, full: np.ndarray) -> np.ndarray:
        return sheet.level.gradient(full)[:, : self.frame.dimensions] * self.frame.units

    def _candidates(self) -> Iterator[Sheet]:
        system = self.system
        yield from (self._sheet("wall", wall) for wall in system.walls)
        if axis := origin(system):
            yield self._sheet("axis", axis)
        if self.materials.switches:
            curves = [curved_piece(system, each) for each in system.interfaces]
            planes = [
                flat_piece(system, axis, at, 1)
                for axis in system.space
                for at in (*axis.breaks, *[axis.lower] * axis.periodic)
            ]
            yield from (self._sheet("interface", each) for each in itertools.chain(curves, planes))

    def _sheet(self, kind: Literal["wall", "axis", "interface"], place: Place) -> Sheet:
        surface = place.surface
        if surface is None:
            ((symbol, at),) = place.fixed
            surface = sympy.Add(*place.normal) * (symbol - sympy.Float(at, 17))
        return Sheet(kind, place, level(self.system, surface))

    def _seeds(self, sheet: Sheet) -> np.ndarray:
        even = sample(self.system, sheet.place, _SEEDS, np.random.default_rng(0))
        centres = cover(self.system, sheet.place).mean(axis=0)
        points, landed = self.project(sheet, self.frame.to_frame(np.vstack([even, centres])))
        return np.unique(points[landed], axis=0)


def bounding_box(boxes: np.ndarray) -> np.ndarray:
    return np.array([boxes[0].min(axis=0), boxes[1].max(axis=0)])
