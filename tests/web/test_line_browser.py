"""A line's pages as an engineer uses them. The browser's locale writes a decimal comma."""

import datetime
import json
import re
import shutil

import httpx
import openpyxl
import pandas as pd
import pytest
from lines import add_run, dated_store_in, day, northward, site_at, store_in
from playwright.sync_api import expect
from runs import joints, simulated
from web.browsing import column, press, watched, watched_page

from railsift import line

HOSTILE = "<img src=x onerror=alert(1)>"


def row_of(page, site):
    return page.get_by_role("group", name="Sites").get_by_role("row").filter(has_text=site)


def chip(page, name):
    return page.get_by_role("form", name="Verdict").get_by_role("button", name=name, exact=True)


def told(page, text):
    expect(page.locator(".notices")).to_contain_text(text)


def download(page, folder):
    with page.expect_download() as started:
        press(page, "Download")
    return shutil.copy(started.value.path(), folder / started.value.suggested_filename)


def upload(page, label, path):
    with page.expect_file_chooser() as chooser:
        press(page, f"Upload: {label}")
    chooser.value.set_files(path)
    expect(page.get_by_label(label, exact=True)).to_have_value(re.compile("^uploads/"))


def test_a_verdict_is_one_deliberate_act_that_can_be_undone_and_loses_no_note(
    browser, serving, folder
):
    store = store_in(folder)
    first, second, third = line.sites(store)["site"][:3]
    with serving() as app:
        port = httpx.URL(app.address).port
    with watched(browser, app, refusals=1) as page:
        with serving(port=port):
            page.goto(f"{app.address}#/line?store=main.line")
            note, panel = page.get_by_label("Note"), page.get_by_role("complementary")
            expect(panel).to_contain_text(first)
            page.keyboard.type("north river\n")
            expect(page.locator("[aria-pressed=true]")).to_have_text(["not stated"])
            note.fill(HOSTILE)
            note.press("Enter")
            expect(panel.get_by_role("alert")).to_contain_text("kept, but not saved")
            chip(page, "repaired").dblclick()
            row_of(page, second).click()
            expect(note).to_have_value("")
            expect(row_of(page, first)).to_contain_text("not saved")
            assert line.verdict_history(store).empty

        with serving(port=port):
            page.reload()
            expect(panel).to_contain_text(second)
            page.keyboard.press("ArrowUp")
            expect(note).to_have_value(HOSTILE)
            chip(page, "weld").click()
            page.keyboard.press("r")
            page.get_by_label("Date").fill("1980-01-01")
            page.keyboard.press("Control+Enter")
            expect(panel.get_by_role("alert")).to_contain_text(f"{first} was not saved")
            page.get_by_label("Date").fill(today := datetime.date.today().isoformat())
            chip(page, f"Save for {first}").dblclick()
            told(page, f"{first}: repaired, {today}. It is off the work list")
            expect(panel).to_contain_text(second)
            expect(row_of(page, first).locator(".badge")).to_have_text("closed")
            rings = page.locator(".diagram path.closed")
            expect(rings).to_have_attribute("d", re.compile("^M[^M]*$"))
            assert line.verdicts(store).iloc[:, :5].to_numpy().tolist() == [
                [first, "repaired", "weld", HOSTILE, today]
            ]

            press(page, "Undo")
            told(page, "withdrawn. It is on the work list")
            expect(note).to_have_value(HOSTILE)
            expect(rings).to_have_attribute("d", "")
            page.keyboard.press("c")
            note.press("Enter")
            told(page, f"{first}: confirmed")

        with serving(port=port):
            page.goto(f"{app.address}#/line?store=main.line&site={first}")
            history = page.get_by_role("group", name="Verdicts")
            expect(history.locator("tbody tr")).to_contain_text(["confirmedweld", "withdrawn"])
            press(page, "Withdraw")
            expect(history.locator("tbody tr")).to_contain_text(["withdrawn"] * 2)
            expect(row_of(page, third)).not_to_contain_text("not saved")
    assert line.verdicts(store).empty


def test_a_falling_line_from_its_place_to_its_deletion(browser, app, folder, tmp_path):
    rough = joints(800, depth_mm=0.3).assign(kind="corrugation", length_m=200, wavelength_m=0.3)
    defects = pd.concat([joints(300, 1500, depth_mm=3), rough])
    add_run(store := folder / "a.line", simulated(defects, km=2))
    line.set_place(store, name="North", start_km=20, falling=True)
    joint, stretch = site_at(store, 300)["site"], line.sites(store).query("length_m > 0").iloc[0]
    northward().to_csv(route := tmp_path / "route.csv", index=False)
    far = northward().assign(position_m=[5000, 7000])
    far.to_csv(elsewhere := tmp_path / "far.csv", index=False)

    with watched(browser, app, refusals=2) as page:
        page.goto(f"{app.address}#/lines")
        expect(page.get_by_role("row").last).to_contain_text("North")
        page.get_by_role("link", name="a.line").click()
        dialog = page.get_by_role("dialog")
        press(page, "Name and place…")
        expect(page.get_by_label("Name", exact=True)).to_have_value("North")
        expect(page.get_by_label("The first run began")).to_have_value("20+000")
        page.get_by_label("The first run began").fill("12,5")
        page.get_by_label("Name", exact=True).fill(HOSTILE)
        upload(page, "Route", elsewhere)
        press(page, "Save")
        expect(dialog.get_by_role("alert")).to_contain_text("they do not meet")
        press(page, "Close")
        press(page, "Name and place…")
        expect(page.get_by_label("The first run began")).to_have_value("12,5")
        upload(page, "Route", route)
        press(page, "Save")
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.get_by_role("img", name="Route map")).to_be_visible()
        expect(row_of(page, joint)).to_contain_text("12+200")

        # The stretch runs down from km 11.7 to 11.5, on an axis from km 10.5 to 12.5.
        page.get_by_label("From (km)").fill("11,55")
        page.get_by_label("To (km)").fill("11,6")
        assert column(page, "Sites", "Site") == [stretch["site"]]
        assert float(*column(page, "Sites", "Length (m)")) == pytest.approx(200, abs=15)
        drawn = page.locator(f".diagram path.mark.{stretch['severity']}").get_attribute("d")
        across = [float(x) for x in re.findall(r"([\d.]+),", drawn)]
        assert [min(across), max(across)] == pytest.approx([500, 600], abs=8)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(page.locator(".filtered")).to_have_text("1 of 3 sites: from 11.55 km, to 11.6 km.")
        page.get_by_label("From (km)").fill("")
        page.get_by_label("To (km)").fill("")

        (span,) = column(page, "Grinding plan", "km+m")
        press(page, "Record as ground…")
        dialog.get_by_label("Date of the work").fill("2025-02-03")
        press(page, "Record the work")
        told(page, "The grinding of 2025-02-03 is recorded.")
        (done,) = line.work(store).itertuples()
        assert (done.span, done.rail) == (span, line.grinding_plan(store)["rail"].item())

        press(page, "Export…")
        book = openpyxl.load_workbook(workbook := download(page, tmp_path))
        head, *rows = book["Sites"].rows
        own = next(row for row in rows if row[0].value == joint)
        own[[cell.value for cell in head].index("verdict")].value = "Repaired"
        book.save(workbook)
        press(page, "Close")
        press(page, "Import verdicts…")
        upload(page, "Workbook", workbook)
        press(page, "Import")
        told(page, "Imported 1 new verdict.")
        expect(row_of(page, joint)).to_contain_text("closed")

        press(page, "Export…")
        page.get_by_label("Format").select_option(".plan")
        page.get_by_label("Height above").fill("30,5")
        page.get_by_label("Right of the track").fill("20")
        items = json.loads(download(page, tmp_path).read_text())["mission"]["items"]
        visits = [item["params"] for item in items if item["command"] == 16 and item["params"][0]]
        assert len(visits) == line.sites(store)["on_work_list"].sum() < 3
        assert {visit[-1] for visit in visits} == {30.5}
        press(page, "Close")

        press(page, "Set date…")
        dialog.get_by_label("Date of").fill("2099-01-01")
        press(page, "Save the date")
        expect(dialog.get_by_role("alert")).to_contain_text("yet to come")
        dialog.get_by_label("Date of").fill("2025-03-04")
        press(page, "Save the date")
        expect(page.get_by_role("group", name="Runs", exact=True)).to_contain_text("2025-03-04")
        press(page, "Remove…")
        press(page, "Remove the run")
        expect(page.locator(".cards")).to_contain_text("No track is assessed")

        press(page, "Delete…")
        press(page, "Delete the line")
        expect(dialog.get_by_role("alert")).to_contain_text("not the line's name")
        dialog.get_by_role("textbox").fill(HOSTILE)
        press(page, "Delete the line")
        expect(page.locator("main")).to_contain_text("To start one")
    assert list(folder.glob("a.line*")) == []


def test_work_acceptance_limits_and_horizon_are_saved_and_undone(browser, serving, folder):
    welds = pd.DataFrame({"name": ["W1", "W2"], "type": "weld", "km": [1.5, 1.7]})
    line.set_place(store := dated_store_in(folder), assets=welds)
    weld = site_at(store, 1500)["site"]
    with serving() as app:
        pass
    with watched(browser, app, refusals=3) as page:
        dialog = page.get_by_role("dialog")
        with serving(after=app):
            page.goto(f"{app.address}#/line?store=main.line&site={weld}")
            press(page, "Record work…")
            dialog.get_by_label("Work", exact=True).select_option("tamping")
            dialog.get_by_label("Date of the work").fill(str(day(75)))
            dialog.get_by_label("From km").fill("0,8")
            press(page, "Record the work")
            expect(dialog.get_by_role("alert")).to_contain_text('the field "To km"')
            press(page, "Close")
            press(page, "Record work…")
            dialog.get_by_label("To km").fill("1+000")
            press(page, "Record the work")
            told(page, f"The tamping of {day(75)} is recorded.")
            assert column(page, "Work done", "km+m") == ["0+800 to 1+000"]
            press(page, "Withdraw…")
            press(page, "Withdraw the record")
            told(page, "withdrawn")
            assert line.work(store).empty
            press(page, "Undo")
            told(page, "is recorded")

            press(page, "Set limits…")
            for level, typed in {"alert": "0,1", "intervention": "5"}.items():
                dialog.get_by_label(f"Depth, {level}").fill(typed)
            press(page, "Save the limits")
            expect(dialog.get_by_role("alert")).to_contain_text("Depth, immediate: give all three")
            dialog.get_by_label("Depth, immediate").fill("4")
            press(page, "Save the limits")
            expect(dialog.get_by_role("alert")).to_contain_text('"Depth" as three rising values')
            dialog.get_by_label("Depth, immediate").fill("7,5")
            press(page, "Save the limits")
            told(page, "limits for the type weld are saved")
            assert column(page, "Assets: weld", "Severity") == ["alert"] * 2

            press(page, "Accept…")
            press(page, "Accept")
            told(page, f"The state of {weld} is accepted.")
            expect(row_of(page, weld)).to_contain_text("accepted as it is")
            press(page, "Undo")
            told(page, "withdrawn")
            assert site_at(store, 1500)["on_work_list"]
            press(page, "Accept a type…")
            press(page, "Accept")
            told(page, "The state of 2 sites is accepted.")

            press(page, "Set the horizon…")
            dialog.get_by_label("Horizon").fill("99999")
            press(page, "Save the horizon")
            expect(dialog.get_by_role("alert")).to_contain_text("0 to 3,650 days")
            dialog.get_by_label("Horizon").fill("365")
            press(page, "Save the horizon")
            told(page, "The horizon is 365 days.")

        with serving(after=app):
            page.reload()
            expect(page.get_by_role("region", name="Forecast")).to_contain_text("of 365 days")
            assert column(page, "Work done", "km+m") == ["0+800 to 1+000"]
            assert column(page, "Assets: weld", "Why") == ["accepted as it is"] * 2
            press(page, "Acceptance…")
            dialog.get_by_label("Action").select_option(label="withdraw the last acceptance")
            press(page, "Save")
            told(page, f"The acceptance of {weld} is withdrawn.")
            press(page, "Set limits…")
            expect(dialog.get_by_label("Depth, immediate")).to_have_value("7.5")


def test_keys_sorting_and_zoom_keep_to_the_chosen_site(browser, app, folder):
    names = line.sites(store := store_in(folder))["site"].tolist()
    with watched(browser, app) as page:
        page.goto(f"{app.address}#/line?store=main.line")
        expect(page.locator(".keys")).to_contain_text("choose the verdict")
        chosen, diagram = page.locator("tr[aria-selected]"), page.locator(".sites .diagram")
        page.keyboard.press("ArrowDown")
        expect(chosen).to_contain_text(names[1])
        press(page, "km+m")
        expect(chosen).to_contain_text(names[1])
        row_of(page, site_at(store, 300)["site"]).click()
        diagram.get_by_role("button", name="Zoom in").dblclick()
        row_of(page, site_at(store, 1700)["site"]).click()
        ticks_km = [*map(float, diagram.locator(".axis span").all_text_contents())]
        assert 1.6 < min(ticks_km) < 1.7 < max(ticks_km) < 1.8


def test_lines_opened_together_each_take_their_own_verdicts(browser, app, folder):
    other = shutil.copy(store := store_in(folder, runs=1), folder / "other.line")
    line.set_place(other, name="South")
    with watched(browser, app) as page:
        page.goto(f"{app.address}#/lines")
        for name in ("main.line", "other.line"):
            page.get_by_label(f"Tick {name}").check()
        press(page, "Open the ticked lines together")
        row_of(page, "S0002").filter(has_text="South").click()
        page.reload()
        expect(page.locator(".findings h3")).to_contain_text("South S0002")
        page.keyboard.press("n")
        page.keyboard.press("Control+Enter")
        told(page, "S0002: nothing found")
    assert (len(line.verdicts(store)), line.verdicts(other)["site"].tolist()) == (0, ["S0002"])


def test_the_map_takes_tiles_from_the_server_that_was_named(browser, serving, folder):
    route = pd.DataFrame({"km": [0, 2], "latitude": [0.009, -0.009], "longitude": [0.001, 0.001]})
    line.set_place(store_in(folder, runs=1), route=route)
    with serving() as other:
        # A loopback address of our own; the browser answers for it.
        tiles = other.address + "tiles/"
        with (
            serving(tiles=tiles + "{z}/{x}/{y}") as app,
            watched_page(browser, app.address) as page,
        ):
            icon = other.client.get("/icon.svg").content
            page.route(
                f"{tiles}**", lambda asked: asked.fulfill(body=icon, content_type="image/svg+xml")
            )
            with page.expect_response(f"{tiles}13/4096/4095") as north_east_of_zero:
                page.goto(f"{app.address}#/line?store=main.line")
            assert north_east_of_zero.value.ok
