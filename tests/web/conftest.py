"""The browser, and the servers whose pages it loads."""

import os
import threading
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from browser_helpers import (
    BROWSER_PATH,
    CHROMIUM_FLAGS,
    FIREFOX_PREFERENCES,
    IS_FIREFOX,
    MARKUP,
    SPECIAL_IDS,
    SPECIAL_TITLES,
    SPECIAL_URLS,
    VIEWPORT,
)
from helpers import run_cli
from playwright.sync_api import sync_playwright
from web_helpers import build_database, build_sample_database, run_server, write_csv


@pytest.fixture(scope="module")
def browser():
    if not BROWSER_PATH and not IS_FIREFOX:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        if IS_FIREFOX:
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=BROWSER_PATH,
                firefox_user_prefs=FIREFOX_PREFERENCES,
            )
        else:
            yield playwright.chromium.launch(
                executable_path=BROWSER_PATH,
                args=CHROMIUM_FLAGS,
                chromium_sandbox=os.geteuid() != 0,
            )


@pytest.fixture(scope="module")
def shared_page(browser):
    with browser.new_page(viewport=VIEWPORT, ignore_https_errors=True) as page:
        yield page


@pytest.fixture
def page(shared_page):
    """A phone-sized page. A dialog, a script error or a request to another host fails the test."""
    errors = []
    requested_hosts = set()

    def record_dialog(dialog):
        errors.append(dialog.message)
        dialog.dismiss()

    listeners = {
        "dialog": record_dialog,
        "pageerror": lambda error: errors.append(error),
        "request": lambda request: requested_hosts.add(urlsplit(request.url).hostname),
    }
    for event, listener in listeners.items():
        shared_page.on(event, listener)
    yield shared_page
    shared_page.unroute_all(behavior="ignoreErrors")
    shared_page.goto("about:blank")
    shared_page.set_viewport_size(VIEWPORT)
    for event, listener in listeners.items():
        shared_page.remove_listener(event, listener)
    # Firefox reports a request that CORS blocked as a script error.
    assert [error for error in errors if "Same Origin Policy" not in str(error)] == []
    assert requested_hosts == {"127.0.0.1"}


@pytest.fixture(scope="module")
def sample_client(tmp_path_factory):
    with run_server(build_sample_database(tmp_path_factory.mktemp("sample") / "rrw.db")) as client:
        yield client


@pytest.fixture(scope="module")
def document_root(tmp_path_factory):
    """A directory with `rrw.db`, whose items contain markup, and its published files in `site`."""
    directory = tmp_path_factory.mktemp("special")
    with chdir(directory):
        build_database([SPECIAL_IDS] * 3)
        rows = zip(SPECIAL_IDS, SPECIAL_TITLES, SPECIAL_URLS, [MARKUP] * 3, strict=True)
        rows = [*rows, ("unpaired", "Plain too", "", "")]
        annotations_path = write_csv("annotations.csv", "item,title,url,keyword", rows)
        run_cli("annotate", annotations_path, "--db", "rrw.db")
        run_cli("publish", "site", "--db", "rrw.db")
    return directory


@pytest.fixture(scope="module")
def static_origin(document_root):
    """The origin of a static file server for `document_root`."""
    handler = partial(SimpleHTTPRequestHandler, directory=document_root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def special_client(document_root, static_origin):
    with run_server(document_root / "rrw.db", allow_origin=[static_origin]) as client:
        yield client
