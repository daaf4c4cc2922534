"""Reading the inputs of a `Batch` into a `ChangeRequest`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import encode_strings
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.ingestion.basket_batch import encode_basket_batch
from rrw_cli.ingestion.change_request import BasketEdits, ChangeRequest, EdgeEdits
from rrw_cli.ingestion.digest import has_positional_ids
from rrw_cli.ingestion.id_spelling import SAMPLE_SIZE, validate_id_spelling
from rrw_cli.ingestion.ledger import Ledger
from rrw_cli.ingestion.loader import BatchLoader, ParsedRows, read_source
from rrw_cli.ingestion.pseudonyms import load_basket_key
from rrw_cli.ingestion.rules import add_merges, warn_unmatched
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.sources import Source, get_source_name
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Parameter
from rrw_cli.operations.request import Batch
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import BASKETS
from rrw_cli.store.snapshot import Snapshot
lazy from rrw_cli.ingestion.edge_edits import read_edge_edits
lazy from rrw_cli.ingestion.erasure import (
    record_erasures,
    resolve_erased_keys,
    resolve_readmitted_keys,
)
lazy from rrw_cli.ingestion.expiry import (
    format_expiry_time,
    is_age,
    parse_anonymisation_time,
    parse_expiry_time,
)
lazy from rrw_cli.ingestion.item_map import ItemMap, prefer_copy_column, warn_stored_copies
lazy from rrw_cli.ingestion.map_changes import plan_map_changes
lazy from rrw_cli.inputs.item_maps import MarcFields
lazy from rrw_cli.inputs.lists import read_ids, read_merges


def read_change_request(snapshot: Snapshot, batch: Batch, force: bool) -> ChangeRequest:
    """Read every input of a batch.

    Args:
        snapshot: Supplies the settings, the rules and the ledger.
        batch: The inputs and options.
        force: Whether the update may remove most of the database.
    """
    batch.validate_settings(snapshot.metadata.graph)
    return _RequestReader(snapshot, batch).read_request(force)


def inherit_options(
    options: InputOptions, stored_options: InputOptions, settings: GraphSettings
) -> InputOptions:
    """Return `options`, completed by the `stored_options` of a database with `settings`."""
    options = options.apply_defaults(stored_options)
    if settings.source_kind == "edges":  # A column name may not change what the weights mean.
        return replace(options, distance=settings.is_distance)
    return options


class _RequestReader:
    """Reads the parts of a batch in the order in which they apply. Each extends the rules."""

    def __init__(self, snapshot: Snapshot, batch: Batch) -> None:
        stored = snapshot.metadata.graph
        self._snapshot = snapshot
        self._batch = batch
        self._rules = snapshot.read_rules()
        self._settings = replace(
            stored,
            basket_scope=batch.basket_scope or stored.basket_scope,
            sum_repeats=stored.sum_repeats if batch.sum_repeats is None else batch.sum_repeats,
        )
        self._ledger = Ledger(snapshot.read_ledger(), batch.batch_id)
        self._stored_options = InputOptions.from_record(stored.input_options)
        self._map_patches = self._read_item_maps()
        options = inherit_options(batch.options, self._stored_options, stored)
        self._loader = BatchLoader(self._ledger, options)
        if self._settings.has_item_map:
            self._loader.item_map = ItemMap(snapshot, self._map_patches)

    def read_request(self, force: bool) -> ChangeRequest:
        merged_ids = self._read_merges()
        removed_ids = self._read_removals()
        self._validate_merge_targets(merged_ids, removed_ids)
        has_baskets = self._settings.source_kind == "baskets"
        edits = self._read_basket_edits() if has_baskets else self._read_edge_edits()
        if isinstance(edits, BasketEdits) and self._batch.anonymise_before:
            self._record_anonymisation(
                parse_anonymisation_time(self._batch.get_cutoff("anonymise_before"), force)
            )
            edits = replace(edits, is_anonymisation=True)
        data_sources = self._batch.get_sources("replace_baskets") + self._batch.get_sources("add")
        return ChangeRequest(
            merged_ids=merged_ids,
            removed_ids=removed_ids,
            edits=edits,
            settings=self._merge_persistent_settings(),
            rules=self._rules,
            ledger=self._ledger.entries,
            map_patches=self._map_patches,
            spelling_source=None
            if self._loader.options.literal_ids
            else ", ".join(map(get_source_name, data_sources)),
            allows_large_removal=force,
            row_count=self._loader.row_count,
            skipped_counts=dict(+self._loader.skipped_counts),
        )

    def _merge_persistent_settings(self) -> GraphSettings:
        """Return the settings to store. Other options of an update hold for that update only."""
        stored = self._snapshot.metadata.graph
        resolved_options = self._loader.options.to_record()
        input_options = self._stored_options.to_record()
        if "anonymous" in resolved_options:
            input_options["anonymous"] = resolved_options["anonymous"]
        if "time_format" in resolved_options:
            input_options.setdefault("time_format", resolved_options["time_format"])
        return replace(
            stored,
            input_options=input_options,
            expiry_time=self._settings.expiry_time,
            anonymisation_time=self._settings.anonymisation_time,
            has_item_map=self._settings.has_item_map,
            has_persons=self._settings.has_persons,
        )

    def _record_anonymisation(self, cutoff: int) -> None:
        """Store `cutoff`, unless a later one holds: rows before that are already in the sums."""
        if (stored_cutoff := self._settings.anonymisation_time) is not None:
            cutoff = max(cutoff, stored_cutoff)
        self._settings = replace(self._settings, anonymisation_time=cutoff)
        self._ledger.append_entry(format_expiry_time(cutoff), "anonymise before", 0)

    def _read_item_maps(self) -> list[Patch]:
        batch = self._batch
        if not batch.item_map:
            return []
        fields = MarcFields(batch.id_field, batch.copy_field)
        changes = plan_map_changes(
            self._snapshot, batch.get_sources("item_map"), fields, self._ledger
        )
        if not self._settings.has_item_map:
            warn_stored_copies(self._stored_options)
        self._settings = replace(self._settings, has_item_map=True)
        self._stored_options = prefer_copy_column(self._stored_options, changes.copy_name)
        return changes.patches

    def _read_merges(self) -> list[str]:
        if not self._batch.merge_items:
            return []
        merge_targets = dict(self._rules.merge_targets)
        merged_ids = []
        for source in self._batch.get_sources("merge_items"):
            merges = read_merges(source)
            merged_ids += add_merges(merge_targets, merges, get_source_name(source))
            self._ledger.append_entry(get_source_name(source), "merge items", len(merges))
        self._rules = replace(self._rules, merge_targets=merge_targets)
        return merged_ids

    def _read_removals(self) -> list[str]:
        """Return the ids to remove. An id that is merged away matches nothing."""
        if not self._batch.remove_items:
            return []
        blocked_ids = set(self._rules.removed_item_ids)
        action = "readmit items" if self._batch.readmit else "remove items"
        named_ids = self._read_id_lists(self._batch.get_sources("remove_items"), action)
        named_ids = list(dict.fromkeys(named_ids))
        if self._batch.readmit:
            unmatched_ids = [item_id for item_id in named_ids if item_id not in blocked_ids]
            warn_unmatched("items to readmit", len(unmatched_ids), unmatched_ids)
            removed_ids = []
            blocked_ids.difference_update(named_ids)
        else:
            merge_targets = self._rules.merge_targets
            merged = [
                f"{name} (now {merge_targets[name]})" for name in named_ids if name in merge_targets
            ]
            warn_unmatched("merged items to remove", len(merged), merged)
            removed_ids = [item_id for item_id in named_ids if item_id not in merge_targets]
            blocked_ids.update(removed_ids)
        self._rules = replace(self._rules, removed_item_ids=sorted(blocked_ids))
        return removed_ids

    def _validate_merge_targets(
        self, merged_ids: Iterable[str], removed_ids: Iterable[str]
    ) -> None:
        """Refuse a merge into an id that an earlier update removed and that is still blocked."""
        blocked_ids = set(self._rules.removed_item_ids).difference(removed_ids)
        for item_id in merged_ids:
            if (target_id := self._rules.merge_targets[item_id]) in blocked_ids:
                raise InputError(
                    t"{item_id} cannot be merged into {target_id}, which is removed. Delete that "
                    t"row, or first give {target_id} to {Parameter('remove_items')} with "
                    t"{Parameter('readmit', True)}.",
                    ", ".join(map(get_source_name, self._batch.get_sources("merge_items"))),
                )

    def _read_id_lists(self, sources: Iterable[Source], action: str) -> list[str]:
        ids = []
        for source in sources:
            source_ids = read_ids(source)
            ids += source_ids
            self._ledger.append_entry(get_source_name(source), action, len(source_ids))
        return ids

    def _read_basket_edits(self) -> BasketEdits:
        batch = self._batch
        loader = self._loader
        key = load_basket_key(self._snapshot)
        cutoff = batch.get_cutoff("expire_before")
        expiry_time = parse_expiry_time(cutoff) if cutoff else None
        if expiry_time is not None:
            self._settings = replace(self._settings, expiry_time=expiry_time)
            progress.log_info(f"Expiring pairs from before {format_expiry_time(expiry_time)}.")
        erased_keys = self._read_erasures(key)
        has_times = self._settings.has_times
        retracted = self._read_retractions(loader.options)
        replacing = loader.read_sources(batch.get_sources("replace_baskets"), times=has_times)
        added = loader.read_sources(batch.get_sources("add"), times=has_times)
        if self._settings.basket_scope == "global" and not loader.options.literal_ids:
            for rows in (*replacing, *added):
                self._validate_basket_ids(rows, key)
        context = (self._settings, self._rules, key)
        edits = BasketEdits(
            erased_keys=erased_keys,
            anonymous_keys=self._find_anonymous_baskets(key),
            retracted=encode_basket_batch(loader, retracted, "retract", *context),
            replacing=encode_basket_batch(loader, replacing, "replace", *context),
            expiry_time=expiry_time,
            is_expiry_policy=is_age(cutoff),
            added=encode_basket_batch(loader, added, "add", *context),
        )
        if edits.replacing.persons is not None or edits.added.persons is not None:
            self._settings = replace(self._settings, has_persons=True)
        if expiry_time is not None:
            self._ledger.append_entry(format_expiry_time(expiry_time), "expire before", 0)
        return edits

    def _read_erasures(self, key: bytes) -> Int64Array:
        """Return the keys of the baskets and persons to erase, ascending."""
        batch = self._batch
        action = "readmit baskets" if batch.readmit else "forget baskets"
        ids = self._read_id_lists(batch.get_sources("forget_baskets"), action)
        if not ids:
            return np.empty(0, np.int64)
        if batch.readmit:
            keys = resolve_readmitted_keys(self._rules, ids, key, batch.forget_as)
        else:
            keys = resolve_erased_keys(self._snapshot, ids, key, batch.forget_as)
        self._rules = record_erasures(self._rules, keys.tolist(), is_erased=not batch.readmit)
        return keys[:0] if batch.readmit else keys

    def _find_anonymous_baskets(self, key: bytes) -> Int64Array:
        """Return the keys, ascending, of the stored baskets that this update calls anonymous."""
        ids = list(map(normalize_id, self._batch.options.anonymous or ()))
        if not ids:
            return np.empty(0, np.int64)
        keys = sort_unique_values(compute_keyed_hashes(encode_strings(ids), key))
        sizes = self._snapshot.read_rows(BASKETS, keys, []).compute_sizes()
        known_ids = self._snapshot.metadata.graph.input_options.get("anonymous", ())
        if sizes.any() or not set(ids).issubset(known_ids):
            self._ledger.append_entry(", ".join(ids), "remove anonymous", int(sizes.sum()))
        return keys[sizes > 0]

    def _validate_basket_ids(self, rows: ParsedRows, key: bytes) -> None:
        """Refuse `rows` if most of their new basket ids are other spellings of stored ones."""
        if not isinstance(rows, BasketRows) or has_positional_ids(rows):
            return

        def mark_stored(ids: list[str]) -> BoolArray:
            keys = compute_keyed_hashes(encode_strings(ids), key)
            return self._snapshot.read_rows(BASKETS, keys, []).compute_sizes() > 0

        row_indices = range(0, len(rows.baskets), max(len(rows.baskets) // (4 * SAMPLE_SIZE), 1))
        ids = list(dict.fromkeys(rows.baskets[index].as_py() for index in row_indices))
        new_ids = list(compress(ids, ~mark_stored(ids)))
        sample = new_ids[:: max(len(new_ids) // SAMPLE_SIZE, 1)]
        validate_id_spelling("basket", sample, mark_stored, rows.name)

    def _read_retractions(self, options: InputOptions) -> list[ParsedRows]:
        sources = self._batch.get_sources("retract")
        return [read_source(source, options, times=False) for source in sources]

    def _read_edge_edits(self) -> EdgeEdits:
        batch = self._batch
        options = replace(batch.options, form=batch.options.form or "edges")
        retractions = self._read_retractions(options.apply_defaults(self._loader.options))
        sources = batch.get_sources("add")
        return read_edge_edits(
            self._loader, retractions, sources, batch.weights, self._settings, self._rules
        )
