"""The manual's recipes for nginx and Koha, with TLS on loopback. `make test-web` runs this file."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from browser_helpers import NODE_MODULES_DIRECTORY, RECOMMENDATION_LINKS, fetch_display_names
from helpers import PROJECT_ROOT
from playwright.sync_api import expect
from web_helpers import wait_until

CONTENT_SECURITY_POLICY = "default-src 'self'; script-src 'self' 'nonce-test'"
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log info;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        root .;
        location = /strict.html {{ add_header Content-Security-Policy "{policy}"; }}
        {recipe}
    }}
}}
"""


def read_recipe(language):
    manual = (PROJECT_ROOT / "docs/web.md").read_text()
    return re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_nginx(directory, service_url):
    """Run the manual's recipe in front of `service_url`, and yield the origin of nginx."""
    command = "openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=127.0.0.1"
    command += " -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    port = find_free_port()
    recipe = read_recipe("nginx").replace("http://127.0.0.1:8000/", service_url)
    configuration = CONFIGURATION.format(port=port, policy=CONTENT_SECURITY_POLICY, recipe=recipe)
    (directory / "nginx.conf").write_text(configuration)
    with subprocess.Popen(["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_until((directory / "nginx.pid").exists)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.terminate()


@pytest.fixture
def origin(tmp_path, sample_client):
    with run_nginx(tmp_path, sample_client.url) as origin:
        yield origin


def read_logs(directory):
    return "".join(path.read_text() for path in directory.glob("*.log"))


def write_record_page(path, script):
    """Write a page with the parts of Koha's record page, and with `script` as its OPACUserJS."""
    shutil.copy(NODE_MODULES_DIRECTORY / "jquery/dist/jquery.js", path.parent)
    path.write_text(
        '<div id="catalogue_detail_biblio" data-biblionumber="b003"></div>'
        f'<script src="/jquery.js"></script><script nonce="test">{script}</script>'
    )


def test_page_works_under_a_path_prefix(page, origin, sample_client):
    page.goto(f"{origin}/also-used")
    page.locator("#q").fill("baskervile")
    page.keyboard.press("Enter")
    page.locator("#results a").first.click()
    expected = fetch_display_names(sample_client, item="b003")
    expect(page.locator(RECOMMENDATION_LINKS)).to_have_text(expected)


def test_logs_name_no_item(page, origin, tmp_path):
    page.goto(f"{origin}/also-used?item=b003")
    expect(page.locator("h1")).to_contain_text("Hound")
    page.goto(f"{origin}/logged")
    wait_until(lambda: "/logged" in read_logs(tmp_path))
    assert "b003" not in read_logs(tmp_path)


def test_logs_name_no_item_while_the_service_is_down(page, tmp_path):
    with socket.socket() as reserved:  # It is bound but does not listen, so it refuses nginx.
        reserved.bind(("127.0.0.1", 0))
        with run_nginx(tmp_path, f"http://127.0.0.1:{reserved.getsockname()[1]}/") as origin:
            assert page.goto(f"{origin}/also-used/?item=b003").status == 502
    assert "b003" not in read_logs(tmp_path)


@pytest.mark.parametrize("filename", ["plain.html", "strict.html"])
def test_koha_recipe_shows_the_list(page, origin, sample_client, tmp_path, filename):
    write_record_page(tmp_path / filename, read_recipe("js"))
    page.goto(f"{origin}/{filename}")
    expect(page.locator("li")).to_have_text(fetch_display_names(sample_client, item="b003")[:5])
    assert "opac-detail.pl?biblionumber=b0" in page.locator("a").first.get_attribute("href")


@pytest.mark.parametrize(
    "loader",
    [
        "$.getScript('/also-used/rrw.js')",
        "$('body').append($('<script>', {src: '/also-used/rrw.js'}))",
    ],
)
def test_snippet_works_when_jquery_loads_it(page, origin, tmp_path, loader):
    write_record_page(tmp_path / "plain.html", f"$('div').attr('data-rrw-item', 'b003'); {loader}")
    page.goto(f"{origin}/plain.html")
    expect(page.locator("li")).to_have_count(5)
