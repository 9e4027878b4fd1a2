"""The columns that `eval` reads and prints."""

import csv
import math
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import orjson

from symbpinn import language
from symbpinn.model.errors import mistake
from symbpinn.model.system import System
from symbpinn.results import queries

# Rows that are turned into text at a time, which bounds the memory.
_BLOCK = 2**16


def inputs(system: System, file: Path | None, lines: dict[str, list[float]]) -> dict[str, np.ndarray]:
    """Every combination of the file's rows and the values of `--at`, with the columns in the spec's order."""
    queries.check_names(system, lines)
    names = queries.input_names(system)
    groups: list[Mapping[str, np.ndarray]] = [
        {name: np.array(lines[name])} for name in names if name in lines
    ]
    if file and len(lines) == len(names):
        raise mistake(
            "--at gives every coordinate, so --points has none left to give", "leave one of them out"
        )
    if file:
        groups.insert(0, _read(file, [name for name in names if name not in lines]))
    counts = [len(next(iter(group.values()))) for group in groups]
    queries.check_size(counts)
    picks = np.indices(counts).reshape(len(counts), math.prod(counts))
    columns = {
        name: values[pick]
        for group, pick in zip(groups, picks, strict=True)
        for name, values in group.items()
    }
    return {name: columns[name] for name in names if name in columns}


def _read(file: Path, names: list[str]) -> Mapping[str, np.ndarray]:
    sheet = language.read_columns(file, names)
    for name, values in sheet.columns.items():
        if len(rows := sheet.rows[np.isnan(values)]):
            raise mistake(
                f"row {rows[0]} of '{file}' has no value for '{name}'", "fill it in, or remove the row"
            )
    return sheet.columns


def print_csv(columns: list[tuple[str, np.ndarray]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerow(name for name, _ in columns)
    arrays = [np.atleast_1d(values) for _, values in columns]
    for first in range(0, len(arrays[0]), _BLOCK):
        print(_rows([values[first : first + _BLOCK] for values in arrays]))


def _rows(columns: list[np.ndarray]) -> str:
    """The shortest digits that read back exactly. orjson finds them many times as fast as `repr`."""
    if np.isrealobj(table := np.column_stack(columns)) and np.isfinite(table).all():
        rows = orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)
        return rows[2:-2].replace(b"],[", b"\n").decode()
    cells = (map(_cell, values.tolist()) for values in columns)
    return "\n".join(map(",".join, zip(*cells, strict=True)))


def _cell(value: float | complex) -> str:
    return f"{value.real!r}{value.imag:+}j" if isinstance(value, complex) else repr(value)
