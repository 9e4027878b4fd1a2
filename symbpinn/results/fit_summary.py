"""A fit in words, and as JSON."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from symbpinn.model import markers
from symbpinn.model.fit import Fit, Statistics
from symbpinn.model.system import System
from symbpinn.model.wording import listed
from symbpinn.numerics import diagnosis
from symbpinn.numerics.estimates import Estimate, estimates
from symbpinn.numerics.measurements import measurements
from symbpinn.numerics.unknowns import Unknowns
from symbpinn.results.fit_combinations import combinations

# A correlation is worth a sentence from here on.
_STRONG_CORRELATION = 0.9
# Two fits agree within this many times `tol`, which bounds the fields, or this many standard errors.
_AGREEMENT = (10.0, 0.5)
# A pattern is not blamed on the model in misfits below this many times the solver's error, or this share
# of the data's spread.
_CLEAR_OF_ERROR, _FAINTEST_MISFIT = 10.0, 1e-4


def unknowns(system: System, fit: Fit) -> dict[str, dict[str, Any]]:
    """A function has no one value, so it gives the range that the data constrain instead."""
    statistics = fit.statistics
    if statistics is None:
        return {
            name: dict.fromkeys(("value", "stderr", "interval", "identifiable"))
            for name in (*fit.constants, *fit.functions)
        }
    found = estimates(system, fit)
    correlations = _correlations(found, statistics)
    entries = {}
    for estimate in found:
        name = estimate.block.name
        entry: dict[str, Any] = {"value": None, "stderr": None, "interval": None}
        if estimate.arguments:
            entry["constrained"] = _constrained(estimate)
        else:
            entry = {
                "value": float(estimate.value),
                "stderr": _finite(estimate.stderr),
                "interval": [_finite(estimate.lower), _finite(estimate.upper)],
                "correlations": {other: value for (one, other), value in correlations.items() if one == name},
            }
        entries[name] = entry | {
            "identifiable": estimate.identifiable,
            "on_bound": bool(_bounds_reached(estimate, fit)),
            "error_estimate": estimate.distance(fit.rival) if fit.rival else None,
        }
    return entries


def remarks(system: System, fit: Fit, error: float) -> list[str]:
    """What a reader should know besides the values, the gravest first. `error` is the solver's."""
    statistics = fit.statistics
    if statistics is None:
        return []
    found = estimates(system, fit)
    return [
        *_lack_of_fit(system, statistics, error),
        *_undetermined(system, fit, found, statistics),
        *_at_bounds(found, fit),
        *_strong_correlations(found, statistics),
        *_function_ranges(found),
        *_noise_levels(system, statistics),
        "The verdict speaks of the numerics alone: it does not say that the model is true, "
        "and the intervals hold only if it is.",
    ]


def disagreements(system: System, fd_fit: Fit, pinn_fit: Fit, tol: float) -> list[str]:
    """Reasons not to trust a pair of fits."""
    reasons = []
    for estimate in estimates(system, fd_fit) if pinn_fit.statistics else ():
        if not estimate.agrees(pinn_fit, _AGREEMENT[0] * tol, _AGREEMENT[1]):
            name = estimate.block.name
            detail = (
                f"they are {estimate.distance(pinn_fit):.2g} apart (root mean square)"
                if estimate.arguments
                else f"the baseline finds {estimate.value:.6g} and the PINN {pinn_fit.constants[name]:.6g}"
            )
            reasons.append(f"the two fits disagree on {name}: {detail}")
    return reasons


def _lack_of_fit(system: System, statistics: Statistics, error: float) -> Iterator[str]:
    data = measurements(system)
    negligible = float(np.clip(_CLEAR_OF_ERROR * error, _FAINTEST_MISFIT, diagnosis.NEGLIGIBLE_MISFIT))
    for flaw in diagnosis.flaws(system, data, statistics.predicted - data.values, negligible):
        signs = []
        if flaw.excess:
            signs.append(f"are {flaw.excess:.3g} times the stated noise")
        if flaw.pattern:
            signs.append(f"follow a pattern (nearby ones correlate at {flaw.pattern:.2f})")
        yield (
            f"The model does not fit {flaw.observation.label}: its misfits {' and '.join(signs)}. "
            "The intervals are too narrow."
        )
        if flaw.pattern and (np.diff(flaw.observation.values) >= 0).all():
            yield "If the data are running totals, fit the change in each period, as in C(t) - C(t - 7)."


def _undetermined(system: System, fit: Fit, found: list[Estimate], statistics: Statistics) -> Iterator[str]:
    lost = [estimate.block for estimate in found if not estimate.identifiable]
    if not lost:
        return
    names = listed([block.name for block in lost])
    constants = [block for block in lost if not block.knots]
    values = {markers.symbol(name): value for name, value in fit.constants.items()}
    fixed = []
    if len(constants) > 1:
        layout = Unknowns(system, fit.ranges)
        for expression, gradient in combinations(layout, constants, fit.variables, statistics):
            shown = expression.xreplace({n: n.evalf(4) for n in expression.atoms(sympy.Number) if n % 1})
            stderr = np.linalg.norm(gradient @ statistics.root)
            text = sympy.sstr(shown, full_prec=False).replace("**", "^")
            fixed.append(f"{text} = {float(expression.xreplace(values)):.5g} (standard error {stderr:.2g})")
    if fixed:
        yield f"The data cannot tell {names} apart. They determine only {listed(fixed)}."
    else:
        yield f"The data do not determine {names}: other values fit as well as those shown."


def _bounds_reached(estimate: Estimate, fit: Fit) -> list[str]:
    block = estimate.block
    bounds = {"lower": block.parameter.lower, "upper": block.parameter.upper}
    return [
        f"{side} bound, {bound:g}"
        for side, bound in bounds.items()
        if np.isclose(fit.variables[block.where], block.variable(bound), rtol=1e-12, atol=0).any()
    ]


def _at_bounds(found: list[Estimate], fit: Fit) -> Iterator[str]:
    for estimate in found:
        for bound in _bounds_reached(estimate, fit):
            verb = "reaches" if estimate.arguments else "sits on"
            yield (
                f"{estimate.block.name} {verb} its {bound}. The data would take it further, "
                "so its interval is only a guide."
            )


def _correlations(found: list[Estimate], statistics: Statistics) -> dict[tuple[str, str], float]:
    blocks = [estimate.block for estimate in found if not estimate.arguments and np.isfinite(estimate.stderr)]
    matrix = diagnosis.correlations(statistics, [block.where.start for block in blocks])
    pairs = itertools.permutations(enumerate(blocks), 2)
    return {(one.name, other.name): float(matrix[i, j]) for (i, one), (j, other) in pairs}


def _strong_correlations(found: list[Estimate], statistics: Statistics) -> Iterator[str]:
    strong = [
        f"{one} with {other} ({value:+.3f})"
        for (one, other), value in _correlations(found, statistics).items()
        if one < other and abs(value) > _STRONG_CORRELATION
    ]
    if strong:
        yield f"Strongly correlated: {listed(strong)}."


def _constrained(estimate: Estimate) -> dict[str, list[float]]:
    pairs = zip(estimate.block.parameter.arguments, estimate.arguments, strict=True)
    return {argument.name: [float(grid.min()), float(grid.max())] for argument, grid in pairs}


def _function_ranges(found: list[Estimate]) -> Iterator[str]:
    for estimate in found:
        if estimate.arguments:
            ranges = [f"{name} from {a:.3g} to {b:.3g}" for name, (a, b) in _constrained(estimate).items()]
            name = estimate.block.name
            yield f"The data constrain {name} for {listed(ranges)}."


def _noise_levels(system: System, statistics: Statistics) -> Iterator[str]:
    levels = {
        f"{statistics.noise[where.start]:.3g} for {observation.label}": None
        for observation, where in diagnosis.portions(system)
        if observation.sigma is None
    }
    if levels and statistics.freedom < 0.5:
        yield "No measurement is left over to estimate the noise from; state it with +/-."
    elif levels:
        yield f"The noise is estimated from the misfits: {listed(levels)}."


def _finite(value: np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None
