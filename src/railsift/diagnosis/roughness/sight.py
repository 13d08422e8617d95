"""The shortest wavelength that a run shows, and what hides the shorter ones."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import Event
from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.remedies import setting
from railsift.diagnosis.roughness.baseline import usual_at
from railsift.diagnosis.roughness.levels import BANDS_AN_OCTAVE, bands_per_m
from railsift.diagnosis.roughness.stage import RoughnessScan
from railsift.diagnosis.stage import Criteria

# A wave needs two samples, and the filters before and in the resampler need some room above that.
_SAMPLES_A_WAVE = 2.5

# Wheel and track resonate together (P2) at 30 to 100 Hz, and the force falls steeply past that too.
_PAST_RESONANCE_HZ = 140.0
# On 60 simulated sensors, no spectrum fell by over 13 dB an octave within its sensor's band.
_ROLL_OFF_DB_AN_OCTAVE = 16.0
# Taken this far down that fall, the edge was hardly ever below the true -3 dB frequency.
_BAND_EDGE_DB = 8.0

# A run shorter than this could be corrugated from end to end.
_SHORT_RUN_KM = 3.0

NO_BASELINE_NOTE = (
    "The model holds no baseline spectrum, so corrugation is not searched for; train it again."
)


def sight(
    recording: Recording, criteria: Criteria, speed_mps: float, spacing_m: float = math.nan
) -> tuple[float, str]:
    """The shortest wavelength that the best channel shows at this speed, and what hides the rest.

    `spacing_m` is the distance between recorded samples. If it is NaN, the sample rate gives it.
    """
    if math.isnan(spacing_m) and recording.rate_hz:
        spacing_m = speed_mps / recording.rate_hz
    return max(
        _sampling_limit(recording, criteria, spacing_m), _band_limit(recording, criteria, speed_mps)
    )


def blind_finding(
    recording: Recording,
    criteria: Criteria,
    scans: Iterable[RoughnessScan],
    events: Sequence[Event],
    speed_mps: float,
) -> Finding:
    """What the run cannot show at its usual speed. `criteria` are calibrated on this run."""
    spacings_m = np.concatenate([scan.spacings_m for scan in scans])
    spacings_m = spacings_m[spacings_m > 0]
    spacing_m = float(np.median(spacings_m)) if len(spacings_m) else math.nan
    sampling = _sampling_limit(recording, criteria, spacing_m)
    band = _band_limit(recording, criteria, speed_mps)
    is_contradicted = any(e.kind == "corrugation" and e.wavelength_m < band[0] for e in events)
    is_band_known = bool(criteria.settings.bandwidth_hz) or (band[0] > 0 and not is_contradicted)
    shortest_m, cause = max(sampling, band) if is_band_known else sampling

    at = f"At the run's usual {speed_mps * KMH_PER_MPS:.0f} km/h, " if speed_mps > 0 else "Here "
    effect = (
        "shorter corrugation cannot be seen, and shorter dips only when deep"
        if cause == sampling[1]
        else "shorter corrugation and dips show only when deep"
    )
    text = f"{at}{cause} hides wavelengths under about {1000 * shortest_m:.0f} mm: {effect}."
    if not (is_band_known and speed_mps > 0):
        text += " The sensor's own band may hide longer ones"
        text += f"; state it with {setting('bandwidth_hz', 'HZ')}." if speed_mps > 0 else "."
    return Finding("blind wavelengths", text, None, {"wavelength_m": shortest_m})


def note_corrugation_limits(
    criteria: Criteria, run_km: float, unjudged_m: float, *, is_self_calibrated: bool
) -> Iterator[str]:
    """Notes on where corrugation could have gone unseen for want of a baseline spectrum."""
    if run_km < _SHORT_RUN_KM and is_self_calibrated:
        yield (
            "Corrugation is judged against this run's own quietest quarter, so it goes unseen if "
            "nearly all of the run has it; a model of a longer run does not have that limit."
        )
    if not criteria.baselines_db:
        yield NO_BASELINE_NOTE
    elif unjudged_m:
        yield (
            f"{unjudged_m:,.0f} m of rail were searched for short defects but not for "
            "corrugation: too little track was run at their speed to know its usual roughness."
        )


def _sampling_limit(
    recording: Recording, criteria: Criteria, spacing_m: float
) -> tuple[float, str]:
    step_m = criteria.step_m
    if spacing_m > step_m:
        cause = "the sample rate" if recording.rate_hz else "the spacing of the samples"
        return _SAMPLES_A_WAVE * spacing_m, cause
    return _SAMPLES_A_WAVE * step_m, "the distance grid"


def _band_limit(recording: Recording, criteria: Criteria, speed_mps: float) -> tuple[float, str]:
    """The wavelength at the edge of the widest sensor's band; zero where that is not known."""
    if not speed_mps > 0:
        return 0.0, "the sensor's band"
    if criteria.settings.bandwidth_hz:
        return speed_mps / criteria.settings.bandwidth_hz, "the sensor's band"
    # An axle box's own resonances shape its spectrum more than the accelerometer's band does.
    if recording.quantity != "force" or not criteria.baselines_db:
        return 0.0, "the sensor's band"
    bands_hz = speed_mps * bands_per_m(criteria.step_m)
    edges_hz = [
        estimate_band_edge_hz(usual_at(table, np.array([speed_mps]))[0], bands_hz)
        for table in criteria.baselines_db
    ]
    return speed_mps / max(edges_hz), "the sensor's apparent band"


def estimate_band_edge_hz(levels_db: Floats, bands_hz: Floats) -> float:
    """Where a force's third-octave levels start to fall as only a low-pass filter makes them.

    It is infinite if they show no such fall. The spectral density's running minimum is used, so
    that the fall from a peak, such as a polygonal wheel's, does not count.
    """
    floor_db = np.fmin.accumulate(levels_db - 10 * np.log10(bands_hz))
    falls_db = floor_db[:-BANDS_AN_OCTAVE] - floor_db[BANDS_AN_OCTAVE:]
    is_steep = (falls_db >= _ROLL_OFF_DB_AN_OCTAVE) & (
        bands_hz[:-BANDS_AN_OCTAVE] >= _PAST_RESONANCE_HZ
    )
    if not is_steep.any():
        return math.inf
    first = int(is_steep.argmax())
    below_db = floor_db[first] - floor_db[first:]
    return float(np.exp(np.interp(_BAND_EDGE_DB, below_db, np.log(bands_hz[first:]))))
