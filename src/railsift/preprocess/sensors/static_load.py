"""The rules on the mean of a force channel, which is the wheel's static load.

A sensor's offset or gain changes in a step, and stays. The real load changes smoothly, through the
suspension, and comes back. A recording may also have had its static load removed, which is sound.
The margins were set on the simulator's varied runs.
"""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import subroutine
from railsift.preprocess.sensors.sections import SECTION_M, Records
from railsift.preprocess.sensors.state import LOAD_SWING, Limits
from railsift.preprocess.sensors.window import (
    WAIT,
    Window,
    find_margin_start,
)

SWING_BEGINS = 0.3
"""A swing is a departure by more than this share of the static load, which curves stay under."""
_DEEP_SWING = 0.55
"""A shallower swing needs no mark, since the wheel still vibrates enough to pass for live."""
_LARGEST_SWING = 5.0
"""This many static loads are well over any overload, and well under the 9 of a tenfold gain."""
_LONGEST_SWING = round(110 / SECTION_M)
"""A load that has not come back within this many sections is judged as the sensor's."""
_SURELY_A_LOAD_KN = 45.0
"""A force that has had its static load removed stays under this in any curve."""
_UNLOADED_SECTIONS = 30
"""After this many live sections without a load, 48 m, the static load is taken as removed."""


@subroutine
def _carries_load(section: np.void, window: Window) -> bool:
    """Tell whether the mean stands as far above the vibration as a static load does.

    A ratio does not depend on the unit. Vibration grows with speed, so the ratio asked for falls.
    """
    least_ratio = 200 / section["speed_mps"] if section["speed_mps"] > 0 else 0.0
    return bool(abs(window.mean) > max(least_ratio, 2.5) * window.deviation)


@subroutine
def _is_plausible(load_kn: float, limits: Limits) -> bool:
    return limits.lightest_kn <= abs(load_kn) <= limits.heaviest_kn


@subroutine
def has_wrong_load(section: np.void, window: Window, wheel: np.void, limits: Limits) -> bool:
    """Tell whether the section's mean force is one that this wheel cannot be carrying."""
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


@subroutine
def tally_load(section: np.void, window: Window, wheel: np.void, limits: Limits) -> None:
    """Count a section that would be a live, loaded wheel's in some unit, for
    `scale.check_loads`."""
    if window.is_white or not _carries_load(section, window):
        return
    load_db = 20 * np.log10(abs(window.mean) / limits.nominal_kn)
    if window.broadband_db - load_db > limits.quietest_db + 3:
        wheel["loaded"] += 1
        wheel["loaded_db"] += load_db


@subroutine
def learn_load(section: np.void, window: Window, wheel: np.void, limits: Limits) -> None:
    """Update the wheel's static load from a sound section, or learn that it has been removed."""
    load_kn, usual_kn = window.mean, wheel["load_kn"]
    carries = _carries_load(section, window)
    is_unloaded = not carries and abs(load_kn) < limits.lightest_kn
    wheel["unloaded"] = wheel["unloaded"] + 1 if is_unloaded else 0
    if wheel["unloaded"] >= _UNLOADED_SECTIONS:
        wheel["has_load"], wheel["load_kn"] = True, 0.0
    elif usual_kn and 1 / 4 < section["mean"] / usual_kn < 3:
        # This is an exponential average over 64 sections, about 100 m.
        wheel["load_kn"] += (section["mean"] - usual_kn) / 64
    elif _is_plausible(load_kn, limits) and (
        min(abs(load_kn), abs(section["mean"])) > _SURELY_A_LOAD_KN
        or (carries and not wheel["has_load"])
    ):
        wheel["has_load"], wheel["load_kn"] = True, load_kn


@subroutine
def measure_departure(section: np.void, wheel: np.void, limits: Limits) -> float:
    """Return how far the section's mean is from the usual one, as a share of the static load."""
    usual_kn = wheel["load_kn"]
    return float(abs(section["mean"] - usual_kn) / (abs(usual_kn) or limits.nominal_kn))


@subroutine
def mark_swing(
    values: Floats, sections: Records, at: int, wheel: np.void, limits: Limits, has_ended: bool
) -> int:
    """Mark a swing of the load that starts at `at` as real, if it is smooth and comes back.

    A wheel in the air is silent and may read exactly zero, so no other rule may judge those
    sections. It returns how many it marked, which is 0 if this is no such swing, or `WAIT`.
    """
    stop, deepest = at, 0.0
    while True:
        if not sections[stop]["rolling"]:
            return 0
        if stop + 1 == len(sections):
            return 0 if has_ended else WAIT
        departure = measure_departure(sections[stop], wheel, limits)
        if stop - at > _LONGEST_SWING or departure > _LARGEST_SWING:
            return 0
        if departure <= SWING_BEGINS:
            break
        stop, deepest = stop + 1, max(deepest, departure)
    has_plateau = sections[at]["frozen"] or sections[stop - 1]["frozen"]
    if deepest < _DEEP_SWING and not has_plateau:
        return 0
    first, last = find_margin_start(sections, at), stop + sections[stop + 1]["rolling"]
    samples = values[sections[first]["start"] : sections[last]["stop"]]
    per_m = (sections[at]["stop"] - sections[at]["start"]) / SECTION_M
    depth_kn = max(deepest, 1.0) * (abs(wheel["load_kn"]) or limits.nominal_kn)
    if wheel["fault"] or _has_step(samples, per_m, depth_kn):
        return 0
    for section in sections[max(at - 1, first) : stop + 1]:
        section["verdict"] = section["verdict"] or LOAD_SWING
    return stop + 1 - at


@subroutine
def _has_step(samples: Floats, per_m: float, depth: float) -> bool:
    """Tell whether the signal makes most of the change `depth` within 0.3 m, and holds it for a
    metre.

    That is a sensor's step: the suspension cannot move the load so fast, and vibration does not
    hold it. Both tests compare the means on the two sides of a sample.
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
