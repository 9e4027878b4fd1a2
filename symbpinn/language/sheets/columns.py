"""From a grid of raw cells to the numbers of a `Sheet`, with a note on each liberty that is taken."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from symbpinn.language.sheets.cells import Column, numbers
from symbpinn.language.sheets.dates import dates, holds_dates, is_date
from symbpinn.language.sheets.grids import Grid
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Sheet

_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?")
_SENTENCE = re.compile(r"[^\d+\-−.<>~].*[ :].*")


def select(grid: Grid, names: Collection[str], times: Collection[str]) -> Sheet:
    """The named columns, less the rows that are empty in all of them. Those among `times` may hold dates."""
    indices = {name: _index(grid, name, names) for name in names} if len(grid.rows) else {}
    grid, notes = _without_footer(grid, indices.values())
    if not len(grid.rows):
        raise mistake(f"'{grid.path}' has a header but no rows", "add the measurements below it")
    texts = {name: Column.of(grid, i) for name, i in indices.items() if grid.columns[i].dtype == object}
    columns = {name: grid.columns[index] for name, index in indices.items()}
    for name, text in texts.items():
        if holds_dates(text):
            if name not in times:
                raise text.fault(
                    text.first(".+") or 0, "is a date", "only a column that is mapped to time may hold dates"
                )
            columns[name] = dates(text)
        elif bare := text.without_percent_signs():
            columns[name] = numbers(bare, texts.values()) / 100
            notes.append(
                f"The percentages under \"{text.header}\" in '{grid.path}' are read as fractions of 1."
            )
        else:
            columns[name] = numbers(text, texts.values())
    filled = ~np.all([np.isnan(column) for column in columns.values()], axis=0)
    notes += [
        f"The column \"{grid.headers[index]}\" of '{grid.path}' is read as '{name}'."
        for name, index in indices.items()
        if grid.headers[index] != name
    ]
    return Sheet({name: column[filled] for name, column in columns.items()}, grid.rows[filled], tuple(notes))


def _without_footer(grid: Grid, used: Collection[int]) -> tuple[Grid, list[str]]:
    """Leaves out the last rows if they are labelled as totals, or hold nothing but a remark."""
    count, notes = len(grid.rows), []
    for row in reversed(range(count)):
        first, *rest = cells = [str(column[row]).strip() for column in grid.columns]
        is_remark = rest and not any(rest) and _SENTENCE.fullmatch(first) and not is_date(first)
        if is_remark or any(_SUMMARY.fullmatch(cells[index]) for index in used):
            count, notes = (
                row,
                [f"The rows of '{grid.path}' from {grid.rows[row]} on are left out as a footer."],
            )
        elif any(cells[index] for index in used):
            break
    return replace(grid, columns=[column[:count] for column in grid.columns], rows=grid.rows[:count]), notes


def count_days(sheets: Mapping[str, Sheet]) -> dict[str, Sheet]:
    """Dates as days. All files count from the same moment, or their rows would not line up."""
    dated = [
        column for sheet in sheets.values() for column in sheet.columns.values() if column.dtype.kind == "M"
    ]
    if not dated:
        return dict(sheets)
    origin = min(np.nanmin(column) for column in dated)
    shown = np.datetime_as_string(origin, "s").removesuffix("T00:00:00").replace("T", " ")
    counted = {}
    for path, sheet in sheets.items():
        days = {
            n: (c - origin) / np.timedelta64(1, "D") for n, c in sheet.columns.items() if c.dtype.kind == "M"
        }
        notes = [f"The dates under \"{name}\" in '{path}' are counted in days from {shown}." for name in days]
        counted[path] = replace(sheet, columns={**sheet.columns, **days}, notes=(*sheet.notes, *notes))
    return counted


def _index(grid: Grid, name: str, names: Collection[str]) -> int:
    if (index := grid.find(name, names)) is None:
        raise grid.lacks(f"column '{name}'", name)
    return index
