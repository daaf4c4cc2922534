"""The whole content of an update in memory. After this step no input is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.kept_sums import KeptEntries
from rrw_cli.ingestion.basket_batch import BasketBatch
from rrw_cli.ingestion.edge_batch import EdgeBatch
from rrw_cli.store.metadata import GraphSettings, IngestionRules, LedgerEntry
from rrw_cli.store.patches import Patch


@dataclass(frozen=True, kw_only=True, eq=False)
class BasketEdits:
    """The edits to a database of baskets, in the order in which they apply.

    Attributes:
        erased_keys: The keys of the baskets and persons to erase, ascending.
        anonymous_keys: The keys of baskets to remove because they stand for no one, ascending.
        retracted: Pairs to remove.
        replacing: The new content of each basket that it names.
        expiry_time: Stored pairs before it are removed. It is set only if this update gives one,
            because an earlier expiry time has no stored pairs left to remove.
        is_expiry_policy: Whether the expiry time was given as an age, which is a standing policy.
        added: Pairs to add.
        is_anonymisation: Whether the rows before the anonymisation time then become kept sums.
        restored_sums: The kept sums that an undo restores.
    """

    erased_keys: Int64Array = field(default_factory=lambda: np.empty(0, np.int64))
    anonymous_keys: Int64Array = field(default_factory=lambda: np.empty(0, np.int64))
    retracted: BasketBatch = field(default_factory=BasketBatch.make_empty)
    replacing: BasketBatch = field(default_factory=BasketBatch.make_empty)
    expiry_time: int | None = None
    is_expiry_policy: bool = False
    added: BasketBatch = field(default_factory=BasketBatch.make_empty)
    is_anonymisation: bool = False
    restored_sums: KeptEntries | None = None

    @property
    def is_erasure(self) -> bool:
        """Whether the removed rows must also leave the database's files."""
        return len(self.erased_keys) > 0 or self.expiry_time is not None or self.is_anonymisation


@dataclass(frozen=True, kw_only=True, eq=False)
class EdgeEdits:
    """The edits to a database of edges, in the order in which they apply.

    Attributes:
        retracted: Edges to remove.
        exempt: Edges that remain although `retracted` names them.
        assigned: Edges whose weights are set or increased.
        is_additive: Whether `assigned` adds to the stored weights instead of replacing them.
    """

    retracted: EdgeBatch = field(default_factory=EdgeBatch.make_empty)
    exempt: EdgeBatch = field(default_factory=EdgeBatch.make_empty)
    assigned: EdgeBatch = field(default_factory=EdgeBatch.make_empty)
    is_additive: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class ChangeRequest:
    """What an update asks for, and the records to store with it.

    Attributes:
        merged_ids: The ids that this update merges. `rules` has their targets.
        removed_ids: The ids that this update removes.
        edits: The edits that follow the merges and removals.
        settings: The graph settings after the update.
        rules: The ingestion rules after the update.
        ledger: The ledger after the update.
        map_patches: The changes to the item map.
        restoring_patches: If the request restores an earlier state, its patches for the
            annotations and the undo records. Such a request cannot itself be undone.
        spelling_source: If set, the new item ids are checked against the stored ones, and this
            names their inputs.
        allows_large_removal: Whether the update may remove most of the database.
        is_followed: Whether the rows are the next part of a stream.
        row_count: The number of input rows.
        skipped_counts: The number of rows skipped for each reason.
    """

    merged_ids: Sequence[str] = ()
    removed_ids: Sequence[str] = ()
    edits: BasketEdits | EdgeEdits
    settings: GraphSettings
    rules: IngestionRules
    ledger: list[LedgerEntry]
    map_patches: Sequence[Patch] = ()
    restoring_patches: Sequence[Patch] | None = None
    spelling_source: str | None = None
    allows_large_removal: bool = True
    is_followed: bool = False
    row_count: int = 0
    skipped_counts: Mapping[str, int] = field(default_factory=dict)

    @property
    def is_final(self) -> bool:
        """Whether it erases rows of a database with kept sums, which ends the undo history."""
        is_erasure = isinstance(self.edits, BasketEdits) and self.edits.is_erasure
        return is_erasure and self.settings.anonymisation_time is not None
