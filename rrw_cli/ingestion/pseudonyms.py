"""The key for basket ids. They often identify people, so only their keyed hashes are stored."""

import hashlib
import os

from rrw_cli.errors import DatabaseError
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.directory import KEY_BYTES, KEY_FILENAME, read_key
from rrw_cli.store.snapshot import Snapshot


def generate_key() -> bytes:
    """Return a new random key."""
    return os.urandom(KEY_BYTES)


def derive_key(key: bytes, purpose: str) -> bytes:
    """Return a key for `purpose` that reveals nothing about `key`."""
    message = purpose.encode(errors="surrogatepass")
    return hashlib.blake2b(message, key=key, digest_size=KEY_BYTES).digest()


def compute_key_fingerprint(key: bytes) -> str:
    """Return the value that a database stores to recognise `key`."""
    return derive_key(key, "check").hex()


def load_basket_key(snapshot: Snapshot) -> bytes:
    """Return the key of `snapshot`. Under any other, known baskets would count as new ones."""
    key = read_key(snapshot.database_directory)
    if key is None or compute_key_fingerprint(key) != snapshot.metadata.storage.key_fingerprint:
        raise DatabaseError(
            t"{snapshot.database_directory / KEY_FILENAME} is missing or belongs to another "
            t"database. Copy it from a backup, or start again with "
            t"{Operation('build_graph', Parameter('force', True))}."
        )
    return key
