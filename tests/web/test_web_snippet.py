"""The snippet in a headless browser."""

from functools import partial
from html import escape

import pytest
from browser_helpers import (
    HTTPS_URL,
    SPECIAL_IDS,
    fetch_display_names,
)
from playwright.sync_api import expect
from web_helpers import run_server


@pytest.fixture
def open_record_page(page, document_root, static_origin, tmp_path):
    """A function that loads a page with the snippet from `script_url` and one container."""

    def open_record(script_url, item_id, attributes=""):
        container = f'<div data-rrw-item="{escape(item_id)}" {attributes}></div>'
        html = f'<meta charset="utf-8"><script src="{script_url}" async></script>{container}'
        filename = f"{tmp_path.name}.html"  # A unique name bypasses the browser's cache.
        (document_root / filename).write_text(html, encoding="utf-8")
        page.goto(f"{static_origin}/{filename}")

    return open_record


@pytest.mark.parametrize("source", ["service", "files"])
class TestSnippet:
    @pytest.fixture
    def embed_snippet(self, open_record_page, special_client, source):
        script_url = f"{special_client.url}rrw.js" if source == "service" else "site/rrw.js"
        return partial(open_record_page, script_url)

    @pytest.mark.parametrize("item_id", SPECIAL_IDS)
    def test_list_is_rendered_as_text(self, page, embed_snippet, special_client, item_id):
        embed_snippet(item_id)
        expect(page.locator("li")).to_have_text(fetch_display_names(special_client, item=item_id))
        assert page.locator("div :is(img, script, b)").count() == 0

    def test_custom_heading_is_rendered_as_text(self, page, embed_snippet):
        embed_snippet(" __proto__ ", 'data-heading="&lt;b>See"')
        expect(page.locator("h3")).to_have_text("<b>See")

    def test_list_from_annotations_has_its_own_heading(self, page, embed_snippet):
        embed_snippet("unpaired", 'data-heading="Also borrowed"')
        expect(page.locator("h3")).to_have_text("Similar titles")
        expect(page.locator("li")).to_have_text(["Plain"])

    def test_entry_links_to_the_item_url(self, page, embed_snippet):
        embed_snippet(SPECIAL_IDS[0])
        expect(page.locator("a", has_text="Plain")).to_have_attribute("href", HTTPS_URL)

    def test_entry_without_url_links_only_to_a_service(self, page, embed_snippet, source):
        embed_snippet(SPECIAL_IDS[2])
        expect(page.locator("li")).to_have_count(2)
        assert page.locator("a").count() == (2 if source == "service" else 0)

    def test_link_template_receives_the_encoded_id(self, page, embed_snippet):
        embed_snippet("__proto__", 'data-n="1" data-link="/record/{id}"')
        assert page.locator("a").get_attribute("href").startswith("/record/%")

    def test_javascript_link_template_creates_no_link(self, page, embed_snippet):
        embed_snippet("__proto__", 'data-n="1" data-link="javascript:alert(5)"')
        expect(page.locator("li")).to_have_count(1)
        assert page.locator("a").count() == 0

    def test_unknown_item_leaves_the_container_empty(self, page, embed_snippet):
        embed_snippet("constructor")
        page.wait_for_load_state("networkidle")
        assert page.locator("div *").count() == 0


def test_snippet_shows_no_list_on_a_disallowed_origin(page, open_record_page, document_root):
    with (
        run_server(document_root / "rrw.db") as client,
        page.expect_console_message(lambda message: message.type == "warning"),
    ):
        open_record_page(f"{client.url}rrw.js", SPECIAL_IDS[0])
    assert page.locator("li").count() == 0


def test_list_longer_than_the_published_one_is_reported(page, open_record_page):
    with page.expect_console_message(lambda message: "publish with -n 15" in message.text):
        open_record_page("site/rrw.js", SPECIAL_IDS[0], 'data-n="15"')
    expect(page.locator("li")).to_have_count(2)
