"""The host check, CORS, the request size limit and the security headers."""

import socket
from contextlib import chdir, suppress
from urllib.parse import urlsplit

import pytest
from web_helpers import (
    TIMEOUT_SECONDS,
    HttpClient,
    build_database,
    read_response,
    run_server,
    serve_in_thread,
)

from rrw_cli.web.middleware import MAX_QUERY_BYTES, MAX_REQUEST_BYTES
from rrw_cli.web.server import HttpServer

ALLOWED_ORIGIN = "https://opac.example.org"
EXPECTED_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    directory = tmp_path_factory.mktemp("middleware")
    with chdir(directory):
        build_database(["ab"] * 3)
    return directory / "rrw.db"


@pytest.fixture(scope="module")
def client(db):
    """A client of a server whose origin and hosts are given in non-normalised form."""
    origins = ["https://OPAC.example.org:443/"]
    hosts = ["ALSO.example.org", "proxy.example.org:8443", "www.prefixed.example.org"]
    with run_server(db, allow_origin=origins, allow_host=hosts) as client:
        yield client


def fetch_allowed_origin(client, origin, item="a"):
    response = client.send_request("/api/recommend", {"Origin": origin}, item=item)
    return response.headers.get("access-control-allow-origin")


@pytest.mark.parametrize("item", ["a", "unknown"])
@pytest.mark.parametrize(
    ("origin", "expected"),
    [(ALLOWED_ORIGIN, ALLOWED_ORIGIN), ("http://opac.example.org", None), ("null", None)],
)
def test_only_an_allowed_origin_gets_the_cors_header(client, origin, expected, item):
    assert fetch_allowed_origin(client, origin, item) == expected


def test_no_origin_is_allowed_by_default(db):
    with run_server(db) as client:
        assert fetch_allowed_origin(client, ALLOWED_ORIGIN) is None


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]", 200),
        ("[::1]:8000", 200),
        ("Also.example.org", 200),
        ("proxy.example.org", 200),
        ("other.example.org", 400),
        ("localhost.example.org", 400),
        ("prefixed.example.org", 400),
        ("", 400),
    ],
)
def test_loopback_server_accepts_only_allowed_host_headers(client, host, status):
    assert client.send_request("/", {"Host": host}).status == status


def test_loopback_server_rejects_a_request_without_host_header(client):
    with client.open_connection() as connection:
        connection.putrequest("GET", "/", skip_host=True)
        connection.endheaders()
        assert read_response(connection).status == 400


def test_oversized_header_closes_only_its_connection(client):
    address = ("127.0.0.1", urlsplit(client.url).port)
    request = b"GET / HTTP/1.1\r\nHost: localhost\r\nX-Long: " + b"a" * 2 * MAX_REQUEST_BYTES
    with (
        socket.create_connection(address, timeout=TIMEOUT_SECONDS) as connection,
        suppress(ConnectionError),
    ):
        connection.sendall(request)
        assert connection.recv(1) == b""
    assert client.fetch_json("health") == {"status": "ok"}


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        pytest.param("/", {}, id="page"),
        pytest.param("/api/recommend?item=a", {}, id="api"),
        pytest.param("/missing", {}, id="unknown path"),
        pytest.param("/?" + "a" * (MAX_QUERY_BYTES + 1), {}, id="oversized query"),
        pytest.param("/", {"Host": "other.example.org"}, id="rejected host"),
    ],
)
def test_response_has_security_headers(client, path, headers):
    assert client.send_request(path, headers).headers.items() >= EXPECTED_HEADERS.items()


def test_request_queued_during_startup_gets_security_headers(db):
    with HttpServer(db, port=0) as server, HttpClient(server.url).open_connection() as connection:
        connection.request("GET", "/")
        with serve_in_thread(server):
            assert read_response(connection).headers.items() >= EXPECTED_HEADERS.items()
