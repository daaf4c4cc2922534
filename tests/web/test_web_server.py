"""The server's life cycle: start-up errors, reloading and signals."""

import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
from helpers import RRW_EXECUTABLE, run_cli, write_lines
from web_helpers import (
    TIMEOUT_SECONDS,
    HttpClient,
    build_database,
    run_server,
    wait_until,
    write_baskets,
)


@pytest.fixture
def client(monkeypatch):
    """A client of a server that polls quickly. The only public pair is a and b."""
    monkeypatch.setattr("rrw_cli.web.reloader.POLL_INTERVAL_SECONDS", 0.02)
    build_database(["ab"] * 3)
    with run_server() as client:
        yield client


@pytest.fixture
def stale_client(client):
    """A client of a server that has detected that its database is missing."""
    Path("rrw.db").rename("moved.db")
    wait_until(lambda: client.send_request("/api/health").status == 503)
    return client


@pytest.fixture
def server_process():
    """The process of `rrw serve`, and a client of it."""
    build_database(["ab"] * 3)
    command = [RRW_EXECUTABLE, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready_line = next(line for line in process.stderr if line.startswith("Serving"))
            client = HttpClient(re.search(r"http://127\.0\.0\.1:\d+/", ready_line)[0])
            assert client.fetch_ids("recommend", item="a") == ["b"]
            yield process, client
        finally:
            process.kill()


def test_every_write_is_reloaded_without_a_failed_request(client):
    def apply_write(arguments, expected_ids):
        run_cli(*arguments)
        wait_until(lambda: client.fetch_ids("recommend", item="a") == expected_ids)

    def apply_writes():
        apply_write(["update", write_baskets(["ac"] * 5, "q")], ["c", "b"])
        apply_write(["rebuild"], ["c", "b"])
        apply_write(["annotate", write_lines("hidden.csv", "item,hidden", "c,yes")], ["b"])
        apply_write(["build-graph", write_baskets(["ad"] * 3), "--force"], ["d"])

    with ThreadPoolExecutor(1) as pool:
        writes = pool.submit(apply_writes)
        while not writes.done():
            assert client.fetch_ids("recommend", item="a") in (["b"], ["c", "b"], ["d"])
        writes.result()


def test_health_is_stale_while_the_database_is_missing(stale_client):
    assert stale_client.send_request("/api/health").json == {"status": "stale"}


def test_previous_data_is_served_while_the_database_is_missing(stale_client):
    assert stale_client.fetch_ids("recommend", item="a") == ["b"]


def test_recreated_database_is_loaded(stale_client):
    build_database(["ac"] * 3)  # It has the generation, commit number and size of the first.
    wait_until(lambda: stale_client.send_request("/api/health").status == 200)
    assert stale_client.fetch_ids("recommend", item="a") == ["c"]


def test_process_survives_sigpipe(server_process):
    process, client = server_process
    process.send_signal(signal.SIGPIPE)
    assert client.fetch_ids("recommend", item="b") == ["a"]


def test_process_exits_on_sigint_with_an_empty_log(server_process):
    process, _ = server_process
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_SECONDS) in (0, -signal.SIGINT)
    assert process.stderr.read() == ""


def test_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run_cli("serve", "--port", listener.getsockname()[1], exit_code=1)
    assert "already in use. Choose another --host or --port." in result.stderr


def test_missing_database_is_reported():
    assert "no database" in run_cli("serve", "--port", 0, exit_code=3).stderr


@pytest.mark.parametrize(
    ("flag", "value", "reason"),
    [
        ("--allow-origin", "*", "name one site"),
        ("--allow-host", "*", "name one host"),
        ("--allow-host", "*.example.org", "name one host"),
    ],
)
def test_wildcard_is_rejected(flag, value, reason):
    assert (
        f"{flag} {value}: {reason}"
        in run_cli("serve", "--port", 0, flag, value, exit_code=2).stderr
    )


def test_missing_extra_is_reported():
    with patch.dict("sys.modules", uvicorn=None):
        assert "pip install '.[web]'" in run_cli("serve", "--port", 0, exit_code=1).stderr
