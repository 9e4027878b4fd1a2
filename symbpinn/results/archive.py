"""A result as named plain arrays: the spec, its data, the summary, and each solver's solution and fit."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from symbpinn.model.nesting import flattened, under
from symbpinn.model.problem import Problem, Sheet
from symbpinn.model.solution import Answer, Solution
from symbpinn.model.system import System
from symbpinn.results import fit_storage
from symbpinn.results.summary import Summary

Arrays = dict[str, np.ndarray]

_DATA_FILE = re.compile(r'^(data |table [^"\n]* from )"([^"]*)"', re.MULTILINE)


def pack(spec: str, problem: Problem, summary: Summary, answers: Mapping[str, Answer]) -> Arrays:
    files = {data.path: data.sheet for data in problem.data}
    index = [[path, list(sheet.columns), sheet.notes] for path, sheet in files.items()]
    arrays = {
        "spec": np.array(spec),
        "summary": np.array(summary.to_json()),
        "sheets": np.array(json.dumps(index)),
    }
    for number, sheet in enumerate(files.values()):
        arrays[f"sheet{number}"] = np.array([sheet.rows, *sheet.columns.values()], dtype=float)
    for solver, answer in answers.items():
        parts = {
            "solution": answer.solution.arrays(),
            "rival": answer.rival.arrays() if answer.rival else {},
            "fit": fit_storage.to_arrays(answer.fit) if answer.fit else {},
        }
        arrays |= flattened({solver: parts}, "/")
    return arrays


def companions(arrays: Arrays) -> dict[str, bytes]:
    """The parts that people read. The spec names the copies of its data, so that it can be solved again."""
    spec, files = arrays["spec"].item(), {"summary.json": arrays["summary"].item() + "\n"}
    copies = {
        path: (f"data-{number}.csv", sheet) for number, (path, sheet) in enumerate(sheets(arrays).items(), 1)
    }
    files |= {name: _as_csv(sheet) for name, sheet in copies.values()}
    files["spec.pde"] = _DATA_FILE.sub(lambda found: f'{found[1]}"{copies[found[2]][0]}"', spec)
    return {name: text.encode() for name, text in files.items()}


def _as_csv(sheet: Sheet) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # A space keeps a spreadsheet from taking a header for a formula, and is ignored when it is read back.
    writer.writerow(header if header[:1].isalnum() else f" {header}" for header in sheet.columns)
    rows = np.column_stack(list(sheet.columns.values())).tolist()
    writer.writerows(["" if math.isnan(cell) else cell for cell in row] for row in rows)
    return text.getvalue()


def answer(system: System, arrays: Arrays, restore: Callable[..., Solution]) -> Answer:
    """One solver's answer from its arrays. Its estimates stand in the summary."""
    fit, rival = under(arrays, "fit/"), under(arrays, "rival/")
    return Answer(
        restore(system, under(arrays, "solution/")),
        errors={},
        rival=restore(system, rival) if rival else None,
        fit=fit_storage.from_arrays(system, fit, restore) if fit else None,
    )


def sheets(arrays: Arrays) -> dict[str, Sheet]:
    """The saved columns of each data file."""
    found: dict[str, Sheet] = {}
    for number, (path, headers, notes) in enumerate(json.loads(arrays["sheets"].item())):
        rows, *columns = arrays[f"sheet{number}"]
        found[path] = Sheet(dict(zip(headers, columns, strict=True)), rows.astype(int), tuple(notes))
    return found
