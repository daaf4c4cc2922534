"""Searching the files of a database for what must have been erased."""

from pathlib import Path

from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import encode_strings
from rrw_cli.store.directory import read_key


def read_all_bytes(db="rrw.db"):
    """Return the content of every file of `db`, concatenated."""
    return b"".join(path.read_bytes() for path in Path(db).rglob("*") if path.is_file())


def compute_pseudonym(basket_id, db="rrw.db"):
    """Return the bytes under which the rows of `basket_id` are stored."""
    return compute_keyed_hashes(encode_strings([basket_id]), read_key(Path(db))).tobytes()
