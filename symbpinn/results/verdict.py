"""Why a result cannot be called verified. Each rule is a function that yields what it finds."""

import math
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from symbpinn.model.errors import SolveError, UnsupportedError
from symbpinn.model.settings import Settings
from symbpinn.model.solution import Answer
from symbpinn.model.system import Constraint, System
from symbpinn.numerics.distance import Distance, glance, measure
from symbpinn.numerics.tables import overreach
from symbpinn.results import fit_summary
from symbpinn.results.arguments import Arguments
from symbpinn.results.attempt import Attempt
from symbpinn.results.comparison import Exact
from symbpinn.results.summary import SOLVERS

# An estimate is only an estimate: a measured error must pass `tol` by this factor to overrule it.
_OVERRULE = 2


class Finding(NamedTuple):
    """A reason for `unverified`, the solver that it counts against, and what to try."""

    reason: str
    solver: str | None = None
    advice: str = ""


@dataclass(frozen=True, eq=False)
class Evidence:
    system: System
    settings: Settings
    attempts: Mapping[str, Attempt]

    @property
    def answers(self) -> dict[str, Answer]:
        return {solver: attempt.answer for solver, attempt in self.attempts.items() if attempt.answer}

    @cached_property
    def glances(self) -> dict[str, Distance]:
        return {solver: glance(self.system, answer.solution) for solver, answer in self.answers.items()}

    @cached_property
    def gap(self) -> Distance | None:
        """The PINN against the baseline."""
        if len(answers := self.answers) < len(SOLVERS):
            return None
        return self.attempts["pinn"].gap or measure(
            self.system, answers["pinn"].solution, answers["fd"].solution
        )

    @cached_property
    def exact(self) -> dict[str, Distance]:
        """Each solver against `exact`."""
        return {
            solver: measure(self.system, answer.solution, Exact(self.system, answer.solution, answer.fit))
            for solver, answer in self.answers.items()
            if self.system.exact
        }


def failures(evidence: Evidence) -> Iterator[Finding]:
    for solver, attempt in evidence.attempts.items():
        name, failure = SOLVERS[solver], attempt.failure
        if isinstance(failure, SolveError):
            yield Finding(f"The {name} failed: {failure}", solver)
        elif failure and not isinstance(failure, UnsupportedError):
            frame = traceback.extract_tb(failure.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            reason = f"The {name} stopped on a fault of symbpinn's own ({place}): {failure!r}"
            yield Finding(reason, solver, "Please report the fault, with this spec.")


def values_that_are_not_numbers(evidence: Evidence) -> Iterator[Finding]:
    for solver, look in evidence.glances.items():
        if (look.values != look.reference).any():
            yield Finding(f"The {SOLVERS[solver]} has values that are not finite, {look.where()}.", solver)


def estimates_beyond_tolerance(evidence: Evidence) -> Iterator[Finding]:
    tol = evidence.settings.tol
    for solver, answer in evidence.answers.items():
        if (error := evidence.attempts[solver].error) <= tol:
            continue
        reason, advice = f"The {SOLVERS[solver]} could not estimate its error", "Raise the budget."
        if math.isfinite(error):
            reason = f"The {SOLVERS[solver]}'s error estimate, {error:.2g}, is above the tolerance {tol:g}"
            advice = "Raise the budget" + (f", or accept tol = {_round_up(error):g}." if error < 0.1 else ".")
        parts = [reason, _trouble(evidence, solver, answer), answer.stop]
        yield Finding("; ".join(filter(None, parts)), solver, advice)


def contradictions(evidence: Evidence) -> Iterator[Finding]:
    """Without a judge the PINN's estimate is its own, and even a rough baseline can refute it."""
    if gap := evidence.gap:
        distance = max(gap.errors.values())
        if distance > _OVERRULE * sum(attempt.error for attempt in evidence.attempts.values()):
            yield Finding(
                f"The answers differ by {distance:.2g}, more than their estimates allow, {gap.where()}"
            )


def doubts(evidence: Evidence) -> Iterator[Finding]:
    for solver, answer in evidence.answers.items():
        yield from (Finding(f"The {SOLVERS[solver]} is in doubt: {doubt}", solver) for doubt in answer.doubts)


def unmet_conditions(evidence: Evidence) -> Iterator[Finding]:
    system, tol = evidence.system, evidence.settings.tol
    for solver, attempt in evidence.attempts.items():
        told = set()
        for breach in attempt.breaches(system, tol):
            span = breach.constraint.span
            if span in told:
                continue
            told.add(span)
            written = _written(breach.constraint)
            reason = (
                f"The {SOLVERS[solver]} does not meet {written}: it misses by {breach.misfit:.2g} "
                f"where {breach.allowed:.2g} is allowed, and most at {system.point_name(breach.point)}."
            )
            advice = "Tighten the tolerance, and check that the conditions agree with each other."
            if not breach.constraint.needed:
                advice = f"The other conditions already fix the solution, so correct or remove {written}."
            yield Finding(reason, solver, advice)


def undefined_terms(evidence: Evidence) -> Iterator[Finding]:
    system = evidence.system
    for solver, answer in evidence.answers.items():
        # A loose tolerance does not excuse an answer that is accurate enough to show that it is undefined.
        accuracy = max(min(evidence.settings.tol, Settings.tol), evidence.attempts[solver].error)
        if not accuracy < 1:
            continue
        arguments = Arguments(system, answer, accuracy)
        for found, fault, advice in (
            (
                arguments.negatives(),
                "meets a negative value under a root, in a logarithm or in a saturating term",
                "Say what the equation means there, with max(u, 0) or abs(u).",
            ),
            (
                arguments.poles(),
                "divides by a quantity that passes through zero",
                "Check the signs in that term, or keep its denominator from zero, as with abs(u).",
            ),
        ):
            for constraint, point in found:
                reason = f"{_written(constraint)} {fault}, as at {system.point_name(point)}"
                yield Finding(f"For the {SOLVERS[solver]}, {reason}", solver, advice)


def tables_out_of_reach(evidence: Evidence) -> Iterator[Finding]:
    system = evidence.system
    for solver, answer in evidence.answers.items() if system.functions else ():
        points = evidence.glances[solver].probe.points
        for reason in overreach(system, answer.solution, points, answer.fit, evidence.settings.tol):
            yield Finding(f"For the {SOLVERS[solver]}, {reason}", solver, "Add rows to the table.")


def disagreeing_fits(evidence: Evidence) -> Iterator[Finding]:
    fits = [answer.fit for answer in evidence.answers.values() if answer.fit]
    if len(fits) == len(SOLVERS):
        for reason in fit_summary.disagreements(evidence.system, fits[0], fits[1], evidence.settings.tol):
            yield Finding(reason, None, "Give the unknowns first guesses or narrower bounds.")


def misses_of_exact(evidence: Evidence) -> Iterator[Finding]:
    if evidence.system.unknowns:
        return
    for solver, distance in evidence.exact.items():
        error = max(distance.errors.values())
        if evidence.attempts[solver].error <= evidence.settings.tol < error / _OVERRULE:
            yield Finding(
                f"The {SOLVERS[solver]} is off the exact solution by {error:.2g}, {distance.where()}.",
                solver,
                "Check that the problem has only one solution, and tighten the tolerance.",
            )


RULES = (
    failures,
    values_that_are_not_numbers,
    estimates_beyond_tolerance,
    contradictions,
    doubts,
    unmet_conditions,
    undefined_terms,
    tables_out_of_reach,
    disagreeing_fits,
    misses_of_exact,
)


def findings(evidence: Evidence) -> list[Finding]:
    found = (finding for rule in RULES for finding in rule(evidence))
    return [
        each._replace(reason=each.reason[0].upper() + each.reason[1:].rstrip(".") + ".") for each in found
    ]


def trusted(evidence: Evidence, found: list[Finding]) -> str:
    """The solver with nothing against it, or else the one with the lower estimate."""
    blamed = {finding.solver for finding in found}
    return min(evidence.answers, key=lambda solver: (solver in blamed, evidence.attempts[solver].error))


def _trouble(evidence: Evidence, solver: str, answer: Answer) -> str:
    """Where an answer differs from the best other one at hand."""
    distance = evidence.gap
    if answer.rival and not (distance and solver == "pinn"):
        distance = measure(evidence.system, answer.solution, answer.rival)
    where = distance.where() if distance else ""
    return where and f"the error is {where}"


def _written(constraint: Constraint) -> str:
    span = constraint.span
    return f"line {span.line}, {span.text.strip()}" if span else "an implied condition"


def _round_up(value: float) -> float:
    """The next number with one digit, leaving a little room."""
    unit = 10.0 ** math.floor(math.log10(1.1 * value))
    return math.ceil(1.1 * value / unit) * unit
