"""Where to start a fit: the user's guesses, and values at which each unknown's term matters."""

import itertools
from collections.abc import Iterator

import numpy as np
import sympy

from symbpinn.model import markers
from symbpinn.model.system import Parameter, Partial, System
from symbpinn.numerics.kernels import compile_kernel
from symbpinn.numerics.pointwise import differentiate, flatten
from symbpinn.numerics.structure import localised
from symbpinn.numerics.unknowns import Unknowns

# Four candidate magnitudes to the decade, over more than any system of units needs.
_MAGNITUDES = np.logspace(-30, 30, 241)
_SAMPLES = 32
# The weight of a candidate's distance from the guess, beside the imbalance: just enough to break a tie.
_PULL = 1e-3
# A solution of interest changes a few times over each axis, which sets the size of its derivatives.
_PACE, _FASTEST_PACE = 4.0, 1e3
# The spread of the further starts about the balanced values, in decades.
_SCATTER = 0.6
# In every third start, this share of the signs is turned.
_FLIPS = 0.4
_GOLDEN = (5**0.5 - 1) / 2


def starts(unknowns: Unknowns, balanced: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The guesses or else the balanced values, and then random values without end.

    These are balanced for every pace of change, from the span of time down to the gap between measurements.
    """
    parameters = unknowns.system.unknowns
    guessed = np.array([v if u.guess is None else u.guess for u, v in zip(parameters, balanced, strict=True)])
    yield unknowns.uniform(guessed)
    lower, upper = np.array([(unknown.lower, unknown.upper) for unknown in parameters]).T
    bounded = np.isfinite(upper - lower)
    ratios = np.abs(balanced_values(unknowns.system, rng, _fastest_pace(unknowns.system)) / balanced)
    for index in itertools.count():
        share = ((0.1 + _GOLDEN * index) % 1) ** 0.5
        centre = guessed if index % 4 == 3 else balanced * ratios**share
        values = centre * 10 ** (_SCATTER * rng.standard_normal(len(lower)))
        values *= np.where(rng.random(len(lower)) < _FLIPS * (index % 3 == 2), -1, 1)
        anywhere = rng.uniform(np.where(bounded, lower, 0), np.where(bounded, upper, 0))
        inside = (lower < values) & (values < upper) & ~(bounded & (index % 5 == 4))
        yield unknowns.uniform(np.where(inside, values, np.where(bounded, anywhere, balanced)))


def _fastest_pace(system: System) -> float:
    """How many of the usual gaps between measurements there are in the span of time."""
    if system.time is None:
        return _PACE
    times = np.concatenate([each.points[:, system.axes.index(system.time)] for each in system.observations])
    gaps = np.diff(np.union1d(times, [system.time.lower, system.time.upper]))
    return float(np.clip(2 * system.time.length / np.median(gaps), _PACE, _FASTEST_PACE))


def balanced_values(system: System, rng: np.random.Generator, pace: float = _PACE) -> np.ndarray:
    """For each unknown, the value at which it moves its equation by as much as the other terms do."""
    symbols = [markers.symbol(unknown.name) for unknown in system.unknowns]
    residuals = [constraint.residual for constraint in (*system.equations, *system.conditions)]
    form = flatten(
        system, [_plain(system, each) for each in (*residuals, *(o.expression for o in system.observations))]
    )
    samples = [rng.uniform(axis.lower, axis.upper, _SAMPLES) for axis in system.axes]
    samples += [_typical(system, partial, pace, rng) for partial in form.partials]
    kernels = []
    for symbol in symbols:
        pairs = [
            _balance(each, symbol, symbols) for each in form.expressions[: len(residuals)] if each.has(symbol)
        ]
        observed = zip(form.expressions[len(residuals) :], system.observations, strict=True)
        pairs += [_match(flat, observation.values) for flat, observation in observed if flat.has(symbol)]
        arguments = [*system.symbols, *form.slots, *symbols]
        kernels.append(compile_kernel([side for pair in pairs for side in pair], arguments, system.functions))
    values = [_middle(unknown) for unknown in system.unknowns]
    for index in [*range(len(symbols))] * 2:
        candidates = _candidates(system.unknowns[index])
        with np.errstate(all="ignore"):
            sides = kernels[index](*samples, *values[:index], candidates[:, None], *values[index + 1 :])
        values[index] = _best(candidates, sides, _middle(system.unknowns[index]))
    return np.array(values)


def _plain(system: System, expression: sympy.Expr) -> sympy.Expr:
    """With each unknown function as a constant, and nothing that reads other points."""
    for unknown in system.unknowns:
        constant = markers.symbol(unknown.name)
        expression = expression.replace(markers.function(unknown.name), lambda *_, value=constant: value)
    return localised(system, expression)


def _balance(
    residual: sympy.Expr, symbol: sympy.Symbol, symbols: list[sympy.Symbol]
) -> tuple[sympy.Expr, ...]:
    """What doubling an unknown does to a residual, and the size of the terms that this must match."""
    others = [term for term in sympy.Add.make_args(residual) if not term.has(symbol)]
    others = [term for term in others if not term.has(*symbols)] or others
    size = sympy.Add(*(sympy.Abs(term, evaluate=False) for term in others))
    return symbol * differentiate(residual, symbol), size


def _match(observed: sympy.Expr, values: np.ndarray) -> tuple[sympy.Expr, ...]:
    """An observed expression, and the size of its measurements."""
    if isinstance(observed, sympy.log):
        observed, values = observed.args[0], np.exp(values)
    return observed, sympy.Float(np.abs(values).mean())


def _best(candidates: np.ndarray, sides: list[np.ndarray], middle: np.float64) -> np.float64:
    """The candidate at which pairs of sides are closest in size; where it makes no odds, nearest `middle`."""
    with np.errstate(all="ignore"):
        sizes = [
            np.log(np.broadcast_to(np.abs(side), (len(candidates), _SAMPLES)).mean(axis=1)) for side in sides
        ]
        gaps = [gap for gap in map(np.subtract, sizes[::2], sizes[1::2]) if np.isfinite(gap).any()]
        pull = _PULL * np.abs(np.log(np.abs(candidates / (middle or 1.0))))
    return candidates[np.argmin(np.nan_to_num(sum(np.square(gaps)) + pull, nan=np.inf))]


def _typical(system: System, partial: Partial, pace: float, rng: np.random.Generator) -> np.ndarray:
    scale = system.scales[partial.field]
    values = np.abs(scale.offset + scale.spread * rng.uniform(-1, 1, _SAMPLES))
    applied = system.applied(partial.field)
    seen = [observation.values for observation in system.observations if observation.expression == applied]
    if seen:
        values = rng.choice(np.concatenate(seen), _SAMPLES)
    if not any(partial.orders):
        return values
    rates = np.array([(pace if axis.role == "time" else _PACE) / axis.length for axis in system.axes])
    return (values.std() or scale.spread) * np.prod(rates**partial.orders) * rng.standard_normal(_SAMPLES)


def _middle(unknown: Parameter) -> np.float64:
    candidates = _candidates(unknown)
    return candidates[len(candidates) // 2] if unknown.guess is None else np.float64(unknown.guess)


def _candidates(unknown: Parameter) -> np.ndarray:
    """Values within the bounds, of the guess's sign or else positive if they can be."""
    negative = unknown.upper <= 0 or (unknown.guess or 0) < 0
    values = -_MAGNITUDES if negative else _MAGNITUDES
    if np.isfinite(unknown.upper - unknown.lower):
        values = np.sort(np.append(values, np.linspace(unknown.lower, unknown.upper, 11)))
    return values[(unknown.lower < values) & (values < unknown.upper)]
