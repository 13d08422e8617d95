"""The user's own estimator, features or detector, through the public functions."""

import json
import pickle
import time
from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import found_m, from_samples, joints, rows_between, samples_of, simulated
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.covariance import EllipticEnvelope
from sklearn.decomposition import PCA
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import railsift
from railsift import RailsiftError
from railsift.report.study import save_campaign, save_comparison

JOINTS_M = [250, 600, 850]


@cache
def healthy():
    return simulated(km=1)


@cache
def jointed():
    return simulated(joints(*JOINTS_M, depth_mm=2), km=1, seed=1)


def spread(windows):
    return {"deviation": windows.std(axis=1), "range": np.ptp(windows, axis=1)}


class Distance(BaseEstimator):
    """It follows PyOD: `fit` sets `decision_scores_`, and an outlier scores higher."""

    def fit(self, rows, y=None):
        self.decision_scores_ = self.decision_function(rows)
        return self

    def decision_function(self, rows):
        return np.linalg.norm(rows, axis=1)


class AgainstTheBatch(Distance):
    """Like PyOD's ECOD, it writes to itself as it scores, and a score depends on the other rows."""

    def decision_function(self, rows):
        self.rows_ = rows
        time.sleep(0.001)
        return np.linalg.norm(self.rows_ - np.median(rows, axis=0), axis=1)


class Steepness:
    def __init__(self, gain=1.0, offset=0.0):
        self.gain, self.offset = gain, offset

    def score(self, signal):
        return self.offset + self.gain * np.abs(np.gradient(signal.values.astype(float), axis=1))


class FromTheMean:
    def fit(self, track):
        self.mean = np.concatenate([signal.values[healthy] for signal, healthy in track]).mean()

    def score(self, signal):
        return np.abs(signal.values - self.mean)


@pytest.mark.filterwarnings("ignore:Determinant has increased", "ignore:The covariance matrix")
@pytest.mark.parametrize(
    ("detector", "changes"),
    [
        (EllipticEnvelope(), {"features": "space"}),
        (LocalOutlierFactor(), {"features": spread}),
        (make_pipeline(StandardScaler(), LocalOutlierFactor()), {"features": spread}),
        (Distance(), {"features": "space"}),
        (make_pipeline(StandardScaler(), Distance()), {"features": spread}),
        ("ocsvm", {"features": spread}),
        (FromTheMean(), {}),
    ],
)
def test_it_finds_large_joints_in_another_run_and_is_left_untouched(detector, changes):
    before = pickle.dumps(detector)
    model = railsift.train([healthy()], detector=detector, **changes)
    assert found_m(railsift.detect(jointed(), model)) == pytest.approx(JOINTS_M, abs=1.5)
    assert pickle.dumps(detector) == before


@pytest.mark.parametrize(("gain", "offset"), [(1e-30, 0), (1e60, 0), (1, -1e6), (1e-3, 5e4)])
def test_the_scale_and_the_sign_of_a_score_change_nothing(gain, offset):
    plain, moved = (
        railsift.detect(jointed(), detector=detector).events
        for detector in (Steepness(), Steepness(gain, offset))
    )
    assert sorted(plain["position_m"]) == pytest.approx(JOINTS_M, abs=1)
    pd.testing.assert_frame_equal(moved, plain, atol=1e-3)


def test_a_flag_that_healthy_track_never_raises_is_a_score_too():
    largest = np.abs(samples_of(healthy()).values - 80).max()
    model = railsift.train(healthy(), detector=lambda s: np.abs(s.values - 80) > 1.5 * largest)
    assert found_m(railsift.detect(jointed(), model)) == pytest.approx(JOINTS_M, abs=1)


def test_the_edges_of_a_gap_are_no_events():
    packet = samples_of(jointed())
    packet.values[:, rows_between(jointed(), 400, 440)] = np.nan
    result = railsift.detect(from_samples(jointed(), packet), detector=Steepness())
    assert found_m(result) == pytest.approx(JOINTS_M, abs=1)
    assert "missing" in set(result.not_assessed["reason"])


def test_tiles_and_threads_change_no_score_of_an_estimator_that_reads_its_batch():
    model = railsift.train(healthy(), detector=AgainstTheBatch(), features=spread)
    whole, tiled = (railsift.detect(jointed(), model, tile_m=m).events for m in (5000, 170))
    assert len(whole) == len(JOINTS_M)
    pd.testing.assert_frame_equal(tiled, whole)


def test_its_model_serves_everywhere_but_in_a_file(tmp_path):
    model = railsift.train(healthy(), detector=Distance(), features=spread)
    result = railsift.detect(jointed(), pickle.loads(pickle.dumps(model)))
    live_m = [m["position_m"] for m in railsift.watch(jointed(), model) if m["type"] == "event"]
    assert sorted(live_m) == pytest.approx(found_m(result), abs=0.01)
    railsift.line.add_run(
        tmp_path / "a.line", jointed(), model, date=pd.Timestamp(2024, 3, 1).date()
    )
    assert len(railsift.line.sites(tmp_path / "a.line")) == len(JOINTS_M)

    railsift.save(result, tmp_path / "out")
    settings = json.loads((tmp_path / "out" / "summary.json").read_text())["settings"]
    assert (settings["detector"], settings["features"]) == ("Distance", "spread")
    for unsaved in (model, railsift.train(healthy(), detector="lof", features=spread)):
        with pytest.raises(RailsiftError, match=r"your own .* cannot be saved"):
            unsaved.save(tmp_path / "own.model")
    assert not (tmp_path / "own.model").exists()


def test_each_has_a_row_beside_ours_in_the_saved_studies(tmp_path):
    compared = railsift.compare(
        healthy(),
        simulated(km=1, seed=2),
        detectors=[PCA(1), PCA(2), Steepness(), "matched"],
        features=spread,
        injection=railsift.Injection(count=6),
    )
    assert list(compared.scorings) == ["PCA spread", "PCA spread (2)", "Steepness", "matched"]
    save_comparison(compared, tmp_path / "compared")
    page = (tmp_path / "compared" / "report.html").read_text("utf-8")
    assert all(text in page for text in ("Your own features: spread", "PCA (2)", "Steepness"))

    design = railsift.Design(count=10, kinds=["joint"])
    campaign = railsift.campaign(healthy(), detector=Distance(), features="space", design=design)
    save_campaign(campaign, tmp_path / "campaign")
    assert set(pd.read_csv(tmp_path / "campaign" / "sizes.csv")["name"]) == {
        "Distance space",
        "matched",
    }


class Reversed(BaseEstimator):
    def fit(self, rows):
        return self

    def score_samples(self, rows):
        return np.linalg.norm(rows, axis=1)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"detector": EllipticEnvelope}, r"give an instance, as in EllipticEnvelope\(\)"),
        ({"detector": KMeans()}, "score_samples or decision_function"),
        ({"detector": Reversed()}, "scores gross outliers as more normal"),
        ({"detector": PCA(-1)}, "PCA failed to fit"),
        ({"detector": lambda signal: signal.values[:, 1:]}, "one for each sample"),
        ({"detector": lambda signal: signal.values * np.nan}, "gave NaN"),
        ({"detector": Steepness(), "features": "space"}, "features has no effect on Steepness"),
        ({"detector": "lof", "features": lambda w: [w.std(), w.max()]}, "a row for each window"),
        ({"detector": "lof", "features": lambda w: w[:, :2] * np.inf}, "NaN or infinite"),
        ({"features": spread}, "features has no effect on matched"),
    ],
)
def test_mistakes_are_refused_in_words(changes, words):
    with pytest.raises(RailsiftError, match=words):
        railsift.train(healthy(), **changes)
