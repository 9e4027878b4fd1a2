"""Rules on equations whose solution is not unique, or does not depend steadily on the data."""

from collections.abc import Iterator

import numpy as np

from symbpinn.analysis.demands import Demands
from symbpinn.analysis.pairing import space_order, time_order
from symbpinn.analysis.wording import derivative_name
from symbpinn.model.errors import Diagnostic
from symbpinn.model.markers import declared
from symbpinn.model.system import Partial, Place


def backward_diffusion(demands: Demands) -> Iterator[Diagnostic]:
    """The highest derivative along an axis must damp short waves or carry them, and not amplify them."""
    system = demands.system
    for name in system.names:
        rate = demands.order_in_time(name)
        for partial in _leading_partials(demands, name) if rate in (1, 2) else ():
            if _amplifies(demands, partial, rate):
                mend = f"change the sign of the {derivative_name(system, partial)} term"
                if rate == 1:
                    mend += f", or give the values at the {'start' if system.backward else 'end'} of time"
                fault = "diffuses backwards" if rate == 1 else "has an imaginary wave speed"
                yield Diagnostic(
                    f"'{declared(name)}' {fault}: "
                    "the shortest ripples would grow without bound, so the problem has no stable solution",
                    mend,
                    demands.equations[name].span,
                )
                break


def _leading_partials(demands: Demands, name: str) -> list[Partial]:
    """The field's highest derivative along each axis, if it is even and nothing else could outweigh it."""
    system, partials = demands.system, demands.probes[name].partials
    own = [each for each in partials if each.field == name]
    others = [each for each in partials if each.field != name]
    if any(time_order(system, each) and space_order(system, each) for each in own):
        return []
    if any(time_order(system, each) for each in others):
        return []
    passed_on = [
        space_order(system, each)
        for other, probe in demands.probes.items()
        if other != name and others
        for each in probe.partials
        if each.field == name
    ]
    detour = max((space_order(system, each) for each in others), default=0) + max(passed_on, default=0)
    leading = []
    for k in range(len(system.space)):
        along = [each for each in own if each.orders[k] == sum(each.orders)]
        top = max(along, key=lambda each: each.orders[k], default=None)
        if top and top.orders[k] % 2 == 0 and top.orders[k] > detour:
            leading.append(top)
    return leading


def _amplifies(demands: Demands, partial: Partial, rate: int) -> bool:
    system, probe = demands.system, demands.probes[partial.field]
    change = Partial(partial.field, tuple(rate * (axis.role == "time") for axis in system.axes))
    if not (probe.is_sure(partial) and probe.is_sure(change)):
        return False
    points = demands.prober.points(Place())
    state = demands.prober.states(probe, system.scales, len(points))
    signs = np.sign(probe.slope(partial, points, state)) * np.sign(probe.slope(change, points, state))
    signs *= (-1) ** (sum(partial.orders) // 2 + rate * system.backward)
    # A nonlinear coefficient may be wrong for a few sampled states by chance, but not for all.
    wrong = (signs < 0).all(axis=0)
    return bool(wrong.any() if probe.is_linear else wrong.mean() > 0.5)


def free_constants(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    conditioned = {each.field for each in system.conditions}
    for name in system.names:
        # With no condition at all, the rules that count conditions say it better.
        if (name in conditioned or not system.walls) and demands.is_floating(name) and system.space:
            shown = declared(name)
            corner = " and ".join(f"{axis.name} = {axis.lower:g}" for axis in system.space[:3])
            yield Diagnostic(
                f"nothing fixes the level of '{shown}': adding a constant to a solution gives another",
                f"add 'integral({shown}) = 0', or a value such as '{shown} = 0 at {corner}'",
                demands.equations[name].span,
            )
