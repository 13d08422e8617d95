"""When a recording began, from the dates that files write as text or count in seconds.

Moments here carry a time zone, so that any two can be subtracted. A file that names no zone is
given UTC, which leaves the reading of its clock unchanged.
"""

import re
from datetime import UTC, date, datetime, timedelta, timezone

from railsift.core.arrays import Floats
from railsift.io.text.cells import NAMED_DATE, TIME_OF_DAY

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A clock that was never set counts from 1904, 1970, 1980 or 2000.
_FIRST_REAL_YEAR = 2001
# The years 2001 to 2065. Larger counts are LabVIEW's seconds since 1904, not Unix time.
_UNIX_SECONDS = (978_307_200.0, 3e9)
DAY_NUMBERS = (730_852.0, 754_600.0)
"""The same years as MATLAB's `datenum` counts them, in days."""
_DAY_NUMBER_OF_1970 = 719_529
_DATE = re.compile(r"(?<![\d.:])(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?![\d:])")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(TIME_OF_DAY)


def parse_moment(text: str) -> datetime | None:
    """The moment of a text that ends in a time of day, or None if it does not.

    Where the date is absent or reads two ways, the day is 1 January 1970. Such a moment is no
    real date, but it still tells the order of files and the gaps between them.

    >>> parse_moment("T0 =01.02.2026 09:30:00").isoformat()
    '2026-02-01T09:30:00+00:00'
    >>> is_real_date(parse_moment("01/02/2026 09:30:00"))
    False
    """
    time = _TIME.search(text)
    if time is None:
        return None
    hours = int(time["h"])
    if time["half"]:
        hours = hours % 12 + 12 * (time["half"].lower() == "pm")
    offset = timedelta()
    if zone_h := time["zone_h"]:
        offset = timedelta(hours=int(zone_h), minutes=int(zone_h[0] + (time["zone_m"] or "0")))
    if abs(offset) >= timedelta(days=1):
        return None
    day = parse_date(text[: time.start()]) or UNIX_EPOCH.date()
    midnight = datetime(day.year, day.month, day.day, tzinfo=timezone(offset))
    seconds = float(time["s"].replace(",", "."))
    return midnight + timedelta(hours=hours, minutes=int(time["m"]), seconds=seconds)


def parse_date(text: str) -> date | None:
    """The date in `text`, if it has a year of four digits and only one reading."""
    if named := re.search(NAMED_DATE, text):
        day_text, year_text = re.findall(r"\d+", named[0])
        name = re.findall(r"[a-z]{3}", named[0].lower())[0]
        text = f"{year_text}-{_MONTHS.index(name) + 1}-{day_text}" if name in _MONTHS else ""
    numeric = _DATE.search(text)
    if numeric is None:
        return None
    first, second, third = (int(numeric[part]) for part in (1, 3, 4))
    if len(numeric[1]) == 4:
        year, month, day = first, second, third
    elif len(numeric[4]) != 4:
        return None
    elif numeric[2] == "." or first > 12 or first == second:  # Dates with dots put the day first.
        year, month, day = third, second, first
    elif second > 12:
        year, month, day = third, first, second
    else:
        return None
    try:
        return date(year, month, day) if year < date.max.year else None
    except ValueError:
        return None


def from_unix_time(seconds: float) -> datetime | None:
    """The moment that a time channel's value stands for, if it can be Unix time."""
    earliest, latest = _UNIX_SECONDS
    return UNIX_EPOCH + timedelta(seconds=seconds) if earliest <= seconds < latest else None


def day_number_to_unix_s(days: Floats) -> Floats:
    """MATLAB's `datenum` as Unix time."""
    return (days - _DAY_NUMBER_OF_1970) * 86_400.0


def is_real_date(moment: datetime) -> bool:
    """Whether the moment is more than the placeholder of a clock that was never set."""
    return moment.year >= _FIRST_REAL_YEAR
