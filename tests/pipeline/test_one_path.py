"""However a run is cut into packets and tiles, the result is the same."""

from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import FOUR_WHEELS, choose, from_samples, joints, rows_between, samples_of, simulated

import railsift
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.detectors.matched import Matched
from railsift.preprocess.passes import resample_run
from railsift.preprocess.tiles import tiles

SEAMS_M = (500.0, 999.9, 2000.1)
DETECTORS = ["matched", "peak", "ocsvm", "iforest", "lof"]


@cache
def bad_day():
    corrugation = {"kind": "corrugation", "depth_mm": 0.15, "length_m": 70, "wavelength_m": 0.3}
    rough = pd.DataFrame([{"position_m": 2470.0, "rail": "right", **corrugation}])
    run = simulated(
        pd.concat([joints(*SEAMS_M, depth_mm=3.5), rough]),
        **FOUR_WHEELS,
        **{"speed.halts_m": [1500], "speed.acceleration_mps2": 3, "wheels.flat_on": "Q2R_kN"},
    )
    packet = samples_of(run)
    packet.values[0, rows_between(run, 740, 760)] = np.nan
    packet.values[1, rows_between(run, 240, 300)] = 70
    packet.values[:, 30_000] += 80
    return from_samples(run, packet)


@cache
def model_of(detector):
    return railsift.train(bad_day(), **choose(detector))


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize(("packet", "tile_m"), [(997, 500), (123_456, 173.3)])
def test_any_packet_or_tile_size_gives_the_same_result(detector, packet, tile_m):
    whole = railsift.detect(bad_day(), model_of(detector))
    recut = from_samples(bad_day(), samples_of(bad_day()), packet)
    cut = railsift.detect(recut, model_of(detector), tile_m=tile_m)
    pd.testing.assert_frame_equal(cut.events, whole.events, rtol=1e-4)
    pd.testing.assert_frame_equal(cut.not_assessed, whole.not_assessed)
    assert cut.summary.km_assessed == whole.summary.km_assessed
    kinds = [[finding.kind for finding in r.summary.wheel_findings] for r in (cut, whole)]
    assert kinds[0] == kinds[1]
    found = railsift.evaluate(cut.events, joints(*SEAMS_M), tolerance_m=1.0)
    assert found.true_positives == len(SEAMS_M)


def test_detect_without_a_model_is_train_then_detect():
    alone = railsift.detect(bad_day())
    pd.testing.assert_frame_equal(
        alone.events, railsift.detect(bad_day(), model_of("matched")).events
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(size=st.integers(1, 3000), rounded=st.booleans())
def test_the_profile_is_the_same_to_the_bit_for_any_packet_size(size, rounded):
    run = bad_day()
    packet = samples_of(run)[:6000]
    packet.values[2, 2000:2003] = np.nan
    if rounded:
        packet.time_s[:] = packet.time_s.round(3)
        packet.speed_mps[np.arange(6000) % 500 > 0] = np.nan

    def joined(size):
        blocks = list(resample_run(from_samples(run, packet, size), railsift.Settings()))
        return [np.hstack([getattr(b, name) for b in blocks]) for name in ("values", "flags")]

    for cut, whole in zip(joined(size), joined(6000), strict=True):
        np.testing.assert_array_equal(cut, whole)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    cuts=st.lists(st.integers(1, 199), max_size=6, unique=True),
    core=st.integers(1, 70),
    halt=st.integers(0, 190),
)
def test_cores_cover_the_run_once_and_no_halo_crosses_a_halt(cuts, core, halt):
    flags = np.zeros((1, 200), np.uint8)
    flags[0, halt : halt + 5] = Flag.HALT
    row = np.arange(200, dtype=np.float32)
    whole = DistanceSignal(-30, 0.025, row[None], flags, row, row)
    edges = np.array([0, *sorted(cuts), 200]) - 30
    blocks = [whole.between(a, b) for a, b in pairwise(edges)]
    cut = list(tiles(blocks, core=core, behind=9, ahead=4))
    np.testing.assert_array_equal(np.hstack([t.signal.values[0, t.core] for t in cut]), row)
    for tile in cut:
        seen = tile.signal.values[tile.signal.flags != Flag.EDGE]
        assert halt == 0 or seen.max() < halt or seen.min() >= halt


def test_matched_looks_under_100_m_ahead():
    whole = next(
        tiles(resample_run(simulated(km=1.5), railsift.Settings()), core=10**6, behind=0, ahead=0)
    )
    score = Matched().score(whole.signal)[0]
    ahead = round(Matched.reach_m[1] / 0.025)
    assert Matched.reach_m[1] + railsift.Settings().radius_m < 100
    for stop in range(30_000, 31_100, 73):
        early = Matched().score(whole.signal.between(0, stop + ahead))[0]
        np.testing.assert_allclose(early[:stop], score[:stop], rtol=1e-4)
