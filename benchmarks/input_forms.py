"""Time the reader on every form at a million rows."""

import bz2
import gzip
import lzma
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv, feather

from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.reader import read_input

ROW_COUNT = 1_000_000
REPEAT_COUNT = 7
SECONDS_PER_FORM = 3
CLEAN_TARGET = 1.0
"""The maximum time for clean CSV, relative to a bare pyarrow read."""
TEXT_TARGET = 3.0
"""The maximum time per byte for any other text form, relative to clean CSV."""


@dataclass(frozen=True)
class Case:
    """A file or directory to read. `text_bytes` is its uncompressed size, or None if binary."""

    label: str
    path: Path
    text_bytes: int | None
    form: str | None = None


def main(directory: Path) -> None:
    """Write the files into `directory`, and print a Markdown table."""
    directory.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    baskets = (np.arange(ROW_COUNT) // 4 + 1_000_000).tolist()
    items = (random.random(ROW_COUNT) ** 3 * 800_000 + 100_000).astype(int).tolist()
    pairs = [(f"s{basket}", f"b{item}") for basket, item in zip(baskets, items, strict=True)]
    clean = _write_case(directory, "clean CSV", _format_table("basket,item", "{},{}", pairs))
    read_clean = partial(_read_case, clean)
    bare_seconds, clean_seconds = _measure_min_seconds(
        partial(_read_with_pyarrow, clean.path), read_clean
    )
    print("| Form | MB | Seconds | Time per byte | Target |\n| --- | ---: | ---: | ---: | --- |")
    _print_row(Case("bare pyarrow read", clean.path, None), bare_seconds, None, None)
    _print_row(clean, clean_seconds, clean_seconds / bare_seconds, CLEAN_TARGET)
    for write_cases in (
        _write_table_cases,
        _write_time_cases,
        _write_form_cases,
        _write_binary_cases,
    ):
        for case in write_cases(directory, pairs):
            clean_seconds, seconds = _measure_min_seconds(read_clean, partial(_read_case, case))
            clean_rate = clean_seconds / clean.path.stat().st_size
            ratio = seconds / case.text_bytes / clean_rate if case.text_bytes else None
            _print_row(case, seconds, ratio, TEXT_TARGET)
    print("\nTime per byte is relative to clean CSV; for clean CSV, to the bare read.")


def _write_table_cases(directory: Path, pairs: list[tuple[str, str]]) -> Iterator[Case]:
    yield _write_case(
        directory, "TSV with CRLF", _format_table("basket\titem\r", "{}\t{}\r", pairs)
    )
    yield _write_case(directory, "quoted CSV", _format_table('"basket";"item"', '"{}";"{}"', pairs))
    accents = _format_table("basket,item", "{},é{}", pairs)
    for label, encoding in (("UTF-8 with BOM", "utf-8-sig"), ("UTF-16",) * 2, ("cp1252",) * 2):
        yield _write_case(directory, label, accents, encoding=encoding)
    yield _write_case(
        directory, "JSON Lines", _format_table(None, '{{"basket": "{}", "item": "{}"}}', pairs)
    )
    text = _format_table("basket,item", "{},{}", pairs).encode()
    compressors = {"gzip": gzip, "zstd": zstd, "xz": lzma, "bzip2": bz2}
    for label, compressor in compressors.items():
        (directory / label).write_bytes(compressor.compress(text))
        yield Case(f"CSV in {label}", directory / label, len(text))
    with zipfile.ZipFile(directory / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("pairs.csv", text)
    yield Case("CSV in zip", directory / "zip", len(text))
    yield _write_case(directory, "double colons", _format_table("basket::item", "{}::{}", pairs))


def _write_time_cases(directory: Path, pairs: list[tuple[str, str]]) -> Iterator[Case]:
    moments = [datetime.fromtimestamp(1_700_000_000 + 31 * row, UTC) for row in range(ROW_COUNT)]
    patterns = {"Unix": "%s", "ISO": "%FT%T%:z", "month-first": "%-m/%-d/%Y %-H:%M"}
    for label, pattern in patterns.items():
        rows = (
            (*pair, moment.strftime(pattern)) for pair, moment in zip(pairs, moments, strict=True)
        )
        yield _write_case(
            directory,
            f"CSV with {label} times",
            _format_table("basket,item,time", "{},{},{}", rows),
        )


def _write_form_cases(directory: Path, pairs: list[tuple[str, str]]) -> Iterator[Case]:
    lines = (" ".join(item for _, item in basket) for basket in batched(pairs, 4, strict=False))
    yield _write_case(directory, "lines", "\n".join(lines), "lines")
    edges = [(*pair, row % 97 / 4 + 1) for row, pair in enumerate(pairs)]
    yield _write_case(directory, "edges", _format_table("a,b,weight", "{},{},{}", edges), "edges")
    yield _write_case(
        directory, "edges as .abc with spaces", _format_table(None, "{} {} {}", edges), "edges"
    )
    commas = _format_table("a;b;weight", "{};{};{}", edges).replace(".", ",")
    yield _write_case(directory, "edges with decimal commas", commas, "edges")
    yield from _write_raw_cases(directory, pairs)
    asymmetric = np.random.default_rng(1).random((1000, 1000))
    rows = [(f"b{row}", *values) for row, values in enumerate((asymmetric + asymmetric.T).tolist())]
    header = ",".join(["", *(row[0] for row in rows)])
    matrix = _format_table(header, "{}" + ",{:.4f}" * 1000, rows)
    yield _write_case(directory, "matrix of a million cells", matrix, "matrix")


def _write_raw_cases(directory: Path, pairs: list[tuple[str, str]]) -> Iterator[Case]:
    baskets = [
        _format_table(None, "{1}§BLB_OPAC := {{3}}", rows) + f"ID := {{{rows[0][0]}§BLB_OPAC}}\n"
        for rows in batched(pairs, 100, strict=False)
    ]
    single_file = _write_case(directory, "raw", "".join(baskets), "raw")
    yield single_file
    raw_directory = directory / "raw-directory"
    raw_directory.mkdir(exist_ok=True)
    for index, basket in enumerate(baskets):
        (raw_directory / str(index)).write_text(basket)
    yield Case(f"raw in {len(baskets):,} files", raw_directory, single_file.text_bytes, "raw")


def _write_binary_cases(directory: Path, pairs: list[tuple[str, str]]) -> Iterator[Case]:
    baskets, items = zip(*pairs, strict=True)
    pq.write_table(pa.table({"basket": baskets, "item": items}), directory / "pairs.parquet")
    yield Case("Parquet", directory / "pairs.parquet", None)
    feather.write_feather(pa.table({"basket": baskets, "item": items}), directory / "pairs.feather")
    yield Case("Feather", directory / "pairs.feather", None)
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [("basket", "item"), *pairs]:
        sheet.append(row)
    workbook.save(directory / "pairs.xlsx")
    yield Case("xlsx", directory / "pairs.xlsx", None)
    np.save(directory / "points.npy", np.random.default_rng(2).normal(size=(ROW_COUNT, 3)))
    yield Case(
        "vectors in 3 dimensions, with the search", directory / "points.npy", None, "vectors"
    )


def _format_table(header: str | None, template: str, rows: Iterable[tuple[object, ...]]) -> str:
    return (f"{header}\n" if header else "") + "".join(template.format(*row) + "\n" for row in rows)


def _write_case(
    directory: Path, label: str, text: str, form: str | None = None, encoding: str = "utf-8"
) -> Case:
    path = directory / label.replace(" ", "-")
    return Case(label, path, path.write_bytes(text.encode(encoding)), form)


def _read_with_pyarrow(path: Path) -> None:
    csv.read_csv(path, convert_options=csv.ConvertOptions(default_column_type=pa.string()))


def _read_case(case: Case) -> None:
    read_input(str(case.path), InputOptions(form=case.form))


def _measure_min_seconds(*readers: Callable[[], None]) -> list[float]:
    """Return the minimum wall time of each reader. Runs alternate, to share any noise equally."""
    rounds: list[list[float]] = []
    while len(rounds) < REPEAT_COUNT and sum(map(sum, rounds)) < SECONDS_PER_FORM:
        rounds.append([_measure_seconds(reader) for reader in readers])
    return [min(times) for times in zip(*rounds, strict=True)]


def _measure_seconds(reader: Callable[[], None]) -> float:
    start = time.perf_counter()
    reader()
    return time.perf_counter() - start


def _print_row(case: Case, seconds: float, ratio: float | None, target: float | None) -> None:
    megabytes = (case.text_bytes or case.path.stat().st_size) / 1e6
    verdict = "| none"
    if ratio and target:
        verdict = f"{ratio:.2f} | at most {target:g}: {'met' if ratio <= target else 'MISSED'}"
    print(f"| {case.label} | {megabytes:.1f} | {seconds:.3f} | {verdict} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary_directory))
