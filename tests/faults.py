"""Random faults of the field, put into the channels of a simulated run."""

from dataclasses import dataclass, replace

import numpy as np

from railsift.core.recording import Packet


def held(values, rows):
    values[rows] = values[rows.start]


def stalled(values, rows):
    """Held, and then counting on from there."""
    values[rows.stop :] -= values[rows.stop - 1] - values[rows.start]
    held(values, rows)


def filled(level):
    return lambda values, rows: values.__setitem__(rows, level)


def scaled(factor):
    return lambda values, rows: values.__setitem__(rows, values[rows] * factor)


def stray(by):
    return lambda values, rows: values.__setitem__(rows.start, values[rows.start] + by)


def stepped(by):
    return lambda values, rows: values.__setitem__(
        slice(rows.start, None), values[rows.start :] + by
    )


def restarted(values, rows):
    values[rows.start :] -= values[rows.start]


def wrapped(values, rows):
    values %= max(values[rows.start], 100)


def turned(values, rows):
    values[rows.start :] = 2 * values[rows.start] - values[rows.start :]


def faded(values, rows):
    """To zero and back, each within a tenth of the stretch, as a smoothed speed fails."""
    along = np.linspace(0, 1, rows.stop - rows.start)
    values[rows] *= np.clip(np.abs(along - 0.5) * 10 - 4, 0, 1)


def noisy(values, rows):
    level = np.mean(values)
    values[rows] = level + np.random.default_rng(rows.start).normal(0, 0.3, rows.stop - rows.start)


def humming(values, rows):
    values[rows] = np.mean(values) + 2 * np.sin(np.arange(rows.stop - rows.start) * 2 * np.pi / 50)


FAULTS = {
    "time_s": {
        "missing": filled(np.nan),
        "held": held,
        "stalled": stalled,
        "stray ahead": stray(3600),
        "stray behind": stray(-20),
        "set back": stepped(-7),
    },
    "speed_mps": {
        "missing": filled(np.nan),
        "zero": filled(0),
        "minus one": filled(-1 / 3.6),
        "full scale": filled(655.35 / 3.6),
        "fades": faded,
        "halved": scaled(0.5),
        "negated": scaled(-1),
        "stray": stray(-30),
    },
    "distance_m": {
        "missing": filled(np.nan),
        "zero": filled(0),
        "held": held,
        "stalled": stalled,
        "stray ahead": stray(5000),
        "stray behind": stray(-30),
        "set back": stepped(-40),
        "restarts": restarted,
        "wraps": wrapped,
        "turns": turned,
    },
    "values": {
        "missing": filled(np.nan),
        "zero": filled(0),
        "held": held,
        "noise": noisy,
        "hum": humming,
    },
}
AXES = (
    ("time_s", "speed_mps"),
    ("time_s", "speed_mps"),
    ("time_s", "speed_mps", "distance_m"),
    ("time_s", "distance_m"),
    ("speed_mps", "distance_m"),
    ("distance_m",),
)


@dataclass(frozen=True)
class Spoilt:
    packet: Packet
    faults: list[str]


def spoil(packet, travel_m, seed):
    """A random choice of axes, with one to three faults of 5 to 300 m that do not overlap."""
    rng = np.random.default_rng(seed)
    axes = AXES[rng.integers(len(AXES))]
    sound = replace(packet, distance_m=travel_m)
    fields = {name: getattr(sound, name).copy() for name in ("values", *axes)}
    faults, third_m = [], travel_m[-1] / 3
    for third in sorted(rng.permutation(3)[: rng.integers(1, 4)]):
        length_m = rng.uniform(5, 300)
        start_m = third * third_m + rng.uniform(50, third_m - length_m - 50)
        rows = slice(*map(int, np.searchsorted(travel_m, [start_m, start_m + length_m])))
        name = rng.choice(list(fields))
        kind = rng.choice(list(FAULTS[name]))
        FAULTS[name][kind](fields[name][0] if name == "values" else fields[name], rows)
        faults.append(f"{name} {kind} at {start_m:.0f}+{length_m:.0f} m")
    return Spoilt(Packet(**fields), [", ".join(axes), *faults])
