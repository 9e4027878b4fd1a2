"""CSV and similar text as a grid. The header tells which separator the file has."""

import io
import re
from collections.abc import Collection, Iterator

import numpy as np

from symbpinn.language.limits import MAX_ROWS
from symbpinn.language.sheets.grids import (
    HEADER_ROWS,
    Grid,
    below_header,
    check_cells,
    check_rows,
    is_number,
    merit,
    no_cells,
)
from symbpinn.model.errors import mistake

_SEPARATORS = (",", ";", "\t")
_BLANKS = r"\s+"


def from_text(path: str, text: str, names: Collection[str]) -> Grid:
    lines = text.rstrip().split("\n", MAX_ROWS + HEADER_ROWS)
    _, start, separator = max(_headers(lines[:HEADER_ROWS], names), key=lambda candidate: candidate[0])
    check_rows(path, len(lines) - start - 1)
    header, body = lines[start].lstrip("# "), lines[start + 1 :]
    if not header:
        raise no_cells(path)
    if separator == "," and (grid := _plain_numbers(path, header, body, start)):
        return grid
    body = ["" if line.startswith(("# ", "```")) else line for line in body]
    grid = below_header(path, _split(path, [header, *body], start, separator), start, separator)
    _check_alignment(grid)
    return grid


def _plain_numbers(path: str, header: str, body: list[str], start: int) -> Grid | None:
    """A file of nothing but full rows of numbers, which NumPy reads several times faster than text."""
    headers = [cell.strip() for cell in header.split(",")]
    if '"' in header or not body or not all(headers):
        return None
    try:
        values = np.loadtxt(body, delimiter=",", comments=None, ndmin=2)
    except ValueError:
        return None
    if values.shape != (len(body), len(headers)) or np.isinf(values).any():
        return None
    return Grid(path, headers, list(values.T), np.arange(len(body)) + start + 2)


def _split(path: str, lines: list[str], start: int, separator: str) -> np.ndarray:
    import pandas

    width = max(len(line.split()) if separator == _BLANKS else line.count(separator) + 1 for line in lines)
    check_cells(path, width * len(lines))
    try:
        return pandas.read_csv(
            io.StringIO("\n".join(lines) + "\n"),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except pandas.errors.ParserError:
        row = next((number for number, line in enumerate(lines) if line.count('"') % 2), 0) + start + 1
        raise mistake(f"row {row} of '{path}' opens a quote that is never closed", "close it") from None


def _headers(lines: list[str], names: Collection[str]) -> Iterator[tuple[tuple[int, int], int, str]]:
    """Each way to cut each line, with its merit as the header."""
    for index, line in enumerate(lines):
        separators = [separator for separator in _SEPARATORS if separator in line]
        # The tab stands for a file with a single column, whose cells may hold a decimal comma.
        for separator in separators or ["\t", _BLANKS]:
            cells = [cell.strip('"# \t') for cell in re.split(separator, line.strip("# "))]
            matches, words = merit(cells, names)
            following = next((later for later in lines[index + 1 :] if later.strip()), "")
            if separator != _BLANKS or all(map(is_number, following.split()[-1:])):
                yield (matches, words), index, separator


def _check_alignment(grid: Grid) -> None:
    """A decimal comma shifts the cells of a comma-separated row, and a gap those of a blank-separated one."""
    named = max((index for index, header in enumerate(grid.headers) if header), default=0) + 1
    if grid.separator == _BLANKS:
        counts = np.sum([column != "" for column in grid.columns], axis=0)
        if len(odd := grid.rows[(counts > 0) & (counts != named)]):
            cause = f"row {odd[0]} of '{grid.path}' does not have one cell for each header"
            raise mistake(cause, "write NA for a missing value, or part the cells with commas")
    for column in grid.columns[named:] if grid.separator == "," else ():
        for index in np.flatnonzero(column != "").tolist():
            if is_number(column[index]) or _shifted(grid, named, index):
                raise mistake(
                    f"row {grid.rows[index]} of '{grid.path}' has more cells than the header",
                    "name every column; if numbers hold commas, save with semicolons between the cells",
                )


def _shifted(grid: Grid, named: int, index: int) -> bool:
    """Whether text has been pushed out of the last column, as against a remark that was added beside it."""
    last = grid.columns[named - 1]
    return is_number(last[index]) and not all(is_number(cell) or not cell for cell in last[:HEADER_ROWS])
