"""Inputs of edges as arrays, with each pair once and the ingestion rules applied."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.errors import InputError, UsageError
from rrw_cli.graph.adjacency import ABSENT_WEIGHT
from rrw_cli.graph.edges import (
    Edges,
    decode_endpoints,
    encode_edges,
    find_ambiguous_duplicate,
    merge_duplicate_edges,
    select_heaviest_edges,
    sum_duplicate_edges,
)
from rrw_cli.ingestion.loader import BatchLoader, ParsedRows, find_input_row, require_row_type
from rrw_cli.ingestion.rules import apply_id_rules, factorize_columns
from rrw_cli.inputs.batches import EdgeRows
from rrw_cli.messages import Message, Parameter
from rrw_cli.store.metadata import GraphSettings, IngestionRules

type EdgeAction = Literal["add", "set", "retract"]


@dataclass(frozen=True, eq=False)
class EdgeBatch:
    """Distinct edges, and the rows that they come from.

    Attributes:
        item_ids: The distinct item ids.
        edges: Edges between indices in `item_ids`. A distance is negated, and an edge that is
            set to zero has `ABSENT_WEIGHT`.
        inputs: The inputs that the ledger admitted.
        row_codes: For each row of `inputs`, the code of its edge.
    """

    item_ids: StringArray
    edges: Edges
    inputs: Sequence[EdgeRows]
    row_codes: Int64Array

    @classmethod
    def make_empty(cls) -> EdgeBatch:
        """Return a batch without edges."""
        no_codes = np.empty(0, np.int64)
        return cls(encode_strings([]), Edges(no_codes, np.empty(0)), (), no_codes)

    def make_edge_error(self, edge_index: int, message: Message) -> InputError:
        """Return an error with `message`, located at the first row that names an edge."""
        row_index = int(np.argmax(self.row_codes == self.edges.codes[edge_index]))
        return _make_row_error(self.inputs, row_index, message)

    def format_edge(self, edge_index: int) -> str:
        """Return the two item ids of an edge, for a message."""
        endpoints = np.concatenate(decode_endpoints(self.edges.codes[[edge_index]]))
        return " - ".join(decode_strings(self.item_ids.take_rows(endpoints)))


def encode_edge_batch(
    loader: BatchLoader,
    inputs: Sequence[ParsedRows],
    action: EdgeAction,
    settings: GraphSettings,
    rules: IngestionRules,
    *,
    deduplicate: bool,
) -> EdgeBatch:
    """Combine the inputs that the ledger admits into one batch.

    Args:
        loader: Registers the inputs and counts the skipped rows.
        inputs: The parsed inputs.
        action: What is done with their edges.
        settings: Says whether weights are distances, and whether repeated rows add up.
        rules: The merges and removals to apply.
        deduplicate: Whether to skip an input whose content is in the ledger.
    """
    if settings.is_distance and settings.sum_repeats:
        raise UsageError(t"distances do not add up. Omit {Parameter('sum_repeats')}.")
    admitted_inputs = [
        rows
        for rows in (require_row_type(input_rows, EdgeRows) for input_rows in inputs)
        if loader.register_batch(rows, action, deduplicate=deduplicate) is not None
    ]
    id_columns = [rows.a for rows in admitted_inputs] + [rows.b for rows in admitted_inputs]
    input_ids, endpoints = factorize_columns(id_columns)
    sources, targets = np.split(endpoints, 2)
    weights = concatenate_weights(admitted_inputs, action, settings.is_distance)
    row_indices = np.flatnonzero(sources != targets)
    loader.skipped_counts["self-loop"] += len(sources) - len(row_indices)
    edges = Edges(encode_edges(sources[row_indices], targets[row_indices]), weights[row_indices])
    edges = sum_duplicate_edges(edges) if settings.sum_repeats else select_heaviest_edges(edges)
    if len(edges.codes) < len(row_indices) and action != "retract" and not settings.sum_repeats:
        repeat = find_ambiguous_duplicate(
            sources[row_indices], targets[row_indices], weights[row_indices]
        )
        if repeat:
            raise _make_repeat_error(admitted_inputs, *row_indices[list(repeat)].tolist())

    item_ids, item_indices = apply_id_rules(input_ids, rules)
    if rules.merge_targets or rules.removed_item_ids:
        edges = _remap_edges(edges, item_indices, settings.is_distance, loader.skipped_counts)
    if action == "set" and not settings.is_distance:
        edges.weights[edges.weights == 0] = ABSENT_WEIGHT
    row_codes = encode_edges(item_indices[sources], item_indices[targets])
    return EdgeBatch(item_ids, edges, admitted_inputs, row_codes)


def concatenate_weights(
    inputs: Sequence[EdgeRows], action: EdgeAction, is_distance: bool
) -> Float64Array:
    """Return each row's weight as it is stored: distances negated, and empty cells resolved."""
    weights: Float64Array = np.concatenate([np.empty(0), *(rows.weights for rows in inputs)])
    if action == "set" and (is_negative := weights < 0).any():
        noun = "a distance" if is_distance else "a weight"
        message = f"{noun} cannot be negative. Correct or remove the row."
        raise _make_row_error(inputs, int(np.argmax(is_negative)), message)
    if is_distance:
        return np.where(np.isnan(weights), ABSENT_WEIGHT, -weights)
    return np.nan_to_num(weights)


def _remap_edges(
    edges: Edges, item_indices: Int32Array, is_distance: bool, skipped_counts: Counter[str]
) -> Edges:
    """Map the endpoints through `item_indices`, dropping removed items and new self-loops."""
    sources, targets = (item_indices[endpoints] for endpoints in decode_endpoints(edges.codes))
    is_removed = (sources < 0) | (targets < 0)
    is_loop = ~is_removed & (sources == targets)
    skipped_counts["removed item"] += int(np.count_nonzero(is_removed))
    skipped_counts["self-loop"] += int(np.count_nonzero(is_loop))
    remapped_edges = Edges(encode_edges(sources, targets), edges.weights)
    return merge_duplicate_edges(
        remapped_edges.select_edges(~(is_removed | is_loop)), is_distance=is_distance
    )


def _make_repeat_error(inputs: Sequence[EdgeRows], first_row: int, second_row: int) -> InputError:
    rows, row_index = find_input_row(inputs, first_row)
    name, line = rows.locate_row(row_index)
    location = f"{name}, line {line}" if line else name
    return _make_row_error(
        inputs,
        second_row,
        t"this pair also stands in {location}. A pair may occur once, or once each way with one "
        t"weight. Give {Parameter('sum_repeats', True)} to add all its rows up.",
    )


def _make_row_error(inputs: Sequence[EdgeRows], row_index: int, message: Message) -> InputError:
    rows, row_index = find_input_row(inputs, row_index)
    pair = f"{rows.a[row_index].as_py()} - {rows.b[row_index].as_py()}"
    return InputError(t"{pair}: {message}", *rows.locate_row(row_index))
