"""Text as dates, with no guess as to whether the day or the month is first."""

import datetime
import re

import numpy as np

from symbpinn.language.sheets.cells import Column

_CLOCK = r"(?P<clock>[ T,]+\d.*)?"
_YEAR_FIRST = rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_CLOCK}"
_YEAR_LAST = (
    rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{{4}}|(?<!-)\d\d){_CLOCK}"
)
_MONTH_NAME = (
    r"(?i)(?=.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(.*\b\d{4}\b.*|\d\d?-[a-z]{3}-\d\d)"
)
# A month such as 2020-03, or an ISO week such as 2020-W10.
_PERIOD = r"(?P<year>\d{4})(?:(?P<weekly>[- ]?[Ww])|-)(?P<number>\d\d?)"


def is_date(cell: str) -> bool:
    return any(re.fullmatch(form, cell) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME, _PERIOD))


def holds_dates(column: Column) -> bool:
    return bool((cell := column.first(".+")) and is_date(cell[0]))


def dates(column: Column) -> np.ndarray:
    """Moments in UTC, with NaT for an empty cell."""
    import pandas

    cells = column.text.split("\n")
    day_first, weekly = _is_day_first(column), "week" in column.header.casefold()
    spelt = {cell: _unambiguous(cell, day_first, weekly) for cell in dict.fromkeys(cells)}
    moments = pandas.to_datetime([spelt[cell] for cell in cells], format="mixed", errors="coerce", utc=True)
    if (bad := moments.isna() & (np.array(cells, dtype=object) != "")).any():
        raise column.fault(int(bad.argmax()), "is not a date", "write it as in 2020-03-14")
    return moments.tz_localize(None).to_numpy("datetime64[us]")


def _is_day_first(column: Column) -> bool:
    found = list(re.finditer(f"(?m)^{_YEAR_LAST}$", column.text))
    if any(int(date["first"]) > 12 for date in found):
        return True
    if any(int(date["second"]) > 12 for date in found):
        return False
    for date in found:
        # No country writes month.day.year with points.
        if int(date["first"]) != int(date["second"]) and date["mark"] != ".":
            raise column.fault(
                date,
                "could have the day or the month first",
                "write dates with the year first, as in 2020-03-14",
            )
    return True


def _unambiguous(cell: str, day_first: bool, weekly: bool) -> str:
    """The date with its month by name or its year first; empty if it is no date."""
    if period := re.fullmatch(_PERIOD, cell):
        return _first_day(period, weekly)
    if date := re.fullmatch(_YEAR_FIRST, cell):
        year, month, day = date["year"], date["month"], date["day"]
    elif date := re.fullmatch(_YEAR_LAST, cell):
        day, month = (date["first"], date["second"]) if day_first else (date["second"], date["first"])
        # Two-digit years turn over at 69, as in POSIX.
        century = "" if len(date["year"]) == 4 else "19" if date["year"] >= "69" else "20"
        year = century + date["year"]
    else:
        return cell if re.fullmatch(_MONTH_NAME, cell) else ""
    clock = (date["clock"] or "").lstrip(" T,")
    return f"{year}-{month:0>2}-{day:0>2} {clock}".strip() if int(month) <= 12 else ""


def _first_day(period: re.Match[str], weekly: bool) -> str:
    year, number = int(period["year"]), int(period["number"])
    try:
        is_week = weekly or period["weekly"]
        return str(
            datetime.date.fromisocalendar(year, number, 1) if is_week else datetime.date(year, number, 1)
        )
    except ValueError:
        return ""
