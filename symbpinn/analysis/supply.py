"""Conditions that a spec may leave unsaid, and conditions that the equations can do without."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import sympy

from symbpinn.analysis.demands import Demands, is_ode, on_piece
from symbpinn.analysis.pairing import time_order
from symbpinn.analysis.places import origin
from symbpinn.analysis.wording import derivative_name, place_name
from symbpinn.model import markers
from symbpinn.model.markers import declared
from symbpinn.model.system import Constraint, Partial, Place, System

Supplied = tuple[Constraint, str | None]

# Two distances from an end, as shares of the axis, that tell a 1/r coefficient from a bounded one.
_APPROACH = np.array([1e-9, 1e-7])


def complete(demands: Demands) -> System:
    """The system with its implied conditions, notes on them, and the spare conditions marked."""
    system = demands.system
    conditions = [*_symmetry(demands), *_natural_slopes(demands)]
    gauges = list(_pressure_gauges(demands))
    spare = set(_spare(demands, (*system.conditions, *(each for each, _ in conditions))))
    marked = [dataclasses.replace(each, needed=each not in spare) for each in system.conditions]
    return dataclasses.replace(
        system,
        conditions=(*marked, *(each for each, _ in conditions)),
        integrals=(*system.integrals, *(each for each, _ in gauges)),
        notes=tuple(dict.fromkeys([*system.notes, *(note for _, note in (*conditions, *gauges) if note)])),
    )


def _across(system: System, name: str, side: Place, order: int) -> Partial:
    return Partial(name, tuple(order * (symbol == side.fixed[0][0]) for symbol in system.symbols))


def _vanishing(system: System, partial: Partial, side: Place) -> Constraint:
    field = system.applied(partial.field)
    return Constraint(
        sympy.Derivative(field, (side.fixed[0][0], sum(partial.orders))), side, field=partial.field
    )


def _symmetry(demands: Demands) -> Iterator[Supplied]:
    system = demands.system
    for name in system.names:
        for side in (side for side in (origin(system), *system.walls) if side and side.fixed):
            order = demands.order_across(demands.own(name), side)
            if order < 2 or (side in system.walls and not _is_centre(demands, name, side)):
                continue
            stated = demands.stated(name, side)
            # A field that is pinned at the centre, such as a radial velocity, is odd there and not even.
            short = is_ode(system) and demands.shortage_in_ode(demands.group_of(name)) > 0
            if system.value_of(name) in stated and not short:
                continue
            for partial in (_across(system, name, side, k) for k in range(1, order, 2)):
                if partial not in stated:
                    note = (
                        f"{derivative_name(system, partial)} = 0 at {place_name(side)} is implied by symmetry"
                    )
                    yield _vanishing(system, partial, side), note


def _is_centre(demands: Demands, name: str, side: Place) -> bool:
    """Whether the equation is `u_rr + k*u_r/r` plus bounded terms here, with k at least 1."""
    system, probe = demands.system, demands.probes[name]
    slope, curvature = (_across(system, name, side, order) for order in (1, 2))
    symbol, value = side.fixed[0]
    if value != 0 or not {slope, curvature} <= set(probe.partials) or not probe.flat.has_free(symbol):
        return False
    k = system.symbols.index(symbol)
    points = np.repeat(demands.prober.points(side)[:1], 2, axis=0)
    points[:, k] = -float(side.normal[k]) * _APPROACH * system.axes[k].length
    state = {each: values[0, 0] for each, values in demands.prober.states(probe, system.scales, 1).items()}
    leading = probe.slope(curvature, points, state)
    powers = points[:, k] * probe.slope(slope, points, state) / leading
    rest = np.abs(probe(points, state | {slope: 0.0}) / leading)
    return bool(powers[0] > 0.999 and np.isclose(powers[0], powers[1], rtol=1e-3) and rest[0] < 2 * rest[1])


def _natural_slopes(demands: Demands) -> Iterator[Supplied]:
    system = demands.system
    for name in system.names:
        for wall in (wall for wall in reversed(system.walls) if wall.fixed):
            order = demands.order_across(demands.own(name), wall)
            if order < 3 or order % 2 == 0:
                continue
            stated = demands.stated(name, wall)
            if is_ode(system):
                short = demands.shortage_in_ode(demands.group_of(name)) == 1
            else:
                wanted = demands.wants_extra(name, wall, demands.prober.points(wall)).all()
                short = bool(wanted) and len(stated) == order // 2
            free = [
                p for k in range(1, order // 2 + 1) if (p := _across(system, name, wall, k)) not in stated
            ]
            if short and free:
                note = (
                    f"{derivative_name(system, free[0])} = 0 at {place_name(wall)} was added, "
                    f"because the derivative of order {order} needs one more condition"
                )
                yield _vanishing(system, free[0], wall), note
                break


def _pressure_gauges(demands: Demands) -> Iterator[Supplied]:
    system = demands.system
    for name, field in zip(system.names, system.fields, strict=True):
        if len(system.space) > 1 and not demands.own(name) and demands.is_floating(name):
            note = f"integral({declared(name)}) = 0 was added, because nothing else fixes its level"
            yield Constraint(markers.INTEGRAL(field), field=name), note


def _spare(demands: Demands, conditions: tuple[Constraint, ...]) -> Iterator[Constraint]:
    system = demands.system
    for group in demands.groups:
        if start := demands.start:
            yield from _spare_at_start(demands, on_piece(conditions, start, group), group)
        if is_ode(system):
            yield from _spare_in_ode(demands, [each for each in conditions if each.field in group], group)
    for wall in () if is_ode(system) else system.walls:
        for group in demands.groups:
            yield from _spare_on_wall(demands, on_piece(conditions, wall, group), wall, group)
        for group in demands.waves:
            given = on_piece(conditions, wall, group)
            if given and _is_apart(demands, given, group):
                most = demands.incoming(group, wall, demands.prober.points(wall))[1].max(initial=0)
                yield from _beyond(demands, given, most) if len(group) == 1 or most == 0 else ()


def _is_apart(demands: Demands, conditions: list[Constraint], names: list[str]) -> bool:
    """Whether the conditions speak of these fields only."""
    return all(p.field in names for each in conditions for p in demands.prober.of(each.residual).partials)


def _beyond(demands: Demands, conditions: list[Constraint], count: int) -> list[Constraint]:
    """What is left once `count` conditions, lowest derivatives first, hold all over the place."""

    def rank(condition: Constraint) -> tuple[bool, int]:
        partials = demands.prober.of(condition.residual).partials
        return condition.place.where is not sympy.true, max(
            (sum(each.orders) for each in partials), default=0
        )

    ranked = sorted(conditions, key=rank)
    return [] if any(rank(each)[0] for each in ranked[:count]) else ranked[count:]


def _spare_at_start(demands: Demands, given: list[Constraint], group: list[str]) -> Iterator[Constraint]:
    own: dict[str | None, list[Constraint]] = {name: [] for name in group}
    for condition in given:
        own[condition.field].append(condition)
    if all(len(own[name]) >= demands.order_in_time(name) for name in group):
        evolving = {
            p.field for name in group for p in demands.probes[name].partials if time_order(demands.system, p)
        }
        for name in (name for name in group if demands.order_in_time(name) or name not in evolving):
            yield from _beyond(demands, own[name], demands.order_in_time(name))


def _spare_on_wall(
    demands: Demands, given: list[Constraint], wall: Place, group: list[str]
) -> Iterator[Constraint]:
    for name in dict.fromkeys(str(each.field) for each in given):
        own = [each for each in given if each.field == name]
        if demands.is_inert(name, wall) and _is_apart(demands, own, [name]) and demands.order_in_time(name):
            yield from own
    order = demands.order_across(demands.own(group[0]), wall)
    if len(group) == 1 and order >= 2 and len(given) > order // 2 and demands.order_in_time(group[0]):
        points = demands.prober.points(wall)
        opposite = dataclasses.replace(wall, normal=tuple(-entry for entry in wall.normal))
        extra = order % 2 == 1 and not demands.wants_extra(group[0], opposite, points).all()
        yield from _beyond(demands, given, order // 2 + extra)


def _spare_in_ode(demands: Demands, given: list[Constraint], group: list[str]) -> list[Constraint]:
    """Conditions beyond the order. Values stay before slopes, since a value fixes a free constant."""
    order = sum(
        max((sum(each.orders) for each in demands.probes[name].partials), default=0) for name in group
    )
    if len(group) > 1 or demands.system.space[0].periodic:
        return []
    intervals = max(1, (len(demands.system.walls) + 1) // 2)
    return _beyond(demands, given, order * intervals)
