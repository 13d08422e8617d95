import io
import json
import pickle
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import choose, four_squats, simulated, squats

import railsift
from railsift import RailsiftError
from railsift.pipeline import model as model_file


@cache
def train_model(detector):
    return railsift.train(simulated(seed=1), **choose(detector, trees=20))


def rewritten(path, changes):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | changes(members)).items():
            archive.writestr(name, content)


@pytest.fixture
def saved(tmp_path):
    train_model("iforest").save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("detector", ["matched", "peak", "ocsvm", "iforest", "lof"])
def test_a_saved_model_gives_the_same_events(detector, tmp_path):
    train_model(detector).save(tmp_path / "model")
    results = (
        railsift.detect(four_squats(), model, false_alarms_per_100km=500)
        for model in (train_model(detector), railsift.load_model(tmp_path / "model"))
    )
    before, after = (result.events for result in results)
    assert len(before) > 0
    pd.testing.assert_frame_equal(before, after)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(place=st.floats(0, 0.999), cut=st.booleans())
def test_a_damaged_model_is_refused_or_whole(tmp_path_factory, place, cut):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.unlink(missing_ok=True)
    train_model("ocsvm").save(path)
    content = bytearray(path.read_bytes())
    at = int(place * len(content))
    content[at:] = b"" if cut else bytes([content[at] ^ 0x55]) + content[at + 1 :]
    path.write_bytes(content)
    try:
        loaded = railsift.load_model(path)
    except RailsiftError as error:
        assert "damaged" in str(error)
    else:
        np.testing.assert_equal(loaded.detector.arrays(), train_model("ocsvm").detector.arrays())


def test_a_pickle_inside_a_model_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    member = io.BytesIO()
    np.save(member, np.array([Trap()]))
    rewritten(saved, lambda members: {"usual_levels_db.npy": member.getvalue()})
    (tmp_path / "bare").write_bytes(pickle.dumps(Trap()))
    for path in (saved, tmp_path / "bare"):
        with pytest.raises(RailsiftError, match="not a railsift model"):
            railsift.load_model(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format_version=99, new=1), "format 99.*upgrade"),
        (lambda header: header["tails"]["1"].update(scale=-1), "damaged"),
        (lambda header: header["tails"]["1"].update(anchor=float("nan")), "damaged"),
        (lambda header: header["settings"].update(features="space"), "damaged"),
    ],
)
def test_an_altered_header_is_refused(saved, change, message):
    def altered(members):
        header = json.loads(members["model.json"])
        change(header)
        return {"model.json": json.dumps(header)}

    rewritten(saved, altered)
    with pytest.raises(RailsiftError, match=message):
        railsift.load_model(saved)


def test_a_model_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_MB", 1)
    rewritten(saved, lambda members: {"padding.npy": bytes(2**21)})
    with pytest.raises(RailsiftError, match="limit of 1 MB"):
        railsift.load_model(saved)


def test_a_model_of_force_refuses_acceleration():
    with pytest.raises(RailsiftError, match="trained on force"):
        railsift.detect(
            simulated(km=0.5, sensor={"quantity": "acceleration"}), train_model("matched")
        )


def test_a_model_far_outside_its_speeds_says_so():
    slow = simulated(km=1, speed={"min_kmh": 60, "max_kmh": 60})
    assert any(
        "far outside" in note for note in railsift.detect(slow, train_model("ocsvm")).summary.notes
    )
    notes = railsift.detect(four_squats(), train_model("ocsvm")).summary.notes
    assert not any("far outside" in note for note in notes)


def test_what_training_fixed_cannot_be_changed():
    with pytest.raises(RailsiftError, match="fixes the setting detector"):
        railsift.detect(four_squats(), train_model("peak"), detector="lof")


def test_with_a_model_a_short_run_can_be_used():
    result = railsift.detect(simulated(squats(50), km=0.1), train_model("matched"))
    assert list(result.events["position_m"]) == pytest.approx([50], abs=0.5)
