"""How much a trace of each field can grow, as ahead of an invading front or before an outbreak."""

from dataclasses import dataclass

import numpy as np
import sympy

from symbpinn.model.system import Partial, System
from symbpinn.numerics.pointwise import Formula, differentiate, flatten, slot
from symbpinn.numerics.regions import corners
from symbpinn.pinn.forcing import frozen

_PROBES = 17
# A trace is this share of the field's spread.
_TRACE = 1e-4


@dataclass(frozen=True)
class Growth:
    foldings: np.ndarray
    """For each field, the span of time times the growth rate that it has where it is all but absent."""
    steepness: np.ndarray
    """[field, axis]: the rate at which the tail of an invading front falls off; infinite if there is none.

    Growth at the rate r with diffusion D gives sqrt(r/D) in space, and r in time.
    """

    @classmethod
    def of(cls, system: System) -> "Growth":
        foldings = np.zeros(len(system.fields))
        steepness = np.full((len(system.fields), len(system.axes)), np.inf)
        if (time := system.time) is None:
            return cls(foldings, steepness)
        pairs, clock = list(zip(system.names, system.equations, strict=False)), len(system.space)
        rates = _probed(system, [_rate(system, equation.residual, name) for name, equation in pairs])
        rates = np.nan_to_num(rates * (-1 if system.backward else 1), posinf=0).max(axis=1).clip(0)
        foldings[: len(rates)] = time.length * rates
        for index in np.flatnonzero(rates) if clock else ():
            name, equation = pairs[index]
            spreading = np.abs(_probed(system, _diffusivities(system, equation.residual, name))).min(axis=1)
            steepness[index, np.flatnonzero(spreading > 0)] = np.sqrt(rates[index] / spreading[spreading > 0])
            steepness[index, clock] = rates[index]
        return cls(foldings, steepness)


def _probed(system: System, expressions: list[sympy.Expr]) -> np.ndarray:
    lower, upper = corners(system)
    return Formula(system, frozen(system, expressions))(np.linspace(lower, upper, _PROBES))


def _diffusivities(system: System, residual: sympy.Expr, name: str) -> list[sympy.Expr]:
    """Of a trace of the field, along each space axis, up to their sign."""
    form, clock = flatten(system, [residual]), len(system.space)
    units = np.eye(len(system.axes), dtype=int)
    inertia, *stiffness = (
        differentiate(form.expressions[0], slot(Partial(name, tuple(orders))))
        for orders in [units[clock].tolist(), *(2 * units[:clock]).tolist()]
    )
    trace = {slot(each): 0 if any(each.orders) else system.applied(each.field) for each in form.partials}
    trace[slot(system.value_of(name))] = _TRACE * system.scales[name].spread
    return [(each / inertia).subs(trace) for each in stiffness]


def _rate(system: System, residual: sympy.Expr, name: str) -> sympy.Expr:
    """Differences stand in for derivatives, so that tables and unknown functions need none."""
    field, time = system.applied(name), system.symbols[len(system.space)]
    trace = _TRACE * system.scales[name].spread
    level, rate = dict.fromkeys(residual.atoms(sympy.Derivative), sympy.S.Zero), sympy.Dummy()
    once, twice = (
        residual.xreplace(level | {sympy.Derivative(field, time): rate, field: sympy.Float(k * trace)})
        for k in (1, 2)
    )
    inertia = differentiate(once, rate)
    return (
        ((once - twice) / (trace * inertia)).xreplace({rate: sympy.S.Zero}) if inertia != 0 else sympy.S.Zero
    )
