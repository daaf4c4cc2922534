"""The page in a headless browser."""

from urllib.parse import parse_qs, urlsplit

import pytest
from browser_helpers import (
    HTTPS_URL,
    MARKUP,
    RECOMMENDATION_LINKS,
    SPECIAL_IDS,
    SPECIAL_TITLES,
    VIEWPORT,
    fetch_display_names,
    focus_with_tab_key,
    open_page,
)
from playwright.sync_api import expect


class TestPage:
    @pytest.fixture
    def short_list(self, page, sample_client):
        """The titles shown for b003 after the keyboard has moved the slider to its second stop."""
        open_page(page, sample_client, item="b003")
        focus_with_tab_key(page, "#level")
        page.keyboard.press("Home")
        page.keyboard.press("ArrowRight")
        level = sorted(set(sample_client.fetch_json("item", item="b003")["levels"]))[-2]
        titles = fetch_display_names(sample_client, item="b003", level=level)
        expect(page.locator(RECOMMENDATION_LINKS)).to_have_text(titles)
        return titles

    def test_keyboard_search_leads_to_the_item(self, page, sample_client):
        open_page(page, sample_client)
        expect(page.locator("#q")).to_be_focused()
        page.keyboard.type("hound doyle\n")
        expect(page.locator("#results li")).to_have_count(1)
        focus_with_tab_key(page, "#results a")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("The Hound of the Baskervilles")

    def test_sidebar_shows_keywords_and_cluster(self, page, sample_client):
        open_page(page, sample_client, item="b003")
        members = sample_client.fetch_ids("cluster", item="b003")
        expect(page.locator("#keywords li").first).to_have_text("Detective fiction")
        expect(page.locator("#cluster a")).to_have_count(len(members))

    def test_last_slider_stop_has_no_cutoff(self, page, sample_client, short_list):
        page.keyboard.press("End")
        full_list = fetch_display_names(sample_client, item="b003")
        expect(page.locator(RECOMMENDATION_LINKS)).to_have_text(full_list)
        assert 1 < len(short_list) < len(full_list)

    def test_reload_restores_the_slider(self, page, short_list):
        page.reload()
        expect(page.locator(RECOMMENDATION_LINKS)).to_have_text(short_list)

    def test_back_navigation_restores_the_slider(self, page, short_list):
        focus_with_tab_key(page, "#recommendations a")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(short_list[0])
        page.go_back()
        expect(page.locator(RECOMMENDATION_LINKS)).to_have_text(short_list)

    def test_unknown_item_shows_a_message(self, page, sample_client):
        open_page(page, sample_client, item="nothing")
        expect(page.locator("h1")).to_have_text("No recommendations")

    @pytest.mark.parametrize("index", range(len(SPECIAL_IDS)))
    def test_markup_in_an_item_is_rendered_as_text(self, page, special_client, index):
        open_page(page, special_client, item=SPECIAL_IDS[index])
        expect(page.locator("h1")).to_have_text(SPECIAL_TITLES[index] or SPECIAL_IDS[index])
        expect(page.locator("#keywords li")).to_have_text([MARKUP])
        assert page.locator("main :is(img, script, b)").count() == 0

    def test_markup_in_a_search_is_rendered_as_text(self, page, special_client):
        open_page(page, special_client, q=MARKUP)
        expect(page.locator("h1")).to_contain_text(MARKUP)
        expect(page.locator("#results li")).to_have_count(1)

    @pytest.mark.parametrize("item_id", SPECIAL_IDS)
    def test_links_lead_only_to_items_and_http_urls(self, page, special_client, item_id):
        open_page(page, special_client, item=item_id)
        urls = set(page.locator("main a").evaluate_all("links => links.map(link => link.href)"))
        internal_urls = {url for url in urls if url.startswith(special_client.url)}
        linked_ids = {parse_qs(urlsplit(url).query)["item"][0] for url in internal_urls}
        assert urls - internal_urls == {HTTPS_URL}
        assert linked_ids == set(SPECIAL_IDS) - {item_id}

    @pytest.mark.parametrize("item_id", SPECIAL_IDS)
    def test_long_title_fits_the_viewport(self, page, special_client, item_id):
        open_page(page, special_client, item=item_id)
        assert page.evaluate("document.documentElement.scrollWidth") <= VIEWPORT["width"]


def move_slider(page, key):
    page.locator("#level").focus()
    page.keyboard.press(key)


@pytest.mark.parametrize("item_id", ["b003", "b042"])
def test_page_opens_with_the_list_of_the_snippet(page, sample_client, item_id):
    open_page(page, sample_client, item=item_id)
    expected = [
        summary["title"] for summary in sample_client.fetch_summaries("recommend", item=item_id)
    ]
    assert page.locator(RECOMMENDATION_LINKS).all_text_contents()[:10] == expected


@pytest.mark.parametrize("item_id", ["b003", "b042"])
def test_each_slider_step_adds_entries_and_marks_them(page, sample_client, item_id):
    open_page(page, sample_client, item=item_id, level=1)
    links = page.locator(RECOMMENDATION_LINKS)
    for _ in range(int(page.locator("#level").get_attribute("max"))):
        previous_titles = links.all_text_contents()
        move_slider(page, "ArrowRight")
        expect(links).not_to_have_count(len(previous_titles))
        added_titles = [
            title for title in links.all_text_contents() if title not in previous_titles
        ]
        assert page.locator("li:has(mark) a:first-child").all_text_contents() == added_titles
    expect(links).to_have_text(fetch_display_names(sample_client, item=item_id))


@pytest.mark.parametrize("level", ["2/3", "0.6", "0"])
def test_level_in_the_address_selects_the_list_of_that_cutoff(page, sample_client, level):
    open_page(page, sample_client, item="b003", level=level)
    expected = fetch_display_names(sample_client, item="b003", level=level)
    expect(page.locator(RECOMMENDATION_LINKS)).to_have_text(expected)


def test_slider_labels_stay_at_its_ends_on_a_narrow_screen(page, sample_client):
    page.set_viewport_size({"width": 320, "height": 600})
    open_page(page, sample_client, item="b003")
    slider, left, right = (element.bounding_box() for element in page.locator("#slider > *").all())
    focus_ring_width = 4
    assert left["y"] == right["y"] > slider["y"] + slider["height"] + focus_ring_width
    assert right["x"] + right["width"] == pytest.approx(slider["x"] + slider["width"], abs=1)


@pytest.mark.parametrize("navigation", ["reload", "back"])
def test_scroll_position_is_restored(page, sample_client, navigation):
    open_page(page, sample_client, q="the")
    link = page.locator("#results a").nth(40)
    link.scroll_into_view_if_needed()
    scroll_position = page.evaluate("scrollY")
    if navigation == "reload":
        page.reload()
    else:
        link.click()
        expect(page.locator("#item")).to_be_visible()
        page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == pytest.approx(scroll_position, abs=1)
    assert scroll_position > VIEWPORT["height"]


def test_failed_request_keeps_the_list_and_is_repeated(page, sample_client):
    open_page(page, sample_client, item="b003")
    links = page.locator(RECOMMENDATION_LINKS)
    full_list = links.all_text_contents()
    page.route("**/api/recommend?*", lambda route: route.fulfill(status=502, body="Bad Gateway"))
    move_slider(page, "Home")
    expect(page.locator("#list-note")).to_contain_text("Trying again")
    expect(links).to_have_text(full_list)
    page.unroute_all()
    level = sample_client.fetch_json("item", item="b003")["levels"][0]
    expect(links).to_have_text(fetch_display_names(sample_client, item="b003", level=level))
    expect(page.locator("#list-note")).to_be_empty()


def test_list_from_annotations_has_its_own_heading(page, sample_client):
    open_page(page, sample_client, q="persuasion")
    page.locator("#results a").first.click()
    expect(page.locator("#list-heading")).to_have_text("Similar titles")
    expect(page.locator(RECOMMENDATION_LINKS).first).to_contain_text("Jane Austen")
    expect(page.locator("#slider")).to_be_hidden()
