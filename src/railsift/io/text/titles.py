"""What the title rows above a table state: the sample rate and the start."""

import re
from collections.abc import Sequence
from datetime import datetime

from railsift.io.channels.labels import fold_text
from railsift.io.source import Clock
from railsift.io.text.cells import Kind, kind
from railsift.io.text.dates import parse_date, parse_moment
from railsift.io.text.layout import Layout, Row

_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\brate|\bfs|abtast\w+|campionamento)"
    r"(?P<before>[\W_]*k?hz)?[^\w.,]*(?P<value>\d+(?:[.,]\d{1,2}|[.,]\d{4,})?)(?![\d.,])"
    r"\s*(?P<after>k?hz)?"
)
_START = re.compile(r"\W*(?:t0|(?:\w+[ _])?(?:start|begin)\w*|(?:\w+ )?(?:inizio|debut|inicio))\b")


def stated_clock(titles: Sequence[Row]) -> Clock | None:
    """The sample rate that a title row gives in Hz or kHz."""
    for row in titles:
        match = _RATE.search(" ".join(map(str, row)).lower())
        unit = match and (match["before"] or match["after"])
        if match and unit and (rate := float(match["value"].replace(",", "."))):
            return Clock(1 / (rate * 1000 if "k" in unit else rate))
    return None


def stated_start(layout: Layout, rows: Sequence[Row]) -> datetime | None:
    """When the first record was taken, by its time stamp or a title such as `Start: ...`."""
    if Kind.STAMP in layout.kinds:
        place = layout.kinds.index(Kind.STAMP)
        for row in rows[layout.body :]:
            if place < len(row) and kind(row[place]) == Kind.STAMP:
                # The date is in the stamp itself, or in a column of its own.
                day = next((cell for cell in (row[place], *row) if parse_date(str(cell))), "")
                return parse_moment(f"{day} {row[place]}")
    for row in rows[: layout.body]:
        text = " ".join(map(str, row)).strip()
        if _START.match(fold_text(text)) and (moment := parse_moment(text)):
            return moment
    return None
