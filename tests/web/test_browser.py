import io
import time
import zipfile

import pandas as pd
from playwright.sync_api import expect
from runs import joints, samples_of, simulated
from web.browsing import column, press, watched_page

from railsift.web.api import runs as run_requests

HOSTILE = "<script>alert(1)"


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return io.BytesIO(download.value.path().read_bytes())


def test_the_whole_job_from_upload_to_export(browser, app, tmp_path):
    packet = samples_of(simulated(joints(500, 900, 1400, depth_mm=3), km=2))
    columns = {"t": packet.time_s, "tacho": 3.6 * packet.speed_mps, HOSTILE: packet.values[0]}
    pd.DataFrame(columns).to_csv(upload := tmp_path / f"{HOSTILE}.csv", index=False)

    with watched_page(browser, app.address, f"blob:{app.address}") as page:
        page.goto(app.address)
        page.locator("input[type=file]").set_input_files(upload)
        for name, role, unit in (
            ("t", "time", "s"),
            ("tacho", "speed", "km/h"),
            (HOSTILE, "signal", "kN"),
        ):
            page.get_by_label(f"Role of {name}", exact=True).select_option(role)
            page.get_by_label(f"Unit of {name}", exact=True).fill(unit)
        page.get_by_label(f"Rail of {HOSTILE}").select_option("right")
        press(page, "Find defects")

        evidence = page.get_by_label("Evidence")
        evidence.locator("canvas").wait_for()
        expect(page.locator("h1")).to_have_text(f"{HOSTILE}.csv")
        expect(evidence).to_contain_text(f"{HOSTILE}, right rail (kN)")
        assert page.locator("script").count() == 1
        assert column(page, "Defects", "Rail") == ["right"] * 3

        press(page, "Show on the track")
        for _ in range(2):
            press(page, "Zoom in")
        expect(page.locator(".stack path.dots")).to_have_count(1)
        press(page, "Explain the score…")
        expect(page.get_by_role("dialog")).to_contain_text("Power over its noise")
        press(page, "Close")

        rows, slider = page.locator(".list tbody tr"), page.get_by_role("slider")
        usual = slider.input_value()
        slider.press("End")
        expect(rows).not_to_have_count(3)
        press(page, "Download…")
        events = pd.read_csv(downloaded(page, page.get_by_role("button", name="events.csv")))
        assert len(events) == rows.count() > 3
        press(page, "Close")
        slider.fill(usual)
        expect(rows).to_have_count(3)

        page.get_by_role("link", name="Compare detectors").click()
        page.get_by_label("Defects", exact=True).fill("9")
        for name in ("ocsvm", "iforest", "lof"):
            page.get_by_label(name).uncheck()
        press(page, "Compare")
        archive = downloaded(page, page.get_by_role("link", name="Every table and figure"))
        assert "comparison.csv" in zipfile.ZipFile(archive).namelist()
        expect(page.get_by_role("cell", name="matched")).to_have_count(2)

        page.get_by_role("link", name="Recordings").click()
        page.get_by_role("link", name=f"{HOSTILE}.csv", exact=True).click()
        press(page, "Add to a line…")
        press(page, "Add the run")
        expect(page.get_by_role("group", name="Sites").locator("tbody tr")).to_have_count(3)


def test_a_refusal_shows_where_it_happened_and_a_run_can_be_cancelled(
    browser, app, tmp_path, monkeypatch
):
    def endless(*_, progress, **__):
        while True:
            progress("Scanning", 0.25)
            time.sleep(0.02)

    monkeypatch.setattr(run_requests, "Run", endless)
    (empty := tmp_path / "empty.csv").touch()
    with watched_page(browser, app.address, refusals=2) as page:
        page.goto(app.address)
        page.locator("input[type=file]").set_input_files(empty)
        expect(page.get_by_role("alert")).to_have_text(
            "empty.csv is empty; check that the export finished."
        )
        page.get_by_role("link", name="run.parquet").click()
        page.get_by_label("False alarms").fill("-1")
        press(page, "Find defects")
        expect(page.get_by_role("alert")).to_contain_text("False alarms per 100 km: input should")
        page.get_by_label("False alarms").fill("")
        press(page, "Find defects")
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
        press(page, "Cancel")
        expect(page.get_by_role("alert")).to_have_text("run.parquet: cancelled.")


def test_the_form_keeps_the_rails_that_names_give(browser, app, folder):
    packet = samples_of(simulated(km=0.6, **{"vehicle.rails": ["left", "right"]}))
    columns = {"time_s": packet.time_s, "speed_mps": packet.speed_mps}
    pd.DataFrame(columns | dict(zip(("Left", "Right"), packet.values, strict=True))).to_parquet(
        folder / "bare.parquet"
    )
    with watched_page(browser, app.address) as page:
        page.goto(f"{app.address}#/open?path=bare.parquet")
        expect(page.locator(".notice")).to_contain_text("table. bare.parquet")
        for name in ("Left", "Right"):
            page.get_by_label(f"Role of {name}").select_option("signal")
            page.get_by_label(f"Unit of {name}").fill("kN")
        press(page, "Find defects")
        page.locator(".result").wait_for()
        expect(page.locator(".stack")).to_contain_text("Right, right rail (kN)")
