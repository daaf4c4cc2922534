"""The page under axe-core's rules. `make test-web` runs this file."""

import pytest
from browser_helpers import NODE_MODULES_DIRECTORY, open_page
from playwright.sync_api import expect


def find_violations(page):
    page.evaluate((NODE_MODULES_DIRECTORY / "axe-core/axe.min.js").read_text())
    violations = page.evaluate("async () => (await axe.run()).violations")
    return {rule["id"]: [node["html"] for node in rule["nodes"]] for rule in violations}


@pytest.fixture(params=["light", "dark"], autouse=True)
def color_scheme(page, request):
    page.emulate_media(color_scheme=request.param)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"q": "austen"}, {"q": "zzzz"}, {"item": "b003"}, {"item": "b027"}, {"item": "nothing"}],
    ids=str,
)
def test_page_has_no_violation(page, sample_client, parameters):
    open_page(page, sample_client, **parameters)
    assert find_violations(page) == {}


def test_marked_entries_have_no_violation(page, sample_client):
    open_page(page, sample_client, item="b003", level=1)
    page.locator("#level").press("End")
    expect(page.locator("mark").first).to_be_visible()
    assert find_violations(page) == {}
