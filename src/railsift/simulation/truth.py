"""What a simulated run really rolls over, for judging what is measured from its recording.

Every table is in the run's own distance, and names the rails as the run does.
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.recording import OTHER_RAIL
from railsift.simulation.arguments import resolve_settings
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.defects import Defect, parse_defects
from railsift.simulation.track.furniture import find_furniture
from railsift.simulation.track.rail import Rail, locate_middle
from railsift.simulation.track.roughness import GRID_M
from railsift.simulation.track.shapes import compute_fade_m

_CHORD_M = 1.0
# The bands' exact centres are 10^(n / 10) m, and these are their customary rounded names.
_BAND_NUMBERS = np.arange(-18, 5)
_BAND_NAMES_M = (
    *(0.016, 0.02, 0.025, 0.0315, 0.04, 0.05, 0.063, 0.08, 0.1, 0.125, 0.16, 0.2),
    *(0.25, 0.315, 0.4, 0.5, 0.63, 0.8, 1.0, 1.25, 1.6, 2.0, 2.5),
)
# A band's filter sees this much rail beyond each end of a range: 12 of the longest band's waves.
_FILTER_MARGIN_M = 30.0
# This much profile is 4 million rows, or about 100 MB.
_LONGEST_RANGE_M = 20_000.0
_FURNITURE_COLUMNS = ["name", "type", "position_m", "end_m", "rail"]
_DEPTH_COLUMNS = [
    *("position_m", "kind", "rail", "extent_m"),
    *("depth_mm", "wheel_path_depth_mm", "nominal_depth_mm"),
]


def list_furniture(settings: Scenario | None = None, **changes: Any) -> pd.DataFrame:
    """List the furniture that a run passes, as a table that serves as a line's assets file.

    Parameters
    ----------
    settings : Scenario, optional
        The run. The default has no furniture.
    **changes
        Changes to the settings, such as ``furniture={"weld_every_m": 108}``.

    Returns
    -------
    pandas.DataFrame
        A row for each item, in the order met: `name`, `type`, `position_m`, `end_m` and `rail`
        (`left`, `right` or `both`). A weld or joint ends where it starts. A structure that the run
        starts or ends on is listed whole.

    Examples
    --------
    >>> from railsift.simulation import list_furniture
    >>> welds = list_furniture(km=0.3, furniture={"weld_every_m": 100})
    >>> welds.groupby(["type", "rail"]).size().to_dict()
    {('weld', 'left'): 3, ('weld', 'right'): 3}
    """
    scenario = resolve_settings(Scenario, settings, changes)
    last_m = scenario.start_m + scenario.direction * scenario.km * 1000
    rows = []
    for item in find_furniture(scenario, *sorted([scenario.start_m, last_m])):
        ends_m = np.sort(scenario.convert_to_run_m(np.array([item.start_m, item.end_m]))).round(3)
        rail = OTHER_RAIL[item.rail] if scenario.reverse and item.rail != "both" else item.rail
        rows.append((item.type, *ends_m, rail))
    table = pd.DataFrame(rows, columns=_FURNITURE_COLUMNS[1:])
    table = table.sort_values("position_m", kind="stable", ignore_index=True)
    return table.assign(name=[f"simulated {row + 1}" for row in table.index])[_FURNITURE_COLUMNS]


def measure_true_profile(
    settings: Scenario | None = None,
    defects: pd.DataFrame | None = None,
    *,
    from_m: float,
    to_m: float,
    rail: str | None = None,
    **changes: Any,
) -> pd.DataFrame:
    """Return the unloaded rail's vertical profile: its roughness, furniture and defects.

    Parameters
    ----------
    settings : Scenario, optional
        The run, as given to `simulate`.
    defects : pandas.DataFrame, optional
        Its defects, as given to `simulate`.
    from_m, to_m : float
        The range, of at most 20 km, in the recording's distance.
    rail : {"left", "right"}, optional
        By default, the first rail that the vehicle measures.
    **changes
        Changes to the settings.

    Returns
    -------
    pandas.DataFrame
        A row for every 5 mm of rail. `position_m` rises, `height_mm` is the steel's surface, and
        `wheel_path_mm` is what excites the wheel: the path of its centre over each defect, plus the
        roughness after the contact filter.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift.simulation import Scenario, measure_true_profile
    >>> squat = {"position_m": 5, "kind": "squat", "depth_mm": 0.5, "length_m": 0.04}
    >>> profile = measure_true_profile(Scenario().quiet(), pd.DataFrame([squat]), from_m=4, to_m=6)
    >>> profile[["height_mm", "wheel_path_mm"]].min().round(1).tolist()
    [-0.5, -0.3]
    """
    scenario, rows = resolve_settings(Scenario, settings, changes), parse_defects(defects)
    rail = scenario.vehicle.rails[0] if rail is None else rail
    if rail not in ("left", "right"):
        raise RailsiftError(f"There is no rail {rail!r}; choose left or right.")
    are_numbers = all(isinstance(end_m, Real) and abs(end_m) < 1e8 for end_m in (from_m, to_m))
    if not (are_numbers and 0 < to_m - from_m <= _LONGEST_RANGE_M):
        raise RailsiftError(
            f"A profile cannot run from {from_m!r} to {to_m!r}; give from_m and to_m in metres, "
            f"rising by at most {_LONGEST_RANGE_M:,.0f}."
        )
    low_m, high_m = np.sort(scenario.convert_to_line_m(np.array([from_m, to_m], float)))
    steel, wheel_path = _build_rails(scenario, rail, rows)
    line_m, height_m = _sample_height(steel, low_m, high_m)
    columns = {
        "position_m": scenario.convert_to_run_m(line_m),
        "height_mm": 1e3 * height_m,
        "wheel_path_mm": 1e3 * _sample_height(wheel_path, low_m, high_m)[1],
    }
    table = pd.DataFrame(columns).sort_values("position_m")
    return table[table["position_m"].between(from_m, to_m)].reset_index(drop=True)


def measure_true_depths(
    settings: Scenario | None = None, defects: pd.DataFrame | None = None, **changes: Any
) -> pd.DataFrame:
    """Measure each defect on the rail, with the roughness and any furniture that lie under it.

    A short defect's depth is the highest less the lowest point against the chord of the metre
    centred on it. Corrugation's is peak to peak: 2 sqrt(2) times the rms in the octave around its
    wavelength, between its fading ends. Hanging sleepers are no shape of the surface, and get NaN.

    Parameters
    ----------
    settings : Scenario, optional
        The run, as given to `simulate`.
    defects : pandas.DataFrame, optional
        Its defects, as given to `simulate`.
    **changes
        Changes to the settings.

    Returns
    -------
    pandas.DataFrame
        A row for each defect, under that defect's index. One with no rail has a row for each
        measured rail. `position_m`, `kind`, `rail` and `extent_m` (of corrugation) place it.
        `depth_mm` is the steel's depth, and `nominal_depth_mm` the one asked for.
        `wheel_path_depth_mm` is the same measure of the wheel centre's path, which is all that a
        sensor on the wheel can know. It is smaller where the wheel bridges a dip.

    Examples
    --------
    A joint of 2 m reaches beyond the metre, so the chord finds only three quarters of it.

    >>> import pandas as pd
    >>> from railsift.simulation import Scenario, measure_true_depths
    >>> joint = {"position_m": 50, "kind": "joint", "depth_mm": 2.0, "length_m": 2.0}
    >>> measure_true_depths(Scenario().quiet(), pd.DataFrame([joint]))["depth_mm"].round(1).tolist()
    [1.5]
    """
    scenario, rows = resolve_settings(Scenario, settings, changes), parse_defects(defects)
    rails = {side: _build_rails(scenario, side, rows) for side in ("left", "right")}
    labels, records = [], []
    for label, defect in zip([] if defects is None else defects.index, rows, strict=True):
        middle_m = locate_middle(scenario, defect)
        extent_m = defect.length_m if defect.kind == "corrugation" else 0.0
        for side in scenario.vehicle.rails if defect.rail == "unknown" else (defect.rail,):
            depths_mm = [1e3 * _measure_depth_m(rail, defect, middle_m) for rail in rails[side]]
            labels.append(label)
            place = (defect.position_m, defect.kind, side, extent_m)
            records.append((*place, *depths_mm, defect.depth_mm))
    return pd.DataFrame(records, index=labels, columns=_DEPTH_COLUMNS)


def measure_true_roughness(
    settings: Scenario | None = None,
    defects: pd.DataFrame | None = None,
    *,
    section_m: float = 100.0,
    **changes: Any,
) -> pd.DataFrame:
    """Measure the third-octave levels of each measured rail, section by section.

    The levels are those of the steel as it was drawn, with its furniture and defects, and not those
    of the spectrum that it was drawn from. No contact filter is applied.

    Parameters
    ----------
    settings : Scenario, optional
        The run, as given to `simulate`.
    defects : pandas.DataFrame, optional
        Its defects, as given to `simulate`.
    section_m : float, default 100
        The length of a section, from 10 to 5,000. The first starts at 0, and the last may be short.
    **changes
        Changes to the settings.

    Returns
    -------
    pandas.DataFrame
        `rail`, `start_m`, `end_m`, `wavelength_m` (0.016 to 2.5) and `level_db`, which is
        20 log10 of the band's rms height over 1 um.

    Examples
    --------
    >>> from railsift.simulation import measure_true_roughness
    >>> levels = measure_true_roughness(km=0.2, track={"roughness": "iso3095", "wander_db": 0})
    >>> levels.query("wavelength_m == 0.1")["level_db"].round().tolist()
    [5.0, 5.0]
    """
    scenario, rows = resolve_settings(Scenario, settings, changes), parse_defects(defects)
    if not (isinstance(section_m, Real) and 10 <= section_m <= 5000):
        raise RailsiftError(f"section_m cannot be {section_m!r}; give 10 to 5,000 metres.")
    run_m = round(scenario.km * 1000 * (1 + scenario.sensor.odometer_error), 3)
    bands_m = 10 ** ((_BAND_NUMBERS[:, None] + np.array([-0.5, 0.5])) / 10)
    records = []
    for side in scenario.vehicle.rails:
        rail = Rail(scenario, side, rows, as_wheel_meets=False)
        for start_m in np.arange(0.0, run_m, section_m):
            ends_m = np.array([start_m, min(start_m + section_m, run_m)])
            low_m, high_m = np.sort(scenario.convert_to_line_m(ends_m))
            with np.errstate(divide="ignore"):  # A perfect rail's level is minus infinity.
                levels_db = 20 * np.log10(_measure_band_rms_m(rail, low_m, high_m, bands_m) / 1e-6)
            records += [
                (side, *ends_m, *band) for band in zip(_BAND_NAMES_M, levels_db, strict=True)
            ]
    return pd.DataFrame(records, columns=["rail", "start_m", "end_m", "wavelength_m", "level_db"])


def _build_rails(scenario: Scenario, side: str, defects: list[Defect]) -> tuple[Rail, Rail]:
    """Return one rail twice: as steel, and as the wheel meets it."""
    return Rail(scenario, side, defects, as_wheel_meets=False), Rail(scenario, side, defects)


def _sample_height(rail: Rail, low_m: float, high_m: float) -> tuple[Floats, Floats]:
    """Return the line's grid over a range and a little beyond, and the rail's height on it."""
    surface = rail.build_surface(low_m, high_m)
    line_m = surface.start_m + GRID_M * np.arange(len(surface.height_m))
    return line_m, surface.height_m.astype(float)


def _measure_depth_m(rail: Rail, defect: Defect, middle_m: float) -> float:
    if defect.kind == "hanging_sleeper":
        return np.nan
    if defect.kind == "corrugation":
        half_m = defect.length_m / 2 - compute_fade_m(defect.length_m)
        octave_m = defect.wavelength_m * np.sqrt([[0.5, 2.0]])
        rms_m = _measure_band_rms_m(rail, middle_m - half_m, middle_m + half_m, octave_m)[0]
        return float(2 * np.sqrt(2) * rms_m)
    ends_m = np.array([middle_m - _CHORD_M / 2, middle_m + _CHORD_M / 2])
    line_m, height_m = _sample_height(rail, *ends_m)
    chord_m = np.interp(line_m, ends_m, np.interp(ends_m, line_m, height_m))
    under_chord = (line_m > ends_m[0]) & (line_m < ends_m[1])
    # The chord touches the rail at its ends, so zero is among the offsets.
    return float(np.ptp(np.append((height_m - chord_m)[under_chord], 0.0)))


def _measure_band_rms_m(rail: Rail, low_m: float, high_m: float, bands_m: Floats) -> Floats:
    """Return the rms height over a range, in each (shortest, longest) row of wavelengths."""
    line_m, height_m = _sample_height(rail, low_m - _FILTER_MARGIN_M, high_m + _FILTER_MARGIN_M)
    # Long waves are a thousand times higher than short ones. Tapering the margins smoothly to zero
    # keeps them from leaking into the bands.
    outside_m = np.maximum(low_m - line_m, line_m - high_m)
    height_m *= np.cos(np.pi / 2 * np.clip(outside_m / _FILTER_MARGIN_M, 0, 1)) ** 2
    length = fft.next_fast_len(len(height_m), True)
    spectrum, cycles_per_m = fft.rfft(height_m, length), fft.rfftfreq(length, GRID_M)
    inside = np.flatnonzero(outside_m <= GRID_M / 2)
    rms_m = []
    for shortest_m, longest_m in bands_m:
        passed = (cycles_per_m >= 1 / longest_m) & (cycles_per_m < 1 / shortest_m)
        rms_m.append(np.sqrt(np.mean(fft.irfft(spectrum * passed, length)[inside] ** 2)))
    return np.array(rms_m)
