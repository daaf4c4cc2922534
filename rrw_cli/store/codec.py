"""The stored names of fields and columns. They belong to the format and outlive any rename."""

from collections.abc import Iterable, Mapping
from typing import Any

from rrw_cli.store.metadata import (
    ERASURE_ACTIONS,
    WITHHELD_NAME,
    Counts,
    GraphSettings,
    IngestionRules,
    LedgerEntry,
    Metadata,
    StorageInfo,
    WalkSettings,
)

METADATA_RECORD = "state"
LEDGER_RECORD = "ledger"
RULES_RECORD = "rules"
RUNS_RECORD = "runs"
NEXT_COLUMN_RECORD = "next column"

_STORED_KEYS: dict[type, dict[str, str]] = {
    GraphSettings: {
        "source_kind": "holds",
        "input_options": "input",
        "max_basket_size": "max_basket",
        "pairing_period": "per",
        "basket_scope": "basket_scope",
        "has_times": "has_times",
        "is_ordered": "ordered",
        "has_persons": "has_persons",
        "expiry_time": "cutoff",
        "anonymisation_time": "anonymised_before",
        "has_item_map": "has_item_map",
        "is_distance": "distance",
        "sum_repeats": "sum_repeats",
    },
    WalkSettings: {"walks_per_item": "walks", "seed": "seed"},
    Counts: {
        "item_count": "items",
        "allocated_item_count": "numbered",
        "sorted_item_count": "in_order",
        "edge_count": "edges",
        "fractional_edge_count": "fractional_edges",
        "basket_count": "baskets",
        "pair_count": "pairs",
        "oversized_basket_count": "oversized_baskets",
        "anonymised_basket_count": "anonymised_baskets",
        "anonymised_pair_count": "anonymised_pairs",
        "step_count": "steps",
        "annotation_counts": "annotated",
    },
    StorageInfo: {
        "format_version": "format",
        "commit_number": "serial",
        "graph_stamp": "graph_stamp",
        "walks_stamp": "walks_stamp",
        "key_fingerprint": "key_check",
        "compacted_size": "compact_size",
        "compacted_entry_count": "compact_volume",
        "followed_commit_number": "followed_serial",
        "removal_commit_number": "removal_serial",
        "recent_changes": "recent_changes",
    },
    IngestionRules: {
        "merge_targets": "merges",
        "removed_item_ids": "removed",
        "erased_basket_keys": "forgotten",
        "erasure_times": "erasure_times",
        "readmissions": "readmissions",
    },
}
"""For each record type, the msgpack key of each field."""

_FORMAT_1_VALUES = {
    "format": 1,
    "ordered": False,
    "has_persons": False,
    "anonymised_before": None,
    "has_item_map": False,
    "anonymised_baskets": 0,
    "anonymised_pairs": 0,
    "erasure_times": (),
    "readmissions": (),
    "followed_serial": 0,
    "removal_serial": 0,
    "recent_changes": b"",
}
"""The value that format 1 implies for each key that it does not have."""

_STORED_COLUMN_NAMES = {"inverse_size_sum": "share", "reference_count": "uses"}
"""The columns whose stored name differs from their name in `schema`."""


def encode_fields(record: object) -> dict[str, Any]:
    """Return the fields of `record` under their stored keys."""
    return {key: getattr(record, name) for name, key in _STORED_KEYS[type(record)].items()}


def decode_fields[T](record_type: type[T], stored: Mapping[str, Any]) -> T:
    """Return a `record_type` with the values that `stored` has under its keys."""
    stored = {**_FORMAT_1_VALUES, **stored}
    return record_type(**{name: stored[key] for name, key in _STORED_KEYS[record_type].items()})


def encode_metadata(metadata: Metadata) -> dict[str, Any]:
    """Return `metadata` as the flat mapping that is stored."""
    records = (metadata.graph, metadata.walks, metadata.counts, metadata.storage)
    return {key: value for record in records for key, value in encode_fields(record).items()}


def decode_metadata(stored: Mapping[str, Any]) -> Metadata:
    """Return the metadata in the flat mapping `stored`."""
    return Metadata(
        graph=decode_fields(GraphSettings, stored),
        walks=decode_fields(WalkSettings, stored),
        counts=decode_fields(Counts, stored),
        storage=decode_fields(StorageInfo, stored),
    )


def decode_ledger(stored: Iterable[LedgerEntry]) -> list[LedgerEntry]:
    """Return the `stored` entries, without the names of erasure lists that format 1 recorded."""
    return [
        entry | {"file": WITHHELD_NAME} if entry["action"] in ERASURE_ACTIONS else entry
        for entry in stored
    ]


def get_stored_column_name(name: str) -> str:
    """Return the name under which a run stores the column `name`."""
    return _STORED_COLUMN_NAMES.get(name, name)
