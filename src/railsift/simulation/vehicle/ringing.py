"""Ringing of the wheelset that owes nothing to the rail: a steady part, and bursts."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel
from railsift.core.recording import KMH_PER_MPS
from railsift.simulation.scenario import Scenario
from railsift.simulation.vehicle.motion import Motion

# The slowest burst allowed, at 80 Hz and 1% damping, has decayed by 87 dB after this long.
_LONGEST_BURST_S = 2.0
# The steady ringing draws a new level this often.
_SWELL_S = 0.2


class RingingSource:
    """One wheel's ringing: white noise through a resonator for each mode, and random bursts."""

    def __init__(self, scenario: Scenario, motion: Motion, rng: np.random.Generator) -> None:
        ringing, rate_hz = scenario.ringing, scenario.sensor.rate_hz
        self._ringing, self._rng = ringing, rng
        self._top_mps = scenario.speed.max_kmh / KMH_PER_MPS
        modes_hz = np.array([mode_hz for mode_hz in ringing.modes_hz if mode_hz < rate_hz / 2])
        self._decay = np.exp(2 * np.pi * modes_hz * (1j - ringing.damping) / rate_hz)
        # A resonator turns unit noise into a variance of gain^2 / (2 (1 - |decay|^2)), so this gain
        # gives the modes together the rms that was asked for.
        self._gain = ringing.steady_kn * np.sqrt(2 * (1 - np.abs(self._decay) ** 2) / len(modes_hz))
        self._state = np.zeros_like(self._decay)

        # The bursts' spreads of frequency, size and duration are plausible ones, not measured.
        count = rng.poisson(ringing.bursts_per_km * scenario.km) if len(modes_hz) else 0
        places_m = np.sort(rng.uniform(0, scenario.km * 1000, count))
        self._onsets_s = np.interp(places_m, motion.travel_m, motion.time_s)
        self._frequencies_hz = rng.choice(modes_hz, count) * rng.uniform(0.97, 1.03, count)
        self._sizes_kn = (
            ringing.burst_kn * rng.lognormal(0, 0.4, count) * rng.choice([-1, 1], count)
        )
        sharp = rng.random(count) < ringing.sharp_share
        self._swells_s = np.where(sharp, 0, 0.03 * 10 ** rng.random(count))
        self._swell_times_s = np.arange(0, motion.time_s[-1] + _SWELL_S, _SWELL_S)
        swells_db = ringing.wander_db * rng.spawn(1)[0].standard_normal(len(self._swell_times_s))
        self._swells = 10 ** (swells_db / 20)

    def draw_force_kn(self, time_s: Floats, speed_mps: Floats) -> Floats:
        """Return the ringing at samples that follow on from those of the last call."""
        force_kn = self._rng.standard_normal(len(time_s), np.float32)
        _resonate(force_kn, self._state, self._decay, self._gain)
        force_kn *= np.interp(time_s, self._swell_times_s, self._swells)
        near = np.searchsorted(self._onsets_s, [time_s[0] - _LONGEST_BURST_S, time_s[-1]])
        for burst in range(*near):
            onset_s, swell_s = self._onsets_s[burst], self._swells_s[burst]
            rows = slice(*np.searchsorted(time_s, [onset_s, onset_s + _LONGEST_BURST_S]))
            since_s = time_s[rows] - onset_s
            angle = 2 * np.pi * self._frequencies_hz[burst] * since_s
            if swell_s:
                envelope = np.sin(np.pi * np.minimum(since_s / swell_s, 1)) ** 2
            else:
                envelope = np.exp(-self._ringing.damping * angle)
            force_kn[rows] += self._sizes_kn[burst] * envelope * np.sin(angle)
        force_kn *= speed_mps / self._top_mps
        return force_kn


@kernel
def _resonate(noise: Floats, state: Floats, decay: Floats, gain: Floats) -> None:
    """Replace the noise, in place, with the sum of the resonators that it drives."""
    for sample in range(len(noise)):
        total = 0.0
        for mode in range(len(state)):
            state[mode] = state[mode] * decay[mode] + gain[mode] * noise[sample]
            total += state[mode].imag
        noise[sample] = total
