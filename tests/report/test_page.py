import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from runs import from_samples, joints, rows_between, samples_of, simulated, travel_m
from web.browsing import column, press

import railsift
from railsift.core.findings import Finding
from railsift.core.recording import Channel
from railsift.report.page import VIEWS

HOSTILE = "</script><script>alert(1)</script><!--$data"


@pytest.fixture(scope="module")
def run():
    """Joints of rising depth, and no signal from 2,000 to 2,300 m."""
    recording = simulated(joints(300, 700, 1100, 1500).assign(depth_mm=[1, 2, 4, 6]))
    packet = samples_of(recording)
    packet.values[:, rows_between(recording, 2000, 2300)] = np.nan
    return from_samples(recording, packet)


def positions_m(page):
    return [float(text.replace(",", "")) for text in column(page, "Defects", "Position (m)")]


def test_the_first_screen_tells_what_was_assessed_and_what_is_worst(opened, run):
    result = railsift.detect(run)
    page, counts = opened(result), result.events["severity"].value_counts()
    assert len(counts) > 1
    for severity in ("minor", "alert", "intervention", "immediate"):
        card = page.locator("button.card", has_text=severity)
        expect(card.locator("b")).to_have_text(str(counts.get(severity, 0)))
        expect(card).to_be_in_viewport()
    expect(page.locator(".assessed")).to_contain_text(re.compile(r"89\.\d%of 3\.00 km"))
    expect(page.locator(".worst button").first).to_contain_text(re.compile(r"1,(499|500)\.\d m"))
    expect(page.locator(".notice")).to_contain_text("missing")
    expect(page.get_by_label("Doubts")).to_have_count(0)
    expect(page.locator("main")).to_contain_text("hides wavelengths under")
    hatched = page.locator(".stack svg.gap path").last.get_attribute("d")
    assert re.search(r"M66\d\.\d+,0H76\d\.", hatched)


def test_doubts_come_first_and_a_lost_rail_is_told_in_full_and_hatched(opened):
    recording = simulated(joints(300), km=2, **{"vehicle.rails": ["left", "right"]})
    packet = samples_of(recording)
    packet.values[0] *= 2
    packet.values[1, rows_between(recording, 500, 1500)] = np.nan
    page = opened(railsift.detect(from_samples(recording, packet)))
    doubts = page.get_by_label("Doubts")
    expect(doubts).to_contain_text("check its unit and calibration")
    assert doubts.bounding_box()["y"] < page.locator(".cards").bounding_box()["y"]
    expect(page.get_by_text("Q1L_kN carries")).to_have_count(1)
    expect(page.locator(".assessed")).to_contain_text(re.compile(r"1,00\d m of the right rail"))
    expect(page.locator(".assessed")).to_contain_text(re.compile(r"\D\d m of the left rail"))
    lanes = page.locator(".stack .area").first.locator("svg.gap path").get_attribute("d")
    assert re.search(r"M2[45]\d\.\d+,500H75\d\.\d+V1000", lanes)
    assert not re.search(r"M2[45]\d\.\d+,0H", lanes)


def test_track_that_a_wheel_finding_puts_in_doubt_is_hatched(opened, run):
    result = railsift.detect(run)
    span = {"start_m": 600.0, "end_m": 900.0}
    doubt = Finding("wheel flat", "A flat, or the rail.", "Q1L_kN", span, doubt=True)
    page = opened(replace(result, summary=replace(result.summary, wheel_findings=[doubt])))
    on_the_rail, on_the_wheel = page.locator("svg.doubted path").all()
    for hatching in (on_the_rail, on_the_wheel):
        assert re.match(r"M(199|200)\S*,0H(299|300)", hatching.get_attribute("d"))
    expect(page.locator(".legend").first).to_contain_text("in doubt")


def test_the_list_sorts_filters_and_shows_each_events_evidence(opened, run):
    result = railsift.detect(run)
    page = opened(result)
    assert positions_m(page) == pytest.approx([1500, 1100, 700, 300], abs=1)
    press(page, "Position (m)")
    assert positions_m(page) == pytest.approx([300, 700, 1100, 1500], abs=1)
    page.get_by_label("From (m)").fill("500")
    page.get_by_label("To (m)").fill("1200")
    assert positions_m(page) == pytest.approx([700, 1100], abs=1)

    page.get_by_role("group", name="Defects").press("ArrowDown")
    panel = page.get_by_label("Evidence")
    expect(panel.locator("h3")).to_contain_text(f"{positions_m(page)[1]:,.1f} m")
    expect(panel).to_contain_text(f"passes the threshold of {result.summary.threshold:.1f}")
    expect(panel.locator("path.signal")).to_have_count(1)
    expect(panel.locator("canvas")).to_be_visible()

    marks = page.locator(".stack .area").first
    marks.click(position={"x": marks.bounding_box()["width"] / 10, "y": 12})
    expect(panel.locator("h3")).to_contain_text(re.compile(r"^(299|300)\."))
    assert len(positions_m(page)) == 4


def test_the_spectrogram_is_darkest_at_the_wavelength_that_is_there(opened, run):
    result = railsift.detect(run)
    (band,) = result.excerpts[0].values()
    band.low[:] = 80 + 20 * np.sin(2 * np.pi * band.step_m * np.arange(len(band.low)) / 0.3)
    page = opened(result)
    reds = page.locator(".list canvas").evaluate(
        """(canvas) => [...canvas.getContext("2d").getImageData(80, 0, 1, canvas.height).data]"""
    )[::4]
    label = page.locator(".list figure:has(canvas) .y", has_text="300").evaluate(
        "(node) => node.style.top"
    )
    assert 100 * (np.argmin(reds) + 0.5) / len(reds) == pytest.approx(float(label[:-1]), abs=4)


def test_only_the_worst_events_carry_their_signal(opened, run, monkeypatch):
    monkeypatch.setattr("railsift.pipeline.result.MOST_EXCERPTS", 3)
    page = opened(railsift.detect(run))
    expect(page.locator(".list canvas")).to_have_count(1)
    page.locator(".list tbody tr").last.click()
    expect(page.get_by_label("Evidence")).to_contain_text("railsift serve shows it for all")
    expect(page.locator(".list canvas")).to_have_count(0)


def test_paper_gets_the_whole_list_with_evidence_and_no_controls(opened, run):
    page = opened(railsift.detect(run))
    assert page.pdf().startswith(b"%PDF")
    page.emulate_media(media="print")
    expect(page.locator(".paper tbody tr:visible")).to_have_count(4)
    expect(page.locator(".paper canvas:visible")).to_have_count(4)
    expect(page.locator(".controls:visible")).to_have_count(0)
    expect(page.get_by_text("min_speed_kmh = 15")).to_be_visible()


def test_names_stay_text(opened, run):
    page = opened(railsift.detect(replace(run, name=HOSTILE, channels=(Channel(HOSTILE),))))
    assert page.title() == f"railsift: {HOSTILE}"
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.get_by_label("Evidence")).to_contain_text(f"Spectrogram of {HOSTILE}")
    assert page.locator("script").count() == 2


def test_a_run_without_defects_time_or_speed_has_a_report(opened, tmp_path):
    healthy = simulated(km=1)
    railsift.write(
        railsift.read({"distance_m": travel_m(healthy), "Q_kN": samples_of(healthy).values[0]}),
        tmp_path / "run.parquet",
    )
    result = railsift.detect(railsift.read(tmp_path / "run.parquet"), false_alarms_per_100km=0.01)
    page = opened(result)
    expect(page.locator(".list")).to_contain_text(
        "No defect was found on the track that was assessed"
    )
    expect(page.locator("main")).to_contain_text(result.summary.input.sha256[0])
    expect(page.locator(".stack")).not_to_contain_text("Speed")


def test_no_script_turns_text_into_markup():
    scripts = list(VIEWS.parents[1].rglob("*.js"))
    assert len(scripts) > 10
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write")
    assert [path.name for path in scripts if sinks.search(path.read_text("utf-8"))] == []
