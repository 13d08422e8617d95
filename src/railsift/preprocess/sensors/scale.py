"""Check each channel's unit, gain and range over the whole run.

A static load that no wheel has is refused. A level that is merely unlikely raises a doubt. Each
`_describe` function returns the cause of one doubt, to follow the channel's name, or None.
"""

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.errors import RailsiftError
from railsift.core.findings import Finding
from railsift.core.recording import Quantity, Recording
from railsift.core.remedies import option, setting
from railsift.preprocess.sensors.sections import SECTION_M, Records
from railsift.preprocess.sensors.state import Limits

_LIGHTEST_KN, _HEAVIEST_KN = 18.0, 220.0
"""An empty wagon's wheel carries about 20 kN, and one of a 40 t heavy-haul axle 196 kN."""
_FULL_SIZE_KN = 80.0
"""The static load of the wheel that the ordinary vibration level belongs to."""
_STATED_MARGIN = 1.4
"""A stated load admits measured ones within this factor, which leaves room for curves."""
_QUIETEST_DB: dict[Quantity, float] = {"force": -23.0, "acceleration": -26.0}
"""The smoothest simulated rail is about 15 dB under an ordinary one. An accelerometer gets more
room, since it may sit on a resilient mount."""
_REFUSED_AFTER_M, _LEAST_M = 1000.0, 15.0
"""A wrong load is refused once it has lasted the first distance or, when the run ends,
the second."""
_DOUBTED_AFTER_M, _LEAST_DOUBTED_M = 2000.0, 30.0
"""The same for doubts. While a run goes on, one curve or one rough stretch must not raise one."""
_UNEVEN_LOAD = 1.8
"""A curve that moves a quarter of the load to the outer wheel gives 1.67."""
_UNEVEN_ON_A_RAIL_DB, _UNEVEN_ACROSS_DB = 5.0, 12.0
"""Wheels on one rail ride the same roughness, while the two rails may differ."""
_UNLIKELY_DB = 15.0
"""The varied simulated runs lie within 12 dB of an ordinary wheel, and g for m/s2 is 20 dB."""
_UNKNOWN_SPEED_DB = 3.0
"""Without time a wheel is compared with one at 90 km/h. Simulated runs at 270 km/h are up to 17 dB
above that, so this much more is allowed."""
_BARELY_LIVE_DB = 7.0
"""A force this near to the quietest level is quieter than the smoothest simulated rail."""
_FLAT_SHARE, _FLAT_DB = 0.55, -7.0
"""The healthy simulated runs whose band is mostly flat are all 4 dB or more above this level."""
_LEAST_HEADROOM = 6.0
"""The detector's threshold lies near this many standard deviations of healthy vibration, so a
defect that is clipped below it may not stand out."""
_GRAVITY_MPS2 = 9.81


def choose_limits(quantity: Quantity, nominal_load_kn: float) -> Limits:
    """Return the limits for a recording of this quantity.

    The nominal load widens the range of accepted loads. Its default lies well within that range, so
    only a load that the user has really stated has any effect.
    """
    lightest_kn = min(_LIGHTEST_KN, nominal_load_kn / _STATED_MARGIN)
    heaviest_kn = max(_HEAVIEST_KN, nominal_load_kn * _STATED_MARGIN)
    quietest_db = _QUIETEST_DB[quantity]
    if quantity == "force" and nominal_load_kn < _LIGHTEST_KN:  # So light a wheel vibrates less.
        quietest_db += 20 * float(np.log10(nominal_load_kn / _FULL_SIZE_KN))
    return Limits(quantity == "force", quietest_db, lightest_kn, heaviest_kn, nominal_load_kn)


def check_loads(recording: Recording, wheels: Records, limits: Limits, *, ended: bool) -> None:
    """Refuse a run on which a live wheel has carried an impossible load from the start."""
    loaded, usual_kn = wheels["loaded"], np.abs(wheels["load_kn"])
    typical_kn = limits.nominal_kn * 10 ** (wheels["loaded_db"] / np.maximum(loaded, 1) / 20)
    wrong = (typical_kn < limits.lightest_kn) | (typical_kn > limits.heaviest_kn)
    wrong &= loaded * SECTION_M >= (_LEAST_M if ended else _REFUSED_AFTER_M)
    # In a force without its static load, only the curves seem loaded.
    wrong &= loaded > 0.75 * wheels["sound"]
    # A channel that has also shown a clearly plausible load is faulty in part, and masked there.
    wrong &= (usual_kn < 1.4 * limits.lightest_kn) | (usual_kn > limits.heaviest_kn / 1.4)
    if not wrong.any():
        return
    index = int(wrong.argmax())
    name, load_kn = recording.channels[index].name, typical_kn[index]
    figure = f"{load_kn:,.0f}" if load_kn >= 100 else f"{load_kn:.2g}"
    raise RailsiftError(
        f"{name} in {recording.name} carries a static load of {figure} kN, and a wheel has "
        f"{limits.lightest_kn:.3g} to {limits.heaviest_kn:.0f}; give its true unit with "
        f"{option('signal', name + ':UNIT')}, or if that load is right, state it with "
        f"{setting('severity.nominal_load_kn', 'LOAD')}."
    )


def doubts(
    recording: Recording, wheels: Records, ranges: Floats, limits: Limits, *, ended: bool
) -> list[Finding]:
    """Return the doubts about the channels' scale, at most one for each channel.

    `ranges` holds the two values at which each channel clips, or NaN where it has not.
    """
    counted = wheels["sound"] * SECTION_M >= (_LEAST_DOUBTED_M if ended else _DOUBTED_AFTER_M)
    channels = [
        channel
        for channel, is_counted in zip(recording.channels, counted, strict=True)
        if is_counted
    ]
    wheels, ranges = wheels[counted], ranges[counted]
    level_db, mean = wheels["sound_db"] / wheels["sound"], wheels["sound_mean"] / wheels["sound"]
    # The allowance for a slow logger excuses a quiet wheel, and must not make a wheel seem loud.
    excess_db = level_db - wheels["sound_allowance_db"] / wheels["sound"]
    if not recording.rate_hz:
        excess_db -= _UNKNOWN_SPEED_DB
    load_kn = np.where(wheels["load_kn"] != 0, np.abs(mean), np.nan)
    rails = np.array([channel.rail for channel in channels])
    findings = []
    for index, channel in enumerate(channels):
        others = np.arange(len(channels)) != index
        on_its_rail = others & (rails == channel.rail) & (channel.rail != "unknown")
        peers, allowed_db = others, _UNEVEN_ACROSS_DB
        if on_its_rail.any():
            peers, allowed_db = on_its_rail, _UNEVEN_ON_A_RAIL_DB
        loaded = others & np.isfinite(load_kn)
        if loaded.any() and np.isfinite(load_kn[index]):
            cause = _describe_uneven_load(load_kn[index], float(np.median(load_kn[loaded])))
        else:
            cause = _describe_uneven_level(wheels, index, peers, allowed_db)
        cause = _describe_early_gain(wheels[index]) or cause
        cause = cause or _describe_unlikely_level(
            level_db[index], excess_db[index], mean[index], limits
        )
        cause = cause or _describe_noise(wheels[index])
        cause = cause or _describe_narrow_range(wheels[index], ranges[index])
        if cause:
            text = f"{channel.name} {cause} Its defects may be missed or wrongly graded."
            figures = {"level_db": round(level_db[index], 1), "mean": round(mean[index], 2)}
            findings.append(Finding("scale", text, channel.name, figures, doubt=True))
    return findings


def _describe_early_gain(wheel: np.void) -> str | None:
    if not wheel["misgained"]:
        return None
    length_m = wheel["misgained"] * SECTION_M
    ratio = _format_ratio(-wheel["step_db"])
    return (
        f"vibrated {ratio} over its first {length_m:,.0f} m than after them, "
        "at all frequencies alike; its gain was probably wrong there."
    )


def _describe_uneven_load(load_kn: float, others_kn: float) -> str | None:
    if 1 / _UNEVEN_LOAD < load_kn / others_kn < _UNEVEN_LOAD:
        return None
    return (
        f"carries {load_kn:.0f} kN, against {others_kn:.0f} kN on the other wheels; check its unit "
        "and calibration."
    )


def _describe_uneven_level(
    wheels: Records, index: int, peers: Mask, allowed_db: float
) -> str | None:
    """Compare a wheel's vibration with that of its `peers`.

    Only a difference that is alike at all frequencies counts, since a flat's impacts or a polygonal
    wheel's tone also raise the level.
    """
    if not peers.any():
        return None
    level_db, treble_db, impulsive = (
        wheels[tally] / wheels["sound"] for tally in ("sound_db", "sound_treble_db", "impulsive")
    )
    excess_db, treble_excess_db, more_impulsive = (
        by_wheel[index] - np.median(by_wheel[peers])
        for by_wheel in (level_db, treble_db, impulsive)
    )
    is_alike = abs(treble_excess_db - excess_db) < abs(excess_db) / 2 and abs(more_impulsive) < 0.25
    # Of two wheels that disagree, the one that agrees with most of the train is not blamed.
    stands_out = abs(level_db[index] - np.median(level_db)) > abs(excess_db) / 4
    if abs(excess_db) < allowed_db or not (is_alike and stands_out):
        return None
    ratio = _format_ratio(excess_db)
    return f"vibrates {ratio} than the other wheels; check its unit and calibration."


def _describe_noise(wheel: np.void) -> str | None:
    if (
        wheel["flat"] < _FLAT_SHARE * wheel["sound"]
        or wheel["sound_db"] > _FLAT_DB * wheel["sound"]
    ):
        return None
    return "is quiet and lacks a wheel's resonance, as noise does; check that the sensor works."


def _describe_narrow_range(wheel: np.void, clips_at: Floats) -> str | None:
    deviation = np.exp(wheel["sound_log_deviation"] / wheel["sound"])
    headroom = np.abs(clips_at - wheel["sound_mean"] / wheel["sound"]) / deviation
    # A force of zero is a wheel in the air, and not the end of the sensor's range.
    narrow = clips_at[(headroom < _LEAST_HEADROOM) & (clips_at != 0)]
    if not len(narrow):
        return None
    values = " and ".join(f"{value:.4g}" for value in narrow)
    return f"clips at {values}, hardly beyond healthy vibration; widen the logger's range."


def _describe_unlikely_level(
    level_db: float, excess_db: float, mean: float, limits: Limits
) -> str | None:
    """Compare a wheel with an ordinary one: by `level_db` if quiet, and by `excess_db` if loud."""
    is_loud = excess_db > _UNLIKELY_DB
    if limits.is_force:
        # A static load vouches for the unit, so then only a near silence is in doubt.
        is_loud = is_loud and abs(mean) < limits.lightest_kn
        if not is_loud and level_db > limits.quietest_db + _BARELY_LIVE_DB:
            return None
        suspect = "check that the sensor works, and its unit"
    elif abs(abs(mean) / _GRAVITY_MPS2**2 - 1) < 0.05:
        return f"has a mean of {mean:.0f} m/s2, as gravity has in m/s2 read as g; check its unit."
    elif is_loud:
        suspect = "it may be in m/s2 and read as g"
    elif level_db < -_UNLIKELY_DB:
        suspect = "it may be in g and read as m/s2, be dead, or not sit on an axle box"
    else:
        return None
    ratio = _format_ratio(excess_db if is_loud else level_db)
    return f"vibrates {ratio} than an ordinary wheel at this speed; {suspect}."


def _format_ratio(level_db: float) -> str:
    return f"about {10 ** (abs(level_db) / 20):.0f} times {'more' if level_db > 0 else 'less'}"
