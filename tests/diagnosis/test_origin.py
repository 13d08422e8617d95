import pytest

from railsift.diagnosis.roughness.origin import FrequencyMemory, Origin


@pytest.mark.parametrize(
    ("wavelength_m", "speed_mps", "depth_mm", "expected"),
    [
        (0.30, 30.0, 0.02, Origin.LIKELY_VEHICLE),  # The same 100 Hz at another speed.
        (0.25, 30.0, 0.02, Origin.LIKELY_RAIL),  # The same wavelength.
        (0.25, 25.0, 0.02, Origin.LIKELY_RAIL),  # The same speed, which tells nothing.
        (0.30, 30.0, 0.08, Origin.LIKELY_RAIL),  # Too deep for a resonance.
    ],
)
def test_a_shallow_wave_that_keeps_its_frequency_between_stretches_is_the_vehicles(
    wavelength_m, speed_mps, depth_mm, expected
):
    memory = FrequencyMemory()
    assert memory.revise(Origin.LIKELY_RAIL, 0.25, 25.0, 0.02) is Origin.LIKELY_RAIL
    assert memory.revise(Origin.LIKELY_RAIL, wavelength_m, speed_mps, depth_mm) is expected
