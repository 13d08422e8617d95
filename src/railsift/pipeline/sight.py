"""The shortest wavelength that a run shows, and what hides the shorter ones."""

import numpy as np

from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS, Recording
from railsift.pipeline.model import Model

_USABLE_SHARE_OF_RATE = 0.4


def sight(recording: Recording, model: Model, speed_mps: float) -> tuple[float, str]:
    """The shortest wavelength that the best channel sees at this speed, and what hides the rest."""
    step_m, rate_hz = model.settings.step_m(recording.quantity), recording.rate_hz
    limits_m = [(step_m / _USABLE_SHARE_OF_RATE, "the distance grid")]
    if rate_hz and speed_mps > 0:
        limits_m.append((speed_mps / (_USABLE_SHARE_OF_RATE * rate_hz), "the sample rate"))
    names = (channel.name for channel in recording.channels)
    band = "the sensor's band" if model.settings.bandwidth_hz else "the sensor's apparent band"
    limits_m.append((float(model.shortest_seen_m(names, np.array([speed_mps]))[0]), band))
    return max(limits_m)


def blind_finding(recording: Recording, model: Model, speed_mps: float) -> Finding:
    shortest_m, cause = sight(recording, model, speed_mps)
    at = f"At the run's usual {speed_mps * KMH_PER_MPS:.0f} km/h, " if speed_mps > 0 else "Here "
    text = (
        f"{at}{cause} hides wavelengths under about {1000 * shortest_m:.0f} mm: shorter "
        "corrugation cannot be seen, and shorter dips only when deep."
    )
    return Finding("blind wavelengths", text, None, {"wavelength_m": shortest_m})
