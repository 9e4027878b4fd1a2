"""Notes on what is well posed as it stands, but seldom what its author means."""

from collections.abc import Iterator

import sympy

from symbpinn.analysis.demands import Demands
from symbpinn.analysis.pairing import space_order
from symbpinn.analysis.switches import jumps_of
from symbpinn.model.markers import declared
from symbpinn.model.system import System


def coefficients_outside_their_flux(demands: Demands) -> Iterator[str]:
    """`D*u_xx` with a `D` that jumps keeps the slope continuous, and so creates or loses matter there."""
    system = demands.system
    for name, probe in demands.probes.items():
        residual = demands.equations[name].residual
        if not _jumps_in_space(system, residual) or demands.order_in_time(name) > 1:
            continue
        bends = [each for each in demands.own(name) if space_order(system, each) == 2]
        conserved = any(_jumps_in_space(system, each) for each in residual.atoms(sympy.Derivative))
        if not conserved and any(_jumps_in_space(system, probe.coefficient(each)) for each in bends):
            shown = declared(name)
            yield (
                f"A coefficient that jumps stands outside the second derivative of {shown}, so the slope is "
                f"continuous there and the flux is not. To conserve the flux, write div(D*grad({shown}))."
            )


def _jumps_in_space(system: System, expression: sympy.Expr) -> bool:
    space = {axis.symbol for axis in system.space}
    switches = expression.atoms(sympy.Piecewise, sympy.Heaviside, sympy.sign)
    edges = (edge.free_symbols for switch in switches for edge in jumps_of(switch))
    return any(symbols and symbols <= space for symbols in edges)
