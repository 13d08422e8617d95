"""Time stamps written as text."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from railsift.core.arrays import Floats
from railsift.io.arrow import to_numbers
from railsift.io.text.cells import TIME_OF_DAY

_DAY_NS = 86_400 * 10**9


def seconds_of_day(texts: Any) -> Floats:
    """The time of day of each Arrow string, or NaN.

    The date is ignored, so the order of day and month cannot be mistaken.
    """
    try:
        stamps = pc.cast(texts, pa.timestamp("ns"))
        if not stamps.null_count:
            return np.asarray(to_numbers(pc.cast(stamps, pa.int64())) % _DAY_NS / 1e9)
    except pa.ArrowInvalid:  # Not all ISO 8601 without a zone.
        pass
    parts = pc.extract_regex(texts, TIME_OF_DAY)

    def part(name: str, *changes: tuple[str, str]) -> Floats:
        text = pc.struct_field(parts, name)
        for pattern, replacement in changes:
            text = pc.replace_substring_regex(text, pattern, replacement)
        return to_numbers(pc.cast(text, pa.float64()))

    half_day_h = part("half", ("^[Aa].", "0"), ("^[Pp].", "12"), ("^$", "nan"))
    hours = np.where(np.isnan(half_day_h), part("h"), part("h") % 12 + half_day_h)
    zone_h, zone_m = part("zone_h", ("^$", "0"), (r"^\+", "")), part("zone_m", ("^$", "0"))
    minutes = (hours - zone_h) * 60 + part("m") - np.copysign(zone_m, zone_h)
    return np.asarray(minutes * 60 + part("s", (",", ".")))
