"""Rules on the values that a spec gives: finite, in range, consistent, and solved by `exact`."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.analysis.demands import Demands
from symbpinn.analysis.edges import Edges
from symbpinn.analysis.probing import Probe, unit_of
from symbpinn.analysis.wording import as_written, place_name
from symbpinn.model.errors import Diagnostic, Span
from symbpinn.model.markers import declared
from symbpinn.model.system import Constraint, Partial, Place
from symbpinn.numerics.geometry import on_place
from symbpinn.numerics.pointwise import Formula, differentiate
from symbpinn.numerics.regions import corners
from symbpinn.numerics.tables import SLACK, Lookup, lookups

# Two conditions agree if they differ by less than this share of their terms.
_AGREEMENT = 1e-6
# The same for `exact`, whose constants are often typed with four digits.
_EXACTNESS = 1e-3
# A step inwards, as a share of the box, that tells a removable 0/0 from a value that does not exist.
_NUDGE = 1e-7
# A sum of more known terms than this is checked whole, as one long kernel is quicker than many short ones.
_MANY_TERMS = 20


def data_that_are_not_finite(demands: Demands) -> Iterator[Diagnostic]:
    system, prober = demands.system, demands.prober
    box = corners(system)
    for constraint in system.constraints:
        probe, points = prober.of(constraint.residual), prober.points(constraint.place)
        for part in _known_parts(probe.unguessed, set(system.symbols), set(system.functions)):
            values = probe.evaluate(part, points, {})
            if np.isfinite(values).all():
                continue
            nudged = probe.evaluate(part, points + _NUDGE * (box.mean(axis=0) - points), {})
            if (bad := np.isinf(values) | np.isnan(values) & ~np.isfinite(nudged)).any():
                where = f" at {system.point_name(points[bad][0])}" if part.free_symbols else ""
                yield Diagnostic(
                    f"the data for '{declared(str(constraint.field))}' are "
                    f"{'infinite' if np.isinf(values[bad][0]) else 'not a real number'}{where}",
                    "look for a division by zero, or the root or logarithm of a negative number; "
                    "'a if condition else b' can keep a formula to where it holds",
                    constraint.span,
                )
                break


def _known_parts(node: Any, coordinates: set[sympy.Symbol], functions: set[str]) -> list[sympy.Expr]:
    """The largest parts that hold no field and no unknown, each zero where an `if` does not choose it."""

    def is_known(part: sympy.Basic) -> bool:
        return part.free_symbols <= coordinates and all(f.name in functions for f in part.atoms(AppliedUndef))

    if is_known(node):
        return [] if node.is_Rational or node.is_Symbol or not isinstance(node, sympy.Expr) else [node]
    if not node.is_Piecewise:
        parts = [part for each in node.args for part in _known_parts(each, coordinates, functions)]
        return [sympy.Add(*parts, evaluate=False)] if node.is_Add and len(parts) > _MANY_TERMS else parts
    if not all(is_known(where) for _, where in node.args):
        return []
    return [
        sympy.Piecewise(*((part if j == k else 0, where) for j, (_, where) in enumerate(node.args)))
        for k, (value, _) in enumerate(node.args)
        for part in _known_parts(value, coordinates, functions)
    ]


def tables_that_fall_short(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    for constraint in system.constraints:
        for lookup in (each for each in lookups(system, constraint.residual) if each.is_foreseeable(system)):
            probe, points = demands.prober.of(constraint.residual), _with_extremes(demands, constraint.place)
            used = probe.evaluate(_where_used(constraint.residual, lookup), points, {})
            if lookup.strays(used, SLACK):
                yield Diagnostic(
                    f"{lookup.coverage}, but here {as_written(lookup.argument)} ranges over "
                    f"[{np.nanmin(used):g}, {np.nanmax(used):g}]",
                    "a table is never extrapolated: add rows, or shorten the range",
                    constraint.span,
                )


def _where_used(residual: sympy.Expr, lookup: Lookup) -> sympy.Expr:
    """The argument of a call, or a safe value where an `if` around the call does not choose it."""
    call, argument, (safe, *_) = lookup
    for choice in residual.atoms(sympy.Piecewise):
        if any(value.has(call) for value, _ in choice.args):
            if any(where.atoms(AppliedUndef) for _, where in choice.args):
                return sympy.Float(safe)
            argument = sympy.Piecewise(
                *((argument if v.has(call) else safe, where) for v, where in choice.args)
            )
    return argument


def _with_extremes(demands: Demands, place: Place) -> np.ndarray:
    """Samples of the place, and those of them that stay on it when moved to an end of an axis."""
    points = demands.prober.points(place)
    moved = [points]
    for k, end in itertools.product(range(points.shape[1]), corners(demands.system)):
        moved.append(np.where(np.arange(points.shape[1]) == k, end, points))
    everywhere = np.concatenate(moved)
    return everywhere[on_place(demands.prober.system, place, everywhere)]


def contradictory_conditions(demands: Demands) -> Iterator[Diagnostic]:
    """Two linear conditions that give the same quantity different values on more than a touch."""
    alike: dict[tuple[Any, ...], list[Constraint]] = {}
    for each in demands.system.conditions:
        probe = demands.prober.of(each.residual)
        alike.setdefault((each.place.fixed, each.place.surface, probe.partials), []).append(each)
    for first, second in (pair for each in alike.values() for pair in itertools.combinations(each, 2)):
        shared = dataclasses.replace(first.place, where=first.place.where & second.place.where)
        if shared.where is not sympy.false and _disagree(demands, first, second, shared):
            earlier, later = (second, first) if not second.span else (first, second)
            other = f"line {earlier.span.line}" if earlier.span else "another condition"
            shown = declared(str(later.field))
            yield Diagnostic(
                f"this contradicts what {other} says of '{shown}' at {place_name(shared)}",
                "no condition overrides another: keep their places apart, as in 'on boundary and not y = 1'",
                later.span,
            )


def _disagree(demands: Demands, first: Constraint, second: Constraint, shared: Place) -> bool:
    one, other = (demands.prober.of(each.residual) for each in (first, second))
    if not all(probe.is_known and probe.is_linear for probe in (one, other)):
        return False
    if shared.where is not sympy.true and not Edges(demands.prober.system).is_real(shared):
        return False
    points = demands.prober.points(shared)
    sizes = np.array([_size(demands, partial) for partial in one.partials])[:, None]
    rows = [
        np.array([probe.slope(each, points, {}) for each in one.partials]) * sizes for probe in (one, other)
    ]
    norms = [np.linalg.norm(row, axis=0) for row in rows]
    cosine = (rows[0] / norms[0] * rows[1] / norms[1]).sum(axis=0)
    values = one(points, {}) / norms[0], other(points, {}) / norms[1] * np.sign(cosine)
    apart = np.abs(values[0] - values[1]) > _AGREEMENT + 1e-12 * np.abs(values[0])
    return bool((apart & (np.abs(cosine) > 1 - 1e-14)).any())


def _size(demands: Demands, partial: Partial) -> float:
    return demands.system.scales[partial.field].spread * unit_of(demands.system, partial)


def exact_that_is_no_solution(demands: Demands, spans: Mapping[str, Span | None]) -> Iterator[Diagnostic]:
    system, blamed = demands.system, set()
    for constraint in system.constraints if system.exact else ():
        probe, points = demands.prober.of(constraint.residual), demands.prober.points(constraint.place)
        names = [partial.field for partial in probe.partials]
        name = declared(str(constraint.field) if constraint.field in names else names[0])
        if name in blamed or not probe.is_known or not all(_is_known(demands, each) for each in names):
            continue
        if constraint.span and (miss := _misses(demands, probe, points)).any():
            blamed.add(name)
            kind = "equation" if constraint in system.equations else "condition"
            yield Diagnostic(
                f"the exact '{name}' does not satisfy the {kind} on line {constraint.span.line}, "
                f"for instance at {system.point_name(points[miss][0])}",
                "correct the formula or the problem, or remove the 'exact' line",
                spans[name],
            )


def _is_known(demands: Demands, name: str) -> bool:
    exact = demands.system.exact
    return name in exact and demands.prober.of(exact[name]).is_known


def _misses(demands: Demands, probe: Probe, points: np.ndarray) -> np.ndarray:
    """Where the residual is far from zero, compared with its terms there and on average."""
    system = demands.system
    formulas = []
    for partial in probe.partials:
        formula = demands.prober.of(system.exact[partial.field]).flat
        for symbol in np.repeat(system.symbols, partial.orders):
            formula = differentiate(formula, symbol)
        formulas.append(formula)
    values = np.real(Formula(system, formulas)(points))
    state = dict(zip(probe.partials, values, strict=True))
    terms = np.zeros(len(points))
    for partial, value in state.items():
        offset = 0 if any(partial.orders) else system.scales[partial.field].offset
        size = np.abs(value - offset) + _size(demands, partial) + 1e-9 * abs(offset)
        terms += np.abs(probe.slope(partial, points, state)) * size
    usual = np.median(terms[np.isfinite(terms)]) if np.isfinite(terms).any() else np.inf
    return np.abs(probe(points, state)) > _EXACTNESS * (terms + usual)
