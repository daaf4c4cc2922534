"""An undo record: what one update or annotation replaced, and its stored form.

A record names items by id rather than by index, so it survives compaction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgpack
import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.strings import StringArray, encode_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.graph.kept_sums import KeptEntries, KeptSums


class KeyedRows(NamedTuple):
    """One of `rows` for each of the ascending `keys`."""

    keys: Int64Array
    rows: RaggedArray


@dataclass(frozen=True, kw_only=True, eq=False)
class UndoRecord:
    """The state before one commit, as far as that commit changed it.

    Attributes:
        ledger_length: The number of ledger entries.
        input_options: The stored input options.
        has_persons: Whether any input had named persons.
        has_item_map: Whether the database had an item map.
        merge_targets: The merges, if the commit changed them.
        removed_item_ids: The removed ids, if the commit changed them.
        readmitted_keys: The keys of the baskets and persons that the commit readmitted.
        item_ids: The ids of the items that `previous_rows` refers to by index.
        previous_rows: The replaced rows, by table name. The baskets and their persons have the
            same keys, and the edges have their codes as keys.
        kept_entries: The replaced entries of the kept sums.
    """

    ledger_length: int
    input_options: Mapping[str, Any]
    has_persons: bool
    has_item_map: bool
    merge_targets: Mapping[str, str] | None = None
    removed_item_ids: Sequence[str] | None = None
    readmitted_keys: Sequence[int] = ()
    item_ids: StringArray = field(default_factory=lambda: encode_strings([]))
    previous_rows: Mapping[str, KeyedRows]
    kept_entries: KeptEntries | None = None


def encode_undo_record(record: UndoRecord) -> bytes:
    """Return `record` in msgpack. The keys belong to the format."""
    stored = {
        "ledger": record.ledger_length,
        "input": record.input_options,
        "has_persons": record.has_persons,
        "has_item_map": record.has_item_map,
        "merges": record.merge_targets,
        "removed": record.removed_item_ids,
        "readmitted": record.readmitted_keys,
        "ids": _encode_rows(record.item_ids),
        "tables": {
            name: [_encode_array(keys), _encode_rows(rows)]
            for name, (keys, rows) in record.previous_rows.items()
        },
    }
    if kept := record.kept_entries:
        stored["kept"] = [_encode_rows(rows) for rows in (kept.item_ids, *kept.sums)]
    return bytes(msgpack.packb(stored))


def decode_undo_record(content: bytes) -> UndoRecord:
    """Return the record that `encode_undo_record` turned into `content`."""
    stored = msgpack.unpackb(content)
    kept = [_decode_rows(*rows) for rows in stored.get("kept", ())]
    return UndoRecord(
        ledger_length=stored["ledger"],
        input_options=stored["input"],
        has_persons=stored["has_persons"],
        has_item_map=stored["has_item_map"],
        merge_targets=stored["merges"],
        removed_item_ids=stored["removed"],
        readmitted_keys=stored["readmitted"],
        item_ids=_decode_rows(*stored["ids"]),
        previous_rows={
            name: KeyedRows(_decode_array(*keys), _decode_rows(*rows))
            for name, (keys, rows) in stored["tables"].items()
        },
        kept_entries=KeptEntries(kept[0], KeptSums(*kept[1:])) if kept else None,
    )


def _encode_rows(rows: RaggedArray) -> list[Any]:
    columns = {name: _encode_array(values) for name, values in rows.columns.items()}
    return [_encode_array(rows.compute_sizes().astype(np.int32)), columns]


def _decode_rows(sizes: list[Any], columns: dict[str, list[Any]]) -> RaggedArray:
    arrays = {name: _decode_array(*values) for name, values in columns.items()}
    return RaggedArray(compute_offsets(_decode_array(*sizes)), **arrays)


def _encode_array(values: Array) -> list[Any]:
    return [values.dtype.str, values.tobytes()]


def _decode_array(dtype: str, content: bytes) -> Array:
    return np.frombuffer(content, dtype).copy()
