"""Text as numbers, in any country's spelling, with no guess where it is ambiguous."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from symbpinn.language.sheets.grids import Grid
from symbpinn.model.errors import SpecError, mistake

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "—", "."}
_OTHER = {".": ",", ",": "."}
# Such as 1,234: a decimal in one country and a whole number in another.
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_HUNDREDS = r"[-+]?[1-9]\d\d"


def _written_with(decimal: str) -> str:
    """Numbers with this decimal mark, and perhaps with their thousands grouped."""
    whole = rf"[1-9]\d{{0,2}}(?:[{_OTHER[decimal]} '’]\d{{3}})+|\d+"
    return rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Column:
    """One column of a grid as text, with a line for each cell, which is empty if the value is missing."""

    grid: Grid
    index: int
    text: str

    @classmethod
    def of(cls, grid: Grid, index: int) -> "Column":
        cells = (" ".join(cell.split()) for cell in grid.columns[index])
        text = "\n".join("" if cell.lower() in _MISSING else cell for cell in cells)
        return cls(grid, index, re.sub(r"(?m)^-$", "", re.sub("[−–]", "-", text)))

    def first(self, pattern: str) -> re.Match[str] | None:
        return re.search(f"(?m)^(?:{pattern})$", self.text)

    @property
    def header(self) -> str:
        return self.grid.headers[self.index]

    def without_percent_signs(self) -> "Column | None":
        """None unless every value has one."""
        if "%" not in self.text or self.first(".*[^%\\n]"):
            return None
        return replace(self, text=re.sub("(?m) ?%$", "", self.text))

    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot be read without."""
        return {mark for mark in _OTHER if self.proof_of(mark)}

    def proof_of(self, mark: str) -> re.Match[str] | None:
        if mark not in self.text and _OTHER[mark] not in self.text:
            return None
        return self.first(f"(?!(?:{_written_with(_OTHER[mark])})$){_written_with(mark)}")

    def fault(self, where: int | re.Match[str], cause: str, mend: str) -> SpecError:
        line = where if isinstance(where, int) else self.text.count("\n", 0, where.start())
        cell = self.text.split("\n")[line][:40]
        row = f"row {self.grid.rows[line]} of '{self.grid.path}'"
        return mistake(f"{row} has '{cell}' under \"{self.header}\", which {cause}", mend)


def numbers(column: Column, beside: Iterable[Column]) -> np.ndarray:
    """Where the column does not show which mark is its decimal one, the columns `beside` it may."""
    mark = _decimal_mark(column, beside)
    if bad := column.first(f"(?!(?:{_written_with(mark)})$).+"):
        mend = "correct it, or empty the cell; units and remarks belong in the header"
        raise column.fault(bad, "is not a number", mend)
    plain = re.sub(f"[{_OTHER[mark]} '’]", "", column.text).replace(mark, ".")
    values = np.array([cell or "nan" for cell in plain.split("\n")], dtype=object).astype(float)
    if np.isinf(values).any():
        raise column.fault(int(np.isinf(values).argmax()), "is beyond the range of float64", "correct it")
    return values


def _decimal_mark(column: Column, beside: Iterable[Column]) -> str:
    if len(own := column.marks()) > 1:
        proof = column.proof_of(",")
        assert proof
        raise column.fault(proof, "has a decimal comma where other rows have a point", "use one decimal mark")
    if own:
        return own.pop()
    if not (doubtful := column.first(_EITHER)):
        return "."
    if len(shown := {mark for other in beside for mark in other.marks()}) == 1:
        return shown.pop()
    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    usual = "," if column.grid.separator == ";" else "."
    if _OTHER[usual] in column.text:
        if _groups_thousands(column.grid, _OTHER[usual]):
            return usual
    elif not _could_be_counts(column):
        return usual
    cell = doubtful[0]
    cause = f"could be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
    raise column.fault(
        doubtful, cause, f"save without thousands marks; or, if it is a decimal, write this one as {cell}0"
    )


def _could_be_counts(column: Column) -> bool:
    """Whether whole numbers stand among the doubtful ones, in a format that is saved with either mark."""
    whole = {";": r"[-+]?[1-9]\d{0,2}", "\t": _HUNDREDS, "": _HUNDREDS}.get(column.grid.separator)
    return bool(whole and column.first(whole))


def _groups_thousands(grid: Grid, mark: str) -> bool:
    """Whether any column shows it. A format that writes 412 with no decimals would not end 1,230 in 0."""
    columns = (Column.of(grid, index) for index, cells in enumerate(grid.columns) if cells.dtype == object)
    return any(
        column.first(rf"\d{{1,3}}([{mark}]\d{{3}}){{2,}}")
        or (column.first(_HUNDREDS) and column.first(rf"[1-9]\d{{0,2}}[{mark}]\d\d0"))
        for column in columns
    )
