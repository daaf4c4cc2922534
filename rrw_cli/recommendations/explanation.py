"""The evidence for each entry of a list. It consists of items and counts, never of baskets."""

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray, encode_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.output.columns import Column, DictionaryColumn, round_scores
from rrw_cli.recommendations.filling import Evidence
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.recommendations.shared_walks import SharedWalkIndex
from rrw_cli.walks.levels import Measure
lazy from rrw_cli.recommendations.association import compute_confidence, compute_lift

_MAX_VIA_ITEM_COUNT = 3
_WEIGHT_COLUMN_NAMES = {"similarities": "similarity", "distances": "distance"}


class Explainer:
    """Computes the explanation columns for the lists of one recommender.

    Args:
        recommender: The source of the lists. Its snapshot must be open during construction.
        measure: The level measure.

    Attributes:
        has_walks: Whether the columns include those about walks.
        column_names: The names of the explanation columns, except `level`.
    """

    def __init__(self, recommender: Recommender, measure: Measure) -> None:
        view = recommender.view
        self._recommender = recommender
        self._blend = recommender.blend
        self._measure = measure
        self.has_walks = bool(view.walks_per_item)
        self._shared_walks = SharedWalkIndex(view.walks, len(view)) if self.has_walks else None
        self._evidence_names = encode_strings(evidence.name.lower() for evidence in Evidence)
        # The strings that a cell is joined from: all ids, then three constants.
        self._tokens = concatenate_rows([view.ids, encode_strings(["(hidden)", ", ", " > "])])
        self._hidden_token = len(view)
        self._comma_token = len(view) + 1
        self._arrow_token = len(view) + 2
        self._weight_column_name = _WEIGHT_COLUMN_NAMES.get(view.graph.weight_kind, "shared")
        self.column_names = [self._weight_column_name, "via"]
        if self.has_walks:
            self.column_names += ["walks", "walk"]
        if view.graph.weight_kind == "baskets":
            self.column_names += ["confidence", "lift"]
        self.column_names.append("evidence")

    def build_columns(self, lists: RaggedArray) -> dict[str, Column]:
        """Return `level` and the columns of `column_names`, with one cell per entry of `lists`.

        The cells describe the pair of an entry and its `source`. They are empty or 0 if it has no
        source other than itself.
        """
        is_pair = (lists["source"] >= 0) & (lists["source"] != lists["item"])
        codes = encode_pairs(lists["source"][is_pair], lists["item"][is_pair])
        codes, pair_indices = np.unique(codes, return_inverse=True)
        items, starts = np.unique(codes >> 32, return_index=True)
        pairs = RaggedArray(np.append(starts, len(codes)), item=codes.astype(np.int32))
        cell_indices = np.full(lists.entry_count, len(codes))
        cell_indices[is_pair] = pair_indices
        columns = {
            name: _gather_cells(values, cell_indices)
            for name, values in self._explain_pairs(items, pairs).items()
        }
        return columns | {"evidence": DictionaryColumn(self._evidence_names, lists["evidence"])}

    def _explain_pairs(
        self, items: Int64Array, pairs: RaggedArray
    ) -> dict[str, Array | StringArray]:
        """Return the values of each entry of `pairs`, which has a row for each of `items`."""
        view = self._recommender.view
        weights = self._recommender.get_edge_weights(items, pairs)
        intermediates = self._blend.find_intermediate_items(
            items[pairs.compute_row_indices()], pairs["item"], _MAX_VIA_ITEM_COUNT
        )
        values: dict[str, Array | StringArray] = {
            "via": self._join_ids(intermediates, self._comma_token)
        }
        if view.graph.weight_kind == "baskets":
            values["confidence"] = round_scores(compute_confidence(view, items, pairs, weights))
            values["lift"] = round_scores(compute_lift(view, items, pairs, weights))
        if self._weight_column_name != "shared":
            # Distances are stored negated, and 0 means that there is no edge.
            weights = np.where(weights == 0, np.nan, np.abs(weights))
        values[self._weight_column_name] = weights
        if self._shared_walks:
            statistics = self._shared_walks.compute_statistics(items, pairs, self._measure)
            values["level"] = statistics.levels
            values["walks"] = statistics.counts
            values["walk"] = self._join_ids(statistics.examples, self._arrow_token)
        return values

    def _join_ids(self, rows: RaggedArray, separator_token: int) -> StringArray:
        """Return the ids of each row's `item`s as one string, with hidden items masked."""
        is_visible = self._recommender.visible_mask[rows["item"]]
        tokens = np.full(2 * rows.entry_count, separator_token)
        tokens[::2] = np.where(is_visible, rows["item"], self._hidden_token)
        is_trailing_separator = np.zeros(len(tokens), np.bool_)
        is_trailing_separator[2 * rows.offsets[1:][rows.compute_sizes() > 0] - 1] = True
        token_rows = RaggedArray(2 * rows.offsets, token=tokens)
        token_rows = token_rows.filter_entries(~is_trailing_separator)
        token_strings = self._tokens.take_rows(token_rows["token"])
        return RaggedArray(token_strings.offsets[token_rows.offsets], **token_strings.columns)


def _gather_cells(values: Array | StringArray, indices: Int64Array) -> Column:
    """Return `values` at `indices`, where the index `len(values)` gives an empty cell or 0."""
    if isinstance(values, RaggedArray):
        return DictionaryColumn(concatenate_rows([values, encode_strings([""])]), indices)
    return np.append(values, np.nan if values.dtype.kind == "f" else 0)[indices]
