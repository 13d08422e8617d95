import numpy as np
import pytest

import railsift
from railsift.diagnosis.kinds import KINDS, KindClassifier, shipped_classifier, signatures
from railsift.pipeline.kind_training import TRAINING_SEEDS, examples, fitted_layers
from railsift.simulation import place_defects, simulate, varied


@pytest.mark.parametrize(("quantity", "seeds"), [("force", range(1, 7)), ("acceleration", [8, 9])])
def test_kinds_on_vehicles_and_tracks_that_training_never_met(quantity, seeds):
    right = []
    for seed in seeds:
        truth = place_defects(scenario := varied(seed, km=2, quantity=quantity), 36)
        events = railsift.detect(simulate(scenario, truth)).events
        rows = railsift.evaluate(events, truth).found_by
        right += list(events["kind"].to_numpy()[rows[rows >= 0]] == truth["kind"][rows >= 0])
    assert len(right) > 25 * len(seeds)
    assert np.mean(right) > 0.85


def test_an_even_chance_is_unknown():
    names, confidence = KindClassifier.named(np.array([[0.4, 0.35, 0.25], [0.1, 0.1, 0.8]]))
    assert (names, list(confidence)) == (["unknown", "joint"], [0.4, 0.8])


def test_the_shipped_network_fits_what_its_command_trains_on():
    batches = [examples(seed) for seed in TRAINING_SEEDS[:3]]
    rows, kinds = map(np.concatenate, zip(*batches, strict=True))
    assert (
        np.mean(shipped_classifier().predict_proba(signatures(rows)).argmax(axis=1) == kinds) > 0.75
    )
    layers = fitted_layers(batches)
    assert (len(layers[0]), layers[-1].shape[1]) == (rows.shape[1] + 1, len(KINDS))
