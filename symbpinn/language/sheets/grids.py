"""Named columns of raw cells, and what the readers of each format share."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symbpinn.language.limits import MAX_CELLS, MAX_ROWS
from symbpinn.language.tokens import plain_name
from symbpinn.model.errors import SpecError, mistake
from symbpinn.model.wording import nearest

# An instrument's preamble seldom takes more lines than this.
HEADER_ROWS = 200
_MAP_IT = 'name one of them in a mapping, as in ": t = day"'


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

    def lacks(self, what: str, name: str = "", mend: str = _MAP_IT) -> SpecError:
        headers = [header for header in self.headers if header]
        listed = ", ".join(f'"{header[:40]}"' for header in headers[:30]) + ", ..." * (len(headers) > 30)
        if all(map(is_number, headers)):
            return mistake(f"'{self.path}' has no header", "add a first row that names the columns")
        if re.search("[\0\ufffd]", listed):
            return mistake(f"'{self.path}' is not UTF-8 text", "save it as 'CSV UTF-8' or as .xlsx")
        unitless = {re.sub(r"\s*[(\[].*", "", header): header for header in headers}
        if near := nearest(name, [*unitless, *headers]):
            mend = f'did you mean "{unitless.get(near, near)}"?'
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
    check_rows(path, len(frame))
    columns = [_as_column(series) for _, series in frame.items()]
    return Grid(path, [str(name).strip() for name in frame.columns], columns, np.arange(len(frame)) + 1)


def below_header(path: str, cells: np.ndarray, start: int, separator: str) -> Grid:
    headers = [cell.strip() for cell in cells[0]]
    return Grid(path, headers, list(cells[1:].T), np.arange(1, len(cells)) + start + 1, separator)


def merit(cells: Sequence[str], names: Collection[str]) -> tuple[int, int]:
    """How likely a row is to be the header: by the wanted names that it holds, and then by its words."""
    matches = len(set(map(_folded, cells)) & set(map(_folded, names)))
    return matches, sum(bool(cell) and not is_number(cell) for cell in cells)


def as_text(cell: Any) -> str:
    """A float is written with an exponent, so that its point cannot be taken for a thousands mark."""
    return "" if cell is None else f"{cell:.16e}" if isinstance(cell, float) else str(cell)


def is_number(cell: str) -> bool:
    return re.fullmatch(r"\s*[-+−]?[\d.,]+([eE][-+]?\d+)?\s*", cell) is not None


def check_cells(path: str, count: int) -> None:
    if count > MAX_CELLS:
        raise mistake(f"'{path}' has more than {MAX_CELLS:,} cells", "remove the columns that are not used")


def check_rows(path: str, count: int) -> None:
    if count > MAX_ROWS:
        raise mistake(f"'{path}' has more than {MAX_ROWS:,} rows", "thin them, or average neighbouring rows")


def no_cells(path: str) -> SpecError:
    return mistake(f"'{path}' is empty", "it needs a header and rows of numbers")


def _as_column(series: Any) -> np.ndarray:
    """Anything but finite numbers and gaps goes the way of text, where a bad cell is named."""
    if series.dtype.kind in "iuf" and not np.isinf(values := series.to_numpy(float, na_value=np.nan)).any():
        return values
    return np.array([as_text(cell) for cell in series], dtype=object)


def _folded(header: str) -> str:
    return re.sub(r"[\s_]", "", plain_name(header).casefold())
