"""By how much each cell and wavelength passes for corrugation, or for a cluster of impacts.

Corrugation is a wave that both reaches the ISO 3095 curve and lies far above the wavelengths beside
it, so it needs no better track to stand out from. Rough rail is high in every band, and so lacks
the prominence. Bands are taken in pairs, so that a wave on the edge of a band keeps all its power.

The vehicle draws waves too: its wheelset rings, its wheel is out of round, its wiring hums. These
last, so where one of them could be the cause, a wave must also rise above what has lasted.
"""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel
from railsift.diagnosis.roughness.cells import Cells, Rows
from railsift.diagnosis.shape.response.healthy_rail import iso_3095_limit_db
from railsift.diagnosis.shape.ringing import LOUDEST_UM2, LOWEST_MODE_HZ, OWN_DB
from railsift.diagnosis.shape.roughness import BANDS_PER_M
from railsift.diagnosis.wheels.findings import MAINS_HZ

PAIRS_M = 1 / np.sqrt(BANDS_PER_M[:-1] * BANDS_PER_M[1:])
CURVE_DB = iso_3095_limit_db(PAIRS_M).astype(np.float32)
"""Levels in this module are in decibels above this curve."""

SHALLOWEST_MM = 0.01
"""Corrugation is commonly taken to begin at about this depth."""
_SHALLOWEST_LONG_MM, LONG_M = 0.25, 0.48
"""Longer waves must be deeper, since the sleepers put a shallow one there on sound track."""
_SLACK_DB = 2.0
"""A wave may lie this far under the curve, since the fit takes a part of it for resonance."""
_PROMINENCE_DB = 6.5
"""Over the two adjoining bands. With 1 dB less, sound simulated track gave twice the stretches."""
_WANDERING_DB = 5.0
"""A wave whose length wanders spills into the adjoining bands. It is then held against the next
ones, and must stand this much further above them."""
_UNFITTED_DB, _ALONE_DB = 3.0, 5.0
"""Without a fitted response the resonances are still in the signal, so a wave must be this much
more prominent. Its prominence, or its rise, is enough alone if it passes by the second."""
_IMPACTS_KURTOSIS = 5.5
"""Simulated corrugation gives 1.5 to 3, measured up to 4.1, and clusters of impacts over 6."""
_CLUSTER_DB = (0.0, 25.0)
"""A cluster needs the first level, and below the second must also rise above what has lasted."""
_IMPULSIVE_DB = 3.0
"""A high kurtosis is evidence of its own, so a cluster needs to rise this much less than a wave."""
_SAME_SUPPORT_DB, _OTHER_SUPPORT_DB = 1.5, 5.0
"""The fitted resonance of one track strays by about the first, which is 9%. The second is the most
that another support adds to the prominence that is needed, and was chosen on simulated bridges."""
_LEFT_OF_FLAT = 0.1
"""Of a flat's power. Its subtraction leaves less than this, which is then no wave in the rail."""
_MAINS_WITHIN = 0.02
_LEARNING_CELLS = 16
"""At the start of a run, the wheel's own shape may take this long to be found and removed."""
_STEADY_FACTOR = 4.0
"""The measured power of a wheel's own shape stays within this factor of its usual one."""

_BANDS = len(BANDS_PER_M)
_BAND_ROWS = np.arange(_BANDS, dtype=np.int32)[:, None]
_FREQUENCIES = 48
"""Third octaves from 1 Hz, which reach beyond any band at any speed."""
_SPEEDS = 48
"""Sixths of an octave from 1 m/s."""
_FEWEST_SEEN = 10
_FIRST_STEP_DB, _LEAST_STEP_DB = 8.0, 0.04
"""A lasting level soon settles, and then rises by at most 8 dB a kilometre."""


def _level_of_depth(depth_mm: Floats | float) -> Floats:
    """A sine wave's height from peak to peak is 8 ** 0.5 times its rms."""
    return np.asarray(20 * np.log10(1000 * depth_mm / 8**0.5) - CURVE_DB, np.float32)


_FLOOR_DB = np.maximum(
    _level_of_depth(np.where(PAIRS_M > LONG_M, _SHALLOWEST_LONG_MM, SHALLOWEST_MM)), -_SLACK_DB
)
_QUIET_UM2 = (10 ** ((iso_3095_limit_db(1 / BANDS_PER_M) - 6) / 10)).astype(np.float32)
"""Sound rail, 6 dB under the curve."""
_LOUDEST_DB = np.maximum(np.float32(10 * np.log10(LOUDEST_UM2)) - CURVE_DB, _FLOOR_DB)


@dataclass(frozen=True)
class Margins(Rows):
    """By cell and pair of bands; minus infinity where nothing can be told."""

    power: Floats
    """By cell and band: that of `Cells`, with the wheel's own shape told from the rail's."""
    level_db: Floats
    limit_db: Floats
    """The level that the wave, or the cluster, needed."""
    wave_db: Floats
    """By how much it passes the tests of both level and prominence."""
    cluster_db: Floats
    may_be_vehicle: Mask
    """Whether it has lasted, at a frequency at which a vehicle can draw a wave."""


class MarginJudge:
    """Follows one rail, and keeps what has lasted on it."""

    def __init__(self) -> None:
        self._by_frequency = LastingLevels(2 * _FREQUENCIES)
        self._wheel_shape = LastingLevels((1 + 2 * _SPEEDS) * _BANDS, falling=0.25)
        self._support = LastingLevels(1)
        self._known_cells = 0

    def feed(self, cells: Cells) -> Margins:
        power, is_learning = self._without_wheel(cells)
        pairs = power[:, :-1] + np.fmax(power[:, 1:], 0)
        level_db, is_height = _decibels(pairs) - CURVE_DB, cells.is_height[:, None]
        prominence_db = _prominence_as_felt_db(power, cells)
        prominence_db -= self._doubt_support_db(cells)[:, None]

        # Without a speed, what lasts at one wavelength stands in for what lasts at one frequency.
        octave_thirds = np.rint(10 * np.log10(np.fmax(cells.speed_mps, 1))).astype(np.int32)
        slots = np.minimum(octave_thirds, _FREQUENCIES - _BANDS) + _FREQUENCIES * ~cells.is_height
        lasting_db = self._by_frequency.follow(level_db, (slots + _BAND_ROWS[:-1]).T)
        # The rounding of the speed can move a tone into the next pair.
        lasting_db[:, 1:] = np.fmax(lasting_db[:, 1:], lasting_db[:, :-1])
        lasting_db[:, :-1] = np.fmax(lasting_db[:, :-1], lasting_db[:, 1:])
        risen_db = np.fmin(lasting_db, np.inf) + np.float32(OWN_DB)

        is_suspect = _is_vehicles_frequency(cells, power)
        limit_db = np.where(is_suspect, np.minimum(risen_db, _LOUDEST_DB), -np.inf)
        limit_db = np.maximum(limit_db, _FLOOR_DB)
        wave_db = np.minimum(level_db - limit_db, prominence_db)
        if not is_height.all():
            of_motion_db = _judge_motion(power, level_db - risen_db, is_suspect)
            wave_db = np.where(is_height, wave_db, of_motion_db)
        cluster_db, rows = np.full_like(level_db, np.nan), cells.kurtosis > _IMPACTS_KURTOSIS
        needed_db = risen_db[rows] - _IMPULSIVE_DB
        needed_db = np.where(is_height[rows], needed_db.clip(*_CLUSTER_DB), needed_db + OWN_DB)
        cluster_db[rows] = np.where(PAIRS_M < LONG_M, level_db[rows] - needed_db, np.nan)
        turning = cells.turning[rows, :-1] + cells.turning[rows, 1:]
        wave_db[rows] = np.where(pairs[rows] < _LEFT_OF_FLAT * turning, np.nan, wave_db[rows])
        for margin_db in (wave_db, cluster_db):
            margin_db[is_learning] = np.minimum(margin_db[is_learning], 0)
            np.fmax(margin_db, -np.inf, out=margin_db)
        limit_db[rows] = np.where(cluster_db[rows] > wave_db[rows], needed_db, limit_db[rows])
        may_be_vehicle = is_suspect & (level_db < risen_db)
        return Margins(cells.first, power, level_db, limit_db, wave_db, cluster_db, may_be_vehicle)

    def _doubt_support_db(self, cells: Cells) -> Floats:
        """How much more prominent a wave must be where the track's support is not the usual one.

        On a bridge or in a turnout the fit has little track to learn from, and a part of the
        resonance can be left in the shape.
        """
        # On this fine scale, a bridge of some hundred metres hardly moves the usual value.
        resonance_db = 4 * _decibels(cells.resonance_hz)[:, None]
        usual_db = self._support.follow(resonance_db, np.zeros(resonance_db.shape, np.int32))
        apart_db = np.fmax(np.abs(resonance_db - usual_db)[:, 0] - _SAME_SUPPORT_DB, 0)
        return np.asarray(np.minimum(2 * apart_db, _OTHER_SUPPORT_DB))

    def _without_wheel(self, cells: Cells) -> tuple[Floats, Mask]:
        """The power less the wheel's lasting shape, and the cells before that shape is known.

        The average over the wheel's turns also takes out defects that are in step with them, and
        it fails in a block now and then. Both show against what it usually takes out.
        """
        is_seen, turning = ~np.isnan(cells.error), cells.turning
        # The wheel's shape is the same at any speed, but only where it is seen as a height.
        speeds = np.minimum(6 * np.log2(np.fmax(cells.speed_mps, 1)), _SPEEDS - 1).astype(np.int32)
        groups = ~is_seen.T * (1 + speeds + _SPEEDS * cells.is_height.astype(np.int32))
        slots = (_BANDS * groups + _BAND_ROWS).T
        turning_db = np.where(turning > 0, _decibels(turning), np.float32(np.nan))
        usual = np.exp(self._wheel_shape.follow(turning_db, slots) * np.float32(np.log(10) / 10))
        is_impulsive = cells.kurtosis[:, None] > _IMPACTS_KURTOSIS
        in_step = np.where(
            is_seen | is_impulsive, np.fmax(turning - _STEADY_FACTOR * usual, 0), np.float32(0)
        )
        left_in = np.where(turning < usual / _STEADY_FACTOR, _STEADY_FACTOR * usual, np.float32(0))
        # What is left of a band from which the wheel was subtracted must not make a trough.
        power = np.maximum(cells.power + in_step - left_in, np.minimum(cells.power, _QUIET_UM2))
        known = self._known_cells + np.cumsum(~np.isnan(cells.power[:, 0]))
        self._known_cells = int(known.max(initial=self._known_cells))
        return power, known <= _LEARNING_CELLS


class LastingLevels:
    """A slow running median in each of some slots, which needs no history (frugal streaming).

    With steps down of only the share `falling` of those up, it follows a higher quantile.
    """

    def __init__(self, slots: int, *, falling: float = 1.0) -> None:
        self._state, self._falling = np.zeros((slots, 2), np.float32), falling

    def follow(self, levels_db: Floats, slots: Ints) -> Floats:
        """What had lasted in each value's slot before it came; NaN until enough have been seen."""
        by_band = np.ascontiguousarray(levels_db.T), np.ascontiguousarray(slots.T, np.int32)
        return _follow(*by_band, self._state, self._falling).T


@kernel
def _follow(levels_db: Floats, slots: Ints, state: Floats, falling: float) -> Floats:
    lasting_db = np.empty(levels_db.shape, np.float32)
    for cell in range(levels_db.shape[1]):
        for band in range(levels_db.shape[0]):
            slot, level_db = np.uint32(slots[band, cell]), levels_db[band, cell]
            held_db, seen = state[slot, 0], state[slot, 1]
            lasting_db[band, cell] = held_db if seen >= _FEWEST_SEEN else np.nan
            if not np.isnan(level_db):
                # The first value is taken whole, since its step is infinite.
                step_db = max(np.float32(_FIRST_STEP_DB) / seen, np.float32(_LEAST_STEP_DB))
                state[slot, 0] += min(max(level_db - held_db, -falling * step_db), step_db)
                state[slot, 1] += 1
    return lasting_db


def _decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + np.float32(1e-20)))


def _prominence_db(power: Floats) -> Floats:
    """By how much each pair is more prominent than it needs to be.

    A neighbour that was not sampled is taken to be as high as its opposite.
    """
    padded = np.full((len(power), _BANDS + 4), np.nan, np.float32, "F")
    padded[:, 2:-2] = power
    around = []
    for apart in (0, 1):
        longer = padded[:, 1 - apart : _BANDS - apart]
        shorter = padded[:, 4 + apart : _BANDS + 3 + apart]
        around.append(longer + np.where(np.isnan(shorter), longer, shorter))
    lowest = np.fmin(around[0], around[1] * np.float32(10 ** (_WANDERING_DB / 10)))
    pairs = power[:, :-1] + np.fmax(power[:, 1:], 0)
    return _decibels(pairs / (lowest + np.float32(1e-20))) - np.float32(_PROMINENCE_DB)


def _prominence_as_felt_db(power: Floats, cells: Cells) -> Floats:
    """`_prominence_db`, where a wave that was given back to the rail must be prominent in the whole
    signal too. A flat is broad, but as the speed changes, only some of its bands pass their usual
    level."""
    prominence_db, is_given_back = _prominence_db(power), power > 2 * cells.power
    rows = is_given_back.any(axis=1)
    own_db, whole_db = prominence_db[rows], _prominence_db(cells.power[rows] + cells.turning[rows])
    whole_db[cells.kurtosis[rows] > _IMPACTS_KURTOSIS] = -np.inf  # Impacts are no wave.
    is_given_back = is_given_back[rows, :-1] | is_given_back[rows, 1:]
    prominence_db[rows] = np.where(is_given_back, np.minimum(own_db, whole_db), own_db)
    return prominence_db


def _judge_motion(power: Floats, over_db: Floats, is_suspect: Mask) -> Floats:
    """The margins of a wave in a sensor's own motion, which has no limit to be held against.

    `over_db` is by how much it has risen enough above what has lasted. It passes if it has risen
    and is prominent, or by either alone if that is far clearer.
    """
    # A sprung sensor's motion falls so steeply that only its curvature shows a peak.
    prominence_db = _prominence_db(power * BANDS_PER_M**4) - np.float32(_UNFITTED_DB)
    by_prominence_db = np.where(is_suspect, -np.inf, prominence_db - _ALONE_DB)
    alone_db = np.fmax(by_prominence_db, over_db - _ALONE_DB)
    margin_db = np.fmax(np.minimum(over_db, prominence_db), alone_db)
    return np.where(PAIRS_M < LONG_M, margin_db, np.float32(np.nan))


def _is_vehicles_frequency(cells: Cells, power: Floats) -> Mask:
    """By cell and pair: whether its wave has a frequency at which wheelsets ring or mains hum."""
    per_m = np.where(power[:, 1:] > power[:, :-1], cells.per_m[:, 1:], cells.per_m[:, :-1])
    frequency_hz = per_m * cells.speed_mps[:, None]
    is_suspect = ~(frequency_hz < LOWEST_MODE_HZ)
    for mains_hz in MAINS_HZ:
        if mains_hz < LOWEST_MODE_HZ:
            is_suspect |= np.abs(frequency_hz - mains_hz) < _MAINS_WITHIN * mains_hz
    return is_suspect
