import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright's event loop must be gone before other tests start their own."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("COSIM_REQUIRE_BROWSER") == "1" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser):
    """Open a folder's report. The test fails if the page logs anything, throws, or asks for another file."""
    context = browser.new_context(viewport={"width": 1200, "height": 1100}, offline=True)
    faults = []

    def open_report(folder):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    context.close()
    assert not faults
