"""How the train moves: its speed, its halts, and the load that curves move between its wheels."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import KMH_PER_MPS
from railsift.simulation.scenario import Scenario
from railsift.simulation.streams import make_rng

# The speed is planned at knots this far apart, which is short beside any braking distance.
_KNOT_M = 50.0


@dataclass(frozen=True)
class Motion:
    """The train's course as knots, with a steady acceleration between them."""

    time_s: Floats
    travel_m: Floats
    speed_mps: Floats

    def interpolate(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Return the distance and speed at rising times. Beyond the knots the speed holds."""
        speed_mps = np.interp(time_s, self.time_s, self.speed_mps)
        bounds = np.searchsorted(time_s, self.time_s[1:])
        counts = np.diff(bounds, prepend=0, append=len(time_s))
        since_s = time_s - np.repeat(self.time_s, counts)
        mean_mps = (speed_mps + np.repeat(self.speed_mps, counts)) / 2
        return np.repeat(self.travel_m, counts) + since_s * mean_mps, speed_mps


def plan_motion(scenario: Scenario) -> Motion:
    """Head for a new random speed every so often, and brake in time for each halt."""
    speed, end_m = scenario.speed, scenario.km * 1000
    halts_m = np.unique(speed.halts_m)
    stops_m = np.unique([0, *halts_m, end_m])
    midway_m = (stops_m[:-1] + stops_m[1:]) / 2  # The train must move between two halts.
    travel_m = np.unique(np.concatenate([np.arange(0, end_m, _KNOT_M), stops_m, midway_m]).round(3))
    leg = (travel_m // speed.change_every_m).astype(int)
    targets_kmh = make_rng(scenario.seed, "speed").uniform(
        speed.min_kmh, speed.max_kmh, leg[-1] + 1
    )
    halted = np.isin(travel_m, halts_m.round(3))
    squared = np.where(halted, 0, targets_kmh[leg] / KMH_PER_MPS) ** 2
    # By v^2 = u^2 + 2 a s, the square of the speed changes by at most 2 a for each metre. A running
    # minimum forwards applies that limit to speeding up, and one backwards to braking.
    gain = 2 * speed.acceleration_mps2 * travel_m
    speeding_up = np.minimum.accumulate(squared - gain) + gain
    braking = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    speed_mps = np.sqrt(np.maximum(np.minimum(speeding_up, braking), 0))

    # A halt has two knots at one place: the arrival and the departure.
    travel_m, speed_mps = np.repeat(travel_m, 1 + halted), np.repeat(speed_mps, 1 + halted)
    gaps_m, mean_mps = np.diff(travel_m), (speed_mps[:-1] + speed_mps[1:]) / 2
    durations_s = np.divide(
        gaps_m, mean_mps, out=np.full_like(gaps_m, speed.halt_s), where=gaps_m > 0
    )
    return Motion(np.append(0, np.cumsum(durations_s)), travel_m, speed_mps)


def compute_load_transfer(scenario: Scenario, line_m: Floats, speed_mps: Floats) -> Floats:
    """Return the share of the static load that the left wheel gains and the right one loses.

    The cant balances half of the top speed's centrifugal force, so a slow train leans on the inner
    rail. The curvature rises and falls linearly, as in a clothoid transition.
    """
    every_m = scenario.curves.every_m
    knots_m, curvatures = [], []
    for cell in range(int(line_m.min() // every_m), int(line_m.max() // every_m) + 1):
        rng = make_rng(scenario.track_seed, "curve", cell)
        entry, length, curvature = rng.uniform(0, 0.3), rng.uniform(0.1, 0.5), rng.uniform(0.3, 1)
        knots_m.append((cell + entry + np.cumsum([0, 0.08, length, 0.08])) * every_m)
        curvatures.append(np.array([0, curvature, curvature, 0]) * rng.choice([-1, 1]))
    size = scenario.direction * scenario.curves.load_transfer
    cant_deficiency = 2 * (speed_mps * (KMH_PER_MPS / scenario.speed.max_kmh)) ** 2 - 1
    return np.asarray(
        cant_deficiency * np.interp(line_m, np.ravel(knots_m), size * np.ravel(curvatures))
    )
