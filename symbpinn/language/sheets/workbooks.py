"""An Excel workbook as a grid, from the sheet that has the wanted columns."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Collection
from typing import Any

import numpy as np

from symbpinn.language.limits import MAX_DATA_BYTES, MAX_ROWS
from symbpinn.language.sheets.grids import (
    HEADER_ROWS,
    Grid,
    as_text,
    below_header,
    check_cells,
    merit,
    no_cells,
)
from symbpinn.model.errors import SpecError, mistake


def from_workbook(path: str, content: bytes, names: Collection[str]) -> Grid:
    try:
        pages = _pages(path, content)
    except SpecError:
        raise
    except Exception as error:  # A damaged workbook fails anywhere in the ZIP, XML or cell readers.
        raise mistake(
            f"'{path}' is not a readable workbook ({error})", "save it again, as .xlsx or as CSV"
        ) from None
    candidates = [
        (merit([as_text(cell).strip() for cell in row], names), title, index)
        for title, page in pages.items()
        for index, row in enumerate(page[:HEADER_ROWS])
        if row
    ]
    if not candidates:
        raise no_cells(path)
    (most, _), title, start = max(candidates, key=lambda candidate: candidate[0])
    if rivals := [other for (matches, _), other, _ in candidates if matches == most > 0 and other != title]:
        mend = "save the one to use as a file of its own"
        raise mistake(f"the sheets '{title}' and '{rivals[0]}' of '{path}' both have these columns", mend)
    rows = pages[title][start:]
    check_cells(path, len(rows) * (width := len(rows[0])))
    cells = [[*map(as_text, row[:width]), *[""] * (width - len(row))] for row in rows]
    return below_header(path, np.array(cells, dtype=object), start, "")


def _pages(path: str, content: bytes) -> dict[str, list[tuple[Any, ...]]]:
    """pandas would turn the error values of formulas into missing ones, so this asks its engine directly."""
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_DATA_BYTES:
            raise mistake(
                f"'{path}' unpacks to more than {MAX_DATA_BYTES // 10**6} MB", "save the table as CSV"
            )
    with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, never values.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for page in book.worksheets:
            page.reset_dimensions()
        return {page.title: list(itertools.islice(page.values, MAX_ROWS)) for page in book.worksheets}
