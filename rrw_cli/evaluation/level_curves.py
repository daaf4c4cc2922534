"""Topical precision of contexts against the number of items served (Franke 2007, figure 3.12)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, make_singleton_rows
from rrw_cli.arrays.types import BoolArray, Float64Array, Int32Array, Int64Array
from rrw_cli.evaluation.estimates import Sample, estimate_ratio, round_estimate
from rrw_cli.evaluation.metrics import mark_topical_entries
from rrw_cli.keywords.proposer import KeywordProposer
from rrw_cli.output.columns import Cell, Column, transpose_rows
from rrw_cli.views.chunks import collect_rows
from rrw_cli.walks.levels import MEASURES, Measure

_COLUMNS = ("measure", "level", "items", "members", "precision", "low", "high")
_CUTOFF_INTERVAL_COUNT = 20


def compute_level_curves(proposer: KeywordProposer) -> dict[str, Column]:
    """Return a row for each measure and cutoff, from the contexts and keywords of `proposer`."""
    rows = (row for measure in MEASURES for row in _compute_curve(proposer, measure))
    return transpose_rows(_COLUMNS, rows)


def _compute_curve(proposer: KeywordProposer, measure: Measure) -> Iterator[Sequence[Cell]]:
    """Yield a row for each cutoff at which some item has a context."""
    cutoffs = np.arange(_CUTOFF_INTERVAL_COUNT + 1) / _CUTOFF_INTERVAL_COUNT
    if measure == "step":
        max_step = int(proposer.view.walks.compute_sizes().max(initial=2)) - 1
        cutoffs = sort_unique_values(np.rint(1 + cutoffs * (max_step - 1)))
    count_members = partial(_count_members, proposer, measure, cutoffs)
    counts = collect_rows(f"evaluating {measure}", count_members, np.arange(len(proposer.view)))
    for index, cutoff in enumerate(cutoffs.tolist()):
        member_counts = counts["all"][:, index]
        if item_count := int(np.count_nonzero(member_counts)):
            sample = Sample(counts["relevant"][:, index], counts["evaluable"][:, index])
            precision = round_estimate(estimate_ratio(sample))
            yield measure, cutoff, item_count, int(member_counts.sum()), *precision


def _count_members(
    proposer: KeywordProposer, measure: Measure, cutoffs: Float64Array, items: Int64Array
) -> RaggedArray:
    """Count `all`, `evaluable` and `relevant` context members, in shape (items, cutoffs)."""
    members = proposer.compute_context_members(items, measure, None)
    is_relevant, is_evaluable = mark_topical_entries(members, proposer.keywords, items)
    return make_singleton_rows(
        all=_count_entries_per_cutoff(members, np.ones_like(is_evaluable), cutoffs),
        evaluable=_count_entries_per_cutoff(members, is_evaluable, cutoffs),
        relevant=_count_entries_per_cutoff(members, is_relevant, cutoffs),
    )


def _count_entries_per_cutoff(
    members: RaggedArray, mask: BoolArray, cutoffs: Float64Array
) -> Int32Array:
    """Count for each row and cutoff the entries in `mask` whose `level` is at least the cutoff."""
    bins = cutoffs.searchsorted(members["level"], "right") - 1
    bins += members.compute_row_indices() * len(cutoffs)
    histogram = np.bincount(bins[mask], minlength=len(members) * len(cutoffs))
    descending_histogram = histogram.reshape(-1, len(cutoffs))[:, ::-1]
    return descending_histogram.cumsum(axis=1, dtype=np.int32)[:, ::-1]
