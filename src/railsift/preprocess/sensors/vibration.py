"""The rules on a channel's vibration: a dead or replaying sensor, and a step in its gain.

A channel enters and leaves a fault by Page's cumulative sum (CUSUM) test (Biometrika 41, 1954). The
test runs forwards from the first suspect section, so a fault is masked from where it began.

Levels are as in `window`. The margins were set on the simulator's varied runs from 20 to 300 km/h,
on rail from rough down to very smooth.
"""

import numpy as np

from railsift.core.distance_signal import Flag
from railsift.core.kernels import subroutine
from railsift.preprocess.sensors.sections import SECTION_M, Records
from railsift.preprocess.sensors.state import Limits
from railsift.preprocess.sensors.window import (
    IMPULSIVE_KURTOSIS,
    WAIT,
    WINDOW_SECTIONS,
    Window,
    find_usable_stop,
    measure_window,
)

_BROADBAND, _BAND, _TREBLE, _NOISE = range(4)
"""The places of a `Window`'s four levels in the wheel's `recent_db` and `waiting_db`."""
_RECENT_SECTIONS = 16
"""The recent levels are exponential averages over this many sections, about 25 m."""
_FELL_SILENT_DB = 13.0
"""Healthy track dips this far under its usual level only for a window or two."""
_ROUGHEST_FORCE_DB, _ROUGHEST_ACCELERATION_DB = -2.0, -5.0
"""The usual level counts for no more than this, since rough track may be followed by smooth."""
_SPRUNG_SHARE, _SPRUNG_DB = 0.3, 45.0
"""A sensor above the suspension is live though it is this much quieter than the quietest wheel.
One that falls silent on the way is still held to its own usual level."""
_SPRUNG_LOUDEST_DB, _SPRUNG_SILENT_DB = -12.0, 22.0
"""If it has always been quieter than the first, it may dip by the second, since the little that
reaches its band comes and goes with the sway."""
_HYSTERESIS_DB = 2.0
"""A fault ends at a level this much above the one that began it, so that it does not flicker."""
_NOISE_LIMITED_MPS = 12.5
"""Under 45 km/h, smooth rail can be quieter than a noisy sensor."""
_WHITE_SAMPLES = 150
"""Over fewer samples, as from a slow logger on a fast train, a live wheel can look white by chance.
The number was chosen on simulated acceleration at 500 samples a second."""

_ENTER_DB, _LEAVE_DB = 10.0, 24.0
"""The CUSUM thresholds that begin and end a fault. One click in a dead channel gives 18 dB."""
_LEAVE_GAIN_DB = 72.0
"""The threshold that ends a wrong gain. At a tenth of the gain a joint is as loud as sound track,
so the right level must last for 20 m."""
_EVIDENCE_STEP_DB = 6.0
"""The evidence of one window of white noise, and the most that one live window gives."""
_LONGEST_TEST_SECTIONS = 30
"""Evidence that stays above zero for this long is accepted, which bounds the delay to 48 m."""

_GAIN_SECTIONS, _GAIN_DB, _GAIN_SPREAD_DB = 5, 14.5, 9.0
"""A step in the gain lasts this many sections, is this large, and differs between the bands by
less than this. A tenfold gain is 20 dB, and a level over five sections is good to about 3 dB."""
_TONE_KURTOSIS = 2.3
"""A tone has a kurtosis of 1.5 and random vibration 3, so under this value a tone dominates."""
_ADDED_TONE_DB = 3.0
"""A new tone stands out when it has as much power as the rest of the band."""
_TREBLE_RATE_HZ = 1000.0
"""At a lower sample rate, the treble lies too near the band to be a measure of its own."""


@subroutine
def follow_vibration(
    sections: Records, at: int, window: Window, wheel: np.void, limits: Limits, has_ended: bool
) -> int:
    """Begin or end the wheel's fault at section `at`, if the vibration from there on says so.

    It returns 1 if the state changed, 0 if it did not, and `WAIT` if later sections are needed.
    """
    floor_db, silent_db = limits.quietest_db, _FELL_SILENT_DB
    if wheel["sprung"] > _SPRUNG_SHARE and not limits.is_force:
        floor_db -= _SPRUNG_DB
        silent_db = _SPRUNG_SILENT_DB if wheel["usual_db"] < _SPRUNG_LOUDEST_DB else silent_db
    if wheel["learnt"] >= WINDOW_SECTIONS:
        roughest_db = _ROUGHEST_FORCE_DB if limits.is_force else _ROUGHEST_ACCELERATION_DB
        floor_db = max(floor_db, min(wheel["usual_db"], roughest_db) - silent_db)
    if wheel["fault"] == Flag.NOISE_ONLY.value:
        wheel["floor_db"] = floor_db + _HYSTERESIS_DB
    if wheel["fault"]:
        bounds_db = wheel["floor_db"], wheel["ceiling_db"]
        recovered = _run_cusum(sections, at, window, wheel, bounds_db, has_ended)
        if recovered == 1:
            wheel["fault"] = 0
        return recovered
    failed = _run_cusum(sections, at, window, wheel, (floor_db, np.inf), has_ended)
    if failed == 1:
        # A replayed buffer is `frozen`, and a dead channel is `noise only`. Hum repeats like a
        # buffer, but is silent between its tones once the filters have settled, so the last section
        # decides.
        last = find_usable_stop(sections, at, WINDOW_SECTIONS, True) - 1
        only_repeats = (
            window.repeats and measure_window(sections, last, last + 1).broadband_db > floor_db
        )
        wheel["fault"] = Flag.FROZEN.value if only_repeats else Flag.NOISE_ONLY.value
        wheel["floor_db"], wheel["ceiling_db"] = floor_db + _HYSTERESIS_DB, np.inf
    if failed or wheel["load_kn"] or wheel["learnt"] < _GAIN_SECTIONS:
        return failed
    return _follow_gain(sections, at, window, wheel, has_ended)


@subroutine
def learn_mount(window: Window, wheel: np.void) -> None:
    """Follow how often the signal looks like that of a sensor above the suspension."""
    wheel["sprung"] += (window.is_sprung - wheel["sprung"]) / _RECENT_SECTIONS


@subroutine
def _run_cusum(
    sections: Records,
    at: int,
    window: Window,
    wheel: np.void,
    bounds_db: tuple[float, float],
    has_ended: bool,
) -> int:
    """Test for a change of state at section `at`: a fault's start or, during one, its end.

    Each window's `live_db` is how far its level lies inside `bounds_db`, lowered if it looks like
    noise, hum or a replay. The evidence for the change is summed window by window. The result is 1
    if the sum reaches its threshold, 0 if it falls to zero first, or `WAIT`.
    """
    evidence_db, seeks_fault = 0.0, not wheel["fault"]
    enough_db = _ENTER_DB if seeks_fault else _LEAVE_DB
    if wheel["fault"] == Flag.IMPLAUSIBLE_LEVEL.value:
        enough_db = _LEAVE_GAIN_DB
    for start in range(at, at + _LONGEST_TEST_SECTIONS):
        stop = find_usable_stop(sections, start, WINDOW_SECTIONS, has_ended)
        if stop != start + WINDOW_SECTIONS:
            return WAIT if stop == WAIT else 0
        if start > at:
            window = measure_window(sections, start, stop)
        live_db = min(window.broadband_db - bounds_db[0], bounds_db[1] - window.broadband_db)
        if window.is_pure or window.is_flat:
            live_db -= _EVIDENCE_STEP_DB
        is_white = window.is_white
        if is_white and seeks_fault:
            confirmed = _confirm_white(sections, start, has_ended)
            if confirmed == WAIT:
                return WAIT
            is_white = confirmed == 1 and not _is_noise_limited(sections[start], window, wheel)
        if is_white:
            live_db = min(live_db, -_EVIDENCE_STEP_DB)
        if window.repeats:
            live_db = min(live_db, -3.0 * window.repeats)
        evidence_db += -live_db if seeks_fault else min(live_db, _EVIDENCE_STEP_DB)
        if evidence_db <= 0:
            return 0
        if evidence_db >= enough_db:
            break
    return 1


@subroutine
def _confirm_white(sections: Records, start: int, has_ended: bool) -> int:
    """Test a white window again over enough samples to be sure. Return 1, 0 or `WAIT`."""
    section_samples = sections[start]["stop"] - sections[start]["start"]
    count = min(-(-_WHITE_SAMPLES // section_samples), _LONGEST_TEST_SECTIONS)
    if count <= WINDOW_SECTIONS:
        return 1
    stop = find_usable_stop(sections, start, count, has_ended)
    return WAIT if stop == WAIT else int(measure_window(sections, start, stop).is_white)


@subroutine
def _is_noise_limited(section: np.void, window: Window, wheel: np.void) -> bool:
    """Tell whether a live wheel has merely slowed until its sensor's usual noise covers it.

    The level has then fallen gradually, and the noise is no louder than it was.
    """
    return bool(
        section["speed_mps"] < _NOISE_LIMITED_MPS
        and wheel["learnt"] >= WINDOW_SECTIONS
        and window.broadband_db > wheel["recent_db"][_BROADBAND] - 4
        and window.noise_db < wheel["recent_db"][_NOISE] + 1.5
    )


@subroutine
def _follow_gain(
    sections: Records, at: int, window: Window, wheel: np.void, has_ended: bool
) -> int:
    """Begin a fault if all frequencies step up or down alike, which is what a change of gain does.

    Defects do not: corrugation is a tone, and impacts have a high kurtosis. Of the levels before
    and after the step, the one nearer to an ordinary wheel's is taken to be right. It returns as
    `follow_vibration` does.
    """
    recent_db = wheel["recent_db"]
    sign = np.sign(window.treble_db - recent_db[_TREBLE])
    if abs(window.treble_db - recent_db[_TREBLE]) < _GAIN_DB:
        return 0
    stop = find_usable_stop(sections, at, _GAIN_SECTIONS, has_ended)
    if stop != at + _GAIN_SECTIONS:
        return WAIT if stop == WAIT else 0
    for index in range(at, stop):
        step_db = sign * (measure_window(sections, index, index + 1).treble_db - recent_db[_TREBLE])
        if step_db < _GAIN_DB - 3:
            return 0
    after = measure_window(sections, at, stop)
    steps_db = (
        sign * (after.broadband_db - recent_db[_BROADBAND]),
        sign * (after.band_db - recent_db[_BAND]),
        sign * (after.treble_db - recent_db[_TREBLE]),
    )
    is_large = steps_db[2] > _GAIN_DB and min(steps_db) > _GAIN_DB - 2
    is_alike = is_large and max(steps_db) - min(steps_db) < _GAIN_SPREAD_DB
    if not is_alike or (sign > 0 and _may_be_defect(sections, at, stop, wheel)):
        return 0
    if abs(after.broadband_db) <= abs(recent_db[_BROADBAND]):
        # The earlier gain was the wrong one. That track has been released and cannot be masked, so
        # the step is kept for `scale` to raise a doubt.
        if (
            abs(wheel["sound_db"] / wheel["sound"] - recent_db[_BROADBAND]) < 4
            and not wheel["misgained"]
        ):
            wheel["misgained"], wheel["step_db"] = wheel["sound"], sign * steps_db[2]
        return 0
    # The fault ends when the level has come back across half of a tenfold step.
    halfway_db = recent_db[_BROADBAND] + sign * 10
    wheel["fault"] = Flag.IMPLAUSIBLE_LEVEL.value
    wheel["floor_db"] = halfway_db if sign < 0 else -np.inf
    wheel["ceiling_db"] = halfway_db if sign > 0 else np.inf
    return 1


@subroutine
def _may_be_defect(sections: Records, start: int, stop: int, wheel: np.void) -> bool:
    """Tell whether the track could have caused this rise at all frequencies.

    Impacts are broadband, and so is corrugation that lifts the wheel. A gain leaves the signal's
    character as it was, while impacts raise the kurtosis, and corrugation lowers it or adds a tone.
    """
    if sections[start]["rate_hz"] < _TREBLE_RATE_HZ:
        return True
    if measure_window(sections, start, stop).kurtosis >= IMPULSIVE_KURTOSIS:
        return True
    # The onset itself raises the kurtosis, and would hide a tone.
    settled = measure_window(sections, start + 1, stop)
    tones_before_db = wheel["recent_db"][_BAND] - wheel["recent_db"][_BROADBAND]
    added_tones_db = settled.band_db - settled.broadband_db - tones_before_db
    return bool(settled.kurtosis < _TONE_KURTOSIS or added_tones_db > _ADDED_TONE_DB)


@subroutine
def learn_levels(section: np.void, window: Window, wheel: np.void) -> None:
    """Count a sound section, and update the wheel's recent and usual levels."""
    wheel["sound"] += 1
    wheel["flat"] += window.is_flat
    wheel["impulsive"] += window.kurtosis > IMPULSIVE_KURTOSIS
    wheel["sound_treble_db"] += window.treble_db
    wheel["sound_db"] += window.broadband_db
    wheel["sound_allowance_db"] += window.allowance_db
    wheel["sound_mean"] += section["mean"]
    wheel["sound_log_deviation"] += np.log(max(window.deviation, 1e-20))
    # The window that starts here may reach into a fault. So its levels wait in a ring, and are
    # learnt only once all its sections have proved sound.
    waiting_db = wheel["waiting_db"]
    row = wheel["sound_in_a_row"] % WINDOW_SECTIONS
    waiting_db[row, _BROADBAND], waiting_db[row, _BAND] = window.broadband_db, window.band_db
    waiting_db[row, _TREBLE], waiting_db[row, _NOISE] = window.treble_db, window.noise_db
    wheel["sound_in_a_row"] += 1
    if wheel["sound_in_a_row"] < WINDOW_SECTIONS:
        return
    wheel["learnt"] += 1
    for band in range(4):
        change_db = waiting_db[(row + 1) % WINDOW_SECTIONS, band] - wheel["recent_db"][band]
        if (
            wheel["learnt"] > _RECENT_SECTIONS
        ):  # One impact or lull must not hide a step in the gain.
            change_db = min(max(change_db, -5.0), 5.0)
        wheel["recent_db"][band] += change_db / min(wheel["learnt"], _RECENT_SECTIONS)
    # The usual level falls as fast as the recent one, but rises by only 1 dB in 100 m.
    highest_db = (
        wheel["usual_db"] + SECTION_M / 100 if wheel["learnt"] > _RECENT_SECTIONS else np.inf
    )
    wheel["usual_db"] = min(wheel["recent_db"][_BROADBAND], highest_db)
