"""The pages of a run as an engineer uses them. The browser's locale writes a decimal comma."""

import io
import re
import shutil
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import pandas as pd
import pytest
from playwright.sync_api import expect
from runs import FOUR_WHEELS, joints, simulated
from web.browsing import column, press, watched
from web.recordings import PLACES_M, SETUP, day_table, logger_table, receiver_table

import railsift
from railsift import line
from railsift.web.api import recordings
from railsift.web.results import Results

HOSTILE = "<script>alert(1)"


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return io.BytesIO(download.value.path().read_bytes())


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def control(page, label):
    return page.get_by_label(label, exact=True)


def defects(page):
    return page.get_by_role("group", name="Defects").locator("tbody tr")


def positions_m(page):
    expect(defects(page)).to_have_count(len(PLACES_M))
    return sorted(map(float, column(page, "Defects", "Position (m)")))


def test_from_an_upload_to_a_line_and_back_across_a_restart(browser, serving, folder, tmp_path):
    logger_table().rename(columns={"ai1": HOSTILE}).to_csv(
        upload := tmp_path / f"{HOSTILE}.csv", index=False
    )
    with ExitStack() as first:
        app = first.enter_context(serving())
        with watched(browser, app) as page:
            page.goto(app.address)
            page.locator("input[type=file]").set_input_files(upload)
            expect(page.get_by_role("row").filter(has_text="tacho")).to_contain_text("165")
            expect(page.locator(".spark path")).to_have_count(4)
            for name, role, unit in (("tacho", "speed", "mph"), (HOSTILE, "signal", "kN")):
                control(page, f"Role of {name}").select_option(role)
                control(page, f"Unit of {name}").fill(unit)
            expect(page.locator(".extent")).to_contain_text("1.29 km")
            control(page, "Unit of tacho").fill("km/h")
            expect(page.locator(".extent b")).to_have_text(re.compile(r"(799|80\d) m"))
            control(page, f"Rail of {HOSTILE}").select_option("right")
            control(page, f"Offset of {HOSTILE}").fill("2,5")
            control(page, "Train").fill("Y25")
            press(page, "Save as a setup…")
            press(page, "Save the setup")
            expect(control(page, "Setup")).to_have_value("setups/Y25.toml")
            assert "behind_m = 2.5" in (folder / "setups" / "Y25.toml").read_text()
            press(page, "Find defects")

            expect(control(page, "Evidence")).to_contain_text(f"{HOSTILE}, right rail (kN)")
            assert page.locator("script").count() == 1
            press(page, "Rename…")
            control(page, "Name").fill("March")
            press(page, "Save the name")
            expect(page.locator("h1")).to_have_text("March")
            page.get_by_role("slider").press("End")
            press(page, "Download…")
            expect(page.get_by_role("dialog")).to_contain_text("At 1000 false alarms")
            events = pd.read_csv(downloaded(page, page.get_by_role("button", name="events.csv")))
            assert len(events) == defects(page).count() > len(PLACES_M)

            first.close()
            with serving(after=app):
                page.reload()
                expect(page.locator("h1")).to_have_text("March")
                expect(page.locator("b.rate")).to_have_text("1000")
                expect(defects(page)).to_have_count(len(events))
                press(page, "Show on the track")
                for _ in range(2):
                    press(page, "Zoom in")
                expect(page.locator(".stack path.dots")).to_have_count(1)
                press(page, "Explain the score…")
                expect(page.get_by_role("dialog")).to_contain_text("right rail, the strongest")
                press(page, "Close")
                page.get_by_role("slider").press("Home")
                press(page, "Add to a line…")
                press(page, "Add the run")
                sites = page.get_by_role("group", name="Sites").locator("tbody tr")
                expect(sites).to_have_count(len(PLACES_M))
                page.get_by_title("Open its result").first.click()
                expect(page.locator("h1")).to_have_text("March")

                press(page, "Scan again")
                expect(control(page, f"Offset of {HOSTILE}")).to_have_value("2.5")
                follow(page, "Recordings")
                expect(page.get_by_role("row").filter(has_text="March")).to_contain_text("Y25")
                press(page, f"Delete uploads/{HOSTILE}.csv")
                expect(page.get_by_role("dialog")).to_contain_text("1 result came from it")
                press(page, "Delete the file")
                expect(control(page, "Files")).not_to_contain_text(HOSTILE)
                control(page, "Results").get_by_role("button", name="Delete").click()
                press(page, "Delete the result")
                expect(control(page, "Results")).to_be_hidden()
    assert not any((folder / "uploads").iterdir())


def test_the_form_keeps_what_was_typed_and_names_the_field(browser, app, folder, monkeypatch):
    def endless(_, __, ___, progress):
        while True:
            progress("Scanning", 0.25)
            time.sleep(0.02)

    logger_table().to_parquet(folder / "log.parquet")
    (folder / "half.toml").write_text(SETUP.replace('speed = "tacho:km/h"', ""))
    with watched(browser, app, refusals=2) as page:
        page.goto(app.address)
        follow(page, "log.parquet")
        expect(page.locator(".applied")).to_contain_text("half.toml fits")
        control(page, "Role of tacho").select_option("speed")
        expect(control(page, "Unit of tacho")).to_have_attribute("aria-invalid", "true")
        control(page, "Unit of tacho").fill("km/h")
        control(page, "Role of ai0").select_option("")
        page.get_by_text("Other settings").click()
        for label, bad, good in (
            ("Offset of ai1", "two", "2,5"),
            ("False alarms per 100 km", "-1", "0,5"),
            ("Other settings", "min_speed_kmh = slow", "min_speed_kmh = 20,5"),
        ):
            control(page, label).fill(bad)
            press(page, "Find defects")
            expect(page.get_by_role("alert")).to_contain_text(f"{label}: ")
            control(page, label).fill(good)
        with monkeypatch.context() as patch:
            patch.setattr(Results, "add", endless)
            press(page, "Find defects")
            expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
            press(page, "Cancel")
            expect(page.get_by_role("alert")).to_have_text("log.parquet: cancelled.")
        press(page, "Find defects")
        assert positions_m(page) == pytest.approx(PLACES_M, abs=0.5)
        assert column(page, "Defects", "Rail") == ["left"] * len(PLACES_M)
        expect(page.locator("b.rate")).to_have_text("0.5")
        page.go_back()
        expect(control(page, "Role of ai0")).to_have_value("")
        expect(control(page, "Other settings")).to_be_visible()
        expect(control(page, "Other settings")).to_have_value("min_speed_kmh = 20,5")
        page.get_by_role("button", name="Start afresh").first.click()
        expect(control(page, "Role of ai0")).to_have_value("signal")


def test_parts_with_a_receivers_file_make_one_run(browser, app, folder, tmp_path):
    wheels = logger_table().drop(columns=["tacho", "ai0"]).rename(columns={"ai1": "Q_kN"})
    paths = [tmp_path / name for name in ("part 10.parquet", "part 9.parquet", "gps.csv")]
    wheels[len(wheels) // 2 :].to_parquet(paths[0], index=False)
    wheels[: len(wheels) // 2].to_parquet(paths[1], index=False)
    receiver_table().to_csv(paths[2], index=False)
    (empty := tmp_path / "empty.csv").touch()
    with watched(browser, app, refusals=1) as page:
        page.goto(app.address)
        page.locator("input[type=file]").set_input_files([empty, *paths])
        expect(page.get_by_role("alert")).to_contain_text("empty.csv is empty")
        follow(page, "Open")
        expect(page.locator("h1")).to_have_text("3 files, 2 runs")
        press(page, "Parts of one run")
        expect(page.locator("h1")).to_have_text("3 files, 1 run")
        press(page, "Find defects")
        assert positions_m(page) == pytest.approx(PLACES_M, abs=8)
        expect(page.locator("h1")).to_have_text("part 9.parquet and 1 more")


def test_each_journey_of_a_days_file_becomes_a_result(browser, app, folder):
    day_table().to_parquet(folder / "day.parquet")
    (folder / "y25.toml").write_text(SETUP)
    with watched(browser, app) as page:
        page.goto(f"{app.address}#/open?path=day.parquet")
        press(page, "Find defects")
        expect(control(page, "Results").get_by_role("link")).to_have_count(2)
        follow(page, "day.parquet, journey 2")
        expect(defects(page)).to_have_count(len(PLACES_M))
        assert column(page, "Defects", "Rail") == ["right"] * len(PLACES_M)
        press(page, "Scan again")
        expect(control(page, "Journey")).to_have_value("2")


def test_work_is_followed_to_its_end_and_no_refusal_is_lost(browser, app, folder, monkeypatch):
    go, add = Event(), Results.add

    def held(results, order, model, progress):
        go.wait(60)
        if order.reading.paths == ["b.parquet"]:
            raise railsift.RailsiftError("The disk is full.")
        return add(results, order, model, progress)

    monkeypatch.setattr(Results, "add", held)
    for name in "ab":
        railsift.write(simulated(km=0.6), folder / f"{name}.parquet")
    with watched(browser, app) as page:
        page.goto(app.address)
        for name in "ab":
            control(page, f"Tick {name}.parquet").check()
        press(page, "Open the ticked files")
        press(page, "Find defects in 2 runs")
        expect(page.locator(".progress")).to_have_count(2)
        go.set()
        expect(control(page, "Results")).to_contain_text("a.parquet")
        expect(page.locator(".progress")).to_have_count(0)
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("b.parquet: The disk is full.")
        press(page, "Dismiss")
        expect(page.get_by_role("alert")).to_have_count(0)

        def refuse_late(*_, **__):
            go.wait(60)
            raise railsift.RailsiftError("The run is on another line.")

        go.clear()
        monkeypatch.setattr(line, "add_run", refuse_late)
        control(page, "Results").get_by_role("link").click()
        for name in ("Add to a line…", "Add the run", "Close"):
            press(page, name)
        go.set()
        expect(page.locator(".notices")).to_contain_text("The run is on another line.")


def test_the_demo_and_a_rate_that_cannot_be_had(browser, serving, folder, monkeypatch):
    monkeypatch.setattr(recordings, "_DEMO_KM", 2.5)
    (folder / "run.parquet").unlink()
    with ExitStack() as first:
        app = first.enter_context(serving())
        with watched(browser, app) as page:
            page.goto(app.address)
            press(page, "Try the demo")
            expect(page.locator("h1")).to_have_text("simulated run.parquet")
            count = page.locator(".list > header > .quiet").inner_text()
            first.close()
            (folder / "uploads" / "simulated run.parquet").unlink()
            with serving(after=app):
                page.get_by_role("slider").press("End")
                expect(page.get_by_role("alert")).to_contain_text("is not in the app's folder")
                expect(page.locator("b.rate")).to_have_text("5")
                expect(page.locator(".list > header > .quiet")).to_have_text(count)
    assert int(count.split()[0]) > 20


def test_a_folder_from_detect_opens_and_so_does_one_of_the_first_release(browser, app, folder):
    run = railsift.read(folder / "run.parquet")
    railsift.save(railsift.detect(run, min_speed_kmh=30), folder / "out")
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "result_0_1.zip", folder / "old")
    with watched(browser, app) as page:
        page.goto(app.address)
        for name, count in (("old", 2), ("out", 4)):
            follow(page, "Recordings")
            page.get_by_role("row").filter(has_text=f" in {name}").get_by_role("link").click()
            expect(defects(page)).to_have_count(count)
            control(page, "Evidence").locator("canvas").wait_for()
        press(page, "Scan again")
        expect(control(page, "Other settings")).to_have_value("min_speed_kmh = 30")
        press(page, "Find defects")
        expect(page.get_by_role("slider")).to_be_visible()


def test_an_explanation_says_why_its_score_is_not_the_lists(browser, app, folder):
    run = simulated(joints(300), km=0.6, **FOUR_WHEELS)
    railsift.write(run, folder / "2026-03-14.parquet")
    with watched(browser, app) as page:
        page.goto(f"{app.address}#/run?id={app.run('2026-03-14.parquet')}")
        expect(page.locator(".about")).to_contain_text("recorded 2026-03-14, scanned")
        press(page, "Explain the score…")
        score = column(page, "Defects", "Score")[0]
        expect(page.get_by_role("dialog")).to_contain_text(f"The list's {score} combines all")


def test_a_short_run_with_defects_is_compared_by_the_defaults(browser, app, folder):
    logger_table().to_parquet(folder / "log.parquet")
    (folder / "y25.toml").write_text(SETUP)
    app.run("log.parquet")
    with watched(browser, app) as page:
        page.goto(f"{app.address}#/compare")
        for name in ("ocsvm", "iforest", "lof"):
            page.get_by_label(name).uncheck()
        press(page, "Compare")
        expect(page.locator(".conclusion")).to_contain_text(re.compile("matched.* best"))
        expect(page.locator("main")).to_contain_text("3 clear defects of its own")
        expect(page.locator("main")).to_contain_text("It raised none")
        assert page.locator(".caption + img").count() == page.locator("img.figure").count() > 3
        archive = downloaded(page, page.get_by_role("link", name="Every table and figure"))
        assert "comparison.csv" in zipfile.ZipFile(archive).namelist()
        page.go_back()
        expect(page.get_by_label("lof")).not_to_be_checked()
        expect(page.get_by_role("link", name="log.parquet")).to_be_visible()
