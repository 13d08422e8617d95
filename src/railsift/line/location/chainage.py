"""Convert between metres along the line's reference and the kilometres on its posts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.core.recording import OTHER_RAIL
from railsift.core.remedies import option
from railsift.line.store import Store
from railsift.line.tables import UserTable

_MOST_STRETCH = 0.2
"""Between two posts, kilometres and track may differ by this share. More is taken for a mistake."""


@dataclass(frozen=True)
class Chainage:
    """The km posts, in order of position. Two posts at one position are a jump in chainage."""

    position_m: Floats
    km: Floats

    @classmethod
    def load(cls, store: Store) -> "Chainage":
        """The stored chainage. Without posts, km 1 is at 1,000 m of the reference, and so on."""
        return cls(*np.array(store.get_fact("posts", [[0.0, 1000.0], [0.0, 1.0]])))

    @property
    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """The starting position, starting km and km per metre of each piece between two posts.

        One more piece at each end extends the chainage beyond the posts, at its nominal scale.
        """
        lengths, steps = np.diff(self.position_m), np.diff(self.km)
        has_length = lengths > 0
        slopes = steps[has_length] / lengths[has_length]
        return (
            np.r_[self.position_m[0], self.position_m[:-1][has_length], self.position_m[-1]],
            np.r_[self.km[0], self.km[:-1][has_length], self.km[-1]],
            np.r_[np.sign(slopes[0]) / 1000, slopes, np.sign(slopes[-1]) / 1000],
        )

    def _piece_at(self, position_m: Floats) -> Ints:
        return np.searchsorted(self._pieces[0][1:], position_m, side="right")

    def km_at(self, position_m: Floats) -> Floats:
        starts_m, starts_km, slopes = (row[self._piece_at(position_m)] for row in self._pieces)
        return np.asarray(starts_km + slopes * (position_m - starts_m))

    def direction_at(self, position_m: Floats) -> Floats:
        """1 where the kilometres rise along the reference, and -1 where they fall."""
        return np.asarray(np.sign(self._pieces[2])[self._piece_at(position_m)])

    def orient_rails(self, table: pd.DataFrame) -> pd.DataFrame:
        """Swap left and right where the kilometres fall. Doing it twice restores the table."""
        rising = self.direction_at(table["position_m"].to_numpy(float)) > 0
        return table.assign(rail=table["rail"].where(rising, table["rail"].replace(OTHER_RAIL)))

    def positions(self, kms: Floats, table_name: str) -> Floats:
        """The position of each km. One that a jump skips or repeats is refused."""
        starts_m, starts_km, slopes = self._pieces
        first, last = np.full(len(kms), np.inf), np.full(len(kms), -np.inf)
        bounds = np.r_[-np.inf, starts_m[1:], np.inf]
        for piece, slope in enumerate(slopes):
            candidates_m = starts_m[piece] + (kms - starts_km[piece]) / slope
            candidates_m[
                (candidates_m < bounds[piece] - 1e-6) | (candidates_m > bounds[piece + 1] + 1e-6)
            ] = np.nan
            first, last = np.fmin(first, candidates_m), np.fmax(last, candidates_m)
        for row in np.flatnonzero(~(np.abs(last - first) < 1)):
            problem = "occurs twice on the line" if last[row] > first[row] else "is not on the line"
            raise RailsiftError(
                f"In {table_name}, km {format_address(kms[row])} {problem}, since its chainage "
                "jumps; correct it, or place that table by position_m."
            )
        return first

    def place_table(self, columns: Mapping[str, Any], table_name: str) -> pd.DataFrame:
        """Give a table from `UserTable.places` its start, length and rail on the reference."""
        table = pd.DataFrame(columns)
        ends = [
            table.pop(name).to_numpy(float) for name in ("position_m", "km", "end") if name in table
        ]
        if "km" in columns:
            ends = [self.positions(kms, table_name) for kms in ends]
        table = table.assign(position_m=np.minimum(*ends), length_m=np.abs(ends[1] - ends[0]))
        return self.orient_rails(table) if "rail" in table else table


def parse_posts(rows: UserTable) -> list[list[float]]:
    """The posts' positions and kilometres in order, once they agree with the track's length."""
    position_m, km = rows.numbers("position_m"), rows.numbers("km")
    order = np.arange(len(km))
    if len(km) and position_m[0] > position_m[-1]:
        order = order[::-1]
    order = order[np.argsort(position_m[order], kind="stable")]
    lengths, steps = np.diff(position_m[order]), 1000 * np.abs(np.diff(km[order]))
    if not lengths.any():
        raise RailsiftError(
            f"{rows.name} needs posts at two positions; for one, use {option('start_km')}."
        )
    for piece in np.flatnonzero(
        (lengths > 0) & (np.abs(steps - lengths) > _MOST_STRETCH * lengths)
    ):
        raise rows.error(
            int(order[piece + 1]),
            f"the kilometres move {steps[piece]:,.0f} m in {lengths[piece]:,.0f} m of track; "
            "for a jump in chainage, give two rows with one position_m.",
        )
    return [position_m[order].tolist(), km[order].tolist()]


def format_address(km: float) -> str:
    """The kilometre post and the metres past it.

    >>> format_address(12.3456), format_address(12.9999), format_address(-0.25)
    ('12+346', '13+000', '-0+250')
    """
    metres = round(1000 * km)
    return f"{'-' * (metres < 0)}{abs(metres) // 1000}+{abs(metres) % 1000:03d}"
