"""Time the reading of MARC, anonymising, and what filters and shelf rules add to a query."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pymarc
from harness import (
    Row,
    format_verdict,
    print_table,
    time_build_and_walk,
    time_command,
    time_interleaved,
)
from workspace import Workspace

from rrw_cli import Database

RECORD_COUNT = 500_000
FILTER_TARGET = 2.0
"""The maximum time of a query whose filter keeps a tenth of the items, relative to none."""


def main(directory: Path) -> None:
    """Build the catalogue in `directory`, and print the tables."""
    workspace = Workspace(directory)
    db = directory / "rules.db"
    time_build_and_walk(db, workspace.log_path)
    print_table(("Query", "Plain", "With the option", "Ratio", "Target"), measure_filters(db))
    marc_path = write_marc(directory / "catalogue.mrc", RECORD_COUNT)
    rows = (
        (name, time_command(db, "annotate", marc_path, *options))
        for name, options in (("All cores", []), ("Again, on one core", ["--threads", 1]))
    )
    print_table((f"{RECORD_COUNT:,} MARC records", "Time and memory"), rows)
    log_path = write_timed_log(workspace.log_path, directory / "timed.parquet")
    print_table(("One year of baskets", "Time and memory"), measure_anonymisation(db, log_path))


def measure_anonymisation(db: Path, log_path: Path) -> Iterator[Row]:
    """Build `db` from the timed log at `log_path`, and anonymise it twice."""
    yield "`build-graph` and `walk`", time_build_and_walk(db, log_path)
    for name, cutoff in (("nine months", "2025-10-01"), ("one more week", "2025-10-08")):
        yield f"Anonymising {name}", time_command(db, "update", "--anonymise-before", cutoff)
    backup_path = db.with_name("rules-backup.db")
    yield "`backup`", time_command(db, "backup", backup_path)
    shutil.rmtree(backup_path)


def write_timed_log(source: Path, path: Path) -> Path:
    """Write the log `source` to `path`, with its baskets spread evenly over 2025."""
    log = pd.read_csv(source, engine="pyarrow")
    indices, baskets = pd.factorize(log["basket"])
    seconds = pd.to_timedelta(indices * 365 * 86400 // len(baskets), unit="s")
    log.assign(time=pd.Timestamp("2025-01-01") + seconds).to_parquet(path)
    return path


def measure_filters(db: Path) -> Iterator[Row]:
    """Give each item of `db` one of ten branches, and compare queries with and without filters."""
    with Database(db) as database:
        items = database.export_items().to_pandas().sort_values("baskets")
        branches = np.random.default_rng(0).integers(10, size=len(items))
        database.annotate(items[["item"]].assign(branch=branches))
    queries = {
        "Median item": items["item"].iloc[len(items) // 2],
        "Most popular item": items["item"].iloc[-1],
        "All items": "--all",
    }
    for name, query in queries.items():
        run_query = partial(time_command, db, "recommend", query)
        for option in ("--filter=branch=0", "--same=branch"):
            plain, filtered = time_interleaved(3, run_query, partial(run_query, option))
            ratio = filtered.seconds / plain.seconds
            verdict = format_verdict(ratio <= FILTER_TARGET)
            yield f"{name}, {option}", plain, filtered, f"{ratio:.2f}", verdict


def write_marc(path: Path, record_count: int) -> Path:
    """Write `record_count` Koha records of about 1 kB, with two copies each, and return `path`."""
    record = pymarc.Record(force_utf8=True, leader="00000nam a2200000 a 4500")
    record.add_field(pymarc.Field("008", data=f"{'':22}j{'':12}eng d"))
    fields = [
        ("020", "a978000@@@@@@@"),
        ("100", "aAuthor @@@@@@@,", "d1900-1980."),
        ("245", "aThe title of book @@@@@@@ :", "ba subtitle of ordinary length /", "cby someone."),
        ("264", "aA town :", "bA publisher,", "c2001."),
        ("300", "a321 pages ;", "c24 cm"),
        ("490", "aSeries ####### ;", "v3"),
        ("520", "a" + "A sentence of the summary. " * 12),
        *(("650", f"aSubject {n} #######", "xHistory", "vFiction.") for n in range(3)),
        *(("952", "aMAIN", "bMAIN", "oFIC AUT", f"p{n}@@@@@@@", "yBOOK") for n in range(2)),
        ("999", "c@@@@@@@", "d@@@@@@@"),
    ]
    for tag, *subfields in fields:
        coded = [pymarc.Subfield(subfield[0], subfield[1:]) for subfield in subfields]
        record.add_field(pymarc.Field(tag, subfields=coded))
    template = record.as_marc()
    with path.open("wb") as file:
        for number in range(record_count):
            content = template.replace(b"@" * 7, b"%07d" % number)
            file.write(content.replace(b"#" * 7, b"%07d" % (number // 20)))
    return path
