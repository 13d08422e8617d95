"""An asset is one row, with its own limits, and its state can be accepted."""

import numpy as np
import pandas as pd
import pytest
from lines import KEPT_M, add_run, dated_store_in, day, passage, site_at, store_in

from railsift import RailsiftError, line
from railsift.line import Reason
from railsift.line.inventory.joints import find_jointed

ASSETS = pd.DataFrame(
    [("T1", "turnout", 1502, 1699), ("T2", "turnout", 50, 90), ("B", "bridge", 280, 650)],
    columns=["name", "type", "position_m", "end_m"],
)
JOINT = pd.DataFrame({"name": ["J"], "type": "insulated joint", "position_m": KEPT_M})


@pytest.fixture
def furnished(tmp_path):
    line.set_place(store := dated_store_in(tmp_path), assets=ASSETS)
    return store


def turnout(store, name="T1"):
    return line.assets(store).set_index("asset").loc[f"{name} (turnout)"]


def test_a_turnout_is_one_row_and_a_quiet_one_has_a_row_too(furnished):
    loud, quiet = turnout(furnished), turnout(furnished, "T2")
    assert (loud["kind"], loud["rail"], loud["on_work_list"]) == ("turnout", "both", True)
    assert len(loud["parts"].split()) == 2
    assert (loud["rank"], quiet["rank"], quiet["rank_of"]) == (1, 2, 2)
    assert 0 < quiet["depth_mm"] < loud["depth_mm"]
    assert (quiet["runs_seen"], quiet["on_work_list"]) == (0, False)
    assert quiet["trend"] in ("stable", "unclear")
    assert line.history(furnished, quiet["site"])["depth_mm"].notna().sum() >= 3
    # The bridge is too long to stand for the two sites on it.
    assert (line.sites(furnished)["asset"] == "B (bridge)").sum() == 3
    assert len(line.sites(furnished)) == 7


def test_a_list_without_the_asset_gives_its_sites_back(furnished, tmp_path):
    (tmp_path / "plain").mkdir()
    line.set_place(furnished, assets=ASSETS[1:2])
    rows = line.sites(furnished).query("asset == ''").reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, line.sites(dated_store_in(tmp_path / "plain")))


def test_a_verdict_on_the_row_closes_every_part_unless_the_row_showed_only_one(tmp_path):
    old_row = site_at(store := dated_store_in(tmp_path), 1500).to_frame().T
    line.set_place(store, assets=ASSETS[:1])
    line.import_verdicts(store, old_row.assign(verdict="repaired"))
    assert turnout(store)["on_work_list"]
    line.import_verdicts(store, line.assets(store).assign(verdict="nothing found"))
    assert turnout(store)["reason"] == Reason.VERDICT
    line.withdraw_verdict(store, turnout(store)["site"])
    assert turnout(store)["on_work_list"]


def test_limits_by_type_grade_loud_and_quiet_assets_and_can_be_dropped(furnished):
    before = line.sites(furnished)
    line.set_limits(furnished, "TURNOUT", depth_mm=(2, 3, 4))
    assert (turnout(furnished)["severity"], site_at(furnished, 300)["on_work_list"]) == (
        "minor",
        True,
    )
    line.set_limits(furnished, "turnout", depth_mm=(0.01, 0.65, 4))
    assert [turnout(furnished, name)["severity"] for name in ("T1", "T2")] == [
        "intervention",
        "alert",
    ]
    line.set_limits(furnished, "turnout")
    pd.testing.assert_frame_equal(line.sites(furnished), before)
    with pytest.raises(RailsiftError, match="choose from bridge, turnout"):
        line.set_limits(furnished, "turnuot", depth_mm=(2, 3, 4))
    with pytest.raises(RailsiftError, match="three rising"):
        line.set_limits(furnished, "turnout", depth_mm=(3, 2, 4))


def test_an_accepted_state_is_raised_again_only_by_change(store):
    add_run(store, passage(depth_mm=1.2), date=day(0))
    line.set_place(store, assets=JOINT)
    before = line.sites(store)
    assert line.accept(store, "j") == line.withdraw_acceptance(store, "J")
    pd.testing.assert_frame_equal(line.sites(store), before)
    line.accept(store, asset_type="insulated joint")
    add_run(store, passage(seed=3, depth_mm=1.2), date=day(10))
    assert site_at(store, KEPT_M)["reason"] == Reason.ACCEPTED
    add_run(store, passage(), date=day(20))
    assert "changed since accepted" in line.since_last_run(store)["change"].tolist()
    add_run(store, passage("slow", 4), date=day(30))
    assert site_at(store, KEPT_M)[["reason", "on_work_list"]].tolist() == [Reason.CHANGED, True]


def test_an_immediate_state_cannot_be_accepted(furnished):
    line.set_limits(furnished, "turnout", depth_mm=(0.3, 0.4, 0.5))
    with pytest.raises(RailsiftError, match="immediate cannot be accepted"):
        line.accept(furnished, "T1")


def test_the_joints_of_jointed_track_are_told_from_the_defects_between_them():
    rng = np.random.default_rng(0)
    joints_m = np.delete(18.0 * np.arange(30), [7, 8, 20]) + rng.normal(0, 0.05, 27)
    others_m = np.r_[45, 200.5, 333, 600 + np.cumsum(rng.uniform(5, 40, 100))]
    sites = pd.DataFrame({"position_m": np.r_[joints_m, others_m], "last_kind": "joint"})
    sites = sites.assign(rail="left", family="point")
    assert find_jointed(sites).tolist() == [True] * 27 + [False] * 103
    assert not find_jointed(sites.assign(last_kind="weld")).any()


def test_the_commands_set_limits_and_accept(railsift_command, tmp_path):
    line.set_place(store_in(tmp_path), assets=ASSETS)
    shown = railsift_command(
        "line", "limits", "main.line", "--type", "turnout", "--depth-mm", "2,3,4"
    )
    assert "turnout" in shown.out
    assert "30 days" in railsift_command("line", "limits", "main.line", "--horizon-days", 30).out
    assert "accepted as it is" in railsift_command("line", "accept", "main.line", "T1").out
    assert railsift_command("line", "accept", "main.line", "T1", "--withdraw").code == 0
    assert railsift_command("line", "limits", "main.line", "--depth-mm", "2,3,4").code == 1
