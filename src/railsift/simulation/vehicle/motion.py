"""How the train moves: its speed, its halts, and the load that curves move between its wheels."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import KMH_PER_MPS
from railsift.simulation.scenario import Scenario
from railsift.simulation.streams import make_rng

_KNOT_M = 50.0


@dataclass(frozen=True)
class Motion:
    """Knots, with a steady acceleration between them and a steady speed outside."""

    time_s: Floats
    travel_m: Floats
    speed_mps: Floats

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The distance travelled and the speed, at rising times."""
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
    aims_kmh = make_rng(scenario.seed, "speed").uniform(speed.min_kmh, speed.max_kmh, leg[-1] + 1)
    halted = np.isin(travel_m, halts_m.round(3))
    squared = np.where(halted, 0, aims_kmh[leg] / KMH_PER_MPS) ** 2
    gain = 2 * speed.acceleration_mps2 * travel_m
    speeding_up = np.minimum.accumulate(squared - gain) + gain
    braking = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    speed_mps = np.sqrt(np.maximum(np.minimum(speeding_up, braking), 0))

    travel_m, speed_mps = np.repeat(travel_m, 1 + halted), np.repeat(speed_mps, 1 + halted)
    gaps_m, mean_mps = np.diff(travel_m), (speed_mps[:-1] + speed_mps[1:]) / 2
    lasts_s = np.divide(gaps_m, mean_mps, out=np.full_like(gaps_m, speed.halt_s), where=gaps_m > 0)
    return Motion(np.append(0, np.cumsum(lasts_s)), travel_m, speed_mps)


def load_moved_left(scenario: Scenario, line_m: Floats, speed_mps: Floats) -> Floats:
    """The share of the static load that the left wheel gains and the right one loses.

    The cant balances half of the top speed's pull, so a slow train leans on the inner rail.
    """
    every_m = scenario.curves.every_m
    knots_m, bends = [], []
    for cell in range(int(line_m.min() // every_m), int(line_m.max() // every_m) + 1):
        rng = make_rng(scenario.track_seed, "curve", cell)
        entry, length, bend = rng.uniform(0, 0.3), rng.uniform(0.1, 0.5), rng.uniform(0.3, 1)
        knots_m.append((cell + entry + np.cumsum([0, 0.08, length, 0.08])) * every_m)
        bends.append(np.array([0, bend, bend, 0]) * rng.choice([-1, 1]))
    size = scenario.direction * scenario.curves.load_transfer
    pull = 2 * (speed_mps * (KMH_PER_MPS / scenario.speed.max_kmh)) ** 2 - 1
    return np.asarray(pull * np.interp(line_m, np.ravel(knots_m), size * np.ravel(bends)))
