import pickle
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from runs import FOUR_WHEELS, from_samples, rows_between, samples_of, simulated, squats, travel_m

import railsift
from railsift.preprocess import keeping
from railsift.preprocess.passes import resample_run
from railsift.web.results.review import Review
from railsift.web.results.zoom import ENVELOPE_FILE, SAMPLES_FILE, Zoom, save_signal


def stored(recording, folder):
    scanned = Review.scan(recording, None, {})
    save_signal(scanned.run_scan, folder)
    zoom = Zoom(folder / SAMPLES_FILE, folder / ENVELOPE_FILE)
    return SimpleNamespace(
        recording=recording, model=scanned.model, result=scanned.result, zoom=zoom
    )


@pytest.fixture(scope="module", params=[1, -1], ids=["rising", "falling"])
def review(request, tmp_path_factory):
    """Four wheels, one of them missing over 700 to 800 m of travel."""
    run = simulated(squats(400, 1200), km=1.5, **FOUR_WHEELS)
    packet = samples_of(run)
    packet.values[0, rows_between(run, 700, 800)] = np.nan
    packet = replace(packet, distance_m=5000 + request.param * travel_m(run))
    return stored(from_samples(run, packet, direction=request.param), tmp_path_factory.mktemp("a"))


def on_the_track(review, wheel):
    """Each grid sample of a wheel with its place, worked out without the zoom's own store."""
    blocks = list(resample_run(review.recording, review.model.settings))
    values = np.concatenate([np.where(b.valid[wheel], b.values[wheel], np.nan) for b in blocks])
    travel = (blocks[0].start + np.arange(len(values))) * blocks[0].step_m
    travel -= review.recording.channels[wheel].behind_m
    return review.recording.direction * travel, values


def places_m(band):
    return band.start_m + band.step_m * np.arange(len(band.low))


@pytest.mark.parametrize("columns", [1, 7, 100, 1200])
def test_no_zoom_drops_a_peak(review, columns):
    random, summary = np.random.default_rng(columns), review.result(5).summary
    whole = sorted([summary.start_m, summary.end_m])
    wheels = [on_the_track(review, wheel) for wheel in range(4)]
    for length_m in (3000, 900, 60, 2):
        middle_m = random.uniform(*whole)
        low_m, high_m = np.clip([middle_m - length_m / 2, middle_m + length_m / 2], *whole)
        strips = review.zoom.between(low_m, high_m, columns)
        for band, (position_m, values) in zip(strips.channels, wheels, strict=True):
            inside = (position_m >= low_m) & (position_m <= high_m) & ~np.isnan(values)
            own = np.round((position_m[inside] - band.start_m) / band.step_m).astype(int)
            assert (band.low[own] <= values[inside]).all()
            assert ((band.low if band.high is None else band.high)[own] >= values[inside]).all()
            assert len(band.low) <= 2 * columns + 2


def test_the_closest_zoom_gives_the_samples_and_masked_track_gives_none(review):
    position_m, values = on_the_track(review, 0)
    band = review.zoom.between(*sorted(position_m[[16_000, 16_040]]), 1200).channels[0]
    first = np.abs(position_m - band.start_m).argmin()
    assert band.high is None
    assert band.low.tolist() == values[first : first + len(band.low)].tolist()
    masked = review.zoom.between(*sorted(position_m[[29_000, 31_000]]), 50)
    assert np.isnan(masked.channels[0].low).all()
    assert np.isfinite(masked.channels[1].low).all()
    assert np.isnan(review.zoom.between(1e9, 2e9, 50).channels[0].low).all()


def test_the_score_shows_every_event_at_every_zoom(review):
    events = review.result(5).events
    assert len(events) == 2
    for event in events.itertuples():
        for half_m in (2, 2000):
            band = review.zoom.between(
                event.position_m - half_m, event.position_m + half_m, 300
            ).score
            assert (
                band.low[np.abs(places_m(band) - event.position_m).argmin()] >= event.score - 1e-3
            )


@pytest.mark.parametrize(("room_bytes", "readings"), [(2**30, 1), (2**19, 2)])
def test_an_excerpt_shows_each_wheel_as_it_passed_the_event(
    review, monkeypatch, room_bytes, readings
):
    """The run is read again only if it was too long to keep."""
    monkeypatch.setattr(keeping, "_room_bytes", lambda: room_bytes)
    packets = Mock(wraps=review.recording.packets)
    result = railsift.detect(replace(review.recording, packets=packets), tile_m=400)
    travelled = pickle.loads(pickle.dumps(result))
    assert packets.call_count == readings
    for event in result.events.itertuples():
        saved = travelled.excerpts[event.Index]
        asked = review.zoom.excerpt(result.event_records[event.Index].middle_m, next(iter(saved)))
        assert list(asked) == list(saved)
        assert sorted(saved) == [0, 1, 2, 3]
        for wheel, band in saved.items():
            np.testing.assert_array_equal(band.low, asked[wheel].low)
            swing = np.abs(band.low - np.median(band.low))
            if review.recording.channels[wheel].rail == event.rail:
                assert places_m(band)[swing.argmax()] == pytest.approx(event.position_m, abs=0.5)
                assert swing.max() == pytest.approx(event.peak, rel=0.3)


def test_a_profile_that_cannot_be_written_is_read_again(review, monkeypatch, tmp_path):
    class Full(keeping.Spool):
        def append(self, item):
            raise railsift.RailsiftError("Disk quota exceeded.")

    monkeypatch.setattr(keeping, "Spool", Full)
    again = stored(review.recording, tmp_path).zoom.between(4000, 6000, 5000)
    kept = review.zoom.between(4000, 6000, 5000)
    np.testing.assert_array_equal(again.channels[3].high, kept.channels[3].high)
