"""An HTTP client, servers on loopback, small databases, and readers for published files."""

import csv
import json
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from helpers import WEEK_PATHS, run_cli

from rrw_cli.web.server import HttpServer

ITEM_ROUTES = ["item", "recommend", "cluster", "keywords"]
LOAN_PATHS = WEEK_PATHS[:5]
TIMEOUT_SECONDS = 60


class HttpResponse(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class HttpClient(NamedTuple):
    url: str

    def open_connection(self):
        return closing(HTTPConnection(urlsplit(self.url).netloc, timeout=TIMEOUT_SECONDS))

    def send_request(self, path, headers=None, method="GET", **parameters):
        """Send one request on a new connection, with `parameters` as its query string."""
        query = f"?{urlencode(parameters, doseq=True)}" if parameters else ""
        with self.open_connection() as connection:
            connection.request(method, path + query, headers=headers or {})
            return read_response(connection)

    def fetch_json(self, route, **parameters):
        """Return the body of a successful API request."""
        response = self.send_request(f"/api/{route}", **parameters)
        assert response.status == 200, response.body
        return response.json

    def fetch_summaries(self, route, **parameters):
        """Return the one list of item summaries in an API response."""
        [summaries] = self.fetch_json(route, **parameters).values()
        return summaries

    def fetch_ids(self, route, **parameters):
        return [summary["item"] for summary in self.fetch_summaries(route, **parameters)]


def read_response(connection):
    response = connection.getresponse()
    return HttpResponse(response.status, dict(response.getheaders()), response.read())


@contextmanager
def serve_in_thread(server):
    thread = threading.Thread(target=server.serve_requests)
    thread.start()
    try:
        yield
    finally:
        server.request_shutdown()
        thread.join()


@contextmanager
def run_server(db="rrw.db", **options):
    """Serve `db` on a free loopback port during the block, and yield a client."""
    with HttpServer(Path(db).resolve(), port=0, **options) as server, serve_in_thread(server):
        yield HttpClient(server.url)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_csv(path, header, rows):
    """Write `rows` under the comma-separated `header`, quoting where needed, and return `path`."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def write_baskets(baskets, id_prefix="p"):
    """Write `baskets` to a CSV file named after `id_prefix`, and return its path."""
    rows = [
        (f"{id_prefix}{index}", item) for index, basket in enumerate(baskets) for item in basket
    ]
    return write_csv(f"{id_prefix}.csv", "basket,item", rows)


def build_database(baskets):
    """Create `rrw.db` with walks. A basket given as a string has one item per character."""
    run_cli("build-graph", write_baskets(baskets), "--db", "rrw.db")
    run_cli("walk", "--db", "rrw.db")


def build_sample_database(db, *graph_arguments, walk_options=()):
    """Create `db` with walks and the sample annotations, by default from `LOAN_PATHS`."""
    run_cli("build-graph", *(graph_arguments or LOAN_PATHS), "--db", db)
    run_cli("walk", *walk_options, "--db", db)
    run_cli("annotate", LOAN_PATHS[0].with_name("catalogue.csv"), "--db", db)
    return db


def read_files(directory):
    """Return the content of every file below `directory`, by relative path."""
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def read_published_lists(directory, *, only_pairs=False):
    """Return the recommended ids of each item, from all shards in `directory`.

    With `only_pairs`, the lists from annotations are omitted.
    """
    shards = [json.loads(path.read_bytes()) for path in Path(directory).glob("lists/*.json")]
    return {
        item: [summary["item"] for summary in summaries]
        for shard in shards
        for item, summaries in shard.items()
        if not (only_pairs and "evidence" in summaries[0])
    }
