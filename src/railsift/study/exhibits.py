"""The signals behind the paper's figures: the run, its spectrogram, defects and false alarms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft

from railsift.core.arrays import Floats
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.settings import Settings
from railsift.dsp.bandpass import high_pass, low_pass
from railsift.dsp.frames import frame_power
from railsift.preprocess.passes import tile_run
from railsift.study import runs

FILTER_HZ = 200.0
_SHOWN_M, _CUT_M = 4.0, 20.0
_CELL_M, _FRAME_M = 6.4, 1.6
_MOST_COLUMNS = 1500
_MOST_PAIRS = 200


@dataclass(frozen=True)
class Specimen:
    """The signal around one place, less its mean; zero where it is masked."""

    offset_m: Floats
    raw: Floats
    filtered: Floats
    """Below `FILTER_HZ`; the same as `raw` if the run has no speed."""
    frequency: Floats
    """In Hz, or in cycles/m if the run has no speed."""
    raw_spectrum: Floats
    filtered_spectrum: Floats


@dataclass(frozen=True)
class Spectrogram:
    position_m: Floats
    per_m: Floats
    level_db: Floats
    """Shape (positions, wavenumbers)."""


@dataclass(frozen=True)
class Exhibits:
    overview: pd.DataFrame
    """The first wheel along the injected run: `position_m`, `speed_kmh`, `low` and `high`."""
    spectrogram: Spectrogram
    """Of the same wheel. Each column is the loudest of the frames that it covers."""
    closeup: Spectrogram
    """Around the largest injection."""
    defects: list[Specimen]
    """For each injection, the waveform that was added."""
    injected: list[Specimen]
    """For each injection, the signal with it."""
    false_alarms: pd.DataFrame
    """The events raised away from any injection, each with the injection most like it."""
    alarms: list[Specimen]


def exhibits_of(
    untouched: Recording,
    injected: Recording,
    truth: pd.DataFrame,
    settings: Settings,
    maxima: pd.DataFrame,
    threshold: float,
) -> Exhibits:
    step_m = settings.step_m(injected.quantity)
    places = runs.wheel_places(injected, truth, step_m)

    false = maxima[maxima["false"] & (maxima["score"] >= threshold)]
    false = false.nlargest(_MOST_PAIRS, "score").reset_index(drop=True)
    before, _ = _cut(untouched, settings, places)
    signals, speeds = _cut(injected, settings, pd.concat([places, false[list(places)]]))
    after = signals[: len(truth)]
    shown = [_specimen(*pair, step_m) for pair in zip(signals, speeds, strict=True)]
    defects = [_specimen(*pair, step_m) for pair in zip(after - before, speeds, strict=False)]

    alarms = shown[len(truth) :]
    likeness = [_likeness(alarm, defects) for alarm in alarms]
    twins = np.array([own.argmax() for own in likeness], int)
    like = truth.iloc[twins][["position_m", "kind", "gain", "shift_octaves"]].add_prefix("like_")
    table = pd.concat([false[["position_m", "rail", "score"]], like.reset_index(drop=True)], axis=1)
    table = table.assign(
        injection=twins,
        correlation=[own.max() for own in likeness],
    )
    largest = int(truth["peak"].argmax())
    power = _power(after[largest], step_m)
    offsets_m = (np.arange(len(power)) + 1) * _FRAME_M / 2 - _CUT_M
    closeup = _spectrogram(
        truth["position_m"].iloc[largest] + injected.direction * offsets_m, power
    )
    overview, spectrogram = _whole_run(injected, settings)
    return Exhibits(overview, spectrogram, closeup, defects, shown[: len(truth)], table, alarms)


def _cut(recording: Recording, settings: Settings, places: pd.DataFrame) -> tuple[Floats, Floats]:
    half = round(_CUT_M / settings.step_m(recording.quantity))
    signals, speeds = np.full((len(places), 2 * half + 1), np.nan), np.full(len(places), np.nan)
    for number, gridded in runs.excerpts(recording, settings, places["sample"], (half, half)):
        channel = places["channel"].iloc[number]
        signals[number] = np.where(gridded.valid[channel], gridded.values[channel], np.nan)
        speeds[number] = gridded.speed_mps[half]
    return signals, speeds


def _specimen(signal: Floats, speed_mps: float, step_m: float) -> Specimen:
    middle, half = len(signal) // 2, round(_SHOWN_M / step_m)
    shown = slice(middle - half, middle + half + 1)
    raw = np.ma.masked_invalid(signal)
    raw = (raw - raw[shown].mean()).filled(0)
    filtered = raw
    if speed_mps > 0:
        filtered = low_pass(raw, step_m=step_m, high_per_m=FILTER_HZ / speed_mps)
    taper = np.hanning(2 * half + 1)
    spectra = np.abs(fft.rfft([raw[shown] * taper, filtered[shown] * taper])) * 2 / taper.sum()
    frequency = fft.rfftfreq(len(taper), step_m) * (speed_mps if speed_mps > 0 else 1)
    offset_m = np.arange(-half, half + 1) * step_m
    return Specimen(offset_m, raw[shown], filtered[shown], frequency, *spectra)


def _likeness(alarm: Specimen, defects: list[Specimen]) -> Floats:
    """Each defect's best correlation with the alarm's middle, both filtered, within a metre.

    It compares slopes, or the long waves of healthy track would decide the match.
    """
    near = np.flatnonzero(np.abs(alarm.offset_m) <= 1)
    shifts = np.lib.stride_tricks.sliding_window_view(
        alarm.filtered[np.abs(alarm.offset_m) <= 2], len(near)
    )
    both = (shifts, np.array([defect.filtered[near] for defect in defects]))
    slopes = [np.diff(rows) for rows in both]
    own, others = (rows / (np.linalg.norm(rows, axis=1)[:, None] + 1e-12) for rows in slopes)
    return np.asarray((others @ own.T).max(axis=1))


def _power(signal: Floats, step_m: float, start: int = 0) -> Floats:
    """Frames half a frame apart, less the last, which runs off the end."""
    length = round(_FRAME_M / step_m)
    dynamic = high_pass(signal.astype(np.float32), start=start, step_m=step_m, low_per_m=0.1)
    return frame_power(dynamic[: len(signal) // length * length], length)[:-1]


def _spectrogram(position_m: Floats, power: Floats) -> Spectrogram:
    per_m = np.arange(power.shape[1]) / _FRAME_M
    return Spectrogram(position_m, per_m, 10 * np.log10(power + 1e-12))


def _whole_run(recording: Recording, settings: Settings) -> tuple[pd.DataFrame, Spectrogram]:
    step_m, parts = settings.step_m(recording.quantity), []
    cell = round(_CELL_M / step_m)
    for tile in tile_run(recording, settings, (0, 2 * cell)):
        first, stop = -(-tile.start // cell), -(-tile.stop // cell)
        if first < stop:
            gridded = tile.signal.between(first * cell, (stop + 1) * cell)
            signal = np.where(gridded.valid[0], gridded.values[0], np.nan)
            cells = signal.reshape(-1, cell)[:-1]
            power = _power(signal, step_m, gridded.start)
            per_cell = round(2 * _CELL_M / _FRAME_M)
            loudest = power[: per_cell * len(cells)].reshape(len(cells), per_cell, -1).max(axis=1)
            along = (np.arange(first, stop), gridded.speed_mps[:-cell:cell].copy())
            parts.append((*along, np.fmin.reduce(cells, 1), np.fmax.reduce(cells, 1), loudest))
    numbers, speed_mps, low, high, power = map(np.concatenate, zip(*parts, strict=True))
    firsts = np.arange(0, len(numbers), -(-len(numbers) // _MOST_COLUMNS))
    position_m = recording.direction * numbers[firsts] * _CELL_M
    columns = {
        "position_m": position_m,
        "speed_kmh": speed_mps[firsts] * KMH_PER_MPS,
        "low": np.fmin.reduceat(low, firsts),
        "high": np.fmax.reduceat(high, firsts),
    }
    return pd.DataFrame(columns), _spectrogram(position_m, np.fmax.reduceat(power, firsts))
