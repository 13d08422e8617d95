"""Judge, section by section, whether a live and rightly scaled sensor rolled there.

A rolling wheel vibrates over a broad band, the more the faster it rolls, and a force carries the
wheel's static load. A channel enters and leaves a fault by Page's CUSUM test (Biometrika 41, 1954),
run forwards from the first suspect section, so that a fault is masked from where it began. Sound
signal is therefore held back by a few metres, and only suspect signal for longer.

Levels are in dB over an ordinary wheel's at the same speed. The margins were set on the simulator's
varied runs from 20 to 300 km/h, on rail from rough down to very smooth. The rules share
one file because Numba's cache notices edits to a kernel's own file only.
"""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel
from railsift.preprocess.sensors.sections import BOX_CELLS, CELL_RATE_HZ, SECTION_M, Records

LOAD_SWING = 255
"""The verdict on a section in which the wheel's load itself swung far, and nothing is a fault."""
MARGIN_SECTIONS = 2
"""A verdict reaches back over this many sections, in which the fault may have begun."""

_WINDOW = 3
"""The sections that one level is taken over."""
_RECENT = 16
"""The sections that the recent levels remember, about 25 m."""
_ORDINARY_DB, _ORDINARY_AT_MPS, _DB_PER_DECADE = 7.0, 25.0, 22.0
"""The median band level of the varied runs, re 1 kN or 1 m/s2, and its rise with speed. One law
serves both quantities, because a wheel's unsprung mass is about a tonne."""
_SLOW_LOGGER_HZ, _SLOW_LOGGER_DB = 400.0, 10.0
"""A slower logger loses part of the band, and without time the speed is unknown: expect less."""
_FELL_SILENT_DB = 13.0
"""Healthy track dips this far under its usual level only for a window or two."""
_ROUGHEST_FORCE_DB, _ROUGHEST_ACCELERATION_DB = -2.0, -5.0
"""The usual level counts for no more than this, since rough track may be followed by smooth."""
_ENTER_DB, _LEAVE_DB = 10.0, 24.0
"""The sums of evidence that begin and end a fault. One click in a dead channel gives 18 dB."""
_LEAVE_GAIN_DB = 72.0
"""At a tenth of the gain a joint is as loud as sound track, so the level must last for 20 m."""
_SURE_DB = 6.0
"""What a window of white noise counts for, and the most that a live window does."""
_PURE_DB = 18.0
"""Tones that stand this far over the rest count as evidence. Corrugation is as pure, but leaves
the rest as loud as it was."""
_FLAT_CELLS = 60
"""With fewer cells in a window, above 170 km/h, a live wheel's band is often flat by chance."""
_DROWNED_MPS = 12.5
"""Under 45 km/h, smooth rail can be quieter than a noisy sensor."""
_HYSTERESIS_DB = 2.0
_LONGEST_TEST = 30
_TONE_PENALTY = 4.0
"""The fit of a tone also takes up to 6 dB from a live wheel's resonance, which this gives back."""
_TONE_KURTOSIS, _STEADY_KURTOSIS = 2.3, 4.5
"""Random vibration has a kurtosis of 3, a tone 1.5, and impacts far more."""
_TREBLE_RATE_HZ = 1000.0
_GAIN_SECTIONS, _GAIN_DB, _GAIN_SPREAD_DB = 5, 14.5, 9.0
"""A tenfold gain is 20 dB in every band; a level over five sections is good to about 3 dB."""
_SWING_BEGINS, _SWING_COUNTS = 0.3, 0.55
"""Shares of the static load. Curves move up to the first; under the second, a wheel that unloads
still vibrates enough to pass for live."""
_LARGEST_SWING = 5.0
"""In static loads. It is well over any overload, and well under the 9 of a tenfold gain."""
_LONGEST_SWING = round(110 / SECTION_M)
_SURELY_A_LOAD_KN = 45.0
"""A force that has had its static load removed stays under this in any curve."""
_UNLOADED_SECTIONS = 30
_WAIT = -1

WHEEL = np.dtype(
    [
        ("judged", "i8"),  # How many of the held sections have their verdict.
        ("fault", "u1"),  # The flag of the fault that the vibration shows, and the levels between
        ("floor_db", "f8"),  # which it ends.
        ("ceiling_db", "f8"),
        ("trailing", "i8"),  # The sections still to mask after a fault, and their flag.
        ("trailing_fault", "u1"),
        ("learnt", "i8"),
        ("usual_db", "f8"),  # The level of the quieter track, which corrugation hardly raises.
        ("recent_db", "f8", 4),  # The four levels of a `_Window`, over the recent track.
        ("sound_in_a_row", "i8"),
        ("waiting_db", "f8", (_WINDOW, 4)),  # The last windows' levels, until they prove sound.
        ("has_load", "?"),  # Whether `load_kn` is known. It is 0 if the static load was removed.
        ("load_kn", "f8"),
        ("swinging", "?"),
        ("unloaded", "i8"),  # The live sections in a row that carried no load.
        # The rest are tallies for `pipeline.scale`. These are of the sound sections.
        ("sound", "i8"),
        ("sound_db", "f8"),
        ("sound_treble_db", "f8"),
        ("sound_mean", "f8"),
        ("flat", "i8"),
        ("impulsive", "i8"),
        ("loaded", "i8"),  # The live sections that carry a static load in any unit,
        ("loaded_db", "f8"),  # and its level over the nominal load.
        ("misgained", "i8"),  # The sound sections before a step to a more ordinary gain,
        ("step_db", "f8"),  # and its size.
    ],
    align=True,
)
"""What `judge` keeps of a channel between calls. It starts as zeros."""


class Limits(NamedTuple):
    is_force: bool
    quietest_db: float
    """No rolling wheel stays under this level."""
    lightest_kn: float
    heaviest_kn: float
    nominal_kn: float


class _Window(NamedTuple):
    """The signal over some sections."""

    broadband_db: float
    """The band's level without mains hum or any one tone."""
    band_db: float
    treble_db: float
    """The band level of the white noise that would give the same second differences."""
    noise_db: float
    """The same, re 1 kN or 1 m/s2 and not over an ordinary wheel's."""
    is_white: bool
    is_pure: bool
    """Whether the band is nearly all tones."""
    is_flat: bool
    """Whether the band lacks a wheel's resonance, as filtered noise does."""
    kurtosis: float
    """Of the second differences: 3 for steady vibration, and far more for impacts."""
    repeats: int
    mean: float
    deviation: float


@kernel
def judge(values: Floats, sections: Records, wheels: Records, limits: Limits, ends: bool) -> None:
    """Give each channel's sections their verdicts, as far as those at hand settle them."""
    for channel in range(len(wheels)):
        own, wheel = sections[channel], wheels[channel]
        while wheel["judged"] < len(own):
            count = _judge_next(values[channel], own, wheel, limits, ends)
            if count == _WAIT:
                break
            wheel["judged"] += count


@kernel
def _judge_next(values: Floats, own: Records, wheel: np.void, limits: Limits, ends: bool) -> int:
    """Judge the next section, or a whole swing of the load, and return how many that were.

    If later sections are needed, it returns `_WAIT` and leaves the wheel as it was.
    """
    at = wheel["judged"]
    if not own[at]["rolling"]:
        wheel["trailing"] = wheel["sound_in_a_row"] = 0
        return 1
    swinging = wheel["has_load"] and _departure(own[at], wheel, limits) > _SWING_BEGINS
    if swinging and not wheel["swinging"]:
        count = _swing(values, own, at, wheel, limits, ends)
        if count:
            return count
    stop = _usable_until(own, at, _WINDOW, ends)
    if stop == _WAIT:
        return _WAIT
    fault, is_whole = wheel["fault"], stop == at + _WINDOW
    if stop > at:
        window = _window(own, at, stop)
        shows_load = limits.is_force and not own[at]["frozen"]
        wrong_load = shows_load and _has_wrong_load(own[at], window, wheel, limits)
        if not wrong_load and _follow_vibration(own, at, window, wheel, limits, ends) == _WAIT:
            return _WAIT
        if shows_load and is_whole and (wrong_load or not wheel["fault"]):
            _tally_load(own[at], window, wheel, limits)
        fault = Flag.IMPLAUSIBLE_LEVEL.value if wrong_load else wheel["fault"]
        if fault:
            for earlier in own[_margin_start(own, at) : at]:
                earlier["verdict"] = earlier["verdict"] or fault
            wheel["trailing"], wheel["trailing_fault"] = 1 if wrong_load else _WINDOW, fault
        elif is_whole and not wheel["trailing"]:
            _learn(own[at], window, wheel, limits)
    if not fault and wheel["trailing"]:
        fault = wheel["trailing_fault"]
        wheel["trailing"] -= 1
    if fault or not is_whole:
        wheel["sound_in_a_row"] = 0
    own[at]["verdict"], wheel["swinging"] = fault, swinging
    return 1


@kernel
def _margin_start(own: Records, at: int) -> int:
    """The first section that a verdict on this one reaches back to."""
    start = at
    while start > max(at - MARGIN_SECTIONS, 0) and own[start - 1]["rolling"]:
        start -= 1
    return start


@kernel
def _usable_until(own: Records, at: int, count: int, ends: bool) -> int:
    """The end of the usable sections among `count` from `at` on."""
    for index in range(at, at + count):
        if index == len(own):
            return index if ends else _WAIT
        if own[index]["spoilt"] or not own[index]["rolling"]:
            return index
    return at + count


@kernel
def _window(own: Records, start: int, stop: int) -> _Window:
    samples = cells = total = squares = second = third = fourth = quartic = 0.0
    band = less_60 = less_50 = less_16 = outer = inner = cross = 0.0
    repeats, origin = 0, own[start]["mean"]
    for index in range(start, stop):
        section = own[index]
        count, offset = section["stop"] - section["start"], section["mean"] - origin
        samples += count
        total += count * offset
        squares += section["squares"] + count * offset**2
        second += section["second"]
        third += section["third"]
        fourth += section["fourth"]
        quartic += section["second_quartic"]
        cells += section["cells"]
        band += section["band"]
        less_60 += section["less_60_hz"]
        less_50 += section["less_50_hz"]
        less_16 += section["less_16_hz"]
        outer += section["outer"]
        inner += section["inner"]
        cross += section["cross"]
        repeats += section["repeats"]
    # Subtracting the signal of one mains period earlier cancels hum with all its harmonics, and
    # doubles the power of the rest. Any one tone obeys y[k] + y[k - 2 lag] = c y[k - lag].
    less_tone = outer - cross**2 / max(inner, 1e-30)
    broadband = min(band, min(less_60, less_50, less_16) / 2, _TONE_PENALTY * less_tone)
    rate_hz, speed_mps = own[start]["rate_hz"], own[start]["speed_mps"]
    # The second, third and fourth differences of white noise have 6, 20 and 70 times its variance.
    treble = second / samples / 6 * 2 * CELL_RATE_HZ / (BOX_CELLS * rate_hz)
    # A flat spectrum leaves 1.4 times the band's power after the fit of a tone.
    is_flat = cells >= _FLAT_CELLS and less_tone > 1.1 * band and broadband > 0.7 * band
    is_pure = band > broadband * 10 ** (_PURE_DB / 10)
    broadband, band = broadband / max(cells, 1.0), band / max(cells, 1.0)
    kurtosis = quartic * samples / second**2
    is_white = (
        rate_hz >= _SLOW_LOGGER_HZ
        and kurtosis < _STEADY_KURTOSIS  # A sharp impact has a flat spectrum too.
        and 0.1 * treble < broadband < 1.5 * treble
        and abs(third / second * 6 / 20 - 1) < 0.03 + 0.7 / np.sqrt(samples)
        and fourth * second / third**2 > 1.025  # White noise gives 1.05, and a tone 1.
    )
    ordinary_db = _ORDINARY_DB
    if speed_mps > 0:
        ordinary_db += _DB_PER_DECADE * np.log10(speed_mps / _ORDINARY_AT_MPS)
    if rate_hz < _SLOW_LOGGER_HZ or not speed_mps > 0:
        ordinary_db -= _SLOW_LOGGER_DB
    broadband_db = 10 * np.log10(max(broadband, 1e-20)) - ordinary_db
    noise_db = 10 * np.log10(max(treble, 1e-20))
    # Loud, short corrugation can mimic the rest, but a tone's kurtosis is 1.5.
    is_white &= broadband_db < -3 or kurtosis > 2.5
    return _Window(
        broadband_db,
        10 * np.log10(max(band, 1e-20)) - ordinary_db,
        noise_db - ordinary_db,
        noise_db,
        is_white,
        is_pure,
        is_flat,
        kurtosis,
        repeats,
        origin + total / samples,
        np.sqrt(max(squares / samples - (total / samples) ** 2, 0.0)),
    )


@kernel
def _follow_vibration(
    own: Records, at: int, window: _Window, wheel: np.void, limits: Limits, ends: bool
) -> int:
    """Begin or end the wheel's fault at this section, if the vibration from here on says so."""
    if wheel["fault"]:
        bounds_db = wheel["floor_db"], wheel["ceiling_db"]
        recovered = _cusum(own, at, window, wheel, bounds_db, ends)
        if recovered == 1:
            wheel["fault"] = 0
        return recovered
    floor_db = limits.quietest_db
    if wheel["learnt"] >= _WINDOW:
        roughest_db = _ROUGHEST_FORCE_DB if limits.is_force else _ROUGHEST_ACCELERATION_DB
        floor_db = max(floor_db, min(wheel["usual_db"], roughest_db) - _FELL_SILENT_DB)
    failed = _cusum(own, at, window, wheel, (floor_db, np.inf), ends)
    if failed == 1:
        # Hum repeats too, but is silent between its tones once the filters have settled.
        last = _usable_until(own, at, _WINDOW, True) - 1
        only_repeats = window.repeats and _window(own, last, last + 1).broadband_db > floor_db
        wheel["fault"] = Flag.FROZEN.value if only_repeats else Flag.NOISE_ONLY.value
        wheel["floor_db"], wheel["ceiling_db"] = floor_db + _HYSTERESIS_DB, np.inf
    if failed or wheel["load_kn"] or wheel["learnt"] < _GAIN_SECTIONS:
        return failed
    return _follow_gain(own, at, window, wheel, ends)


@kernel
def _cusum(
    own: Records,
    at: int,
    window: _Window,
    wheel: np.void,
    bounds_db: tuple[float, float],
    ends: bool,
) -> int:
    """1 if the evidence of a fault, or of its end, adds up from here before it falls to nothing."""
    evidence_db, seeks_fault = 0.0, not wheel["fault"]
    enough_db = _ENTER_DB if seeks_fault else _LEAVE_DB
    if wheel["fault"] == Flag.IMPLAUSIBLE_LEVEL.value:
        enough_db = _LEAVE_GAIN_DB
    for start in range(at, at + _LONGEST_TEST):
        stop = _usable_until(own, start, _WINDOW, ends)
        if stop != start + _WINDOW:
            return _WAIT if stop == _WAIT else 0
        if start > at:
            window = _window(own, start, stop)
        live_db = min(window.broadband_db - bounds_db[0], bounds_db[1] - window.broadband_db)
        if window.is_pure or window.is_flat:
            live_db -= _SURE_DB
        if window.is_white and not (seeks_fault and _is_drowned(own[start], window, wheel)):
            live_db = min(live_db, -_SURE_DB)
        if window.repeats:
            live_db = min(live_db, -3.0 * window.repeats)
        evidence_db += -live_db if seeks_fault else min(live_db, _SURE_DB)
        if evidence_db <= 0:
            return 0
        if evidence_db >= enough_db:
            break
    return 1


@kernel
def _is_drowned(section: np.void, window: _Window, wheel: np.void) -> bool:
    """Whether a live wheel has merely slowed until its sensor's usual noise covers it."""
    return bool(
        section["speed_mps"] < _DROWNED_MPS
        and wheel["learnt"] >= _WINDOW
        and window.broadband_db > wheel["recent_db"][0] - 4
        and window.noise_db < wheel["recent_db"][3] + 1.5
    )


@kernel
def _follow_gain(own: Records, at: int, window: _Window, wheel: np.void, ends: bool) -> int:
    """Begin a fault if all frequencies step up or down alike, which no defect makes them do.

    Corrugation is a tone, and impacts have a high kurtosis. Of the levels before and after the
    step, the one nearer to an ordinary wheel's is taken to be right.
    """
    recent_db = wheel["recent_db"]
    sign = np.sign(window.treble_db - recent_db[2])
    if abs(window.treble_db - recent_db[2]) < _GAIN_DB:
        return 0
    stop = _usable_until(own, at, _GAIN_SECTIONS, ends)
    if stop != at + _GAIN_SECTIONS:
        return _WAIT if stop == _WAIT else 0
    for index in range(at, stop):
        step_db = sign * (_window(own, index, index + 1).treble_db - recent_db[2])
        if step_db < _GAIN_DB - 3:
            return 0
    after = _window(own, at, stop)
    steps_db = (
        sign * (after.broadband_db - recent_db[0]),
        sign * (after.band_db - recent_db[1]),
        sign * (after.treble_db - recent_db[2]),
    )
    is_large = steps_db[2] > _GAIN_DB and min(steps_db) > _GAIN_DB - 2
    is_alike = is_large and max(steps_db) - min(steps_db) < _GAIN_SPREAD_DB
    # Corrugation that lifts the wheel is broadband too. Its tone lowers the kurtosis, and only a
    # treble far above the band can tell it from a gain.
    has_treble = own[at]["rate_hz"] >= _TREBLE_RATE_HZ
    is_steady = sign < 0 or (has_treble and _TONE_KURTOSIS < after.kurtosis < _STEADY_KURTOSIS)
    if not (is_alike and is_steady):
        return 0
    if abs(after.broadband_db) <= abs(recent_db[0]):
        # If the whole run so far had the other gain, it is too late to mask it.
        if abs(wheel["sound_db"] / wheel["sound"] - recent_db[0]) < 4 and not wheel["misgained"]:
            wheel["misgained"], wheel["step_db"] = wheel["sound"], sign * steps_db[2]
        return 0
    halfway_db = recent_db[0] + sign * 10
    wheel["fault"] = Flag.IMPLAUSIBLE_LEVEL.value
    wheel["floor_db"] = halfway_db if sign < 0 else -np.inf
    wheel["ceiling_db"] = halfway_db if sign > 0 else np.inf
    return 1


@kernel
def _learn(section: np.void, window: _Window, wheel: np.void, limits: Limits) -> None:
    """Let the wheel's usual levels and load follow a sound section."""
    wheel["sound"] += 1
    wheel["flat"] += window.is_flat
    wheel["impulsive"] += window.kurtosis > _STEADY_KURTOSIS
    wheel["sound_treble_db"] += window.treble_db
    wheel["sound_db"] += window.broadband_db
    wheel["sound_mean"] += section["mean"]
    if limits.is_force and not section["frozen"]:
        _learn_load(section, window, wheel, limits)
    # The levels follow the window that ends here, since the one ahead may reach into a fault.
    waiting_db = wheel["waiting_db"]
    row = wheel["sound_in_a_row"] % _WINDOW
    waiting_db[row, 0], waiting_db[row, 1] = window.broadband_db, window.band_db
    waiting_db[row, 2], waiting_db[row, 3] = window.treble_db, window.noise_db
    wheel["sound_in_a_row"] += 1
    if wheel["sound_in_a_row"] < _WINDOW:
        return
    wheel["learnt"] += 1
    for band in range(4):
        change_db = waiting_db[(row + 1) % _WINDOW, band] - wheel["recent_db"][band]
        if wheel["learnt"] > _RECENT:  # One impact or lull must not hide a step in the gain.
            change_db = min(max(change_db, -5.0), 5.0)
        wheel["recent_db"][band] += change_db / min(wheel["learnt"], _RECENT)
    # The usual level falls as fast as the recent one, but rises by only 1 dB in 100 m.
    highest_db = wheel["usual_db"] + SECTION_M / 100 if wheel["learnt"] > _RECENT else np.inf
    wheel["usual_db"] = min(wheel["recent_db"][0], highest_db)


@kernel
def _carries_load(section: np.void, window: _Window) -> bool:
    """Whether the mean stands as far above the vibration as a static load does, in any unit."""
    least = 200 / section["speed_mps"] if section["speed_mps"] > 0 else 0.0
    return bool(abs(window.mean) > max(least, 2.5) * window.deviation)


@kernel
def _is_plausible(load_kn: float, limits: Limits) -> bool:
    return limits.lightest_kn <= abs(load_kn) <= limits.heaviest_kn


@kernel
def _has_wrong_load(section: np.void, window: _Window, wheel: np.void, limits: Limits) -> bool:
    load_kn, usual_kn = section["mean"], wheel["load_kn"]
    if not wheel["has_load"]:
        return _carries_load(section, window) and not _is_plausible(window.mean, limits)
    if usual_kn == 0:
        return False
    if not 2 / 3 * limits.lightest_kn < abs(load_kn) < 1.5 * limits.heaviest_kn:
        # What seemed a light wheel may have been a curve, in a force without its static load.
        in_doubt = abs(usual_kn) < _SURELY_A_LOAD_KN and wheel["sound"] * SECTION_M < 2000
        return not (in_doubt and not _carries_load(section, window))
    if 1 / 4 < load_kn / usual_kn < 3:
        return False
    # Of two loads that are far apart, the one nearer to the nominal is taken to be right.
    nominal_kn = limits.nominal_kn
    return bool(abs(np.log(abs(load_kn) / nominal_kn)) >= abs(np.log(abs(usual_kn) / nominal_kn)))


@kernel
def _tally_load(section: np.void, window: _Window, wheel: np.void, limits: Limits) -> None:
    """Count a section that would be a live and loaded wheel's in some unit."""
    if window.is_white or not _carries_load(section, window):
        return
    load_db = 20 * np.log10(abs(window.mean) / limits.nominal_kn)
    if window.broadband_db - load_db > limits.quietest_db + 3:
        wheel["loaded"] += 1
        wheel["loaded_db"] += load_db


@kernel
def _learn_load(section: np.void, window: _Window, wheel: np.void, limits: Limits) -> None:
    load_kn, usual_kn = window.mean, wheel["load_kn"]
    carries = _carries_load(section, window)
    is_unloaded = not carries and abs(load_kn) < limits.lightest_kn
    wheel["unloaded"] = wheel["unloaded"] + 1 if is_unloaded else 0
    if wheel["unloaded"] >= _UNLOADED_SECTIONS:
        wheel["has_load"], wheel["load_kn"] = True, 0.0
    elif usual_kn and 1 / 4 < section["mean"] / usual_kn < 3:
        wheel["load_kn"] += (section["mean"] - usual_kn) / 64
    elif _is_plausible(load_kn, limits) and (
        min(abs(load_kn), abs(section["mean"])) > _SURELY_A_LOAD_KN
        or (carries and not wheel["has_load"])
    ):
        wheel["has_load"], wheel["load_kn"] = True, load_kn


@kernel
def _departure(section: np.void, wheel: np.void, limits: Limits) -> float:
    """How far the section's mean is from the usual one, as a share of the static load."""
    usual_kn = wheel["load_kn"]
    return float(abs(section["mean"] - usual_kn) / (abs(usual_kn) or limits.nominal_kn))


@kernel
def _swing(
    values: Floats, own: Records, at: int, wheel: np.void, limits: Limits, ends: bool
) -> int:
    """If the load swings far from here and comes back without a step, mark that as the wheel's own.

    A wheel in the air is silent, and may read exactly zero, so no other rule may judge it.
    Returns the number of sections marked.
    """
    stop, deepest = at, 0.0
    while True:
        if not own[stop]["rolling"]:
            return 0
        if stop + 1 == len(own):
            return 0 if ends else _WAIT
        departure = _departure(own[stop], wheel, limits)
        if stop - at > _LONGEST_SWING or departure > _LARGEST_SWING:
            return 0
        if departure <= _SWING_BEGINS:
            break
        stop, deepest = stop + 1, max(deepest, departure)
    has_plateau = own[at]["frozen"] or own[stop - 1]["frozen"]
    if deepest < _SWING_COUNTS and not has_plateau:
        return 0
    first, last = _margin_start(own, at), stop + own[stop + 1]["rolling"]
    samples = values[own[first]["start"] : own[last]["stop"]]
    per_m = (own[at]["stop"] - own[at]["start"]) / SECTION_M
    depth_kn = max(deepest, 1.0) * (abs(wheel["load_kn"]) or limits.nominal_kn)
    if wheel["fault"] or _has_step(samples, per_m, depth_kn):
        return 0
    for section in own[max(at - 1, first) : stop + 1]:
        section["verdict"] = section["verdict"] or LOAD_SWING
    return stop + 1 - at


@kernel
def _has_step(samples: Floats, per_m: float, depth: float) -> bool:
    """Whether the signal makes most of this change within 0.3 m, and holds it for a metre.

    The suspension cannot move the load that fast, and vibration does not hold it.
    """
    sums = np.zeros(len(samples) + 1)
    for i in range(len(samples)):
        sums[i + 1] = sums[i] + samples[i]
    if not np.isfinite(sums[-1]):
        return True
    near, far = max(round(0.15 * per_m), 1), max(round(per_m), 1)
    for i in range(far, len(samples) - far + 1):
        sudden = (sums[i + near] - 2 * sums[i] + sums[i - near]) / near
        lasting = (sums[i + far] - 2 * sums[i] + sums[i - far]) / far
        if abs(sudden) > 0.5 * depth and abs(lasting) > 0.6 * depth:
            return True
    return False
