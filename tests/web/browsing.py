"""Chromium for the tests, watched for console errors and for outside requests."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000  # The first run on a machine compiles the kernels.


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("chromium is not on PATH; on Debian, run: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, *homes, refusals=0, locale="en-GB"):
    """`refusals` counts the requests that are meant to be refused; the console logs each."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, locale=locale)
    context.set_default_timeout(PATIENCE_MS)
    page, complaints, outside = context.new_page(), [], []

    def check(route):
        if route.request.url.startswith(homes):
            route.fallback()
        else:
            outside.append(route.request.url)
            route.abort()

    context.route("**", check)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    yield page
    context.close()
    assert outside == []
    assert [text for text in complaints if "status of 400" not in text] == []
    assert len(complaints) == refusals


def watched(browser, app, refusals=0):
    """A page of the app, in a locale that writes a decimal comma."""
    homes = (app.address, f"blob:{app.address}")
    return watched_page(browser, *homes, refusals=refusals, locale="de-DE")


def column(page, table, title):
    """The texts of a column in the list with this label."""
    group = page.get_by_role("group", name=table)
    number = group.locator("th").all_text_contents().index(title) + 1
    return group.locator(f"td:nth-child({number})").all_text_contents()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
