"""The plots show each defect where it is, and never let unassessed track look healthy."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from lines import add_run, day, passage, site_at
from matplotlib import pyplot
from matplotlib.figure import Figure
from runs import FOUR_WHEELS, from_samples, joints, rows_between, samples_of, simulated

import railsift
from railsift import RailsiftError
from railsift.core.findings import Finding

GAP_M = (600, 700)
NOT_A_FORMULA = r"$\nothing$"


@cache
def result_with_a_gap():
    """A joint on each rail. Both right wheels, and one left wheel, lose the same 100 m."""
    defects = joints(300, 900, depth_mm=2).assign(rail=["left", "right"])
    run = simulated(defects, km=1.2, **FOUR_WHEELS)
    packet, rails = samples_of(run), [channel.rail for channel in run.channels]
    lost = [n for n, rail in enumerate(rails) if rail == "right" or n == rails.index("left")]
    packet.values[lost, rows_between(run, *GAP_M)] = np.nan
    run = from_samples(run, packet, name=NOT_A_FORMULA)
    return railsift.detect(run, false_alarms_per_100km=0.05)


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax, *labels):
    return [item for item in ax.collections if item.get_label() in labels]


def marks(ax):
    points = drawn(ax, "minor", "alert", "intervention", "immediate")
    return np.array(sorted(tuple(point) for item in points for point in item.get_offsets()))


def hatched(ax, label):
    return [path.get_extents() for item in drawn(ax, label) for path in item.get_paths()]


def test_each_defect_stands_on_its_rails_side_and_only_the_blind_rail_is_hatched(ax):
    result = result_with_a_gap()
    assert result.plot(ax=ax) is ax
    events = result.events.sort_values("position_m")
    assert marks(ax) == pytest.approx(np.c_[events["position_m"], events["peak"] * [1, -1]])
    (gap,) = [box for box in hatched(ax, "not assessed") if box.x0 < np.mean(GAP_M) < box.x1]
    assert (gap.y0, gap.y1) == (0, 0.5)
    assert gap.width > 95


def test_doubts_are_on_both_plots_and_names_stay_text(ax):
    result = result_with_a_gap()
    doubt = Finding("gain", f"{NOT_A_FORMULA} is too low.", doubt=True)
    result = replace(result, summary=replace(result.summary, sensor_findings=[doubt]))
    for axes in (result.plot(ax=ax), result.plot_event(0, ax=Figure().subplots())):
        axes.figure.draw_without_rendering()
        assert doubt.text in axes.texts[0].get_text().replace("\n", " ")


def test_an_event_shows_its_wheels_around_its_place(ax):
    result = result_with_a_gap()
    event = result.events.loc[1]
    position_m, force_kn = result.plot_event(1, ax=ax).lines[0].get_data()
    assert position_m[np.nanargmax(force_kn)] == pytest.approx(event["position_m"], abs=1)
    assert ax.lines[0].get_label().startswith(event["rail"])
    for row, words in {2: "from 0 to 1", "first": "from 0 to 1"}.items():
        with pytest.raises(RailsiftError, match=words):
            result.plot_event(row)
    with pytest.raises(RailsiftError, match="keeps the signal of only"):
        replace(result, excerpts={}).plot_event(0)


def test_an_event_shows_the_rail_under_a_straightedge(ax):
    result = result_with_a_gap()
    event = result.events.loc[0]
    (inset,) = result.plot_event(0, ax=ax).child_axes
    (position_m, height_mm), (chord_m, _) = (line.get_data() for line in inset.lines)
    assert chord_m == pytest.approx(event["position_m"] + np.array([-0.5, 0.5]), abs=0.4)
    assert position_m[height_mm.argmin()] == pytest.approx(chord_m.mean(), abs=0.1)
    assert f"{event['depth_mm']:.2f}"[:3] in inset.get_title()


def test_a_run_without_defects_is_drawn_in_a_new_figure():
    result = railsift.detect(simulated(km=0.5), false_alarms_per_100km=0.05)
    axes = result.plot()
    pyplot.close(axes.figure)
    assert len(marks(axes)) == 0
    assert "0 defects" in axes.get_title("left")
    with pytest.raises(RailsiftError, match="no event"):
        result.plot_event(0)


def test_without_matplotlib_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("railsift.core.extras.find_spec", lambda name: None)
    with pytest.raises(RailsiftError, match=r"plots extra.*matplotlib"):
        result_with_a_gap().plot()


def test_a_history_tells_an_event_from_sound_rail_and_from_a_run_that_missed_the_site(ax, tmp_path):
    store = tmp_path / "short.line"
    add_run(store, passage(), date=day(0))
    add_run(store, passage(seed=1, mended=True), date=day(10))
    cut = passage(seed=2)
    add_run(store, from_samples(cut, samples_of(cut)[rows_between(cut, 0, 600)]), date=day(40))
    railsift.report.plots.plot_history(store, site_at(store, 750)["site"], ax=ax)
    ((raised_day, raised),) = marks(ax)
    ((quiet_day, quiet),) = drawn(ax, "no event")[0].get_offsets()
    (gap,) = hatched(ax, "not covered")
    assert (raised_day, quiet_day) == (0, 10)
    assert quiet < 3.6 < raised
    assert gap.x0 < 40 < gap.x1
