"""Escaping and formatting of output for pipes, spreadsheets and terminals."""

import csv
import io
import json
import os
import pty
import re
import subprocess
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from helpers import RRW_EXECUTABLE, run_cli, write_lines
from hypothesis import given, settings
from hypothesis import strategies as st

from rrw_cli.arrays.strings import encode_strings
from rrw_cli.operations import formats
from rrw_cli.operations.result import Result
from rrw_cli.output.columns import DictionaryColumn
from rrw_cli.output.display import format_aligned_lines

LAST_ID = "é" * 2048
SPECIAL_IDS = sorted(
    ["007", "a\tb", "two\nlines", "back\\tslash", '"q"', "=1+1", "-2", "@x", "\x1b[31mred", LAST_ID]
)


@pytest.fixture
def special_id_database():
    write_lines("log.jsonl", *(json.dumps({"basket": "1", "item": item}) for item in SPECIAL_IDS))
    run_cli("build-graph", "log.jsonl")


def unescape_tsv_cell(cell):
    characters = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
    return re.sub(r"\\(.)", lambda match: characters[match[1]], cell)


def export_csv_ids():
    _, *rows = csv.reader(io.StringIO(run_cli("export", "items", "--to", "csv").stdout))
    return [row[0] for row in rows]


def export_items_to_terminal(*options):
    """Return the bytes that a pseudoterminal receives, up to the last id."""
    reader, writer = pty.openpty()
    output = b""
    with subprocess.Popen([RRW_EXECUTABLE, "export", "items", *options], stdout=writer):
        os.close(writer)
        while LAST_ID.encode() not in output:
            output += os.read(reader, 65536)
    os.close(reader)
    return output


def test_ids_round_trip_through_tsv(special_id_database):
    assert [unescape_tsv_cell(row[0]) for row in run_cli("export", "items").rows] == SPECIAL_IDS


def test_ids_round_trip_through_json_lines(special_id_database):
    records = run_cli("export", "items", "--to", "jsonl").records
    assert [record["item"] for record in records] == SPECIAL_IDS


def test_ids_round_trip_through_csv(special_id_database):
    assert [cell.removeprefix("'") for cell in export_csv_ids()] == SPECIAL_IDS


def test_no_csv_cell_is_a_formula(special_id_database):
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in export_csv_ids())


@pytest.mark.parametrize("output_format", ["csv", "tsv"])
@pytest.mark.parametrize("prefix", [*"=+-@\uff1d\uff0b\uff0d\uff20", "  ="])
def test_formula_prefix_gets_an_apostrophe_for_a_spreadsheet(output_format, prefix):
    result = Result(["title"], [[[f"{prefix}1"]]])
    text = b"".join(formats.render(result, output_format, for_spreadsheet=True)).decode()
    assert text == f"title\n'{prefix}1\n"


@pytest.mark.parametrize(
    ("options", "expected_prefix"),
    [
        ([], b"item  "),
        (["--to", "tsv"], b"item\t"),
        (["--to", "csv"], b"item,"),
        (["--to", "jsonl"], b'{"item"'),
    ],
)
def test_each_format_escapes_control_characters_on_a_terminal(
    special_id_database, options, expected_prefix
):
    output = export_items_to_terminal(*options)
    assert output.startswith(expected_prefix)
    assert b"\x1b" not in output
    assert b"[31mred" in output


def test_aligned_table_pads_by_display_width():
    lines = format_aligned_lines(["item", "score"], [("日本語", 0.123456), ("e\u0301", 12)])
    assert list(lines) == ["item     score", "日本語  0.1235", "e\u0301           12"]


@settings(max_examples=50)
@given(
    texts=st.lists(
        st.text("a é\t\n\r\\\"',;=-@%\x00\x7f\u2028\uff1d", max_size=4), min_size=1, max_size=8
    ),
    output_format=st.sampled_from(formats.FORMATS),
    for_spreadsheet=st.booleans(),
    numbers=st.lists(
        st.floats() | st.builds(round, st.floats(0, 2e7), st.integers(0, 9)), min_size=8, max_size=8
    ),
)
def test_bulk_formatter_matches_python_formatter(texts, output_format, for_spreadsheet, numbers):
    indices = np.arange(40) % len(texts)
    part = [
        DictionaryColumn(encode_strings(texts), indices),
        indices - 2,
        np.tile(numbers, 5),
        [texts[0], None] * 20,
    ]
    result = Result(["label", "index", "number", "cell"], [part, part])
    render = partial(formats.render, result, output_format, for_spreadsheet=for_spreadsheet)
    expected = b"".join(render())
    with patch.object(formats, "_MIN_BULK_CELL_COUNT", 0):
        assert b"".join(render()) == expected
