"""A logger's file whose names settle nothing, with the setup and the receiver's file that do."""

from functools import cache

import numpy as np
import pandas as pd
from runs import FOUR_WHEELS, joints, samples_of, simulated

PLACES_M = (200, 450, 650)
SETUP = """
speed = "tacho:km/h"
[vehicle]
name = "Y25"
unsprung_kg = 700
[channels.ai0]
rail = "right"
behind_m = 0
unit = "kN"
[channels.ai1]
rail = "left"
behind_m = 2.5
unit = "kN"
"""


@cache
def logger_table():
    """800 m with three joints under ai1, which trails by 2.5 m on the left rail."""
    run = simulated(joints(*PLACES_M, depth_mm=3), km=0.8, **FOUR_WHEELS)
    packet, places = samples_of(run), [(wheel.rail, wheel.behind_m) for wheel in run.channels]
    ai0, ai1 = (packet.values[places.index(place)] for place in (("right", 0), ("left", 2.5)))
    columns = {"time_s": packet.time_s, "tacho": 3.6 * packet.speed_mps, "ai0": ai0, "ai1": ai1}
    return pd.DataFrame(columns)


def day_table():
    """The same run out and back, with a halt between and a speed that changes its sign."""
    out = logger_table()
    halt = out[:25_000].assign(tacho=0.0)
    day = pd.concat([out, halt, out[::-1].assign(tacho=-out["tacho"])], ignore_index=True)
    return day.assign(time_s=day.index * out["time_s"][1])


def receiver_table():
    """A fix each second, on a line that runs north."""
    logged, time_s = logger_table(), np.arange(0.0, 20)
    travel_m = np.cumsum(logged["tacho"] / 3.6) * logged["time_s"][1]
    time_s = time_s[time_s <= logged["time_s"].max()]
    latitude = 45 + np.interp(time_s, logged["time_s"], travel_m) / 111_132
    return pd.DataFrame({"time_s": time_s, "latitude": latitude, "longitude": 9.0})
