"""The part of the `recommend` operation that returns the lists which the public sees."""

from collections.abc import Sequence

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
from rrw_cli.output.columns import Column
from rrw_cli.publishing.list_table import (
    build_table_columns,
    compute_all_lists,
    compute_combined_list,
    compute_item_lists,
)
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.query import RecommendationQuery
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot


def compute_public_table(
    db: DatabaseReference, query: RecommendationQuery
) -> tuple[dict[str, Column], Sequence[str]]:
    """Return the columns of the public lists for `query`, and its ids that are not public.

    Its `min_shared` is the privacy threshold, where 0 means the default.
    """
    _reject_staff_options(query)
    options = query.options
    with open_snapshot(db) as snapshot:
        catalogue = PublicCatalogue(snapshot, options.min_shared or None, query.rules)
    if query.item_ids is None:
        lists = compute_all_lists(catalogue, options.n, options.level)
        return build_table_columns(catalogue, lists), []
    compute_lists = compute_combined_list if query.together else compute_item_lists
    lists, unknown_ids = compute_lists(catalogue, query.item_ids, options.n, options.level)
    return build_table_columns(catalogue, lists), unknown_ids


def _reject_staff_options(query: RecommendationQuery) -> None:
    """Raise if `query` has an option that the API lacks, since no reader could see its result."""
    defaults = RecommendationOptions()
    is_given = {
        name: getattr(query.options, name) != getattr(defaults, name)
        for name in ("rank", "measure", "novelty", "repeats")
    }
    is_given["exclude"] = bool(query.excluded_ids)
    is_given["only"] = query.allowed_ids is not None
    is_given["explain"] = query.explain
    is_given["baskets"] = query.baskets is not None
    is_given["next"] = query.next_items
    if name := next(filter(is_given.get, is_given), None):
        raise UsageError(
            t"{Parameter('public')} shows the lists as readers see them, "
            t"so it cannot be combined with {Parameter(name)}"
        )
