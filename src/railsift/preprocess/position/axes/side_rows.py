"""Rows that a slower device, such as a satellite receiver, writes between the signal's rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from railsift.core.recording import Packet, join_packets

_MOST_IN_A_ROW = 8
_ONE_PERIOD = 1.5
"""Rows under this many sample periods apart have no sample missing between them."""


def fold_side_rows(packets: Iterable[Packet], rate_hz: float) -> Iterator[Packet]:
    """Remove the rows that hold no signal and take no sample's place in time.

    Their speed, distance or fix moves to the next row if that has none.
    """
    waiting: list[Packet] = []
    signal_time_s = np.nan  # The time of the last row that held a signal.
    for packet in packets:
        packet = join_packets([*waiting, packet]) if waiting else packet
        time_s, waiting = packet.time_s, []
        if time_s is None or not len(packet):
            yield packet
            continue
        empty = np.isnan(packet.values[0])
        if not empty.any():
            signal_time_s = time_s[-1]
            yield packet
            continue
        rows = np.flatnonzero(~np.isnan(packet.values).all(axis=0))
        counts = np.diff(rows, prepend=-1) - 1  # Of the empty rows before each of those rows.
        apart_s = np.diff(time_s[rows], prepend=signal_time_s)
        folded = (counts <= _MOST_IN_A_ROW) & (apart_s < _ONE_PERIOD / rate_hz)
        stop = rows[-1] + 1 if len(rows) else 0
        signal_time_s = time_s[stop - 1] if stop else signal_time_s
        kept = np.ones(len(packet), bool)
        kept[:stop] = np.repeat(~folded, counts + 1)
        kept[rows] = True
        if len(packet) - stop <= _MOST_IN_A_ROW:
            waiting, kept[stop:] = [packet[stop:]], False
        else:
            signal_time_s = np.nan
        next_row = np.cumsum(kept)  # For a removed row, the place of the next one that is kept.
        axes = {}
        for name in ("speed_mps", "distance_m", "coordinates"):
            if (axis := getattr(packet, name)) is not None:
                axes[name] = own = axis[..., kept]
                moved = np.flatnonzero(~kept[:stop] & ~np.isnan(np.atleast_2d(axis)[0, :stop]))
                moved = moved[np.isnan(np.atleast_2d(own)[0, next_row[moved]])]
                own[..., next_row[moved]] = axis[..., moved]
        yield replace(packet[kept], **axes)
    yield from waiting
