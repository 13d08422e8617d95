"""Min-max decimation of a signal for plotting, which keeps every peak at any magnification."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.dsp.peaks import summarise_spans
from railsift.preprocess.tiles import Tile

OVERVIEW_M = 10.0
"""The length of track that one row of a result's overview stands for."""
_MOST_OVERVIEW_VALUES = 200_000


@dataclass(frozen=True)
class Outline:
    """Column `i` is centred on `start_m + i * step_m`. NaN marks a column with no valid sample."""

    start_m: float
    step_m: float
    """Negative where positions fall as the train advances."""
    low: Floats
    high: Floats | None = None
    """None where each column holds one value."""

    def coarser(self, factor: int) -> "Outline":
        """Merge every `factor` columns into one, which keeps their extremes."""
        if factor == 1 or len(self.low) == 0:
            return self
        firsts = np.arange(0, len(self.low), factor)
        return Outline(
            self.start_m + self.step_m * (factor - 1) / 2,
            self.step_m * factor,
            np.fmin.reduceat(self.low, firsts),
            np.fmax.reduceat(self.low if self.high is None else self.high, firsts),
        )


@dataclass(frozen=True)
class Outlines:
    """What the plots along the track show: each channel, the speed and the score."""

    channels: list[Outline]
    speed_kmh: Outline
    score: Outline
    """The highest local maximum of the score in each column."""


def outline_core(tile: Tile) -> Floats:
    """Rows of bin number, speed, then each channel's lowest and each channel's highest value."""
    core = tile.signal.between(tile.start, tile.stop)
    size = core.samples(OVERVIEW_M)
    bins = np.arange(core.start // size, -(-core.stop // size))
    starts, rows = bins * size - core.start, zip(core.values, core.valid, strict=True)
    spans = np.stack([summarise_spans(values, valid, starts, size) for values, valid in rows], 1)
    speed_mps = core.speed_mps[np.maximum(starts, 0)]
    return np.column_stack([bins.astype(np.float32), speed_mps, *spans[2], *spans[3]])


def outline_run(overview: pd.DataFrame, behind_m: dict[str, float], *, direction: int) -> Outlines:
    """A result's overview, with each wheel moved to where it was on the track."""
    first_m = float(overview["position_m"].iloc[0])
    factor = -(-overview.size // _MOST_OVERVIEW_VALUES)

    def outline(*columns: str, behind_m: float = 0.0) -> Outline:
        rows = (overview[column].to_numpy(np.float32) for column in columns)
        return Outline(first_m - direction * behind_m, direction * OVERVIEW_M, *rows).coarser(
            factor
        )

    return Outlines(
        [outline(f"low {name}", f"high {name}", behind_m=own) for name, own in behind_m.items()],
        outline("speed_kmh"),
        outline("score"),
    )
