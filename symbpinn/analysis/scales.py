"""A first estimate of each field's offset and spread: from given values, then from dominant balance."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.analysis.pairing import space_order
from symbpinn.analysis.probing import Probe, Prober, State, unit_of
from symbpinn.model.system import Constraint, Partial, Place, Scale, System
from symbpinn.numerics.pointwise import differentiate
from symbpinn.numerics.quadrature import rule
from symbpinn.numerics.roots import crossings

# Trial spreads, wide enough for any units. A factor of two is all the accuracy that a solver needs.
_LADDER = 2.0 ** np.arange(-180, 181)
# The ladder is climbed in strides first, to spare evaluations.
_STRIDE = 12
# A spread below this share of the offset is round-off.
_ROUND_OFF = 1e-12
# The step, as a share of an axis, by which a source's slope is measured.
_STEP = 1e-6


def estimate_scales(system: System, prober: Prober) -> dict[str, Scale]:
    given = _given_values(system, prober)
    offsets = {name: float(np.mean([each.mean() for each in given[name]] or 0)) for name in given}
    spreads = {name: _deviation(given[name], offsets[name]) for name in given}
    observed = {
        each.expression.name for each in system.observations if isinstance(each.expression, AppliedUndef)
    }
    pending = [name for name in given if not (name in observed and spreads[name])]
    drivers = _drivers(system, prober)
    # A field that only other fields drive gets its spread in a later sweep.
    swept = None
    while pending != swept:
        swept = pending
        for name in pending:
            scales = {each: Scale(offsets[each], spreads[each]) for each in _fields_in(drivers[name], prober)}
            pushes = [_balance(name, each, scales, prober) for each in drivers[name]]
            spreads[name] = max([spreads[name], *pushes])
        pending = [name for name in pending if spreads[name] <= _ROUND_OFF * abs(offsets[name])]
    for name in pending:
        spreads[name] = abs(offsets[name])
    _share_between_parts(spreads)
    fallback = max(spreads.values()) or 1.0
    return {name: Scale(offsets[name], spreads[name] or fallback) for name in given}


def _share_between_parts(spreads: dict[str, float]) -> None:
    for name in (name.removesuffix(".re") for name in list(spreads) if name.endswith(".re")):
        spreads[f"{name}.re"] = spreads[f"{name}.im"] = max(spreads[f"{name}.re"], spreads[f"{name}.im"])


def _deviation(groups: list[np.ndarray], centre: float) -> float:
    return _size(np.array([_size(group - centre) for group in groups]))


def _size(values: np.ndarray) -> float:
    """The root mean square of the finite values, without overflow."""
    values = np.abs(values[np.isfinite(values)])
    largest = values.max(initial=0)
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0


def _given_values(system: System, prober: Prober) -> dict[str, list[np.ndarray]]:
    """Values that conditions and data state outright or, failing those, a level at which the field rests."""
    given: dict[str, list[np.ndarray]] = {name: [] for name in system.names}
    for condition in (each for each in (*system.conditions, *system.integrals) if _is_value(each, prober)):
        probe, points = prober.of(condition.residual), prober.telling_points(condition)
        values = -probe(points, {}) / probe.slope(probe.partials[0], points, {})
        given[str(condition.field)] += [values[np.isfinite(values)]] if np.isfinite(values).any() else []
    for observation in system.observations:
        if observation.expression in system.fields:
            given[observation.expression.name].append(observation.values)
    for name in (name for name in given if not given[name]):
        own = (
            each for each in (*system.conditions, *system.equations) if _fields_in([each], prober) == {name}
        )
        levels = (level for each in own for level in _resting_levels(name, each, prober))
        given[name] = [np.array([level]) for level in itertools.islice(levels, 1)]
    return given


def _resting_levels(name: str, constraint: Constraint, prober: Prober) -> list[float]:
    """Uniform values that meet it on average, such as the air's temperature, with positive ones first."""
    probe, points = prober.of(constraint.residual), prober.points(constraint.place)
    value = prober.system.value_of(name)
    if value not in probe.partials:
        return []
    rungs = np.concatenate([-_LADDER[::-1], [0], _LADDER])[:, None]
    _, levels = crossings(lambda at: probe(points, {value: at}).mean(axis=1), rungs[:-1], rungs[1:], pieces=1)
    return sorted(levels.ravel().tolist(), key=lambda level: (level < 0, abs(level)))


def _drivers(system: System, prober: Prober) -> dict[str, list[Constraint]]:
    """For each field, its own constraints, or all its equations if it is not in its own, like a pressure."""
    drivers: dict[str, list[Constraint]] = {name: [] for name in system.names}
    for constraint in system.constraints:
        name = str(constraint.field)
        if name not in _fields_in([constraint], prober):
            drivers[name] += [each for each in system.equations if name in _fields_in([each], prober)]
        elif constraint.place == Place() or not _is_value(constraint, prober):
            drivers[name].append(constraint)
    return drivers


def _is_value(constraint: Constraint, prober: Prober) -> bool:
    probe = prober.of(constraint.residual)
    alone = probe.partials == (prober.system.value_of(str(constraint.field)),) and probe.is_linear
    return alone and (probe.is_local or constraint in prober.system.integrals)


def _fields_in(constraints: list[Constraint], prober: Prober) -> set[str]:
    return {partial.field for each in constraints for partial in prober.of(each.residual).partials}


def _balance(name: str, constraint: Constraint, scales: Mapping[str, Scale], prober: Prober) -> float:
    """The least spread of the field that changes the residual by as much as is left of it at the offset."""
    probe, points = prober.of(constraint.residual), prober.telling_points(constraint)
    own = [partial for partial in probe.partials if partial.field == name]
    swings = {
        each: np.sign(prober.wobble(each, len(points))[0]) * unit_of(prober.system, each)
        for each in probe.partials
    }
    base = {
        partial: (0 if any(partial.orders) else scales[partial.field].offset)
        + (partial.field != name) * scales[partial.field].spread * swings[partial]
        for partial in probe.partials
    }
    left = probe(points, base)
    force = _felt(probe, own, left, points, base, prober.system)
    force += sum(_loads(prober.system, probe, points, base))
    if not force:
        return 0.0

    flatness = (
        _flatness(name, scales, prober) * _share(constraint.place, prober) if constraint.place.normal else 1
    )
    steps = {each: swings[each] / (flatness if any(each.orders) else 1) for each in own}

    def first_enough(spreads: np.ndarray) -> int:
        moved = {each: base[each] + spreads[:, None] * steps[each] for each in own}
        change = np.nan_to_num((probe(points, base | moved) - left) / force) ** 2
        return int(np.argmax(np.append(change.mean(axis=1) >= 1, True)))

    stride = first_enough(_LADDER[::_STRIDE])
    if not 0 < stride < len(_LADDER[::_STRIDE]):
        return 0.0
    rungs = _LADDER[(stride - 1) * _STRIDE :][: _STRIDE + 1]
    return float(rungs[first_enough(rungs)] / np.sqrt(2))


def _felt(
    probe: Probe, own: list[Partial], left: np.ndarray, points: np.ndarray, base: State, system: System
) -> float:
    """The size of a source, less for its quick ripples, which the field's derivatives absorb."""
    if not probe.flat.has(*system.symbols) or not (ripple := _size(left - (mean := _mean(left)))):
        return _size(left)
    rates = np.zeros(len(system.axes))
    for k, axis in enumerate(system.axes):
        if axis.symbol in probe.flat.free_symbols and np.ptp(points[:, k]):
            step = _STEP * axis.length * (np.arange(len(rates)) == k)
            rates[k] = _size(probe(points + step, base) - left) / step[k] / ripple
    slow = np.array([unit_of(system, each) for each in own])
    quick = np.maximum(slow, [np.prod(rates**each.orders) for each in own])
    slopes = np.array([_size(probe.slope(each, points, base)) for each in own])
    # The mean of samples of a sharp ripple is not zero, though the ripple's own may be.
    steady = max(abs(mean) - ripple / np.sqrt(len(points)), 0)
    return steady + ripple * (slopes @ slow / (slopes @ quick) if slopes.any() else 1)


def _mean(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.mean()) if len(finite) else 0.0


def _share(side: Place, prober: Prober) -> float:
    """The size of a piece of wall as a share of the domain's cross-section, as of a well in an aquifer."""
    system = prober.system
    if side.surface is None and side.where is sympy.true and not any(axis.radial for axis in system.space):
        return 1.0
    area = rule(system, side, system.space, 0)[1].sum()
    box = rule(system.uncut, Place(), system.space, 0)[1].sum()
    return min(area * max(axis.length for axis in system.space) / box, 1.0) or 1.0


def _flatness(name: str, scales: Mapping[str, Scale], prober: Prober) -> float:
    """How many times a flux that is kept up moves the level of a field more than it bends its profile."""
    system = prober.system
    conditions = [each for each in system.conditions if each.field == name and each.place.normal]
    if any(_is_value(each, prober) for each in conditions):
        return 1.0
    probe, points = prober.of(system.equations[system.names.index(name)].residual), prober.points(Place())
    state = {each: scales[each.field].offset for each in probe.partials if not any(each.orders)}
    rates = [0.0, 0.0]
    for partial in (each for each in probe.partials if each.field == name):
        rate = _size(probe.slope(partial, points, state)) * unit_of(system, partial)
        rates[space_order(system, partial) > 0] += rate
    return max(rates[1] / rates[0], 1.0) if rates[0] else 1.0


def _loads(system: System, probe: Probe, points: np.ndarray, base: State) -> Iterator[float]:
    """The size of each point load when it is smeared over its axis."""
    for load in probe.flat.atoms(sympy.DiracDelta):
        strength = probe.flat.xreplace({load: sympy.S.One}) - probe.flat.xreplace({load: sympy.S.Zero})
        width = sum(axis.length * differentiate(load.args[0], axis.symbol) for axis in system.space)
        if width != 0:
            yield _size(probe.evaluate(strength / width, points, base))
