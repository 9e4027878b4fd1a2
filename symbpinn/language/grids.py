"""From a data file, or from arrays, to named columns of raw cells."""

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from symbpinn.language.limits import MAX_CELLS, MAX_DATA_BYTES, MAX_ROWS
from symbpinn.language.tokens import plain_name
from symbpinn.model.errors import SpecError, mistake
from symbpinn.model.wording import nearest, suggest

# An instrument's preamble seldom takes more lines than this.
_HEADER_ROWS = 200
_SEPARATORS = (",", ";", "\t")
_BLANKS = r"\s+"
_UNREAD = {".xls", ".ods", ".numbers", ".xlsb", ".parquet", ".mat", ".npy", ".npz", ".json", ".gz", ".zip"}


@dataclass(frozen=True)
class Grid:
    """Each column holds floats or text. `rows` are the numbers that a spreadsheet would show."""

    path: str
    headers: list[str]
    columns: list[np.ndarray]
    rows: np.ndarray
    separator: str = ""

    def find(self, name: str, others: Collection[str]) -> int | None:
        """The column with this header; else one that differs in case or gaps, unless `others` claim it."""
        headers = [plain_name(header) for header in self.headers]
        found = [index for index, header in enumerate(headers) if header == plain_name(name).strip()]
        found = found or [i for i, h in enumerate(headers) if _folded(h) == _folded(name) and h not in others]
        if len(found) > 1:
            raise mistake(
                f"columns {found[0] + 1} and {found[1] + 1} of '{self.path}' could both be '{name}'",
                "give them different headers",
            )
        return found[0] if found else None

    def lacks(self, what: str, name: str = "") -> SpecError:
        headers = [header for header in self.headers if header]
        listed = ", ".join(f'"{header[:40]}"' for header in headers[:30]) + ", ..." * (len(headers) > 30)
        if all(map(_is_number, headers)):
            return mistake(f"'{self.path}' has no header", "add a first row that names the columns")
        near = nearest(name, headers)
        mend = f'did you mean "{near}"?' if near else 'name one of them in a mapping, as in ": t = day"'
        return mistake(f"'{self.path}' has no {what}; its columns are {listed}", mend)


def from_arrays(path: str, given: Any) -> Grid:
    import pandas

    try:
        frame = pandas.DataFrame(given)
    except (ValueError, TypeError) as error:
        raise mistake(
            f"'{path}' is not a table: {error}", "give a data frame, or a dict of equally long arrays"
        ) from None
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    _check_rows(path, len(frame))
    columns = [_as_column(series) for _, series in frame.items()]
    return Grid(path, [str(name).strip() for name in frame.columns], columns, np.arange(len(frame)) + 1)


def from_file(path: str, folder: Path, names: Collection[str]) -> Grid:
    """The header is the row that holds most of `names`, so that titles and notes above it do no harm."""
    file = folder / path
    if file.suffix.lower() in _UNREAD:
        raise mistake(f"'{path}' is in a format that cannot be read", "save it as CSV or as .xlsx")
    content = read_bytes(file, path, MAX_DATA_BYTES)
    if file.suffix.lower() in (".xlsx", ".xlsm"):
        return _from_workbook(path, content, names)
    return _from_text(path, content.decode("utf-8-sig", errors="replace"), names)


def read_bytes(file: Path, shown: str, limit: int) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(limit + 1)
    except FileNotFoundError:
        others = (other.name for other in file.parent.glob("*"))
        mend = suggest(file.name, others, f"it was looked for in '{file.parent.absolute()}'")
        raise mistake(f"there is no file '{shown}'", mend) from None
    except (OSError, ValueError) as error:
        raise mistake(
            f"cannot read '{shown}': {getattr(error, 'strerror', error)}", "name a readable file"
        ) from None
    if len(content) > limit:
        raise mistake(f"'{shown}' is larger than the limit of {limit // 10**6} MB", "make it smaller")
    return content


def _from_text(path: str, text: str, names: Collection[str]) -> Grid:
    if "\0" in text:
        raise mistake(f"'{path}' is not UTF-8 text", "save it as 'CSV UTF-8' or as .xlsx")
    lines = text.rstrip().replace("\r\n", "\n").replace("\r", "\n").split("\n", MAX_ROWS + _HEADER_ROWS)
    _, start, separator = max(_headers(lines[:_HEADER_ROWS], names), key=lambda candidate: candidate[0])
    _check_rows(path, len(lines) - start - 1)
    header, body = lines[start].lstrip("# "), lines[start + 1 :]
    if not header:
        raise mistake(f"'{path}' is empty", "it needs a header and rows of numbers")
    if separator == "," and (grid := _plain_numbers(path, header, body, start)):
        return grid
    body = ["" if line.startswith(("# ", "```")) else line for line in body]
    grid = _below_header(path, _split(path, [header, *body], start, separator), start, separator)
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
    _check_cells(path, width * len(lines))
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
            matches, words = _merit(cells, names)
            following = next((later for later in lines[index + 1 :] if later.strip()), "")
            if separator != _BLANKS or all(map(_is_number, following.split()[-1:])):
                yield (matches, words), index, separator


def _merit(cells: Sequence[str], names: Collection[str]) -> tuple[int, int]:
    matches = len(set(map(_folded, cells)) & set(map(_folded, names)))
    return matches, sum(bool(cell) and not _is_number(cell) for cell in cells)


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
            if _is_number(column[index]) or _shifted(grid, named, index):
                raise mistake(
                    f"row {grid.rows[index]} of '{grid.path}' has more cells than the header",
                    "name every column; if numbers hold commas, save with semicolons between the cells",
                )


def _shifted(grid: Grid, named: int, index: int) -> bool:
    """Whether text has been pushed out of the last column, as against a remark that was added beside it."""
    last = grid.columns[named - 1]
    return _is_number(last[index]) and not all(_is_number(cell) or not cell for cell in last[:_HEADER_ROWS])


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


def _from_workbook(path: str, content: bytes, names: Collection[str]) -> Grid:
    try:
        pages = _pages(path, content)
    except SpecError:
        raise
    except Exception as error:  # A damaged workbook fails anywhere in the ZIP, XML or cell readers.
        raise mistake(
            f"'{path}' is not a readable workbook ({error})", "save it again, as .xlsx or as CSV"
        ) from None
    candidates = [
        (_merit([_as_text(cell).strip() for cell in row], names), title, index)
        for title, page in pages.items()
        for index, row in enumerate(page[:_HEADER_ROWS])
        if row
    ]
    if not candidates:
        raise mistake(f"'{path}' is empty", "it needs a header and rows of numbers")
    merit, title, start = max(candidates, key=lambda candidate: candidate[0])
    if rivals := [
        other for (matches, _), other, _ in candidates if matches == merit[0] > 0 and other != title
    ]:
        mend = "save the one to use as a file of its own"
        raise mistake(f"the sheets '{title}' and '{rivals[0]}' of '{path}' both have these columns", mend)
    rows = pages[title][start:]
    _check_cells(path, len(rows) * (width := len(rows[0])))
    cells = [[*map(_as_text, row[:width]), *[""] * (width - len(row))] for row in rows]
    return _below_header(path, np.array(cells, dtype=object), start, "")


def _below_header(path: str, cells: np.ndarray, start: int, separator: str) -> Grid:
    headers = [cell.strip() for cell in cells[0]]
    return Grid(path, headers, list(cells[1:].T), np.arange(1, len(cells)) + start + 1, separator)


def _as_column(series: Any) -> np.ndarray:
    """Anything but finite numbers and gaps goes the way of text, where a bad cell is named."""
    if series.dtype.kind in "iuf" and not np.isinf(values := series.to_numpy(float, na_value=np.nan)).any():
        return values
    return np.array([_as_text(cell) for cell in series], dtype=object)


def _as_text(cell: Any) -> str:
    """A float is written with an exponent, so that its point cannot be taken for a thousands mark."""
    return "" if cell is None else f"{cell:.16e}" if isinstance(cell, float) else str(cell)


def _check_cells(path: str, count: int) -> None:
    if count > MAX_CELLS:
        raise mistake(f"'{path}' has more than {MAX_CELLS:,} cells", "remove the columns that are not used")


def _check_rows(path: str, count: int) -> None:
    if count > MAX_ROWS:
        raise mistake(f"'{path}' has more than {MAX_ROWS:,} rows", "thin them, or average neighbouring rows")


def _folded(header: str) -> str:
    return re.sub(r"[\s_]", "", plain_name(header).casefold())


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"\s*[-+−]?[\d.,]+([eE][-+]?\d+)?\s*", cell) is not None
