"""Fingerprints of parsed inputs, which a compressed, re-saved or re-sorted copy shares."""

import numpy as np
import pyarrow as pa
import xxhash

from rrw_cli import parallel
from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import convert_from_arrow
from rrw_cli.arrays.types import Array
from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.walks.priority import mix_bits

DIGEST_PREFIX = "unordered:"
"""Distinguishes the results of `compute_digest` from those of `compute_format_1_digest`."""

_HASH_KEY = bytes(16)


def has_positional_ids(rows: BasketRows) -> bool:
    """Return whether the basket ids of `rows` are only positions in their input."""
    return rows.resolved_options.form in {"lines", "onehot"}


def compute_digest(rows: BasketRows | EdgeRows) -> str:
    """Return a fingerprint of `rows` that ignores their order, and the direction of edges."""
    if isinstance(rows, EdgeRows):
        pair_hashes = mix_bits(_hash_ids(rows.a) + _hash_ids(rows.b))
        hashes = pair_hashes + rows.weights.view(np.uint64)
    elif has_positional_ids(rows):
        basket_starts = np.flatnonzero(mark_group_starts(_hash_ids(rows.baskets)))
        hashes = np.add.reduceat(_hash_ids(rows.items), basket_starts)
    else:
        hashes = mix_bits(mix_bits(_hash_ids(rows.baskets)) + _hash_ids(rows.items))
        if rows.times is not None:
            hashes += rows.times.view(np.uint64)
    return f"{DIGEST_PREFIX}{mix_bits(hashes).sum():016x}"


def compute_format_1_digest(rows: BasketRows | EdgeRows) -> str:
    """Return the fingerprint that a ledger of format 1 has for `rows` in this order."""
    values: Array | None
    if isinstance(rows, BasketRows):
        id_columns = (rows.baskets, rows.items)
        values = rows.times
    else:
        id_columns = (rows.a, rows.b)
        values = rows.weights
    digest = xxhash.xxh3_128(b"" if values is None else values.tobytes())
    for column in id_columns:
        size_digest = xxhash.xxh3_128()
        content_digest = xxhash.xxh3_128()
        for strings in map(convert_from_arrow, column.chunks):
            size_digest.update(strings.compute_sizes().data)
            content_digest.update(strings["byte"].data)
        digest.update(size_digest.digest() + content_digest.digest())
    return digest.hexdigest()


def _hash_ids(column: pa.ChunkedArray) -> Array:
    chunks = parallel.map_ordered(
        lambda ids: compute_keyed_hashes(convert_from_arrow(ids), _HASH_KEY), column.chunks
    )
    return np.concatenate(list(chunks)).view(np.uint64)
