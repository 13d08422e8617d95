import numpy as np
import pytest
from runs import PLACES_M, choose, four_squats, from_samples, samples_of, travel_m

import railsift
from railsift.study.explanation import explain
from railsift.study.ranking import rank_features


def with_burst(run, wavelength_m):
    """Two cycles or so of one wavelength, at 1,500 m."""
    packet, cycles = samples_of(run), (travel_m(run) - 1500) / wavelength_m
    packet.values[0] += 30 * np.cos(2 * np.pi * cycles) * np.exp(-(cycles**2) / 2)
    return from_samples(run, packet)


@pytest.mark.parametrize("detector", ["ocsvm", "iforest", "lof"])
def test_shap_values_add_up_to_the_score_that_detect_reports(detector):
    model = railsift.train(four_squats(), **choose(detector))
    events = railsift.detect(four_squats(), model, false_alarms_per_100km=1000).events
    event = events.iloc[events["score"].argmax()]
    (cause,) = explain(four_squats(), model, at_m=[event["position_m"]]).causes
    assert cause.base + cause.parts["shap"].sum() == pytest.approx(event["score"], rel=1e-4)


@pytest.mark.parametrize(("wavelength_m", "octave_mm"), [(0.14, 200), (0.28, 400)])
def test_a_learner_names_the_planted_octave(healthy, wavelength_m, octave_mm):
    settings = railsift.Settings(detector="ocsvm", features="emd")
    (cause,) = explain(with_burst(healthy[0], wavelength_m), settings, at_m=[1500]).causes
    assert cause.raised
    assert cause.parts["part"][0] == f"hilbert_{octave_mm}mm_rms"


@pytest.mark.parametrize("wavelength_m", [0.12, 0.3])
def test_matched_names_the_planted_wavelength(healthy, wavelength_m):
    (cause,) = explain(with_burst(healthy[0], wavelength_m), events=1).causes
    assert cause.position_m == pytest.approx(1500, abs=1)
    assert 1 / 1.7 < cause.parts["wavelength_m"][0] / wavelength_m < 1.7
    assert cause.parts["ratio"][0] >= cause.score


def test_a_quiet_place_is_explained_as_no_event_and_one_off_the_run_is_refused():
    quiet, loud = explain(four_squats(), at_m=[1400, PLACES_M[0]]).causes
    assert (quiet.raised, loud.raised) == (False, True)
    with pytest.raises(railsift.RailsiftError, match=r"near 9,000\.0 m"):
        explain(four_squats(), at_m=[9000])


def test_the_ranking_groups_features_that_say_the_same_and_keeps_the_best_of_each(healthy):
    ranking = rank_features(healthy[0])
    table = ranking.table.set_index("feature")
    # Where the force stays positive, these two are one formula.
    assert table["group"]["peak_factor"] == table["group"]["impulse_factor"]
    assert table["group"]["mobility"] != table["group"]["mean"]
    assert table["anova_f"]["mobility"] > 10 * table["anova_f"]["mean"]
    assert set(ranking.settings.windows.keep) == set(table.groupby("group")["anova_f"].idxmax())
