"""From the solvers' last answers to the summary."""

import importlib.metadata
import platform
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from symbpinn.model.errors import UnsupportedError
from symbpinn.model.markers import declared
from symbpinn.model.settings import Settings
from symbpinn.model.solution import Answer
from symbpinn.model.system import System
from symbpinn.results import fit_summary, verdict
from symbpinn.results.attempt import Attempt
from symbpinn.results.outputs import Output, listed_members, outputs_of
from symbpinn.results.summary import SOLVERS, Run, Summary

_LIBRARIES = ("symbpinn", "numpy", "scipy", "sympy", "torch")


def assess(
    name: str,
    system: System,
    settings: Settings,
    attempts: Mapping[str, Attempt],
    interrupted: bool,
) -> Summary:
    evidence = verdict.Evidence(system, settings, attempts)
    found = verdict.findings(evidence)
    reasons = ["The solve was interrupted."] * interrupted + [finding.reason for finding in found]
    trust = verdict.trusted(evidence, found)
    outputs = outputs_of(system, evidence.answers, settings.tol)
    runs = {
        solver: _run(evidence, solver, answer, outputs[solver]) for solver, answer in evidence.answers.items()
    }
    return Summary(
        verdict="unverified" if reasons else "verified",
        reasons=reasons,
        tol=settings.tol,
        fd=runs.get("fd"),
        pinn=runs.get("pinn"),
        trust=trust,
        advice=_advice(found, trust, attempts),
        notes=[
            *system.notes,
            *_refusals(attempts),
            *(
                f"The output {name} has no value: {each.failure}."
                for name, each in outputs[trust].items()
                if each.failure
            ),
        ],
        name=name,
        interrupted=interrupted,
        settings=asdict(settings),
        versions={"python": platform.python_version()}
        | {library: importlib.metadata.version(library) for library in _LIBRARIES},
        members={
            axis.name: row.tolist() for axis, row in zip(system.varied, listed_members(system).T, strict=True)
        },
    )


def _run(evidence: verdict.Evidence, solver: str, answer: Answer, outputs: Mapping[str, Output]) -> Run:
    system, attempt = evidence.system, evidence.attempts[solver]
    return Run(
        seconds=attempt.seconds,
        error_estimate=answer.error,
        fields=_fields(evidence, solver, answer),
        outputs={name: output.value for name, output in outputs.items()},
        output_errors={name: output.error for name, output in outputs.items()},
        output_intervals={name: output.interval for name, output in outputs.items() if output.interval},
        unknowns=fit_summary.unknowns(system, answer.fit) if answer.fit else {},
        remarks=fit_summary.remarks(system, answer.fit, attempt.error) if answer.fit else [],
        method=answer.method,
        history=attempt.history,
    )


def _fields(evidence: verdict.Evidence, solver: str, answer: Answer) -> dict[str, dict[str, Any]]:
    gap, exact = evidence.gap if solver == "pinn" else None, evidence.exact.get(solver)
    fields: dict[str, dict[str, Any]] = {}
    for name, error in answer.errors.items():
        entry = fields.setdefault(declared(name), {"error_estimate": error})
        known = entry["error_estimate"]
        entry["error_estimate"] = None if error is None or known is None else max(error, known)
    for key, distance in {"baseline": gap, "exact": exact}.items():
        if distance:
            rmse = distance.rmse
            for name, error in distance.errors.items():
                if key == "baseline" or name in evidence.system.exact:
                    fields[declared(name)][key] = {"rmse": rmse[declared(name)], "error": error}
    return fields


def _advice(found: list[verdict.Finding], trust: str, attempts: Mapping[str, Attempt]) -> list[str]:
    advice = list(dict.fromkeys(finding.advice for finding in found if finding.advice))
    if not found or len(attempts) == 1:
        return advice
    if all(finding.solver not in (trust, None) for finding in found):
        lead = f"Trust the {SOLVERS[trust]}, which is within the tolerance; --method {trust} runs it alone."
    else:
        lead = f"The {SOLVERS[trust]}'s answer is the one to prefer, but it is not verified either."
    return [lead, *advice]


def _refusals(attempts: Mapping[str, Attempt]) -> list[str]:
    return [
        f"The {SOLVERS[solver]} cannot serve this problem, so the other solver ran alone: "
        + attempt.failure.diagnostics[0].cause
        for solver, attempt in attempts.items()
        if isinstance(attempt.failure, UnsupportedError)
    ]
