"""The run's list of defects and its evidence, used in a browser as an engineer would."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from runs import STEADY, from_samples, joints, rows_between, samples_of, simulated
from web.browsing import column, press

import railsift

LINE = STEADY.at_speed(80).changed({"km": 1.5, "sensor.rate_hz": 2000})
CORRUGATION = {"kind": "corrugation", "depth_mm": 0.3, "length_m": 200, "wavelength_m": 0.25}


@pytest.fixture(scope="module")
def result():
    """Three joints, and corrugation from 600 to 800 m."""
    points = joints(300, 1000, 1300).assign(depth_mm=[1.2, 3, 2])
    defects = pd.concat([points, pd.DataFrame([{"position_m": 600, **CORRUGATION}])])
    run = simulated(defects, LINE)
    return railsift.detect(run, vehicle={"unsprung_kg": 900}, false_alarms_per_100km=0.1)


def read_number(text):
    return float(text.replace(",", ""))


def fact(panel, name):
    return panel.locator("dl > div", has=panel.page.get_by_text(name, exact=True)).locator("dd")


def test_a_range_inside_a_stretch_finds_it_with_its_length_and_the_print_names_it(opened, result):
    page = opened(result)
    page.get_by_label("From (m)").fill("690")
    page.get_by_label("To (m)").fill("710")
    assert column(page, "Defects", "Kind") == ["corrugation"]
    assert float(column(page, "Defects", "Length (m)")[0]) == pytest.approx(200, abs=15)
    page.pdf()
    page.emulate_media(media="print")
    expect(page.locator(".paper")).to_contain_text("1 of 4 defects")
    expect(page.get_by_text("Filtered: from 690 m, to 710 m.")).to_be_visible()


def test_the_keys_are_shown_and_work_at_once_and_sorting_keeps_the_chosen_row(opened, result):
    page = opened(result)
    chosen, title = page.locator(".list [aria-selected]"), page.locator(".list aside h3")
    expect(page.locator(".list kbd").first).to_be_visible()
    page.keyboard.press("ArrowDown")
    second = column(page, "Defects", "Position (m)")[1]
    expect(title).to_contain_text(second)
    for _ in range(2):
        page.get_by_role("button", name="Position (m)").click()
        expect(chosen).to_contain_text(second)
        expect(title).to_contain_text(second)


def test_the_zoom_follows_the_chosen_row(opened, result):
    page = opened(result)
    press(page, "Show on the track")
    for place_m in (300, 1300):
        places_m = map(read_number, column(page, "Defects", "Position (m)"))
        row = next(n for n, at_m in enumerate(places_m) if abs(at_m - place_m) < 2)
        page.locator(".list tbody tr").nth(row).click()
        labels = page.locator(".run .axis span").all_text_contents()
        ticks_m = [*map(read_number, labels)]
        assert place_m - 200 < min(ticks_m) <= place_m <= max(ticks_m) < place_m + 200


def test_the_list_and_the_evidence_give_depth_error_and_grade_under_a_straightedge(opened, result):
    page, (deepest,) = opened(result), result.events.nlargest(1, "depth_mm").itertuples()
    depth = f"{deepest.depth_mm:.2f} ± {deepest.depth_error_mm:.2f}"
    row = column(page, "Defects", "Depth (mm)").index(depth)
    assert column(page, "Defects", "Graded by")[row] == "depth"
    expect(page.locator(".worst")).to_contain_text(f"{depth} mm, by depth")
    page.locator(".list tbody tr").nth(row).click()
    panel = page.get_by_label("Evidence")
    expect(fact(panel, "Depth")).to_have_text(f"{depth} mm")
    edge, rail = (panel.locator(f"path.{name}") for name in ("straightedge", "height"))
    widths = [path.evaluate("(path) => path.getBBox().width") for path in (edge, rail)]
    assert widths[0] / widths[1] == pytest.approx(0.5, abs=0.02)


def test_a_clipped_impact_has_only_lower_bounds(opened):
    run = simulated(joints(300, depth_mm=3), LINE, km=0.6)
    packet = samples_of(run)
    packet.values[:] = packet.values.clip(max=115)
    panel = opened(railsift.detect(from_samples(run, packet))).get_by_label("Evidence")
    for name in ("Peak", "Total force", "Depth"):
        expect(fact(panel, name)).to_contain_text("≥")


def test_a_dead_wheel_is_not_called_sound(opened):
    run = simulated(None, LINE, km=0.8, **{"vehicle.axles_behind_m": [0, 2.5, 5]})
    packet = samples_of(run)
    packet.values[1] = 0
    packet.values[2, rows_between(run, 500, 800)] = 0
    findings = opened(railsift.detect(from_samples(run, packet))).locator(".columns")
    expect(findings).to_contain_text("No flat or polygonal wear was found on Q1L_kN.")
    expect(findings).to_contain_text("Q2L_kN could not be checked")
    expect(findings).to_contain_text(re.compile(r"Q3L_kN was checked on only \d+ of 80\d m"))


def test_the_map_opens_on_the_roughest_section_and_a_click_chooses_another(opened, result):
    page = opened(result)
    panel, area = page.get_by_label("Section", exact=True), page.locator(".track .area").first
    expect(panel.locator("h3")).to_contain_text(re.compile("^(600|700) to"))
    expect(panel).to_contain_text("ISO 3095 curve, for comparison only")
    area.click(position={"x": area.bounding_box()["width"] * 450 / 1500, "y": 20})
    expect(panel.locator("h3")).to_contain_text("400 to 500 m")
    section = result.sections.set_index("start_m").loc[400]
    expect(fact(panel, "Track resonance")).to_have_text(f"{section['resonance_hz']:.1f} Hz")


def test_the_grinding_plan_is_saved_and_leads_to_the_map(opened, result, tmp_path):
    page = opened(result)
    (saved,) = pd.read_csv(tmp_path / "grinding.csv").itertuples()
    assert (saved.start_m, saved.end_m) == pytest.approx((600, 800), abs=15)
    (stretch,) = result.events.query("kind == 'corrugation'").itertuples()
    assert (saved.wavelength_m, saved.depth_mm) == (stretch.wavelength_m, stretch.depth_mm)
    row = page.locator(".condition tbody tr")
    expect(row).to_contain_text(f"{saved.severity}left{saved.start_m:.0f}{saved.end_m:.0f}")
    press(page, "Next section")
    press(page, "Next section")
    press(page, "Show on the map")
    expect(page.locator(".condition aside h3")).to_contain_text(re.compile("^(600|700) to"))


def test_a_narrow_window_needs_no_sideways_scrolling(opened, result):
    page = opened(result)
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
