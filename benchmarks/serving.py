"""Benchmark `rrw serve` under load on loopback, also during writes, and `rrw publish`."""

import asyncio
import itertools
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import datasets
import numpy as np
import pyarrow.compute as pc
import pyarrow.csv as csv
import uvloop
from harness import RRW_EXECUTABLE, format_verdict, print_table, time_command, time_peer

CONNECTION_COUNT = 8
LOAD_DURATION_SECONDS = 10
REQUEST_TIMEOUT_SECONDS = 10
LOAD_TIMEOUT_SECONDS = 300
"""The upper bound of a load that runs until a write has finished."""
TARGET_REQUEST_RATE = 1000
TARGET_P99_MILLISECONDS = 20
TARGET_SEARCH_TO_LIST_RATIO = 10
TARGET_WITHDRAWAL_SECONDS = 1
TARGET_RELOAD_TO_REFIT_RATIO = 1 / 3
SEARCH_COUNT = 300
VOCABULARY_SIZE = 400_000
LETTERS = "eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk"
"""Letters in roughly their English proportions."""

RELOAD_ROUTES = {
    "lists": "recommend?item={item}",
    "clusters": "cluster?item={item}",
    "search": "search?q={other}",
}
"""The requests whose response names the item `other` once a batch has paired it with `item`."""

type TableRow = list[str]


class LoadResult(NamedTuple):
    """The measurements of one load.

    Attributes:
        latencies: The latency of each successful request, in seconds.
        failure_count: The number of failed requests.
        duration: The duration of the load, in seconds.
    """

    latencies: list[float]
    failure_count: int
    duration: float

    @property
    def request_rate(self) -> float:
        """The number of successful requests per second."""
        return len(self.latencies) / self.duration

    def compute_latency_milliseconds(self, percentile: int) -> float:
        """Return the latency at `percentile`, from 0 to 100."""
        return 1000 * float(np.percentile(self.latencies or [np.inf], percentile))

    def meets_latency_target(self) -> bool:
        """Return whether no request failed and the 99th percentile is within the target."""
        p99_milliseconds = self.compute_latency_milliseconds(99)
        return p99_milliseconds < TARGET_P99_MILLISECONDS and not self.failure_count

    def format_row(self, name: str, target: str = "", is_met: bool = True) -> TableRow:
        """Return the table row for the load `name`, with a verdict if it has a `target`."""
        return [
            name,
            f"{self.request_rate:,.0f}",
            f"{self.compute_latency_milliseconds(50):.1f}",
            f"{self.compute_latency_milliseconds(99):.1f}",
            str(self.failure_count),
            target,
            format_verdict(is_met) if target else "",
        ]


class KeepAliveClient:
    """One connection to `port` on loopback, which is reopened after a failure."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def request_recommendations(self, query: str) -> bool:
        """Send one request with the query string `query`, and return whether it succeeded."""
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
                if not self._streams:
                    self._streams = await asyncio.open_connection("127.0.0.1", self._port)
                reader, writer = self._streams
                writer.write(f"GET /api/recommend?{query} HTTP/1.1\r\n".encode())
                writer.write(b"Host: localhost\r\n\r\n")
                headers = await reader.readuntil(b"\r\n\r\n")
                content_length = int(re.search(rb"content-length: (\d+)", headers)[1])
                body = await reader.readexactly(content_length)
        except OSError, EOFError:
            self.close()
            return False
        return headers.startswith(b"HTTP/1.1 200") and body.startswith(b'{"recommendations":[')

    def close(self) -> None:
        """Close the connection, if it is open."""
        if self._streams:
            self._streams[1].close()
        self._streams = None


async def generate_load(
    port: int,
    queries: list[str],
    *,
    request_rate: int = 0,
    is_finished: Callable[[], bool] | None = None,
) -> LoadResult:
    """Send requests on `CONNECTION_COUNT` connections and measure them.

    Args:
        port: The server's port on loopback.
        queries: The query strings, which are used in rotation.
        request_rate: The requests per second, or 0 for the maximum. At a fixed rate, the latency
            of a delayed request counts from its scheduled time.
        is_finished: Returns whether to stop. By default the load lasts `LOAD_DURATION_SECONDS`.
    """
    latencies = []
    failure_count = 0
    request_indices = itertools.count()
    max_duration = LOAD_TIMEOUT_SECONDS if is_finished else LOAD_DURATION_SECONDS
    start_time = time.perf_counter()

    async def send_requests(client: KeepAliveClient) -> None:
        nonlocal failure_count
        while (elapsed := time.perf_counter() - start_time) < max_duration:
            if is_finished and is_finished():
                break
            request_index = next(request_indices)
            scheduled_offset = request_index / request_rate if request_rate else elapsed
            if scheduled_offset > elapsed:
                await asyncio.sleep(scheduled_offset - elapsed)
            send_time = min(start_time + scheduled_offset, time.perf_counter())
            if await client.request_recommendations(queries[request_index % len(queries)]):
                latencies.append(time.perf_counter() - send_time)
            else:
                failure_count += 1
        client.close()

    await asyncio.gather(*(send_requests(KeepAliveClient(port)) for _ in range(CONNECTION_COUNT)))
    return LoadResult(latencies, failure_count, time.perf_counter() - start_time)


@contextmanager
def run_server(db: Path) -> Iterator[int]:
    """Run `rrw serve` on `db` during the block, and yield its port."""
    command = [RRW_EXECUTABLE, "serve", "--db", db, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready_line = next(line for line in process.stderr if line.startswith("Serving"))
            yield int(re.search(r":(\d+)/", ready_line)[1])
        finally:
            process.terminate()


def generate_titles(count: int) -> list[str]:
    """Return titles of one to seven words and an author, from a Zipf distribution of words.

    A smaller `count` gives the first titles of a larger one.
    """
    generator = np.random.default_rng(0)
    letters = generator.choice(list(LETTERS), (VOCABULARY_SIZE, 11)).tolist()
    words = ["the", "of", "and", "a", "in"]
    words += ["".join(row[: 4 + index % 8]) for index, row in enumerate(letters)]
    weights = 1 / np.arange(2, len(words) + 2)
    rows = generator.choice(np.array(words, object), (count, 9), p=weights / weights.sum()).tolist()
    return [
        f"{' '.join(row[: 1 + index % 7]).capitalize()} / {' '.join(row[7:]).title()}"
        for index, row in enumerate(rows)
    ]


def prepare_database(work_directory: Path) -> Path:
    """Return a copy of the catalogue-size database, with a title and a URL for every item."""
    source_db = work_directory / "catalogue.db"
    db = work_directory / "serving.db"
    files = datasets.prepare_catalogue(work_directory)
    if not (source_db / "CURRENT").exists():
        time_command(source_db, "build-graph", files.baskets)
        time_command(source_db, "walk")
        time_command(source_db, "annotate", files.keywords)
    shutil.rmtree(db, ignore_errors=True)
    time_command(source_db, "backup", db)
    item_ids = np.unique(csv.read_csv(files.baskets)["item"].to_numpy()).tolist()
    titles = generate_titles(len(item_ids))
    urls = [f"https://catalogue.example.org/record/{item}" for item in item_ids]
    path = datasets.write_csv(work_directory / "serving.csv", item=item_ids, title=titles, url=urls)
    time_command(db, "annotate", path)
    return db


def write_update_batch(work_directory: Path, batch_index: int) -> Path:
    """Write 2,500 new baskets, and three that make a pair of two new items without a title public.

    The ids of those items are `2 * batch_index + 1` and the next number.
    """
    library = datasets.Library()
    log = library.generate_log(library.session_count + 2500 * batch_index, 2500)
    baskets = np.append(log["basket"], np.array([1, 2, 3] * 2) + 3 * batch_index)
    items = np.append(log["item"], np.array([1, 2] * 3) + 2 * batch_index)
    return datasets.write_csv(work_directory / "serving.csv", basket=baskets, item=items)


def wait_for_response(port: int, path: str, expected: bytes) -> None:
    """Request `path` until the response of the server at `port` contains `expected`."""
    deadline = time.perf_counter() + LOAD_TIMEOUT_SECONDS
    with closing(HTTPConnection("127.0.0.1", port, timeout=REQUEST_TIMEOUT_SECONDS)) as connection:
        while time.perf_counter() < deadline:
            connection.request("GET", path)
            if expected in connection.getresponse().read():
                return
            time.sleep(0.01)
    raise TimeoutError(f"{path} did not return {expected} in {LOAD_TIMEOUT_SECONDS} seconds")


def measure_reload_delays(db: Path, batch_index: int, port: int) -> list[float]:
    """Apply a batch to `db`, and return the seconds until it shows in each of `RELOAD_ROUTES`."""
    time_command(db, "update", write_update_batch(db.parent, batch_index))
    commit_time = time.perf_counter()
    item = 2 * batch_index + 1
    delays = []
    for query in RELOAD_ROUTES.values():
        path = "/api/" + query.format(item=item, other=item + 1)
        wait_for_response(port, path, f'"item":"{item + 1}"'.encode())
        delays.append(time.perf_counter() - commit_time)
    return delays


def compare_reload_with_refit(db: Path, port: int) -> Iterator[TableRow]:
    """Yield the median delays of three updates. That of the lists has the target."""
    log_path = datasets.prepare_catalogue(db.parent).baskets
    rounds = [
        (
            time_peer("topn_refit.py", log_path, db.parent).seconds,
            *measure_reload_delays(db, i, port),
        )
        for i in range(3)
    ]
    refit_seconds, *delays = np.median(rounds, axis=0)
    for name, seconds in zip(RELOAD_ROUTES, delays, strict=True):
        ratio = seconds / refit_seconds
        result = f"{seconds:.2f} s, {ratio:.2f} times the `sparse_dot_topn` refit"
        if name == "lists":
            verdict = format_verdict(ratio <= TARGET_RELOAD_TO_REFIT_RATIO)
            result += f"; at most {TARGET_RELOAD_TO_REFIT_RATIO:.2f}: {verdict}"
        yield [f"`serve`: from the end of an update to its effect on {name}", result]


def measure_mean_latency(port: int, paths: list[str]) -> float:
    """Return the mean seconds per request for `paths`, which are sent one after another."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=REQUEST_TIMEOUT_SECONDS)) as connection:
        start_time = time.perf_counter()
        for path in paths:
            connection.request("GET", path)
            connection.getresponse().read()
        return (time.perf_counter() - start_time) / len(paths)


def measure_searches(port: int, queries: list[str]) -> Iterator[TableRow]:
    """Yield the latency of each kind of search, relative to that of the lists for `queries`."""
    list_paths = [f"/api/recommend?{query}" for query in queries[:SEARCH_COUNT]]
    list_seconds = measure_mean_latency(port, list_paths)
    titles = [title.split(" / ") for title in generate_titles(SEARCH_COUNT)]
    texts_by_kind = {
        "a title": [title for title, _ in titles],
        "an author": [author for _, author in titles],
        "a title with a typo": [title[:-2] + title[:-3:-1] for title, _ in titles],
        "a title with a wrong word": [f"{title} paperback" for title, _ in titles],
    }
    for kind, texts in texts_by_kind.items():
        paths = [f"/api/search?{urlencode({'q': text})}" for text in texts]
        seconds = measure_mean_latency(port, paths)
        ratio = seconds / list_seconds
        verdict = format_verdict(ratio <= TARGET_SEARCH_TO_LIST_RATIO)
        result = f"{1000 * seconds:.1f} ms, {ratio:.1f} times a list"
        yield [
            f"`serve`: search for {kind}",
            f"{result}; at most {TARGET_SEARCH_TO_LIST_RATIO}: {verdict}",
        ]


def measure_withdrawal_delay(db: Path, port: int, query: str) -> float:
    """Hide the item of `query`, and return the seconds until the server at `port` omits it."""
    path = db.with_name("serving-hidden.csv")
    path.write_text(f"item,hidden\n{query.removeprefix('item=')},yes\n")
    time_command(db, "annotate", path)
    commit_time = time.perf_counter()
    wait_for_response(port, f"/api/recommend?{query}", b'"unknown"')
    return time.perf_counter() - commit_time


def measure_read_loads(port: int, queries: list[str]) -> Iterator[TableRow]:
    """Yield a row for each load of `queries` on the server at `port`, without a writer."""
    rate_target = f"{TARGET_REQUEST_RATE:,} a second"
    latency_target = f"p99 under {TARGET_P99_MILLISECONDS} ms"

    result = uvloop.run(generate_load(port, queries))
    is_met = result.request_rate >= TARGET_REQUEST_RATE and result.meets_latency_target()
    yield result.format_row("Lists, flat out", f"{rate_target}, {latency_target}", is_met)

    result = uvloop.run(generate_load(port, queries, request_rate=TARGET_REQUEST_RATE))
    yield result.format_row(f"Lists, {rate_target}", latency_target, result.meets_latency_target())

    result = uvloop.run(generate_load(port, [f"{query}&level=0.5" for query in queries]))
    yield result.format_row("Lists at level 0.5, flat out")


def measure_serving(db: Path, queries: list[str], step_rows: list[TableRow]) -> Iterator[TableRow]:
    """Start a server and yield a row for each load.

    Args:
        db: The database to serve, update and rebuild.
        queries: The query strings of the requests.
        step_rows: Receives the rows for the start-up time and the reload delay.
    """
    start_time = time.perf_counter()
    with run_server(db) as port, ThreadPoolExecutor(1) as pool:
        step_rows.append(["`serve`: start", f"{time.perf_counter() - start_time:.1f} s"])
        yield from measure_read_loads(port, queries)
        step_rows += measure_searches(port, queries)
        step_rows += compare_reload_with_refit(db, port)

        update = pool.submit(measure_reload_delays, db, 3, port)
        result = uvloop.run(generate_load(port, queries, is_finished=update.done))
        reload_delay = f"{update.result()[0]:.1f} s"
        step_rows.append(["`serve`: the same for lists, under full load", reload_delay])
        yield result.format_row(
            "During `update` and reload", "no failure", not result.failure_count
        )

        rebuild = pool.submit(time_command, db, "rebuild")
        result = uvloop.run(generate_load(port, queries, is_finished=rebuild.done))
        rebuild.result()
        yield result.format_row("During `rebuild`", "no failure", not result.failure_count)

        # Each annotation starts a reload, during which the next one is measured.
        delay = max(measure_withdrawal_delay(db, port, query) for query in queries[:5])
        verdict = format_verdict(delay <= TARGET_WITHDRAWAL_SECONDS)
        outcome = f"{delay:.2f} s; at most {TARGET_WITHDRAWAL_SECONDS} s: {verdict}"
        step_rows.append(["`serve`: from hiding an item to its effect", outcome])


def measure_publishing(db: Path, output_directory: Path, name: str) -> TableRow:
    """Publish `db` to `output_directory`, and return the row for the step `name`."""
    start_time = time.time()
    seconds = time_command(db, "publish", output_directory).seconds
    statuses = [path.stat() for path in output_directory.rglob("[!.]*") if path.is_file()]
    written_count = sum(status.st_mtime >= start_time for status in statuses)
    megabytes = sum(status.st_size for status in statuses) / 1e6
    totals = f"{len(statuses):,} files, {megabytes:,.0f} MB in all"
    return [f"`publish`: {name}", f"{seconds:.1f} s, writes {written_count:,} of {totals}"]


def build_queries(output_directory: Path) -> list[str]:
    """Return one query string for each item with a public pair in `output_directory`, shuffled."""
    options = csv.ParseOptions(delimiter="\t")
    table = csv.read_csv(output_directory / "recommendations.tsv", parse_options=options)
    table = table.filter(pc.field("evidence") == "baskets")
    item_ids = np.random.default_rng(0).permutation(np.unique(table["item"].to_numpy()))
    return [f"item={item_id}" for item_id in item_ids.tolist()]


def main(work_directory: Path) -> None:
    """Run the benchmark in `work_directory` and print its tables."""
    db = prepare_database(work_directory)
    output_directory = work_directory / "serving-site"
    shutil.rmtree(output_directory, ignore_errors=True)
    step_rows = [
        measure_publishing(db, output_directory, "first run"),
        measure_publishing(db, output_directory, "nothing new"),
    ]
    queries = build_queries(output_directory)
    step_rows.append(["Items with a public pair", f"{len(queries):,}"])

    header = ("Load", "Answers a second", "p50 ms", "p99 ms", "Failed", "Target", "")
    print_table(header, measure_serving(db, queries, step_rows))
    step_rows.append(measure_publishing(db, output_directory, "after 10,000 new baskets"))
    print_table(("Step", "Result"), step_rows)
    shutil.rmtree(db)
    shutil.rmtree(output_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
