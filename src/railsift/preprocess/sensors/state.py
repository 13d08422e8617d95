"""What the sensor checks remember of each channel, and the limits that they hold it to."""

from typing import NamedTuple

import numpy as np

from railsift.preprocess.sensors.window import WINDOW_SECTIONS

LOAD_SWING = 255
"""The verdict on a section in which the wheel's real load swung far, so that nothing is a fault."""

WHEEL = np.dtype(
    [
        # The progress of `liveness.judge`.
        ("judged", "i8"),  # How many of the buffered sections have their verdict.
        ("trailing", "i8"),  # How many sections are still to be masked after a fault,
        ("trailing_fault", "u1"),  # and with which flag.
        # The state of `vibration`.
        ("fault", "u1"),  # The flag of the present fault, or 0.
        ("floor_db", "f8"),  # The fault ends when the level is back between these two.
        ("ceiling_db", "f8"),
        (
            "sprung",
            "f8",
        ),  # The share of the recent windows that looked like a bogie's or a floor's.
        ("learnt", "i8"),  # How many windows have gone into the levels below.
        ("usual_db", "f8"),  # The level of the quieter track, which corrugation hardly raises.
        ("recent_db", "f8", 4),  # The four levels of a `Window`, over the recent track.
        ("sound_in_a_row", "i8"),
        ("waiting_db", "f8", (WINDOW_SECTIONS, 4)),  # The last windows, until they prove sound.
        # The state of `static_load`.
        ("has_load", "?"),  # Whether `load_kn` is known.
        ("load_kn", "f8"),  # The static load, or 0 if the recording has had it removed.
        ("swinging", "?"),
        ("unloaded", "i8"),  # How many live sections in a row carried no load.
        # The tallies for `scale`, over the whole run so far.
        ("sound", "i8"),  # The number of sound sections, and sums over them.
        ("sound_db", "f8"),
        ("sound_treble_db", "f8"),
        ("sound_allowance_db", "f8"),
        ("sound_mean", "f8"),
        ("sound_log_deviation", "f8"),
        ("flat", "i8"),
        ("impulsive", "i8"),
        ("loaded", "i8"),  # The number of live sections that carry a static load in any unit,
        ("loaded_db", "f8"),  # and the sum of its level over the nominal load.
        ("misgained", "i8"),  # The number of sound sections before a step to a more ordinary gain,
        ("step_db", "f8"),  # and the size of that step.
    ],
    align=True,
)
"""One channel's state, as a record that kernels can change in place. It starts as zeros."""


class Limits(NamedTuple):
    """What is plausible for a wheel of this recording."""

    is_force: bool
    quietest_db: float
    """No rolling wheel stays under this level, in dB over an ordinary wheel's."""
    lightest_kn: float
    heaviest_kn: float
    nominal_kn: float
