"""The driver: the baseline, then the PINN with the baseline as its judge, then the verdict."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from symbpinn import analysis, language
from symbpinn.api import problems, solvers, warm
from symbpinn.api.result import Result
from symbpinn.model.settings import RULES
from symbpinn.model.solution import Clock
from symbpinn.results.assessment import assess
from symbpinn.results.attempt import Attempt

# Kept back from the solvers for start-up and the verdict: some seconds plus a share, up to a larger share.
_RESERVE, _RESERVED_SHARE, _MOST_RESERVED = 1.0, 0.02, 0.1


def solve(
    problem: problems.Source,
    /,
    *,
    start: Result | str | os.PathLike[str] | None = None,
    progress: Callable[[str], None] | None = None,
    **values: Any,
) -> Result:
    """Solve a problem, or the spec at a path.

    Keywords are settings, such as `tol=1e-5` or `pinn={"width": 32}`, or params, and win over the spec's.
    `start` is an earlier result, or its folder, to warm-start from. `progress` is given lines of text.
    Ctrl-C returns the best result so far, with `interrupted` set.
    """
    began = time.perf_counter()
    problem = problems.as_problem(problem)
    params = {param.name for param in problem.params} - RULES.keys()
    problem = language.with_params(problem, {name: values.pop(name) for name in params & values.keys()})
    problem = problems.with_settings(problem, values)
    chosen = problems.settings_of(problem)
    system = analysis.prepare(problem)
    blind, network = warm.started(replace(system, exact={}), start)
    reserve = min(_RESERVE / chosen.budget + _RESERVED_SHARE, _MOST_RESERVED)
    clock = Clock(began + (1 - reserve) * chosen.budget, progress or (lambda _: None))
    attempts = {solver: Attempt() for solver in ("fd", "pinn") if chosen.method in (solver, "both")}
    interrupted = False
    try:
        if "fd" in attempts:
            solvers.run_baseline(attempts["fd"], blind, chosen, clock)
        if "pinn" in attempts:
            solvers.run_pinn(attempts["pinn"], blind, chosen, clock, attempts.get("fd"), network)
    except KeyboardInterrupt:
        if not any(attempt.answer for attempt in attempts.values()):
            raise
        interrupted = True
    answers = solvers.answers_of(attempts)
    try:
        clock.report("checking the result")
        summary = assess(problem.name, system, chosen, attempts, interrupted)
    except KeyboardInterrupt:
        bare = replace(blind, conditions=(), integrals=(), outputs={})
        summary = assess(problem.name, bare, chosen, attempts, interrupted=True)
    return Result(problem, system, summary, answers)
