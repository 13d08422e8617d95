"""The dates of runs and verdicts: which are possible, and how spreadsheets write them."""

import datetime
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from railsift.core.errors import RailsiftError

EARLIEST = datetime.date(1990, 1, 1)
"""Unset clocks count from 1904, 1970 or 1980, so an earlier date is taken for one of them."""

_EXCEL_DAY_ZERO = datetime.date(1899, 12, 30)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME_OF_DAY = re.compile(r"[\sT,]+\d{1,2}:\d\d.*")
_SERIAL_DAY = re.compile(r"(\d{5})(?:[.,]\d+)?")
_DATE_IN_NAME = re.compile(
    r"(?<!\d)(\d{4}(?P<mark>[-_. ]?)\d\d(?P=mark)\d\d|\d\d?(?P<gap>[-_.])\d\d?(?P=gap)\d{4}"
    rf"|\d\d?[-_. ]?(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*[-_. ]?\d{{4}})"
    r"(?:[-_ t]?(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:m]?[0-5]\d)?)?(?!\d)"
)


def latest_possible() -> datetime.date:
    """Tomorrow, since the train may have run in a time zone that is ahead of this one."""
    return datetime.date.today() + datetime.timedelta(days=1)


def is_possible(date: datetime.date) -> bool:
    return EARLIEST.toordinal() <= date.toordinal() <= latest_possible().toordinal()


def check_date(date: datetime.date, occasion: str) -> str:
    """Return the day as YYYY-MM-DD. An impossible one is refused, as it would misorder the runs."""
    day = date.isoformat()[:10]
    if day == "NaT":  # pandas' missing date passes for a date.
        raise RailsiftError(f"The date is missing; give the day of the {occasion}.")
    if not is_possible(date):
        fault = f"is before {EARLIEST.year}" if date.year < EARLIEST.year else "is yet to come"
        raise RailsiftError(f"The date {day} {fault}; give the day of the {occasion}.")
    return day


def find_moment(started: datetime.datetime | None, name: str) -> datetime.datetime | None:
    """When a run began: by its file's own clock or, failing that, by the date in its name.

    A name that holds two dates, or one that can be read in two ways, gives none.

    >>> str(find_moment(None, "north_20260302_1430.mf4"))
    '2026-03-02 14:30:00'
    >>> find_moment(None, "31.03.2026 up.csv").day, find_moment(None, "03-04-2026.csv")
    (31, None)
    """
    if started and is_possible(started):
        return started
    moments = {
        day: datetime.time(int(found["hour"] or 0), int(found["minute"] or 0))
        for found in _DATE_IN_NAME.finditer(name.lower())
        for day in _list_readings(found[1]).values()
        if is_possible(day)
    }
    return datetime.datetime.combine(*moments.popitem()) if len(moments) == 1 else None


def infer_date_orders(cells: Iterable[str]) -> set[str]:
    """The orders of day and month that some cell proves, as 31/03/2026 does."""
    return {next(iter(orders)) for orders in map(_list_readings, cells) if len(orders) == 1}


def parse_date(cell: str, orders: Collection[str] = (), known: Collection[str] = ()) -> str:
    """A cell's day as YYYY-MM-DD, from any form in which Excel saves one.

    A cell such as 03/04/2026 can be read in two ways. Three tests choose between them, in turn:
    the `orders` that other cells of its table prove, which reading is a possible date, and which
    is among the `known` days, such as those that the export wrote.

    >>> parse_date("31.03.2026"), parse_date("3/31/26"), parse_date("31-Mar-26")
    ('2026-03-31', '2026-03-31', '2026-03-31')
    >>> parse_date("03/04/2026", infer_date_orders(["25/03/2026"]))
    '2026-04-03'
    """
    readings = _list_readings(cell)
    if not readings:
        raise RailsiftError(f"The date is {cell!r}; write it as 2026-03-31.")
    for days in (
        set(readings.values()),
        {day for order, day in readings.items() if order in orders},
        {day for day in readings.values() if is_possible(day)},
        {day for day in readings.values() if day.isoformat() in known},
    ):
        if len(days) == 1:
            return days.pop().isoformat()
    first, second = sorted(readings.values())
    raise RailsiftError(f"The date {cell!r} may be {first} or {second}; write it in that form.")


def _list_readings(cell: str) -> dict[str, datetime.date]:
    """Each day that the cell can mean, by the order of its parts."""
    text = _TIME_OF_DAY.sub("", cell.strip()).lower()
    if serial := _SERIAL_DAY.fullmatch(text):
        return {"serial": _EXCEL_DAY_ZERO + datetime.timedelta(days=int(serial[1]))}
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    digits, words = re.findall(r"\d{1,8}", text), re.findall(r"[a-z]{3,}", text)
    numbers = [*map(int, digits)]
    months = [n for n, name in enumerate(_MONTHS, 1) if any(map(name.startswith, words))]
    if len(numbers) == 2 and len(months) == 1:
        day, year = numbers[::-1] if len(digits[0]) == 4 else numbers
        parts = {"named month": (year, months[0], day)}
    elif len(numbers) != 3 or words:
        return {}
    elif len(digits[0]) == 4:
        parts = {"year first": (numbers[0], numbers[1], numbers[2])}
    elif "." in text:  # No region of Excel's puts the month first between full stops.
        parts = {"dotted": (numbers[2], numbers[1], numbers[0])}
    else:
        first, second, year = numbers
        parts = {"day first": (year, second, first), "month first": (year, first, second)}
    readings = {}
    for order, (year, month, day) in parts.items():
        century = 2000 if year < 100 and order != "year first" else 0
        with suppress(ValueError):
            readings[order] = datetime.date(century + year, month, day)
    return readings
