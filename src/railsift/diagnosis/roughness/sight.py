"""The shortest wavelength that a run shows, and what hides the shorter ones."""

import math
from collections.abc import Sequence

from railsift.core.events import Event
from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.core.remedies import setting
from railsift.diagnosis.shape import Sight
from railsift.diagnosis.shape.roughness import SAMPLES_A_WAVE
from railsift.diagnosis.stage import ScanSetup


def shortest_seen_m(recording: Recording, setup: ScanSetup, seen: Sight, speed_mps: float) -> float:
    """The shortest wavelength that the best channel shows at this speed."""
    spacing_m = speed_mps / recording.rate_hz if recording.rate_hz else seen.spacing_m
    return max(_sampling_limit(recording, setup, spacing_m), _band_limit(setup, seen, speed_mps))[0]


def blind_finding(
    recording: Recording, setup: ScanSetup, seen: Sight, events: Sequence[Event], speed_mps: float
) -> Finding:
    """What the run cannot show at its usual speed."""
    sampling = _sampling_limit(recording, setup, seen.spacing_m)
    band = _band_limit(setup, seen, speed_mps)
    is_contradicted = any(e.kind == "corrugation" and e.wavelength_m < band[0] for e in events)
    is_band_known = bool(setup.settings.bandwidth_hz) or (band[0] > 0 and not is_contradicted)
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


def _sampling_limit(recording: Recording, setup: ScanSetup, spacing_m: float) -> tuple[float, str]:
    if spacing_m > setup.step_m:
        cause = "the sample rate" if recording.rate_hz else "the spacing of the samples"
        return SAMPLES_A_WAVE * spacing_m, cause
    return SAMPLES_A_WAVE * setup.step_m, "the distance grid"


def _band_limit(setup: ScanSetup, seen: Sight, speed_mps: float) -> tuple[float, str]:
    """The wavelength at the edge of the widest sensor's band; zero where that is not known."""
    if not speed_mps > 0:
        return 0.0, "the sensor's band"
    if setup.settings.bandwidth_hz:
        return speed_mps / setup.settings.bandwidth_hz, "the sensor's band"
    # An axle box's own resonances shape its spectrum more than the accelerometer's band does.
    if setup.quantity != "force" or math.isnan(seen.filter_hz):
        return 0.0, "the sensor's band"
    return speed_mps / seen.filter_hz, "the sensor's apparent band"
