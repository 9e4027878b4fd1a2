"""The rule that steady sources must equal what leaves, when the flux through every wall is given.

It covers two conservation laws: `div(k*grad(u))` with given slopes, and `div(V)` with given velocities.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import sympy

from symbpinn.analysis.demands import Demands, on_piece
from symbpinn.analysis.probing import Probe
from symbpinn.analysis.switches import jumps_of
from symbpinn.model.errors import Diagnostic
from symbpinn.model.markers import declared
from symbpinn.model.system import Constraint, Partial, Place
from symbpinn.numerics.cover import cover
from symbpinn.numerics.geometry import on_place
from symbpinn.numerics.intervals import enclose
from symbpinn.numerics.pointwise import differentiate, slot
from symbpinn.numerics.quadrature import rule

# The net source may be this share of all sources and fluxes, and this many times the quadrature's error.
_IMBALANCE = 1e-4
_MARGIN = 30
# Data whose bound is this many times their largest sample may have a peak that the samples miss.
_HIDDEN = 10
_FINER_LEVEL = {1: 7, 2: 3, 3: 1}


class Law(NamedTuple):
    """`div(flux) + source = 0`, where entry `k` of the flux is `factors[k]` times `carriers[k]`."""

    carriers: list[Partial]
    factors: list[sympy.Expr]


def fluxes_that_cannot_balance(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    if system.time or system.varied or len(system.space) not in _FINER_LEVEL:
        return
    finer = _FINER_LEVEL[len(system.space)]
    for name, probe in demands.probes.items():
        if not probe.is_known or not probe.is_linear or probe.flat.has(sympy.DiracDelta):
            continue
        law = _diffusion(demands, name) or _continuity(demands, name)
        if law is None or np.isnan(coarse := sum(_totals(demands, name, law, finer - 1)[:2])):
            continue
        source, inflow, bulk = _totals(demands, name, law, finer)
        if abs(source + inflow) > _IMBALANCE * bulk + _MARGIN * abs(source + inflow - coarse):
            if law.carriers[0] == _unit(demands, name, 0, 1):
                cause = (
                    f"'{declared(name)}' has no steady state: its sources add up to {source:.4g}, "
                    f"but its boundary lets out {0 - inflow:.4g}"
                )
                mend = "make the two equal, or give a value or a convective condition on some side"
            else:
                cause = f"the flows given on the boundary break this equation by {abs(source + inflow):.4g}"
                mend = "make the inflow equal the outflow, or leave the velocity free at an outlet"
            yield Diagnostic(cause, mend, demands.equations[name].span)


def _unit(demands: Demands, name: str, axis: int, order: int) -> Partial:
    return Partial(name, tuple(order * (k == axis) for k in range(len(demands.system.axes))))


def _diffusion(demands: Demands, name: str) -> Law | None:
    system, probe = demands.system, demands.probes[name]
    slopes, bends = ([_unit(demands, name, k, order) for k in range(len(system.space))] for order in (1, 2))
    conductivity = probe.coefficient(bends[0])
    jumps = any(map(jumps_of, sympy.preorder_traversal(conductivity)))
    if jumps or not {*slopes, *bends}.issuperset(probe.partials):
        return None
    points = demands.prober.points(Place())
    values = probe.evaluate(conductivity, points, {})
    for axis, slope, bend in zip(system.space, slopes, bends, strict=True):
        drift = differentiate(conductivity, axis.symbol) + axis.radial * conductivity / axis.symbol
        gaps = np.abs(probe.slope(bend, points, {}) - values)
        gaps += axis.length * np.abs(probe.slope(slope, points, {}) - probe.evaluate(drift, points, {}))
        if not (gaps < 1e-9 * np.abs(values)).all() or (axis.periodic and conductivity.has(axis.symbol)):
            return None
    return Law(slopes, [conductivity] * len(slopes))


def _continuity(demands: Demands, name: str) -> Law | None:
    system, probe = demands.system, demands.probes[name]
    partials = sorted(probe.partials, key=lambda each: each.orders, reverse=True)
    factors = [probe.coefficient(each) for each in partials]
    wanted = [_unit(demands, each.field, k, 1) for k, each in enumerate(partials)]
    if len(partials) != len(system.space) or partials != wanted or any(axis.radial for axis in system.space):
        return None
    carriers = [system.value_of(each.field) for each in partials]
    return Law(carriers, factors) if all(each.is_number for each in factors) else None


def _totals(demands: Demands, name: str, law: Law, fineness: int) -> tuple[float, float, float]:
    """The sum of the sources, that of the inflows (NaN unless all are given), and that of their sizes."""
    system, probe = demands.prober.system, demands.probes[name]
    inflows = [np.zeros(1)]
    for wall in system.walls:
        inflows.append(_inflow(demands, name, law, wall, fineness))
        if np.isnan(inflows[-1]).any():
            return np.nan, np.nan, np.nan
    points, weights = rule(system, Place(), system.symbols, fineness)
    sign = np.sign(probe.evaluate(law.factors[0], points[:1], {}))
    sources, inflow = sign * weights * _data(demands, probe, Place(), points), sign * np.concatenate(inflows)
    return sources.sum(), inflow.sum(), np.abs(sources).sum() + np.abs(inflow).sum()


def _inflow(demands: Demands, name: str, law: Law, wall: Place, fineness: int) -> np.ndarray:
    """The weighted normal flux at the nodes of a wall, as a combination of the conditions that hold there."""
    system, probe = demands.prober.system, demands.probes[name]
    given = [
        each
        for each in on_piece(demands.system.conditions, wall, system.names)
        if _is_plain(demands, each, law)
    ]
    if not given:
        return np.full(1, np.nan)
    points, weights = rule(system, wall, system.symbols, fineness)
    wanted = dict.fromkeys(law.carriers, np.zeros(len(points)))
    for carrier, factor, entry in zip(law.carriers, law.factors, wall.normal, strict=True):
        wanted[carrier] = wanted[carrier] + probe.evaluate(factor * entry, points, {})
    target = np.array(list(wanted.values())).T[..., None]
    rows = np.stack([_row(demands, each, wanted, points) for each in given], axis=2)
    shares = np.linalg.pinv(rows[:, :-1]) @ target
    misses = np.abs(rows[:, :-1] @ shares - target).max(axis=(1, 2))
    reached = misses <= 1e-9 * np.abs(target).max(axis=(1, 2))
    return np.where(reached, -weights * (rows[:, -1:] @ shares).ravel(), np.nan)


def _data(demands: Demands, probe: Probe, place: Place, points: np.ndarray) -> np.ndarray:
    """The part of a residual without the fields; NaN if a peak of it may hide between the points."""
    system, values = demands.prober.system, probe(points, {})
    data = probe.flat.xreplace(dict.fromkeys(map(slot, probe.partials), sympy.S.Zero))
    boxes = cover(system, place)
    bound = np.abs(enclose([data], system.symbols, boxes[0], boxes[1])).max()
    return values if bound <= _HIDDEN * np.nanmax(np.abs(values)) else values * np.nan


def _is_plain(demands: Demands, condition: Constraint, law: Law) -> bool:
    """Whether the condition is linear in the carriers, and holds nothing else."""
    probe = demands.prober.of(condition.residual)
    known = probe.is_known and probe.is_linear and not probe.flat.has(sympy.DiracDelta)
    return known and set(probe.partials) <= set(law.carriers)


def _row(
    demands: Demands, condition: Constraint, carriers: Iterable[Partial], points: np.ndarray
) -> np.ndarray:
    """The coefficients of the carriers and then the constant term, scaled; zero where it does not hold."""
    probe = demands.prober.of(condition.residual)
    data = _data(demands, probe, condition.place, points)
    row = np.array([*(probe.slope(each, points, {}) for each in carriers), data]).T
    row /= np.abs(row[:, :-1]).max(axis=1, keepdims=True)
    holds = on_place(demands.prober.system, condition.place, points) & np.isfinite(row).all(axis=1)
    return np.where(holds[:, None], row, 0)
