"""The passes from a `Problem` to a `System`, in order."""

import dataclasses
import math

import numpy as np
import sympy

from symbpinn.analysis.breaks import with_breaks
from symbpinn.analysis.cautions import coefficients_outside_their_flux
from symbpinn.analysis.checks import find_mistakes
from symbpinn.analysis.complex_parts import field_parts
from symbpinn.analysis.data import read_observations, read_table
from symbpinn.analysis.demands import Demands
from symbpinn.analysis.edges import Edges
from symbpinn.analysis.lowering import Lowering
from symbpinn.analysis.outputs import lower_output, lower_query
from symbpinn.analysis.positive import in_positive_form
from symbpinn.analysis.probing import Prober
from symbpinn.analysis.scales import estimate_scales
from symbpinn.analysis.statements import with_constraints
from symbpinn.analysis.supply import complete
from symbpinn.model import markers
from symbpinn.model.errors import Mistakes, located, mistake
from symbpinn.model.problem import RADIAL_POWERS, Coordinate, Located, Problem, Unknown
from symbpinn.model.system import Axis, KnownFunction, Observation, Parameter, Place, System
from symbpinn.numerics.noise import Noise

# A `vary` range whose ends differ by at least this factor is handled in its logarithm.
_DECADE = 9.999
# In a narrower range than this share of its ends, neighbouring grid points could not be told apart.
_NARROWEST = 1e-11


# Probing meets overflow and 0/0 by design, and deals with what they give.
@np.errstate(all="ignore")
def prepare(problem: Problem) -> System:
    """Lowers and checks a problem. A `SpecError` holds every mistake that could be found at once."""
    lowering, mistakes = Lowering(problem), Mistakes()
    system = _declare(problem, lowering, mistakes)
    mistakes.report()
    system = _with_geometry(system, problem, lowering)
    system = _with_queries(system, problem, lowering, mistakes)
    system = with_breaks(with_constraints(system, problem, lowering, mistakes))
    prober = Prober(system)
    system = dataclasses.replace(system, scales=estimate_scales(system, prober))
    system = complete(Demands(system, prober))
    demands = Demands(system, prober)
    mistakes.report(*find_mistakes(problem, demands))
    cautions = dict.fromkeys(coefficients_outside_their_flux(demands))
    return in_positive_form(dataclasses.replace(system, notes=(*system.notes, *cautions)))


def lower_expression(problem: Problem, system: System, expression: sympy.Expr) -> sympy.Expr:
    """An expression of the problem as one of its system. A complex one comes back as `re + I*im`."""
    lowering = Lowering(problem)
    lowered = lower_query(system, lowering, expression)
    if lowering.noises.keys() - system.functions.keys():
        raise mistake("this noise is not one of those in the spec", "use the same length and seed as there")
    return lowered


def _declare(problem: Problem, lowering: Lowering, mistakes: Mistakes) -> System:
    axes, unknowns = [], []
    fields: list[sympy.Expr] = []
    functions: dict[str, KnownFunction] = {}
    for coordinate in problem.coordinates:
        with mistakes.within(coordinate):
            axes.append(_axis(coordinate, lowering))
    for field in problem.fields:
        applied = markers.function(field.name)(*field.arguments)
        fields += field_parts(applied) if field.complex else [applied]
    for unknown in problem.unknowns:
        with mistakes.within(unknown):
            unknowns.append(_parameter(unknown, lowering))
    mistakes.report()
    for data in problem.data:
        if data.table is not None:
            with mistakes.within(data):
                functions[data.table.name] = read_table(data, data.table, lowering)
    space = [axis for axis in axes if axis.role == "space"]
    for record, expression in _expressions(problem):
        with mistakes.within(record):
            if expression.has(markers.NOISE):
                lowering.with_numbers(expression)
                functions |= {
                    n: Noise(*each, space) for n, each in lowering.noises.items() if n not in functions
                }
    notes = tuple(note for data in problem.data for note in data.sheet.notes)
    return System(
        tuple(axes), tuple(fields), (), (), {}, functions=functions, unknowns=tuple(unknowns), notes=notes
    )


def _expressions(problem: Problem) -> list[tuple[Located, sympy.Basic]]:
    definitions = (*problem.regions, *problem.domains, *problem.exact, *problem.outputs)
    return [
        *((each, each.value) for each in definitions),
        *((each, part) for each in problem.statements for part in (each.residual, each.place)),
        *((each, link.target) for each in problem.data for link in each.links),
    ]


def _axis(coordinate: Coordinate, lowering: Lowering) -> Axis:
    name = coordinate.symbol.name
    lower, upper = (
        lowering.number(end, f"the range of '{name}'") for end in (coordinate.lower, coordinate.upper)
    )
    if not upper - lower > _NARROWEST * max(abs(lower), abs(upper)):
        raise mistake(
            f"the range of '{name}', [{lower:g}, {upper:g}], is {'reversed' if upper < lower else 'empty'}",
            "write the smaller end first" if upper < lower else "give it two clearly different ends",
        )
    radial = RADIAL_POWERS.get(coordinate.shape, 0)
    if radial and lower < 0:
        raise mistake(f"the radius '{name}' cannot be negative", f"write '{name} in [0, {upper:g}]'")
    logarithmic = coordinate.role == "vary" and lower > 0 and upper >= _DECADE * lower
    return Axis(
        coordinate.symbol, lower, upper, coordinate.role, coordinate.shape == "periodic", radial, logarithmic
    )


def _parameter(unknown: Unknown, lowering: Lowering) -> Parameter:
    name = unknown.name
    bounds = [lowering.number(end, f"a bound of '{name}'") for end in unknown.bounds or ()]
    lower, upper = bounds or (-math.inf, math.inf)
    guess = None if unknown.guess is None else lowering.number(unknown.guess, f"the guess for '{name}'")
    if lower >= upper:
        raise mistake(
            f"the bounds of '{name}', [{lower:g}, {upper:g}], leave no room", "write the smaller one first"
        )
    if guess is not None and not lower <= guess <= upper:
        raise mistake(
            f"the guess for '{name}', {guess:g}, lies outside its bounds, [{lower:g}, {upper:g}]",
            "move the guess, or widen the bounds",
        )
    arguments = tuple(lowering.real(each, f"an argument of '{name}'") for each in unknown.arguments)
    return Parameter(name, arguments, guess, lower, upper, unknown.span)


def _with_geometry(system: System, problem: Problem, lowering: Lowering) -> System:
    regions = {}
    for region in problem.regions:
        with located(region):
            regions[region.name] = lowering.real(region.value, "a region")
    for domain in problem.domains:
        with located(domain):
            formula = system.domain & lowering.real(domain.value, "a domain")
            system = dataclasses.replace(system, domain=formula)
            if not Edges(system).is_real(Place()):
                raise mistake(
                    "this 'domain' leaves nothing to solve on", "check its inequalities against the ranges"
                )
    return dataclasses.replace(system, regions=regions, walls=Edges(system).walls())


def _with_queries(system: System, problem: Problem, lowering: Lowering, mistakes: Mistakes) -> System:
    """Adds what is asked of a solution or compared with it: observations, outputs and `exact`."""
    observations: list[Observation] = []
    outputs, exact = {}, {}
    for data in (data for data in problem.data if data.table is None):
        with mistakes.within(data):
            observations += read_observations(system, data, lowering)
    for output in problem.outputs:
        with mistakes.within(output):
            outputs[output.name] = lower_output(system, lowering, output.name, output.value)
    for known in problem.exact:
        with mistakes.within(known):
            if known.name in system.names:
                exact[known.name] = lowering.real(known.value, f"the exact '{known.name}'")
            else:
                exact[f"{known.name}.re"], exact[f"{known.name}.im"] = lowering.parts(known.value)
    return dataclasses.replace(system, observations=tuple(observations), outputs=outputs, exact=exact)
