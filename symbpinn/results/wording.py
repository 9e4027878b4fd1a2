"""The summary in words and tables, for the terminal, the notebook and the report alike."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from symbpinn.results.summary import SOLVERS, Run, Summary

# Rows beyond this many are left to summary.json, so that a system of 200 fields still fits a screen.
_MOST_ROWS = 12


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  " + "   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def headline(summary: Summary) -> str:
    if summary.verdict != "verified":
        return f"unverified: the answer is not shown to be within the tolerance {summary.tol:g}"
    who = "both solvers are" if len(summary.runs) == 2 else f"the {SOLVERS[summary.trust]} is"
    return f"verified: {who} within the tolerance {summary.tol:g}"


def solver_table(summary: Summary) -> Table:
    rows = [
        [SOLVERS[solver], brief(run.error_estimate), f"{run.seconds:.2f}", run.method]
        for solver, run in summary.runs.items()
    ]
    return Table(["solver", "error estimate", "seconds", "method"], rows)


def error_table(summary: Summary) -> Table:
    rows = [
        [name, SOLVERS[solver], brief(entry["error_estimate"])]
        + [
            brief(entry[key][kind]) if key in entry else ""
            for key in ("baseline", "exact")
            for kind in ("rmse", "error")
        ]
        for solver, run in summary.runs.items()
        for name, entry in run.fields.items()
    ]
    header = ["field", "solver", "error estimate"]
    header += [f"{kind} against {key}" for key in ("baseline", "exact") for kind in ("RMSE", "error")]
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    return Table([header[column] for column in used], [[row[column] for column in used] for row in rows])


def value_tables(summary: Summary) -> Iterator[Table]:
    """The unknowns and the outputs, with a column for each solver."""
    first = next(iter(summary.runs.values()))

    def table(title: str, names: list[str], cell: Callable[[Run, str], str]) -> Table:
        rows = [[name, *(cell(run, name) for run in summary.runs.values())] for name in names]
        return Table([title, *(SOLVERS[solver] for solver in summary.runs)], rows)

    if first.unknowns:
        yield table("unknown", list(first.unknowns), lambda run, name: _unknown(run.unknowns.get(name, {})))
    if first.outputs:
        yield table("output", list(first.outputs), _output)


def remarks(summary: Summary) -> list[str]:
    return [*summary.runs[summary.trust].remarks, *summary.notes]


def as_text(summary: Summary) -> str:
    exact = [
        f"The {SOLVERS[solver]}'s error against the exact solution is {brief(max(errors))}."
        for solver, run in summary.runs.items()
        if (errors := [_number(entry["exact"]["error"]) for entry in run.fields.values() if "exact" in entry])
    ]
    blocks = [
        "\n".join([f"{summary.name}: {headline(summary)}", *_bullets(summary.reasons[:_MOST_ROWS])]),
        *(str(_shortened(table)) for table in [solver_table(summary), *value_tables(summary)]),
        "\n".join([*exact, *remarks(summary)]),
        "\n".join(["What to do:", *_bullets(summary.advice)] if summary.advice else []),
    ]
    return "\n\n".join(filter(None, blocks))


def brief(value: float | None) -> str:
    return "none" if value is None or not math.isfinite(value) else f"{value:.1e}"


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _bullets(lines: list[str]) -> list[str]:
    return [f"  - {line}" for line in lines]


def _shortened(table: Table) -> Table:
    if len(table.rows) <= 2 * _MOST_ROWS:
        return table
    more = [f"and {len(table.rows) - _MOST_ROWS} more", *[""] * (len(table.header) - 1)]
    return Table(table.header, [*table.rows[:_MOST_ROWS], more])


def _interval(ends: Any) -> str:
    if not ends or None in ends or not all(map(math.isfinite, ends)):
        return ""
    # Enough digits to tell the ends apart.
    width, size = ends[1] - ends[0], max(map(abs, ends))
    digits = min(max(3, math.ceil(math.log10(size / width)) + 2), 12) if width > 0 else 6
    return f" (95%: {ends[0]:.{digits}g} to {ends[1]:.{digits}g})"


def _unknown(entry: dict[str, Any]) -> str:
    if "constrained" in entry:
        return "a function"
    if not math.isfinite(value := _number(entry.get("value"))):
        return "not fitted"
    return f"{value:.6g}" + (
        " (not identifiable)" if entry["identifiable"] is False else _interval(entry["interval"])
    )


def _output(run: Run, name: str) -> str:
    value, error = run.outputs[name], run.output_errors[name]
    if isinstance(value, list):
        values = [_number(entry) for entry in value]
        return f"{min(values):.6g} to {max(values):.6g} across the family"
    if not math.isfinite(value := _number(value)):
        return "not a number"
    if interval := _interval(run.output_intervals.get(name)):
        return f"{value:.6g}{interval}"
    if not error or not math.isfinite(error):
        return f"{value:.6g}"
    digits = min(max(2, math.ceil(math.log10(abs(value) / error + 1)) + 1), 12)
    return f"{value:.{digits}g} ± {float(f'{error:.1g}'):g}"
