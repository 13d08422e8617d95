"""Settings are passed one way everywhere, and one that has no effect is refused."""

import inspect
from dataclasses import replace
from functools import cache

import pytest
from runs import simulated

import railsift
from railsift import RailsiftError, Settings


@cache
def run():
    return simulated(km=0.6)


@pytest.mark.parametrize(
    "name", ["detect", "train", "watch", "compare", "tune", "campaign", "explain"]
)
def test_every_function_takes_settings_and_then_changes(name):
    parameters = inspect.signature(getattr(railsift, name)).parameters
    assert parameters["settings"].default is None
    assert parameters["changes"].kind == inspect.Parameter.VAR_KEYWORD


def test_keywords_change_the_settings_that_are_given():
    given = Settings(detector="peak", radius_m=2, severity={"force_kn": {"alert": 160}})
    used = railsift.detect(run(), settings=given, radius_m=4).summary.settings
    assert used == given.changed({"radius_m": 4})
    assert used.severity.force_kn.immediate == Settings().severity.force_kn.immediate


def test_with_a_model_only_the_values_that_were_given_count():
    model = railsift.train(run(), detector="peak", false_alarms_per_100km=1, min_speed_kmh=20)
    given = Settings(false_alarms_per_100km=5).changed({"tile_m": 300})
    used = railsift.detect(run(), model, settings=given).summary.settings
    assert used == model.settings.changed({"false_alarms_per_100km": 5, "tile_m": 300})
    with pytest.raises(RailsiftError, match="The model fixes the setting detector"):
        railsift.watch(run(), model, settings=Settings(detector="matched"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"iforest": {"trees": 9}}, "iforest.trees has no effect on matched; .* choose iforest"),
        ({"features": "space"}, "features has no effect on matched"),
        ({"detector": "peak", "screen": False}, "screen has no effect on peak"),
        ({"detector": "lof", "ocsvm.gamma": 0.1}, "ocsvm.gamma has no effect on lof"),
        ({"detector": "lof", "features": "space", "windows.high_per_m": 9}, "the space features"),
        ({"settings": Settings(features="space")}, "features has no effect"),
        ({"settings": {"detector": "lof"}}, "`settings` cannot be this dict"),
    ],
)
@pytest.mark.parametrize("name", ["detect", "train", "explain"])
def test_a_setting_with_no_effect_is_refused(name, changes, words):
    with pytest.raises(RailsiftError, match=words):
        getattr(railsift, name)(run(), **changes)


def test_a_study_refuses_what_none_of_its_detectors_reads():
    with pytest.raises(RailsiftError, match="no effect on lof or matched"):
        railsift.compare(run(), run(), detectors=["lof", "matched"], iforest={"trees": 9})
    with pytest.raises(RailsiftError, match="no effect on matched or peak"):
        railsift.compare(run(), run(), detector="peak", features="space")
    with pytest.raises(RailsiftError, match="no effect on matched or peak"):
        railsift.campaign(run(), ["peak", "matched"], features="space")
    with pytest.raises(RailsiftError, match="no effect on ocsvm"):
        railsift.tune(run(), run(), lof={"neighbours": 9})


def test_the_command_line_refuses_it_too(railsift_command, tmp_path):
    railsift.write(run(), path := tmp_path / "run.parquet")
    outcome = railsift_command("detect", path, "--set", "iforest.trees=9", "-o", tmp_path / "out")
    assert outcome.code != 0
    assert "iforest.trees has no effect on matched" in outcome.err


def test_a_model_file_that_holds_an_unread_setting_still_works(tmp_path):
    model = railsift.train(run(), detector="peak")
    replace(model, settings=model.settings.changed({"features": "space"})).save(tmp_path / "m")
    assert railsift.detect(run(), railsift.load_model(tmp_path / "m"), tile_m=300).summary.km > 0.5


def test_settings_refuse_a_bad_value_as_the_functions_do():
    with pytest.raises(RailsiftError, match="detector cannot be 'svm': choose from matched"):
        Settings(detector="svm")
