"""Stored tables against a dict, with records and runs so small that there are many of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.jit.policy import force_mode
from rrw_cli.store import column_reader, columns, runs, transaction
from rrw_cli.store.metadata import IngestionRules, Metadata
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import Table
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.store.writer import open_writer

KEYS = st.integers(0, 40) | st.integers(-(2**63), 2**63 - 1)
VALUES = st.sampled_from([0, 0, 1, 255, 256, -1, -129, 65536, 2**32, 2**53, 0.5, 1e300])
CONTENTS = st.dictionaries(KEYS, st.lists(VALUES, max_size=12), max_size=30)
HISTORIES = st.lists(CONTENTS, min_size=1, max_size=9)


@pytest.fixture(autouse=True, params=["compiled", "interpreted"])
def shrink_storage_limits(monkeypatch, request):
    monkeypatch.setattr(columns, "RECORD_BYTES", 16)
    monkeypatch.setattr(transaction, "MAX_RUN_ENTRIES", 50)
    monkeypatch.setattr(transaction, "MAX_PATCH_COUNT", 3)
    monkeypatch.setattr(runs, "SPARSE_INDEX_INTERVAL", 3)
    monkeypatch.setattr(column_reader, "MIN_SLICE_COPY_LENGTH", 6)
    with force_mode(request.param):
        yield


def convert_to_rows(content):
    keys = sorted(content)
    values = np.array([value for key in keys for value in content[key]], float)
    sizes = np.array([len(content[key]) for key in keys], int)
    return np.array(keys, np.int64), RaggedArray(compute_offsets(sizes), value=values)


def write_history(database_directory, table, history):
    """Store the first content and patch in the others. Return the equivalent dict."""
    expected, *patches = history
    with open_writer(database_directory, "test", create=True) as writer:
        with writer.create_generation() as generation:
            generation.set_ledger_and_rules([], IngestionRules())
            generation.append_rows(table, *convert_to_rows(expected))
            writer.commit(generation, Metadata())
        for patch in patches:
            with writer.open_snapshot() as snapshot, writer.begin_transaction(snapshot) as change:
                change.apply_patches([Patch(table, *convert_to_rows(patch))])
                writer.commit(change, snapshot.metadata)
            prefixes = expected if table.is_append_only else {}
            expected = expected | {key: prefixes.get(key, []) + row for key, row in patch.items()}
    return expected


def assert_rows_equal(table, rows, expected_rows):
    """Compare in order, except in an append-only table, whose entries have none."""
    normalize_row = sorted if table.is_append_only else list
    actual_rows = [row.tolist() for row in np.split(rows["value"], rows.offsets[1:])[:-1]]
    assert list(map(normalize_row, actual_rows)) == list(map(normalize_row, expected_rows))


@settings(max_examples=40)
@given(history=HISTORIES, is_append_only=st.booleans(), data=st.data())
def test_read_rows_matches_dict_lookup(tmp_path_factory, history, is_append_only, data):
    database_directory = tmp_path_factory.mktemp("table")
    table = Table("test", {"value": "f8"}, is_append_only)
    expected = write_history(database_directory, table, history)
    keys = data.draw(st.lists(KEYS | st.sampled_from([0, *expected]), max_size=8))
    with open_snapshot(database_directory) as snapshot:
        rows = snapshot.read_rows(table, np.array(keys, np.int64))
    assert_rows_equal(table, rows, [expected.get(key, []) for key in keys])


@settings(max_examples=30)
@given(history=HISTORIES, is_append_only=st.booleans())
def test_read_table_returns_nonempty_rows_in_key_order(tmp_path_factory, history, is_append_only):
    database_directory = tmp_path_factory.mktemp("table")
    table = Table("test", {"value": "f8"}, is_append_only)
    expected = write_history(database_directory, table, history)
    with open_snapshot(database_directory) as snapshot:
        keys, rows = snapshot.read_table(table)
    assert keys.tolist() == sorted(key for key, row in expected.items() if row)
    assert_rows_equal(table, rows, [expected[key] for key in keys.tolist()])
