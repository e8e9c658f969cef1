"""A real browser."""

import shutil

import pytest


@pytest.fixture(scope="module")
def chromium():
    if (path := shutil.which("chromium")) is None:
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def open_page(chromium):
    """Opens an HTML file. A script error, a dialog or a request for anything else fails the module."""
    faults = []

    def open_file(path, width=1280):
        page = chromium.new_page(viewport={"width": width, "height": 900}, offline=True)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        page.goto(path.resolve().as_uri())
        return page

    yield open_file
    assert not faults
