"""The small records of a database: its settings and counts, its ingestion rules and its ledger."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NotRequired, TypedDict

lazy from rrw_cli.graph.adjacency import WeightKind

FORMAT_VERSION = 2
"""The version of everything stored: the layout, the hashes and the priority rule."""

MAX_RECENT_CHANGE_COUNT = 1000
RECENT_CHANGE_FIELDS = [("key", "<i8"), ("commit_number", "<i8")]
"""The NumPy type of an element of `StorageInfo.recent_changes`."""

type Period = Literal["day", "week", "month", "year"]
type BasketScope = Literal["global", "file"]
type SourceKind = Literal["baskets", "edges"]


@dataclass(frozen=True, kw_only=True)
class GraphSettings:
    """How input rows become the graph.

    Attributes:
        source_kind: What the primary data consists of.
        input_options: The input options that later inputs inherit, as plain values.
        max_basket_size: A basket with more items is stored but not counted.
        pairing_period: If set, two items pair only within one calendar period.
        basket_scope: Whether a basket id is valid across inputs or only within one.
        has_times: Whether the stored baskets have a time for each item.
        is_ordered: Whether the order statistics of the baskets are stored.
        has_persons: Whether any input named the person to whom a basket belongs.
        expiry_time: Rows before this Unix time are skipped.
        anonymisation_time: Rows before this Unix time exist only in the kept sums, and are skipped.
        has_item_map: Whether inputs name copies, which the stored item map turns into titles.
        is_distance: Whether a smaller edge weight means closer.
        sum_repeats: Whether rows that name the same edge add up.
    """

    source_kind: SourceKind = "baskets"
    input_options: Mapping[str, Any] = field(default_factory=dict)
    max_basket_size: int = 1000
    pairing_period: Period | None = None
    basket_scope: BasketScope = "global"
    has_times: bool = False
    is_ordered: bool = False
    has_persons: bool = False
    expiry_time: int | None = None
    anonymisation_time: int | None = None
    has_item_map: bool = False
    is_distance: bool = False
    sum_repeats: bool = False


@dataclass(frozen=True, kw_only=True)
class WalkSettings:
    """The parameters of the stored walks. `walks_per_item` is 0 until walks are run."""

    walks_per_item: int = 0
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The sizes of a database, or the differences that a change makes to them.

    Attributes:
        item_count: The items that exist.
        allocated_item_count: The item indices in use. A removed item keeps its index until the
            next generation.
        sorted_item_count: The length of the prefix of indices that follows the order of the ids.
        edge_count: The undirected edges.
        fractional_edge_count: The edges whose weight is not an integer.
        basket_count: The stored baskets.
        pair_count: The stored (basket, item) pairs.
        oversized_basket_count: The baskets that exceed `max_basket_size`.
        anonymised_basket_count: The counted baskets that are no longer stored.
        anonymised_pair_count: The (basket, item) pairs that were anonymised.
        step_count: The steps of all walks.
        annotation_counts: For each annotation column, the ids that have text in it.
    """

    item_count: int = 0
    allocated_item_count: int = 0
    sorted_item_count: int = 0
    edge_count: int = 0
    fractional_edge_count: int = 0
    basket_count: int = 0
    pair_count: int = 0
    oversized_basket_count: int = 0
    anonymised_basket_count: int = 0
    anonymised_pair_count: int = 0
    step_count: int = 0
    annotation_counts: Mapping[str, int] = field(default_factory=dict)

    def __add__(self, delta: Counts) -> Counts:
        annotation_counts = Counter(self.annotation_counts)
        annotation_counts.update(delta.annotation_counts)
        sums = {
            name: count + getattr(delta, name)
            for name, count in vars(self).items()
            if name != "annotation_counts"
        }
        return Counts(**sums, annotation_counts=dict(annotation_counts))


@dataclass(frozen=True, kw_only=True)
class StorageInfo:
    """What the store records about its own files.

    Attributes:
        format_version: The format in which the commit was written.
        commit_number: Rises with each commit, so that a damaged LMDB header cannot revive an
            older commit unnoticed.
        graph_stamp: A token that changes when the graph does.
        walks_stamp: A token that changes when the walks do; empty without walks.
        key_fingerprint: Identifies the key under which basket ids are hashed.
        compacted_size: The file size in bytes when it last held no outdated records.
        compacted_entry_count: `Metadata.estimated_entry_count` at that time.
        followed_commit_number: The last commit in which a stream changed a basket, or 0.
        removal_commit_number: The last other commit that removed rows, once a stream has run.
        recent_changes: The stored baskets that changed last, each once and with its last commit,
            oldest first. There are at most `MAX_RECENT_CHANGE_COUNT`.
    """

    format_version: int = FORMAT_VERSION
    commit_number: int = 0
    graph_stamp: str = ""
    walks_stamp: str = ""
    key_fingerprint: str = ""
    compacted_size: int = 0
    compacted_entry_count: int = 0
    followed_commit_number: int = 0
    removal_commit_number: int = 0
    recent_changes: bytes = field(default=b"", repr=False)


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """The settings and counts of one commit."""

    graph: GraphSettings = field(default_factory=GraphSettings)
    walks: WalkSettings = field(default_factory=WalkSettings)
    counts: Counts = field(default_factory=Counts)
    storage: StorageInfo = field(default_factory=StorageInfo)

    @property
    def weight_kind(self) -> WeightKind:
        """The meaning of the edge weights."""
        if self.graph.source_kind == "baskets":
            return "baskets"
        if self.graph.is_distance:
            return "distances"
        return "similarities" if self.counts.fractional_edge_count else "counts"

    @property
    def estimated_entry_count(self) -> int:
        """A measure of the data that is roughly proportional to the size of a fresh build."""
        return (
            self.counts.item_count * (3 + self.walks.walks_per_item)
            + self.counts.pair_count
            + 2 * self.counts.edge_count
            + 2 * self.counts.step_count
        )

    def renew_stamps(self, *, graph: bool, walks: bool) -> Metadata:
        """Return a copy with a new `graph_stamp` and `walks_stamp`, each if requested."""
        storage = self.storage
        if graph:
            storage = replace(storage, graph_stamp=os.urandom(8).hex())
        if walks and self.walks.walks_per_item:
            storage = replace(storage, walks_stamp=os.urandom(8).hex())
        return replace(self, storage=storage)


@dataclass(frozen=True, kw_only=True)
class IngestionRules:
    """What earlier updates decided about rows that arrive later.

    Attributes:
        merge_targets: For each merged id, the id at the end of its chain of merges.
        removed_item_ids: The ids whose rows are skipped, sorted.
        erased_basket_keys: The keyed hashes of the baskets and persons whose rows are skipped,
            sorted.
        erasure_times: When each of those was erased, in Unix nanoseconds. Format 1 has none.
        readmissions: Pairs of a key and the time at which it was readmitted. The times decide
            between two copies of a database.
    """

    merge_targets: Mapping[str, str] = field(default_factory=dict)
    removed_item_ids: Sequence[str] = ()
    erased_basket_keys: Sequence[int] = ()
    erasure_times: Sequence[int] = ()
    readmissions: Sequence[Sequence[int]] = ()


FOLLOW_ACTION = "follow"
DATA_ACTIONS = ("add", "set", "replace", FOLLOW_ACTION)
ERASURE_ACTIONS = ("forget baskets", "readmit baskets")
WITHHELD_NAME = "(name withheld)"
"""The ledger's name for an input of `ERASURE_ACTIONS`, whose own name may identify a person."""


class LedgerEntry(TypedDict):
    """One input that was applied. The keys are stored as they are.

    `digest` identifies the content of an input that must not count twice, and is otherwise empty.
    `added_nothing` marks the inputs of an update that brought no new pair or edge weight.
    """

    time: str
    action: str
    file: str
    rows: int
    batch_id: str
    digest: str
    added_nothing: NotRequired[bool]
