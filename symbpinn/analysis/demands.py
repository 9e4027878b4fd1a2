"""How many conditions the equations ask for, at the start and on each wall."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from symbpinn.analysis.pairing import connected, space_order, time_order
from symbpinn.analysis.probing import Probe, Prober
from symbpinn.model.markers import declared
from symbpinn.model.system import Constraint, Partial, Place, System
from symbpinn.numerics.regions import corners, level

# A coefficient this much smaller or larger at an edge than inside makes the edge singular.
_SINGULAR = 1e9
# The characteristic speeds of a larger first-order system are not worked out.
_MOST_WAVES = 16


def on_piece(conditions: tuple[Constraint, ...], piece: Place, names: Sequence[str]) -> list[Constraint]:
    """The conditions of these fields that hold on the piece or on a part of it."""
    return [
        each
        for each in conditions
        if each.place.fixed == piece.fixed and each.place.surface == piece.surface and each.field in names
    ]


def is_ode(system: System) -> bool:
    """Whether the problem is steady and in one coordinate, so that its conditions may stand anywhere."""
    return len(system.space) == 1 and not system.time


class Demands:
    """Every count errs on the side of accepting: where it cannot be told, nothing is asked for or spare."""

    def __init__(self, system: System, prober: Prober) -> None:
        self.system, self.prober = system, prober
        self.equations = dict(zip(system.names, system.equations, strict=True))
        self.probes: dict[str, Probe] = {
            name: prober.of(each.residual) for name, each in self.equations.items()
        }
        self._uses: dict[str, list[Partial]] = {name: [] for name in system.names}
        for probe in self.probes.values():
            for partial in probe.partials:
                self._uses[partial.field].append(partial)
        links = [[name, *(each.field for each in probe.partials)] for name, probe in self.probes.items()]
        links += [[each.field for each in prober.of(c.residual).partials] for c in system.conditions]
        self.groups = connected(system.names, links)
        """Fields that are coupled, so that a condition on one may serve for another."""

    @property
    def start(self) -> Place | None:
        time = self.system.time
        if time is None:
            return None
        return Place(fixed=((time.symbol, time.upper if self.system.backward else time.lower),))

    def own(self, name: str) -> list[Partial]:
        """The derivatives of a field in its own equation."""
        return [each for each in self.probes[name].partials if declared(each.field) == declared(name)]

    def group_of(self, name: str) -> list[str]:
        return next(group for group in self.groups if name in group)

    def stated(self, name: str, piece: Place) -> set[Partial]:
        """The highest derivative of the field in each of its conditions on a piece."""
        probes = (self.prober.of(each.residual) for each in on_piece(self.system.conditions, piece, [name]))
        partials = ([each for each in probe.partials if each.field == name] for probe in probes)
        return {max(each, key=lambda partial: sum(partial.orders)) for each in partials if each}

    def is_floating(self, name: str) -> bool:
        """Whether the field appears only under derivatives in space, so that any constant can be added."""
        system = self.system
        return not any(
            partial.field == name and space_order(system, partial) == 0
            for each in (self.equations[name], *system.constraints)
            for partial in self.prober.of(each.residual).partials
        )

    def shortage_in_ode(self, group: list[str]) -> int:
        order = sum(max((sum(each.orders) for each in self.own(name)), default=0) for name in group)
        return order - sum(each.field in group for each in (*self.system.conditions, *self.system.integrals))

    def is_regular_throughout(self, name: str) -> bool:
        """Whether an equation in one coordinate has no singular point, at an end or between them."""
        system, probe = self.system, self.probes[name]
        top = max(self.own(name), key=lambda each: sum(each.orders), default=system.value_of(name))
        points = self.prober.points(Place())
        signs = np.sign(probe.slope(top, points, self.prober.states(probe, system.scales, len(points))))
        ends = self._is_regular(name, [top], corners(system))
        return bool(ends.all() and (np.abs(signs.mean(axis=-1)) == 1).all())

    def order_in_time(self, name: str) -> int:
        return max((time_order(self.system, each) for each in self.own(name)), default=0)

    def order_across(self, partials: Sequence[Partial], wall: Place) -> int:
        """The highest order of a derivative along the wall's normal."""
        along = [k for k, entry in enumerate(wall.normal) if entry != 0]
        orders = (sum(each.orders[k] for k in along) for each in partials)
        pure = (
            order
            for order, each in zip(orders, partials, strict=True)
            if order == space_order(self.system, each)
        )
        return max(pure, default=0)

    def at_start(self, name: str, points: np.ndarray) -> np.ndarray:
        order = self.order_in_time(name)
        top = [each for each in self.own(name) if time_order(self.system, each) == order]
        return order * self._is_regular(name, top, points) if order else np.zeros(len(points), dtype=int)

    def at_wall(self, name: str, wall: Place, points: np.ndarray) -> np.ndarray:
        """The number of conditions that the field's derivatives of second order and above ask for."""
        order = self.order_across(self.own(name), wall)
        if order < 2:
            return np.full(len(points), 0 if order else self._through_partner(name, wall))
        top = [each for each in self.own(name) if self.order_across([each], wall) == order]
        return (order // 2 + self.wants_extra(name, wall, points)) * self._is_regular(name, top, points)

    def _through_partner(self, name: str, wall: Place) -> float:
        """Its half of what a pair asks for in which each field's equation differentiates only the other."""

        def partner(of: str) -> tuple[str, int]:
            probe = self.probes[of]
            crossing = [each for each in probe.partials if self.order_across([each], wall)]
            plain = all(probe.coefficient(each).is_number for each in crossing)
            names = {each.field for each in crossing}
            return (names.pop(), self.order_across(crossing, wall)) if plain and len(names) == 1 else (of, 0)

        other, there = partner(name)
        back, here = partner(other)
        return (here + there) // 2 / 2 if back == name != other else 0

    def wants_extra(self, name: str, wall: Place, points: np.ndarray) -> np.ndarray:
        """Where an odd derivative would feed energy in through the wall, unless it has one more condition."""
        order = self.order_across(self.own(name), wall)
        if order % 2 == 0 or self.order_in_time(name) != 1:
            return np.zeros(len(points), dtype=bool)
        speeds = self.speeds([name], order, wall, points)
        return ((-1) ** (order // 2) * speeds[..., 0] < 0).all(axis=0)

    def is_inert(self, name: str, wall: Place) -> bool:
        """Whether nothing differentiates the field across the wall."""
        along = [k for k, entry in enumerate(wall.normal) if entry != 0]
        return not any(each.orders[k] for each in self._uses[name] for k in along)

    @functools.cached_property
    def waves(self) -> list[list[str]]:
        """The first-order systems in space and time that no derivative ties to anything else."""
        links = [
            [name, *(each.field for each in probe.partials if any(each.orders))]
            for name, probe in self.probes.items()
        ]
        return [
            group
            for group in connected(self.system.names, links)
            if len(group) <= _MOST_WAVES
            and all(self.order_in_time(name) == 1 for name in group)
            and all(sum(each.orders) <= 1 for name in group for each in self.probes[name].partials)
        ]

    def incoming(self, group: list[str], wall: Place, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest number of characteristics that may enter at each point."""
        speeds = self.speeds(group, 1, wall, points)
        inside = self.speeds(group, 1, wall, self.prober.points(Place()))
        still = np.nan_to_num(np.abs(inside)).max() / _SINGULAR
        return (speeds < -still).sum(axis=2).min(axis=0), (~(speeds >= -still)).sum(axis=2).max(axis=0)

    def speeds(self, group: list[str], order: int, wall: Place, points: np.ndarray) -> np.ndarray:
        """Eigenvalues of the coefficients of the outward derivative of this order over those of d/dt.

        The axes are state, point and field. A value is NaN where it is not real or cannot be told.
        """
        system, count = self.system, len(points)
        normal = [level(self.prober.system, entry)(points) for entry in wall.normal]
        shape = (*self.prober.wobble(system.value_of(group[0]), count).shape, len(group), len(group))
        mass, flux, bulk = np.zeros((3, *shape))
        for row, probe in enumerate(self.probes[name] for name in group):
            state = self.prober.states(probe, system.scales, count)
            for partial in (each for each in probe.partials if each.field in group):
                orders = time_order(system, partial), space_order(system, partial)
                if orders in ((1, 0), (0, order)):
                    slope = probe.slope(partial, points, state) if probe.is_sure(partial) else np.nan
                    factor = math.prod(n**k for n, k in zip(normal, partial.orders, strict=False))
                    entry = ..., row, group.index(partial.field)
                    (mass if orders[0] else flux)[entry] += slope * factor
                    bulk[entry] += 0 if orders[0] else np.abs(slope)
        # A flow along a curved wall crosses it by round-off only.
        flux[np.abs(flux) * _SINGULAR < bulk] = 0
        speeds = np.full(shape[:-1], np.nan)
        sound = np.isfinite(mass + flux).all(axis=(2, 3))
        sound[sound] = np.linalg.slogdet(mass[sound])[0] != 0
        values = np.linalg.eigvals(np.linalg.solve(mass[sound], flux[sound]))
        speeds[sound] = np.where(values.imag == 0, values.real, np.nan)
        return -speeds if system.backward else speeds

    def _is_regular(self, name: str, top: list[Partial], points: np.ndarray) -> np.ndarray:
        """Where the leading coefficient does not vanish and no other blows up, as they do at a polar axis."""
        probe = self.probes[name]
        if all(
            probe.coefficient(each).free_symbols.isdisjoint(self.system.symbols) for each in self.own(name)
        ):
            return np.ones(len(points), dtype=bool)
        interior = self.prober.points(Place())
        both = np.concatenate([points, interior])
        state = self.prober.states(probe, self.system.scales, len(both))
        leading, bounded = np.zeros(len(points), dtype=bool), np.ones(len(points), dtype=bool)
        for partial in self.own(name):
            sizes = np.fmax.reduce(np.abs(probe.slope(partial, both, state)), axis=0)
            edge, usual = sizes[: len(points)], np.nan_to_num(sizes[len(points) :]).mean()
            leading |= (partial in top) & (edge * _SINGULAR > usual)
            bounded &= edge <= usual * _SINGULAR
        return leading & bounded
