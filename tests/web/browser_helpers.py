"""Settings, data and steps for the tests that run in a browser."""

import os
import shutil
from urllib.parse import urlencode

import pytest
from helpers import PROJECT_ROOT
from playwright.sync_api import expect

IS_FIREFOX = os.environ.get("RRW_TEST_BROWSER") == "firefox"
BROWSER_PATH = shutil.which("firefox-esr" if IS_FIREFOX else "chromium")
NODE_MODULES_DIRECTORY = PROJECT_ROOT / "build/web-tools/node_modules"
"""`make test-web` installs axe-core and jQuery here."""
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
]
FIREFOX_PREFERENCES = {"browser.sessionhistory.max_total_viewers": 0}
"""Playwright does not notice a page that Back takes from the cache."""
VIEWPORT = {"width": 360, "height": 700}
RECOMMENDATION_LINKS = "#recommendations a:first-child"

MARKUP = '<img src=x onerror="alert(1)"></script><script>alert(2)</script>'
HTTPS_URL = "https://example.org/plain"
SPECIAL_IDS = ["<b>&amp;\"'</b>", "__proto__", "ü/../😀?a=1#b+c%20$&"]
SPECIAL_TITLES = ["", MARKUP + "w" * 200, "Plain"]
SPECIAL_URLS = ["javascript:alert(3)", "JaVa\tScript:alert(4)", HTTPS_URL]

expect.set_options(timeout=30_000)


def open_page(page, client, **parameters):
    """Load the server's page with `parameters`, and wait until it is rendered."""
    page.goto(f"{client.url}?{urlencode(parameters)}")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def fetch_display_names(client, **parameters):
    summaries = client.fetch_summaries("recommend", n=50, **parameters)
    return [summary["title"] or summary["item"] for summary in summaries]


def focus_with_tab_key(page, selector):
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"the Tab key does not reach {selector}")
