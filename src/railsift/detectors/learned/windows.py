"""Windows on the run's global grid, and their rows of features."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.kernels import map_on_cores
from railsift.core.settings import Settings
from railsift.core.settings.user_supplied import UserSupplied
from railsift.detectors.contract import TrainingTrack
from railsift.detectors.user import features as user_features
from railsift.dsp import bandpass, emd, scale_features
from railsift.dsp.features import (
    LARGEST_VALUE,
    SPACE_NAMES,
    space_features,
    spectral_features,
    spectral_names,
    window_count,
)

_SHORTEST_WINDOW = 4
_MOST_ROWS = 1_000_000
"""About 160 km of one wheel with the default windows."""
_SPECTRAL_SETS = ("spectral", "mixed")
_SCALE_SETS = ("wavelet", "emd")


def _whole_set(settings: Settings) -> tuple[str, ...]:
    """The names of the chosen features, before `windows.keep` and `windows.drop` apply."""
    if isinstance(settings.features, UserSupplied):
        length = window_samples(settings, settings.step_m("force"))
        return user_features.find_names(settings.features, length)
    spectral = spectral_names(settings.windows.band_edges_per_m)
    return {
        "space": SPACE_NAMES,
        "spectral": spectral,
        "mixed": SPACE_NAMES + spectral,
        "wavelet": scale_features.wavelet_names(settings.step_m("force")),
        "emd": scale_features.hilbert_names(settings.step_m("force")),
    }[settings.features]


def feature_names(settings: Settings) -> tuple[str, ...]:
    """The name of each column of a row."""
    names, options = _whole_set(settings), settings.windows
    if unknown := [name for name in (*options.keep, *options.drop) if name not in names]:
        raise RailsiftError(
            f"The {settings.features} set has no feature {unknown[0]}; "
            f"choose from {', '.join(names)}."
        )
    kept = tuple(name for name in names if name in {*(options.keep or names)} - {*options.drop})
    if not kept:
        raise RailsiftError("No feature is left for the learner; shorten windows.drop.")
    return kept


def reads_window_setting(settings: Settings, name: str) -> bool:
    """Whether `windows.<name>` changes the chosen features."""
    has_spectrum = settings.features in _SPECTRAL_SETS
    can_detrend = settings.features not in ("spectral", *_SCALE_SETS)
    return {
        "high_per_m": has_spectrum,
        "band_edges_per_m": has_spectrum,
        "detrend": can_detrend,
        "low_per_m": has_spectrum or (can_detrend and settings.windows.detrend),
    }.get(name, True)


def without_subset(settings: Settings) -> Settings:
    return settings.changed({"windows": {"keep": (), "drop": ()}})


def subset(rows: Floats, settings: Settings) -> Floats:
    """From rows of a whole feature set, the columns of `feature_names`."""
    names, kept = _whole_set(settings), feature_names(settings)
    return rows if kept == names else rows.T[[names.index(name) for name in kept]].T


def window_samples(settings: Settings, step_m: float) -> int:
    length_m = settings.windows.length_m
    if round(length_m / step_m) < _SHORTEST_WINDOW:
        raise RailsiftError(
            f"A window of {length_m:g} m holds under {_SHORTEST_WINDOW} samples of "
            f"{step_m:g} m; raise windows.length_m."
        )
    return round(length_m / step_m)


def reach_m(settings: Settings) -> float:
    """How far on either side a sample's score depends on the signal."""
    options, spectral = settings.windows, settings.features in _SPECTRAL_SETS
    reach = options.length_m
    if settings.features == "wavelet":
        return reach + scale_features.WAVELET_REACH_M
    if settings.features == "emd":
        return reach + scale_features.EMD_REACH_M
    if spectral or options.detrend:
        reach += bandpass.high_pass_reach_m(options.low_per_m)
    if spectral:
        reach += bandpass.low_pass_reach_m(options.high_per_m)
    return reach


def training_rows(tile: DistanceSignal, settings: Settings, wanted: Mask) -> Floats:
    """The rows of the usable windows whose centre sample is `wanted`, channel after channel."""
    windows = Windows.on(tile, settings)
    stretches = []
    for channel, centres in enumerate(wanted[:, windows.centres]):
        rows, usable = windows.describe(channel)
        # Copying whole stretches is several times faster than picking rows.
        edges = np.flatnonzero(np.diff(usable & centres, prepend=False, append=False))
        stretches += np.split(rows.T, edges, axis=1)[1::2]
    return np.hstack(stretches or [rows.T[:, :0]]).T


def collect_rows(track: TrainingTrack, settings: Settings) -> Floats:
    """The rows of all the training track, thinned evenly past a million to keep memory flat."""
    kept: list[Floats] = []
    stride, seen = 1, 0
    for rows in map_on_cores(lambda tile: training_rows(tile[0], settings, tile[1]), track):
        kept.append(rows[-seen % stride :: stride].copy(order="K"))
        seen += len(rows)
        if seen > _MOST_ROWS * stride:
            kept, stride = [np.concatenate(kept)[::2].copy(order="K")], 2 * stride
    return np.concatenate(kept or [np.empty((0, 0))])


@dataclass(frozen=True)
class Windows:
    """The whole windows of a tile. Each starts at a multiple of `hop` on the run's grid."""

    tile: DistanceSignal
    settings: Settings
    length: int
    hop: int

    @classmethod
    def on(cls, tile: DistanceSignal, settings: Settings) -> "Windows":
        length = window_samples(settings, tile.step_m)
        return cls(tile, settings, length, max(1, round(length * (1 - settings.windows.overlap))))

    def __len__(self) -> int:
        return window_count(len(self.tile) - self.first, length=self.length, hop=self.hop)

    @property
    def first(self) -> int:
        """The sample of the tile at which the first window starts."""
        return -self.tile.start % self.hop

    @property
    def centres(self) -> slice:
        centre = self.first + self.length // 2
        return slice(centre, centre + len(self) * self.hop, self.hop)

    def describe(self, channel: int) -> tuple[Floats, Mask]:
        """A float32 row for each window, and which are usable. The others are zeros."""
        columns = self._features(channel)
        # A masked sample turns every feature within reach to NaN, so one feature is enough to test:
        # any that comes through the widest filter.
        widest_reaching = {
            "space": "mean",
            "spectral": "spectral_centroid",
            "mixed": "spectral_centroid",
        }
        name = widest_reaching.get(self.settings.features)
        usable = ~np.isnan(columns[_whole_set(self.settings).index(name) if name else -1])
        columns[:, np.flatnonzero(~usable)] = 0
        return subset(columns.T, self.settings), usable

    def spread(self, scores: Floats) -> Floats:
        """Hold each window's score over the `hop` samples at its centre; NaN beyond them."""
        by_sample = np.full(len(self.tile), np.nan, np.float32)
        start = self.centres.start - self.hop // 2
        by_sample[start : start + len(self) * self.hop] = np.repeat(scores, self.hop)
        return by_sample

    def _features(self, channel: int) -> Floats:
        """A row for each feature, since the learners' kernels read one feature at a time."""
        tile, options, chosen = self.tile, self.settings.windows, self.settings.features
        signal = tile.values[channel].clip(-LARGEST_VALUE, LARGEST_VALUE)
        signal[~tile.valid[channel]] = np.nan
        layout = {"first": self.first, "length": self.length, "hop": self.hop}
        if chosen == "wavelet":
            return scale_features.wavelet_features(signal, step_m=tile.step_m, **layout)
        if chosen == "emd":
            modes = emd.analytic_modes(signal, start=tile.start, step_m=tile.step_m)
            return scale_features.hilbert_features(modes, step_m=tile.step_m, **layout)
        detrended = signal
        if chosen in _SPECTRAL_SETS or options.detrend:
            detrended = bandpass.high_pass(
                signal, start=tile.start, step_m=tile.step_m, low_per_m=options.low_per_m
            )
        if isinstance(chosen, UserSupplied):
            return user_features.compute_features(
                chosen, detrended[self.first :], length=self.length, hop=self.hop
            )
        columns = np.empty((len(_whole_set(self.settings)), len(self)), np.float32)
        space, spectral = np.split(columns, [0 if chosen == "spectral" else len(SPACE_NAMES)])
        if len(space):
            source = detrended if options.detrend else signal
            space_features(source[self.first :], length=self.length, hop=self.hop, out=space)
        if len(spectral):
            passed = bandpass.low_pass(detrended, step_m=tile.step_m, high_per_m=options.high_per_m)
            spectral_features(
                passed[self.first :],
                length=self.length,
                hop=self.hop,
                step_m=tile.step_m,
                band_edges_per_m=options.band_edges_per_m,
                out=spectral,
            )
        return columns
