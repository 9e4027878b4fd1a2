"""Which reader serves a file, or what stands in for one."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from symbpinn.language.files import read_bytes, read_text
from symbpinn.language.limits import MAX_DATA_BYTES
from symbpinn.language.sheets.columns import select
from symbpinn.language.sheets.delimited import from_text
from symbpinn.language.sheets.grids import Grid, from_arrays
from symbpinn.language.sheets.workbooks import from_workbook
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Sheet

_UNREAD = {".xls", ".ods", ".numbers", ".xlsb", ".parquet", ".mat", ".npy", ".npz", ".json", ".gz", ".zip"}


def open_grid(path: str, folder: Path, given: Any, names: Collection[str]) -> Grid:
    """The header is the row that holds most of `names`, so that titles and notes above it do no harm."""
    if isinstance(given, Sheet):
        return Grid(path, list(given.columns), list(given.columns.values()), given.rows)
    if isinstance(given, str | os.PathLike):
        return open_grid(os.fspath(given), Path(), None, names)
    if given is not None:
        return from_arrays(path, given)
    file = folder / path
    if file.suffix.lower() in _UNREAD:
        raise mistake(f"'{path}' is in a format that cannot be read", "save it as CSV or as .xlsx")
    if file.suffix.lower() in (".xlsx", ".xlsm"):
        return from_workbook(path, read_bytes(file, path, MAX_DATA_BYTES), names)
    return from_text(path, read_text(file, path, MAX_DATA_BYTES), names)


def read_columns(file: Path, names: Collection[str]) -> Sheet:
    """Those of `names` that a CSV file or workbook has, read as the data of a spec are."""
    grid = open_grid(str(file), Path(), None, names)
    if not (found := [name for name in names if grid.find(name, names) is not None]):
        raise grid.lacks("column named " + " or ".join(names), mend="head each column with its coordinate")
    return select(grid, found, ())
