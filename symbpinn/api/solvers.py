"""Running each solver within its share of the budget."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from symbpinn.api.packages import package
from symbpinn.api.solved import Solved
from symbpinn.model.errors import SolveError, SpecError, UnsupportedError
from symbpinn.model.settings import PinnSettings, Settings
from symbpinn.model.solution import Answer, Clock
from symbpinn.model.system import System
from symbpinn.results.attempt import Attempt
from symbpinn.results.comparison import Referee
from symbpinn.results.summary import SOLVERS

# Beside a PINN the baseline aims at this share of `tol`, so that its own error does not cloud the judgement.
_AIM = 1 / 20
# It settles for each of these shares of `tol` once it has used the matching share of the time.
_GOOD_ENOUGH = {1 / 4: 0.004, 1 / 2: 0.01}
_MOST_TIME = 0.5
# A network can be within `tol` on the whole and still miss a condition. It then goes on towards this share.
_SECOND_AIM = 0.1
_TOO_LATE = "the budget ran out before there was any answer; raise --budget"


class _Exhausted(SolveError):
    """A solver ran out of time or memory, which says nothing against the problem."""


def run_baseline(attempt: Attempt, system: System, settings: Settings, clock: Clock) -> None:
    fd, tol, seconds = package("fd"), settings.tol, max(clock.left, 1e-9)
    beside = settings.method == "both"
    if beside:
        settings = replace(settings, tol=_AIM * tol)
        clock = replace(clock, deadline=clock.deadline - (1 - _MOST_TIME) * seconds)
    with _working(attempt, "fd", clock) as clock:
        for answer in fd.solve(system, settings, clock, enough=tol):
            attempt.keep(answer)
            if beside and not answer.doubts and _good_enough(attempt.error / tol, attempt.seconds / seconds):
                break
    # A transient that fails with time to spare has blown up, and no other solver can mend that.
    failure, unsolved = attempt.failure, system.time and clock.left > 0 and attempt.error > tol
    if unsolved and isinstance(failure, SolveError) and not isinstance(failure, _Exhausted):
        raise failure


def run_pinn(
    attempt: Attempt,
    system: System,
    settings: Settings,
    clock: Clock,
    baseline: Attempt | None,
    start: Solved | None,
) -> None:
    if clock.left < 0:
        attempt.failure = _Exhausted(_TOO_LATE)
        return
    clock.report("PINN: loading torch")
    pinn, network, tol = package("pinn"), start.answer.solution if start else None, settings.tol

    def misses_a_condition() -> bool:
        return attempt.error <= tol and any(each.constraint.needed for each in attempt.breaches(system, tol))

    with _refereed(attempt, system, settings, clock, baseline) as (labelled, referee):
        for answer in pinn.solve(system, settings, labelled, judge=referee, start=network):
            attempt.keep(answer)
    if attempt.answer and settings.pinn == PinnSettings() and misses_a_condition():
        tighter, network = replace(settings, tol=_SECOND_AIM * tol), attempt.answer.solution
        with _refereed(attempt, system, settings, clock, baseline) as (labelled, referee):
            for answer in pinn.solve(system, tighter, labelled, judge=referee, start=network):
                if answer.error is not None and answer.error <= tol:
                    attempt.keep(answer)
                    if not misses_a_condition():
                        break


def answers_of(attempts: Mapping[str, Attempt]) -> dict[str, Answer]:
    """Each solver's last answer. With none at all, the gravest failure is raised."""
    answers = {solver: attempt.answer for solver, attempt in attempts.items() if attempt.answer}
    if not answers:
        failures = [attempt.failure for attempt in attempts.values() if attempt.failure]
        raise min(failures, key=lambda failure: isinstance(failure, UnsupportedError))
    return answers


def _good_enough(error: float, spent: float) -> bool:
    return any(error <= share and spent > least for share, least in _GOOD_ENOUGH.items())


@contextmanager
def _refereed(
    attempt: Attempt, system: System, settings: Settings, clock: Clock, baseline: Attempt | None
) -> Iterator[tuple[Clock, Referee | None]]:
    """The PINN at work, judged by the baseline if that can be trusted."""
    with _working(attempt, "pinn", clock) as labelled:
        referee = None
        if baseline and baseline.answer and baseline.error <= settings.tol and not baseline.answer.doubts:
            referee = Referee(system, baseline.answer, settings.tol, settings.seed)
        try:
            yield labelled, referee
        finally:
            if referee and attempt.answer:
                attempt.gap = referee.distance(attempt.answer.solution)
                attempt.revise(referee.allowing(attempt.gap))


@contextmanager
def _working(attempt: Attempt, solver: str, clock: Clock) -> Iterator[Clock]:
    """Times a solver, labels its progress, and records a failure, since the other solver may yet succeed."""
    clock.report(f"{SOLVERS[solver]}: starting")
    try:
        with attempt.timed():
            yield replace(clock, report=lambda line: clock.report(f"{SOLVERS[solver]}: {line}"))
    except (SolveError, UnsupportedError) as failure:
        attempt.failure = failure
    except MemoryError:
        attempt.failure = _Exhausted("the memory ran out; loosen the tolerance")
    except SpecError:
        raise
    except Exception as fault:
        # A fault of one solver must not cost the user the other's answer. With no answer it is raised again.
        attempt.failure = fault
    if not (attempt.answer or attempt.failure):
        attempt.failure = _Exhausted(_TOO_LATE)
