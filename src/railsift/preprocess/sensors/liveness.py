"""Judge, section by section, whether a live and rightly scaled sensor rolled there.

A rolling wheel vibrates over a broad band, and a force also carries the wheel's static load. This
module applies the rules for both, which are in `vibration` and `static_load`, and gives each
section its verdict: 0 if it is sound, the `Flag` of its fault, or `LOAD_SWING`.

The rules look ahead, so that a fault is masked from where it began. Sound signal is therefore held
back by a few metres, and only suspect signal for longer.
"""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import Flag
from railsift.core.kernels import folder_kernel, subroutine
from railsift.preprocess.sensors.sections import Records
from railsift.preprocess.sensors.state import Limits
from railsift.preprocess.sensors.static_load import (
    SWING_BEGINS,
    has_wrong_load,
    learn_load,
    mark_swing,
    measure_departure,
    tally_load,
)
from railsift.preprocess.sensors.vibration import follow_vibration, learn_levels, learn_mount
from railsift.preprocess.sensors.window import (
    WAIT,
    WINDOW_SECTIONS,
    find_margin_start,
    find_usable_stop,
    measure_window,
)


@folder_kernel
def judge(
    values: Floats, sections: Records, wheels: Records, limits: Limits, has_ended: bool
) -> None:
    """Give each channel's sections their verdicts, as far as the sections at hand settle them.

    `wheels` holds each channel's state. `has_ended` says that no more sections will come.
    """
    for channel in range(len(wheels)):
        row, wheel = sections[channel], wheels[channel]
        while wheel["judged"] < len(row):
            count = _judge_next(values[channel], row, wheel, limits, has_ended)
            if count == WAIT:
                break
            wheel["judged"] += count


@subroutine
def _judge_next(
    values: Floats, sections: Records, wheel: np.void, limits: Limits, has_ended: bool
) -> int:
    """Judge the next section, or a whole swing of the load, and return how many were judged.

    If later sections are needed first, return `WAIT` and leave the wheel's state as it was.
    """
    at = wheel["judged"]
    if not sections[at]["rolling"]:
        wheel["trailing"] = wheel["sound_in_a_row"] = 0
        return 1
    swinging = wheel["has_load"] and measure_departure(sections[at], wheel, limits) > SWING_BEGINS
    if swinging and not wheel["swinging"]:
        count = mark_swing(values, sections, at, wheel, limits, has_ended)
        if count:
            return count
    stop = find_usable_stop(sections, at, WINDOW_SECTIONS, has_ended)
    if stop == WAIT:
        return WAIT
    fault, is_whole = wheel["fault"], stop == at + WINDOW_SECTIONS
    if stop > at:
        window = measure_window(sections, at, stop)
        shows_load = limits.is_force and not sections[at]["frozen"]
        wrong_load = shows_load and has_wrong_load(sections[at], window, wheel, limits)
        if (
            not wrong_load
            and follow_vibration(sections, at, window, wheel, limits, has_ended) == WAIT
        ):
            return WAIT
        learn_mount(window, wheel)
        if shows_load and is_whole and (wrong_load or not wheel["fault"]):
            tally_load(sections[at], window, wheel, limits)
        fault = Flag.IMPLAUSIBLE_LEVEL.value if wrong_load else wheel["fault"]
        if fault:
            # The fault may have begun just before the window that showed it.
            for earlier in sections[find_margin_start(sections, at) : at]:
                earlier["verdict"] = earlier["verdict"] or fault
            wheel["trailing"], wheel["trailing_fault"] = 1 if wrong_load else WINDOW_SECTIONS, fault
        elif is_whole and not wheel["trailing"]:
            learn_levels(sections[at], window, wheel)
            if shows_load:
                learn_load(sections[at], window, wheel, limits)
    # The last faulty window reaches past its first section, so the rest of it is masked too.
    if not fault and wheel["trailing"]:
        fault = wheel["trailing_fault"]
        wheel["trailing"] -= 1
    if fault or not is_whole:
        wheel["sound_in_a_row"] = 0
    sections[at]["verdict"], wheel["swinging"] = fault, swinging
    return 1
