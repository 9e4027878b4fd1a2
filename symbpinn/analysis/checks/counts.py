"""Rules on whether there are enough conditions. Coupled fields are counted together."""

from collections.abc import Iterator, Mapping

import numpy as np
import sympy

from symbpinn.analysis.demands import Demands, is_ode, on_piece
from symbpinn.analysis.pairing import crossing_axes
from symbpinn.analysis.places import origin
from symbpinn.analysis.wording import derivative_name, place_name, quoted
from symbpinn.model.errors import Diagnostic
from symbpinn.model.markers import declared
from symbpinn.model.system import Constraint, Partial, Place
from symbpinn.numerics.geometry import on_place
from symbpinn.numerics.quadrature import rule
from symbpinn.numerics.structure import free_coordinates

Counts = Mapping[str, np.ndarray]


def missing_initial_conditions(demands: Demands) -> Iterator[Diagnostic]:
    system, start = demands.system, demands.start
    if not start:
        return
    points = _witnesses(demands, start)
    for group in demands.groups:
        # A constraint without its own field, as on a pendulum's length, fixes some initial values itself.
        if not system.space and not all(map(demands.own, group)):
            continue
        wanted = {name: demands.at_start(name, points) for name in group}
        spare = sum(each.field in group and not _is_spatial(demands, each) for each in system.integrals)
        for name, short in _shortages(demands, start, points, wanted, spare):
            stated = demands.stated(name, start)
            derivatives = (Partial(name, _along(demands, start, k)) for k in range(wanted[name].max()))
            lacking = next((each for each in derivatives if each not in stated), system.value_of(name))
            kind = "terminal" if system.backward else "initial"
            what = f"{kind} {('value', 'velocity', 'higher derivative')[min(sum(lacking.orders), 2)]}"
            yield Diagnostic(
                f"'{declared(name)}' has no {what}{_near(demands, points, short)}",
                f"add '{derivative_name(system, lacking)} = ... at {place_name(start)}'",
                demands.equations[name].span,
            )


def _is_spatial(demands: Demands, integral: Constraint) -> bool:
    """Whether an integral constraint holds at every time, and so can stand in for a boundary condition."""
    time = demands.system.time
    return time is None or time.symbol in free_coordinates(demands.system, integral.residual)


def uncovered_boundary(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    for group in () if is_ode(system) else demands.groups:
        found: dict[str, list[str]] = {}
        for wall in system.walls:
            points = _witnesses(demands, wall)
            wanted = {name: demands.at_wall(name, wall, points) for name in group}
            for name, short in _shortages(demands, wall, points, wanted, _stand_ins(demands, group, wall)):
                if not _is_marched(demands, group, wall):
                    found.setdefault(name, []).append(place_name(wall) + _near(demands, points, short, wall))
        for name, sides in found.items():
            shown = declared(name)
            yield Diagnostic(
                f"'{shown}' needs one more condition at " + ", and at ".join(dict.fromkeys(sides[:4])),
                f"give its value or its flux there, as in '{shown} = 0' or 'dn({shown}) = 0' with a place",
                demands.equations[name].span,
            )


def missing_inflow(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    for group in demands.waves:
        for wall in system.walls:
            points = _witnesses(demands, wall)
            given = np.sum([_cover(demands, wall, points, name) for name in group], axis=0)
            if (given >= len(group)).all():
                continue
            short = demands.incoming(group, wall, points)[0] > given + _stand_ins(demands, group, wall)
            if short.any():
                yield Diagnostic(
                    f"the flow carries {quoted(group)} in at {place_name(wall)}"
                    f"{_near(demands, points, short, wall)}, but no condition says what comes in",
                    f"give the value there, as in '{declared(group[0])} = 0' with a place",
                    demands.equations[group[0]].span,
                )


def too_few_conditions_in_one_coordinate(demands: Demands) -> Iterator[Diagnostic]:
    """A singular end counts as conditions, since a bounded solution is the one that is meant."""
    system = demands.system
    if not is_ode(system) or system.space[0].periodic:
        return
    for group in demands.groups:
        lacking = demands.shortage_in_ode(group)
        if lacking > 0 and all(demands.is_regular_throughout(name) for name in group):
            name = max(group, key=lambda name: demands.shortage_in_ode([name]))
            count = "one more condition" if lacking == 1 else f"{lacking} more conditions"
            yield Diagnostic(
                f"{quoted(group)} {'needs' if len(set(map(declared, group))) == 1 else 'need'} {count}",
                f"give a value or a slope, as in '{declared(name)}({system.space[0].upper:g}) = 0'",
                demands.equations[name].span,
            )


def _along(demands: Demands, place: Place, order: int) -> tuple[int, ...]:
    across = crossing_axes(demands.system, place)
    return tuple(order * (k in across) for k in range(len(demands.system.axes)))


def _witnesses(demands: Demands, piece: Place) -> np.ndarray:
    """Points of the piece, with some between each two ends of its conditions' places."""
    system = demands.system
    points = demands.prober.points(piece)
    cuts = {each.place.where for each in on_piece(system.conditions, piece, system.names)}
    if cuts <= {sympy.true, piece.where}:
        return points
    over = [symbol for symbol in system.symbols if any(symbol in cut.free_symbols for cut in cuts)]
    over += [axis.symbol for axis in system.space if system.domain is not sympy.true]
    return np.concatenate([points, rule(demands.prober.system, piece, over, 0)[0]])


def _cover(demands: Demands, piece: Place, points: np.ndarray, name: str) -> np.ndarray:
    """The number of the field's conditions at each point."""
    count = np.zeros(len(points), dtype=int)
    for place in (each.place for each in on_piece(demands.system.conditions, piece, [name])):
        count += place.where == piece.where or on_place(demands.prober.system, place, points)
    return count


def _shortages(
    demands: Demands, piece: Place, points: np.ndarray, wanted: Counts, spare: int
) -> Iterator[tuple[str, np.ndarray]]:
    """The fields that lack a condition at points where their whole group does, with those points."""
    if not any(count.any() for count in wanted.values()):
        return
    lacking = {name: count - _cover(demands, piece, points, name) for name, count in wanted.items()}
    short = sum(lacking.values()) > spare
    yield from ((name, where) for name in lacking if (where := short & (lacking[name] > 0)).any())


def _stand_ins(demands: Demands, group: list[str], wall: Place) -> int:
    """On a line, an integral constraint or a point's condition may take the place of one at an end."""
    system = demands.system
    if len(system.space) > 1:
        return 0
    sides = {side.fixed for side in (*system.walls, origin(system)) if side}
    elsewhere = [
        each
        for each in system.conditions
        if each.field in group and each.place.fixed not in (wall.fixed, demands.start and demands.start.fixed)
    ]
    inner = sum(each.place.fixed not in sides for each in elsewhere)
    # A field that does not evolve may have both of its conditions at the other end.
    doubled = sum(
        max(sum(each.field == name for each in elsewhere) - 1, 0)
        for name in group
        if not demands.order_in_time(name)
    )
    integrals = sum(each.field in group and _is_spatial(demands, each) for each in system.integrals)
    return max(inner, doubled) + integrals


def _is_marched(demands: Demands, group: list[str], wall: Place) -> bool:
    """Whether a steady equation is a wave equation, which may have all its conditions on the far side."""
    system = demands.system
    if system.time or len(group) > 1 or demands.order_across(demands.own(group[0]), wall) != 2:
        return False
    probe, points = demands.probes[group[0]], demands.prober.points(Place())
    state = demands.prober.states(probe, system.scales, len(points))
    matrices = np.zeros((*next(iter(state.values())).shape, len(system.space), len(system.space)))
    for partial in (each for each in probe.partials if sum(each.orders) == 2):
        first, second = np.repeat(np.arange(len(partial.orders)), partial.orders)
        for row, column in ((first, second), (second, first)):
            matrices[..., row, column] += np.nan_to_num(probe.slope(partial, points, state))
    values = np.linalg.eigvalsh(matrices)
    return bool((values[..., 0] * values[..., -1] < -1e-9 * values[..., -1] ** 2).all(axis=0).any())


def _near(demands: Demands, points: np.ndarray, short: np.ndarray, piece: Place | None = None) -> str:
    """A point that shows where, unless the piece's name says it all."""
    if short.all() and (piece is None or piece.surface is None):
        return ""
    return f" (near {demands.system.point_name(points[short][0])})"
