"""Collecting the figures of a report from a snapshot."""

from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.ingestion.expiry import format_expiry_time
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.items.ids import normalize_column_name
from rrw_cli.publishing.public_lists import PublicRecommender
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.reporting.monthly_totals import count_rows_by_month
from rrw_cli.reporting.quality import HitRates, measure_hit_rates
from rrw_cli.reporting.topics import TopicSummary, summarize_topics
from rrw_cli.store.metadata import GraphSettings, Metadata
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.stored import StoredGraphView


class Coverage(NamedTuple):
    """The visible items, with baskets or a title, by the source of their public list."""

    from_pairs: int
    from_annotations: int
    without_list: int


class ReportFigures(NamedTuple):
    """All that a report shows.

    Attributes:
        last_change_date: The ISO date of the latest ledger entry.
        min_shared: The privacy threshold, or 0 if the weights are not counts.
        has_baskets: Whether the database holds baskets rather than edges.
        has_persons: Whether the threshold counts people rather than baskets.
        anonymisation_date: The ISO date before which rows are anonymised, if any are.
        rows_by_month: See `count_rows_by_month`.
        coverage: How many items have a list.
        topics: The largest and the fastest growing topics.
        hit_rates: See `measure_hit_rates`.
    """

    last_change_date: str
    min_shared: int
    has_baskets: bool
    has_persons: bool
    anonymisation_date: str | None
    rows_by_month: dict[str, int]
    coverage: Coverage
    topics: TopicSummary
    hit_rates: list[HitRates]


def collect_figures(snapshot: Snapshot, min_shared: int | None) -> ReportFigures:
    """Return the figures of `snapshot` under the threshold `min_shared`, or the default."""
    catalogue = PublicCatalogue(snapshot, min_shared)
    threshold = catalogue.pairs.min_shared
    view = StoredGraphView(snapshot)
    settings = snapshot.metadata.graph
    with progress.track_stage("measuring the lists"):
        coverage = _measure_coverage(view, catalogue)
        hit_rates = measure_hit_rates(view, threshold)
    return ReportFigures(
        last_change_date=max((entry["time"] for entry in snapshot.read_ledger()), default="")[:10],
        min_shared=threshold,
        has_baskets=settings.source_kind == "baskets",
        has_persons=settings.has_persons or _has_person_baskets(settings),
        anonymisation_date=_get_anonymisation_date(snapshot.metadata),
        rows_by_month=count_rows_by_month(snapshot),
        coverage=coverage,
        topics=summarize_topics(view, catalogue),
        hit_rates=hit_rates,
    )


def _has_person_baskets(settings: GraphSettings) -> bool:
    """Return whether each basket is one person's, as the name of its column says."""
    key = normalize_column_name(settings.input_options.get("basket_col") or "")
    return settings.basket_scope == "global" and bool(find_columns_by_alias("person", [key]))


def _get_anonymisation_date(metadata: Metadata) -> str | None:
    cutoff = metadata.graph.anonymisation_time
    if cutoff is None or not metadata.counts.anonymised_pair_count:
        return None
    return format_expiry_time(cutoff)[:10]


def _measure_coverage(view: StoredGraphView, catalogue: PublicCatalogue) -> Coverage:
    lists = PublicRecommender(catalogue).rank_per_item(np.arange(len(catalogue)), 1, None)
    has_list = lists.compute_sizes() > 0
    list_count = int(np.count_nonzero(has_list))
    paired_count = int(np.count_nonzero(has_list[catalogue.paired_items]))
    item_count = len(np.union1d(catalogue.hashes, view.hashes[~view.hidden_mask]))
    return Coverage(paired_count, list_count - paired_count, item_count - list_count)
