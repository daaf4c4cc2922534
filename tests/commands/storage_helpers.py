"""Direct access to the records of `rrw.db` in format 1, independent of `rrw_cli.store`."""

from pathlib import Path

import lmdb
import msgpack
import numpy as np
import xxhash

CHECKSUM_SIZE = 8


def get_data_path():
    """Return the path of the LMDB data file."""
    return next(Path("rrw.db").glob("generation-*/data.mdb"))


def read_named_record(name):
    """Return the decoded msgpack record `name`."""
    return msgpack.unpackb(_read_payload(name.encode()))


def read_runs(table):
    """Return the runs of `table`, each as [first key, last key, ..., columns]."""
    return read_named_record("runs")[table]


def read_column(table, column):
    """Return a copy of the values in the first record of `column` of `table`."""
    key, dtype = _locate_column(table, column)
    return np.frombuffer(_read_payload(key), dtype).copy()


def write_column(table, column, values):
    """Replace the first record of `column` of `table` with `values` and a valid checksum."""
    key, _ = _locate_column(table, column)
    payload = values.tobytes()
    checksum = xxhash.xxh3_64_digest(payload, xxhash.xxh3_64_intdigest(key))
    with _open_environment() as environment, environment.begin(write=True) as transaction:
        transaction.put(key, payload + checksum)


def _locate_column(table, column):
    """Return the key and the dtype of the column's first record in the table's first run."""
    columns = read_runs(table)[0][-1]
    column_number, dtype, _ = columns[column]
    return b"~" + (column_number << 32).to_bytes(10), dtype


def _read_payload(key):
    with _open_environment() as environment, environment.begin() as transaction:
        return transaction.get(key)[:-CHECKSUM_SIZE]


def _open_environment():
    return lmdb.open(str(get_data_path().parent), map_size=1 << 30, create=False, lib_version=0)
