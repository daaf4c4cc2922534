"""Precision of keyword proposals against the number of items served (Franke 2007, figure 3.8)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, make_singleton_rows
from rrw_cli.arrays.top_k import select_top_k, truncate_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import InputError
from rrw_cli.evaluation.baselines import score_baseline
from rrw_cli.evaluation.estimates import Sample, estimate_ratio, round_estimate
from rrw_cli.evaluation.holdout import sample_mask
from rrw_cli.evaluation.metrics import count_overlaps, sum_rows
from rrw_cli.keywords.options import KeywordOptions
from rrw_cli.keywords.proposer import KeywordProposer
from rrw_cli.keywords.significance import (
    SIGNIFICANCE_FORMULAS,
    compute_significance,
    count_keywords,
)
from rrw_cli.messages import Parameter
from rrw_cli.output.columns import Cell, Column, round_scores, transpose_rows
from rrw_cli.views.chunks import map_item_chunks

_COLUMNS = ("significance", "threshold", "items", "keywords", "precision", "low", "high")
_DEFAULT_HOLDOUT_FRACTION = 1 / 3
_THRESHOLD_QUANTILES = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99)
"""The quantiles of the proposals' scores that serve as the thresholds of a curve."""
_BASELINE_NEIGHBOUR_COUNT = 20


def compute_keyword_curves(
    proposer: KeywordProposer, options: KeywordOptions, holdout_fraction: float | None, seed: int
) -> dict[str, Column]:
    """Return a row for each significance and threshold, and for the baseline `cosine`.

    Args:
        proposer: The items and their keywords. The held-out keywords are removed from it.
        options: The number of proposals per item, and the cutoff of the contexts.
        holdout_fraction: The fraction of the items to hold out, or None for the default.
        seed: The seed that selects those items.
    """
    fraction = holdout_fraction or _DEFAULT_HOLDOUT_FRACTION
    is_held_out = sample_mask(len(proposer.view), fraction, seed)
    items = np.flatnonzero(is_held_out & proposer.has_keywords)
    if not len(items) or is_held_out[proposer.has_keywords].all():
        raise InputError(
            t"too few items have keywords to hide some of them; change {Parameter('holdout')}"
        )
    expected_keywords = proposer.keywords.take_rows(items)
    proposer.mask_keywords(is_held_out)
    propose_keywords = partial(_propose_by_significance, proposer, options)
    chunks = list(map_item_chunks("proposing keywords", propose_keywords, items))
    rows: list[Sequence[Cell]] = []
    for significance in chunks[0]:
        proposals = concatenate_rows([chunk[significance] for chunk in chunks])
        rows += [(significance, *point) for point in _compute_curve(proposals, expected_keywords)]
    return transpose_rows(_COLUMNS, rows)


def _propose_by_significance(
    proposer: KeywordProposer, options: KeywordOptions, items: Int64Array
) -> dict[str, RaggedArray]:
    """Return the proposals for `items` under each significance and under the baseline."""
    proposals = {"vote": proposer.propose_keywords(items, options)}
    keyword_counts, context_sizes = proposer.count_context_keywords(items, options)
    for significance in SIGNIFICANCE_FORMULAS:
        candidates = compute_significance(keyword_counts, context_sizes, significance)
        proposals[significance] = proposer.select_top_proposals(candidates, options.n)
    proposals["cosine"] = _propose_by_nearest_neighbours(proposer, items, options.n)
    return proposals


def _propose_by_nearest_neighbours(
    proposer: KeywordProposer, items: Int64Array, proposal_count: int
) -> RaggedArray:
    """Return the keywords that are most frequent among each item's nearest neighbours."""
    graph = proposer.graph
    edges = proposer.get_neighbours(items)
    if graph.weight_kind == "baskets":
        candidates = score_baseline("cosine", edges, graph.popularity)
        edges = select_top_k(candidates, _BASELINE_NEIGHBOUR_COUNT, np.ones(len(graph), np.bool_))
    voters = truncate_rows(edges, _BASELINE_NEIGHBOUR_COUNT)
    voters.columns["score"] = np.ones(voters.entry_count)
    return proposer.select_top_proposals(count_keywords(voters, proposer.keywords), proposal_count)


def _compute_curve(
    proposals: RaggedArray, expected_keywords: RaggedArray
) -> Iterator[Sequence[Cell]]:
    """Yield each threshold with its numbers of items and proposals, and their precision."""
    if not proposals.entry_count:
        return
    # The `item` of a proposal is a keyword index, so its set is that one keyword.
    singletons = make_singleton_rows(keyword=np.arange(proposals["item"].max() + 1))
    is_correct = count_overlaps(expected_keywords, singletons, proposals, "keyword") > 0
    scores = round_scores(proposals["score"])
    thresholds = sort_unique_values(np.quantile(scores, _THRESHOLD_QUANTILES, method="lower"))
    for threshold in thresholds.tolist():
        is_retained = scores >= threshold
        proposal_counts = sum_rows(proposals, is_retained)
        sample = Sample(sum_rows(proposals, is_retained & is_correct), proposal_counts)
        precision = round_estimate(estimate_ratio(sample))
        item_count = int(np.count_nonzero(proposal_counts))
        yield threshold, item_count, int(proposal_counts.sum()), *precision
