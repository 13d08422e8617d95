import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import railsift
from railsift.diagnosis.kinds import KINDS, KindClassifier, name_kind
from railsift.diagnosis.kinds.features import SAMPLES, STEP_M, describe_shapes
from railsift.diagnosis.kinds.network import WEIGHTS_FILE
from railsift.pipeline.kind_training.examples import TRAINING_SEEDS, simulate_examples
from railsift.pipeline.kind_training.fitting import fit_layers
from railsift.simulation import place_defects, simulate, varied
from railsift.simulation.track.shapes import SHAPES


@pytest.mark.parametrize(("quantity", "seeds"), [("force", range(1, 7)), ("acceleration", [8, 9])])
def test_kinds_on_vehicles_and_tracks_that_training_never_met(quantity, seeds):
    right, confidences = [], []
    for seed in seeds:
        truth = place_defects(scenario := varied(seed, km=2, quantity=quantity), 36)
        events = railsift.detect(simulate(scenario, truth)).events
        rows = railsift.evaluate(events, truth).found_by
        right += list(events["kind"].to_numpy()[rows[rows >= 0]] == truth["kind"][rows >= 0])
        confidences += list(events["kind_confidence"].to_numpy()[rows[rows >= 0]])
    assert len(right) > 25 * len(seeds)
    assert np.mean(right) > 0.85
    assert np.mean(right) == pytest.approx(np.nanmean(confidences), abs=0.08)
    assert np.mean(np.array(right)[np.array(confidences) > 0.9]) > 0.92


def test_an_even_chance_is_unknown():
    names, confidence = KindClassifier.name_kinds(np.array([[0.4, 0.35, 0.25], [0.1, 0.1, 0.8]]))
    assert (names, list(confidence)) == (["unknown", "joint"], [0.4, 0.8])


def curvatures_of(kind, length_m, depth_mm, *, aside_m=0.0, shortest_m=0.05):
    """A textbook defect, blurred as by a sensor that halves the waves of `shortest_m`."""
    x_m = STEP_M / 5 * (np.arange(5 * (SAMPLES + 1) + 1) - 5 * (SAMPLES + 1) // 2) - aside_m
    height_mm = depth_mm * next(iter(SHAPES[kind].values()))(x_m, length_m)
    return np.diff(gaussian_filter1d(height_mm, 0.187 * shortest_m / (STEP_M / 5))[::5], 2)


@pytest.mark.parametrize(("kind", "length_m"), [("squat", 0.08), ("weld", 0.6), ("joint", 1.0)])
def test_a_textbook_shape_is_named_and_an_accelerometer_may_point_either_way(kind, length_m):
    shape = curvatures_of(kind, length_m, 0.5)
    assert name_kind(shape, 20, "force")["kind"] == kind
    assert name_kind(shape, 20, "acceleration") == name_kind(-shape, 20, "acceleration")


def test_the_features_do_not_depend_on_where_the_detector_placed_the_event():
    shapes = np.array([curvatures_of("joint", 1, 1, aside_m=m) for m in (0, 0.5, -0.3)])
    centred, *misplaced = describe_shapes(shapes, np.full(3, 30), np.ones(3))
    np.testing.assert_allclose(misplaced, [centred] * 2, atol=1e-4)


def test_a_narrow_band_lowers_the_confidence():
    clear, blurred = (
        name_kind(curvatures_of("squat", 0.1, 0.5, shortest_m=m), 80, "force") for m in (0.05, 0.6)
    )
    assert blurred["kind_confidence"] < 0.8 < clear["kind_confidence"]


def test_a_sensor_that_gives_no_shape_gives_no_kind():
    scenario = varied(3, km=1, quantity="acceleration", mount="bogie")
    events = railsift.detect(simulate(scenario, place_defects(scenario, 6, scale=4))).events
    assert len(events) > 2
    assert set(events["kind"]) == {"unknown"}
    assert events["kind_confidence"].isna().all()


def test_the_shipped_network_fits_what_its_command_trains_on():
    scenarios = [simulate_examples(seed) for seed in TRAINING_SEEDS[1:12:2]]
    right = [
        name_kind(curvatures, speed_mps, "force")["kind"] == KINDS[kind]
        for examples in scenarios
        for curvatures, _, speed_mps, _, kind in zip(*examples, strict=True)
    ]
    assert np.mean(right) > 0.75
    with np.load(WEIGHTS_FILE) as shipped:
        shapes = [shipped[name].shape for name in sorted(shipped)]
    assert [layer.shape for layer in fit_layers(scenarios, passes=2)] == shapes
