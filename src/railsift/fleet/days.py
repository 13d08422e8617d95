"""Notice that a file which was scanned as one run is a day of several journeys."""

import numpy as np

from railsift.core.wording import counted
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.journeys.measuring import Measured
from railsift.line.location.route import FIX_COLUMNS
from railsift.preprocess.journeys import Journey
from railsift.preprocess.journeys.turns import SAME_STOP_M, find_returns, find_turns

SHORTEST_M = 200.0
"""A shorter journey, such as a shunting move, cannot be matched to a line."""


def may_have_turned(whole: Measured) -> bool:
    """Whether a run that was measured as one journey shows signs of being several.

    It uses what the scan has kept, so that an ordinary run is not read a second time.
    """
    if any(finding.kind == "reversal" for finding in whole.result.summary.sensor_findings):
        return True
    gaps, textures = whole.result.not_assessed, list(whole.textures.values())
    halts = gaps[gaps["reason"].isin(["halt", "low speed"])]
    places_m = np.sort(whole.direction * (halts["start_m"] + halts["end_m"]).to_numpy(float) / 2)
    places_m = places_m[np.diff(places_m, prepend=-np.inf) > SAME_STOP_M]
    if whole.fixes is not None:
        fixes = whole.fixes[FIX_COLUMNS].to_numpy(float) * [whole.direction, 1, 1]
        if find_returns(fixes.T, list(places_m)).any():
            return True
    stops = [round(place_m * TEXTURE_A_METRE) - textures[0].first for place_m in places_m]
    signal = np.array([texture.values for texture in textures])
    margin = SAME_STOP_M * TEXTURE_A_METRE
    stops = [stop for stop in stops if margin < stop < signal.shape[1] - margin]
    return bool(find_turns(signal, stops, [0.0] * len(stops)))


def describe_left(journey: Measured) -> str:
    """Say that a journey was not added, and what goes with it."""
    summary = journey.result.summary
    doubts = f" It has doubts, which may be why. {' '.join(journey.doubts)}" * bool(journey.doubts)
    return (
        f"{journey.name} is left out: its {summary.km:,.2f} km, with "
        f"{counted(summary.events, 'defect')}, are not on this line.{doubts}"
    )


def describe_short(name: str, journey: Journey) -> str:
    return f"{name} is left out: {journey.length_m:,.0f} m are too few to be found on a line."
