"""The kinds stage: a signature for each candidate, by which its kind is named later."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.impacts.candidates import Candidates, best_wheel
from railsift.diagnosis.kinds import network, shape
from railsift.diagnosis.stage import AlignedTile, add_averaging_reach

REACH_M = add_averaging_reach(shape.REACH_M)

KindScan = tuple[Floats, ...]
"""For each rail, a row of `SIGNATURE` numbers for each of its candidates, in half precision."""


def scan_kinds(aligned: AlignedTile, candidates: tuple[Candidates, ...]) -> KindScan:
    rails = zip(aligned.rails, candidates, strict=True)
    return tuple(_sign_candidates(aligned, *rail) for rail in rails)


def _sign_candidates(aligned: AlignedTile, wheels: list[int], candidates: Candidates) -> Floats:
    """Each candidate is described on the wheel that scored most."""
    track, best, valid = aligned.track, best_wheel(candidates), aligned.track.valid
    signatures = np.zeros((len(candidates), network.SIGNATURE), np.float16)
    for column, wheel in enumerate(wheels):
        chosen = candidates[best == column]
        shapes = shape.shapes(
            track.values[wheel],
            valid[wheel],
            chosen["index"] - track.start,
            np.ascontiguousarray(chosen["speed_mps"]),
            start=track.start,
            step_m=track.step_m,
        )
        signatures[best == column] = network.signatures(shapes)
    return signatures
