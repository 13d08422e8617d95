import pytest
from web.browsing import chromium, watched_page

import railsift


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def opened(browser, tmp_path):
    with watched_page(browser, (tmp_path / "report.html").as_uri()) as page:

        def open_report(result):
            railsift.save(result, tmp_path)
            page.goto((tmp_path / "report.html").as_uri())
            page.locator(".result").wait_for()
            return page

        yield open_report
