"""What `line add` finds by comparing a run with the earlier ones."""

import numpy as np
import pytest
from changing import DIP_M, FAINT_MM, add, sites_at_dip
from lines import day

from railsift import RailsiftError, line
from railsift.diagnosis.severity import Grade


def new_sites(store):
    return line.sites(store).query("trend == 'new'")["position_m"].round().tolist()


@pytest.mark.parametrize(
    "variant", ["same", "turned", "other vehicle", "acceleration", "two axles"]
)
def test_a_defect_too_small_for_one_run_becomes_a_new_site(store, variant):
    for seed in (1, 2):
        add(store, seed)
    added = add(store, 3, FAINT_MM, variant)
    assert new_sites(store) == [DIP_M]
    (change,) = line.changes(store).itertuples()
    assert (change.run, change.outcome, change.earlier_runs) == (3, "appeared", 2)
    assert change.score > change.threshold
    if variant == "same":
        assert change.faint and not (np.abs(added.result.events["position_m"] - DIP_M) < 3).any()


@pytest.mark.parametrize("variant", ["same", "other vehicle"])
def test_the_repair_of_a_defect_that_was_never_raised_opens_no_site(store, variant):
    for seed in (3, 5):
        add(store, seed, FAINT_MM)
    assert sites_at_dip(store).empty
    add(store, 7, 0.0, variant)
    assert sites_at_dip(store).empty


def test_the_evidence_shows_the_change_in_its_place_and_in_units_of_noise(store):
    for seed, depth_mm in {1: 0, 2: 0, 3: FAINT_MM}.items():
        add(store, seed, depth_mm)
    site = sites_at_dip(store)["site"].item()
    evidence = line.change_evidence(store, site).set_index("position_m")
    difference = evidence["difference"]
    assert difference.abs().idxmax() == pytest.approx(DIP_M, abs=0.5)
    assert difference.abs().max() > 4.5
    assert 0.6 < difference[np.abs(difference.index - DIP_M) > 1].std() < 1.5
    assert evidence["before"].corr(evidence["after"]) > 0.6
    with pytest.raises(RailsiftError, match="Run 2 shows no change"):
        line.change_evidence(store, site, 2)


def test_rail_that_does_not_repeat_leaves_what_one_run_finds(store):
    add(store, 1, 0.0, "unrepeatable")
    add(store, 2, 0.0, "unrepeatable")
    assert new_sites(store) == []
    add(store, 3, 0.4, "unrepeatable")
    assert new_sites(store) == [DIP_M]


def test_the_reference_does_not_swallow_slow_growth(store, monkeypatch):
    monkeypatch.setattr("railsift.line.change.reference.MOST_MEMBERS", 3)
    for seed, depth_mm in enumerate(np.linspace(0, 1.2 * FAINT_MM, 9), 1):
        add(store, seed, depth_mm)
    assert len(sites_at_dip(store)) == 1
    assert line.changes(store)["outcome"].iloc[-1] == "appeared"


@pytest.mark.parametrize("recorded", [False, True])
def test_grinding_raises_nothing_and_the_reference_starts_afresh(store, recorded):
    for seed in (1, 2):
        add(store, seed)
    if recorded:
        line.record_work(store, "grinding", date=day(70))
    for seed in (3, 4):
        add(store, seed, 0.0, "ground")
        assert new_sites(store) == []
    add(store, 5, FAINT_MM, "ground")
    (change,) = line.changes(store).itertuples()
    assert (round(change.position_m), change.earlier_runs) == (DIP_M, 2)


def test_a_faint_site_leaves_the_work_list_only_once_it_is_found_gone(store, monkeypatch):
    monkeypatch.setattr("railsift.line.change.raising.grade_depth", lambda *_: Grade("alert", ""))
    for seed, depth_mm in {1: 0, 2: 0, 3: FAINT_MM}.items():
        add(store, seed, depth_mm)
    assert line.changes(store)["faint"].item()
    for seed, *how in [(4, FAINT_MM), (5, FAINT_MM, "dull"), (6, FAINT_MM, "dull"), (7,)]:
        add(store, seed, *how)
        (site,) = sites_at_dip(store).itertuples()
        assert site.on_work_list and (site.trend == "repaired") == (seed == 7)
    add(store, 8)
    assert not sites_at_dip(store)["on_work_list"].item()
