"""A sweep: one solve for each combination of values, gathered into a table."""

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from symbpinn import language
from symbpinn.api import problems, workers
from symbpinn.model.errors import mistake
from symbpinn.results import archive, folder
from symbpinn.results.summary import Summary

if TYPE_CHECKING:
    import pandas

# Each member is a folder. Beyond this many, a family is the better tool.
_MOST_MEMBERS = 10_000


def sweep(
    problem: problems.Source,
    values: Mapping[str, Iterable[Any]],
    *,
    out: str | os.PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> "pandas.DataFrame":
    """Solve for every combination of `values`, which are lists for params or settings, and return the table.

    Members run in `jobs` local processes, or on the Dask cluster at `scheduler`. Each is saved under `out`
    as it ends, so the same call resumes after an interruption, and tries the failed members again.
    """
    from symbpinn.results.sweep_table import tabulate

    problem = problems.as_problem(problem)
    out, grid = Path(out), {name: _listed(name, given) for name, given in values.items()}
    combinations = _combinations(grid)
    members = [problems.override(problem, combination) for combination in combinations]
    tasks = [
        workers.Task(problem.name, language.to_text(m), {d.path: d.sheet for d in m.data}) for m in members
    ]
    homes = [f"members/{_fingerprint(task)}" for task in tasks]
    outcomes: dict[str, Summary | str] = {home: done for home in homes if (done := _finished(out / home))}
    named = dict(zip(homes, tasks, strict=True))
    waiting = {home: task for home, task in named.items() if home not in outcomes}
    report = progress or (lambda _: None)
    folder.claim(out)
    with workers.running(waiting, jobs, scheduler) as finishing:
        folder.write(out, {}, {}, adding=True)
        try:
            report(f"{len(outcomes)} of {len(named)} members")
            for home, outcome in finishing:
                outcomes[home] = outcome if isinstance(outcome, str) else _saved(out / home, outcome)
                report(f"{len(outcomes)} of {len(named)} members")
        finally:
            table, files = tabulate(combinations, [(home, outcomes.get(home)) for home in homes])
            folder.write(out, {}, files)
    return table


def _listed(name: str, given: Iterable[Any]) -> list[Any]:
    """Text that is a number becomes one, so that the table sorts and draws it."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise mistake(f"the values of '{name}' are not a list", f"write {{{name!r}: [{given!r}]}}")
    return [_number(value) if isinstance(value, str) else np.asarray(value).tolist() for value in given]


def _number(text: str) -> int | float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def _combinations(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    count = np.prod([len(values) for values in grid.values()], dtype=float)
    if not (grid and count):
        raise mistake("there is nothing to sweep over", "give values, as in --set nu=0.01,0.02")
    if count > _MOST_MEMBERS:
        raise mistake(
            f"{count:.3g} members are more than the limit of {_MOST_MEMBERS:,}", "use fewer values, or 'vary'"
        )
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _fingerprint(task: workers.Task) -> str:
    """A member's name follows from all that it depends on, so an edited spec or data file is solved anew."""
    digest = hashlib.sha256(task.spec.encode())
    for sheet in task.sheets.values():
        digest.update(
            json.dumps(list(sheet.columns)).encode() + np.array(list(sheet.columns.values())).tobytes()
        )
    return digest.hexdigest()[:12]


def _finished(home: Path) -> Summary | None:
    if not (home / folder.ARCHIVE).exists():
        return None
    return Summary.from_json(folder.read(home)["summary"].item())


def _saved(home: Path, arrays: archive.Arrays) -> Summary:
    folder.write(home, arrays, archive.companions(arrays))
    return Summary.from_json(arrays["summary"].item())
