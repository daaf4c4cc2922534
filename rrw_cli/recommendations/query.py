"""A recommendation query: its subject, and the lists that it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rrw_cli.errors import DatabaseError, UsageError
from rrw_cli.messages import Operation, Parameter
from rrw_cli.recommendations.filters import DEFAULT_RULES, ListRules
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.store.metadata import Metadata
lazy from rrw_cli.arrays.strings import StringArray
lazy from rrw_cli.arrays.types import Array
lazy from rrw_cli.building.transition_tables import require_times


class BasketRecords(NamedTuple):
    """The rows of an input of histories.

    Attributes:
        basket_ids: The distinct basket ids, in the order of their first rows.
        basket_indices: For each row, its index in `basket_ids`.
        item_ids: The distinct item ids.
        item_indices: For each row, its index in `item_ids`.
        times: For each row its time, or None if the input has no times.
    """

    basket_ids: StringArray
    basket_indices: Array
    item_ids: Sequence[str]
    item_indices: Array
    times: Array | None


@dataclass(frozen=True)
class RecommendationQuery:
    """The lists to compute.

    Attributes:
        item_ids: The ids of the query items. Without them and `baskets`, all items are queried.
        options: How to select and rank the entries.
        excluded_ids: The ids that must not be listed.
        allowed_ids: If given, the only ids that may be listed.
        together: Whether to compute a single list for all query items.
        explain: Whether to add the explanation columns.
        baskets: If given, each of these histories gets a list.
        next_items: Whether a history's list holds what comes next. It implies `together`.
        rules: The filters on attributes, and whether the shelf rules apply.
    """

    item_ids: Sequence[str] | None
    options: RecommendationOptions
    excluded_ids: Sequence[str] = ()
    allowed_ids: Sequence[str] | None = None
    together: bool = False
    explain: bool = False
    baskets: BasketRecords | None = None
    next_items: bool = False
    rules: ListRules = DEFAULT_RULES

    def __post_init__(self) -> None:
        if self.baskets is not None and (self.item_ids is not None or self.together):
            raise UsageError(
                t"{Parameter('baskets')} gives each basket its own list; "
                t"give no item ids and no {Parameter('together')} with it"
            )
        if self.uses_histories and self.item_ids is None and self.baskets is None:
            raise UsageError(
                t"{Parameter('next' if self.next_items else 'together')} combines specific items; "
                t"give their ids instead of {Parameter('items', None)}"
            )
        if self.options.repeats and not self.uses_histories:
            raise UsageError(
                t"{Parameter('repeats')} needs a history: add {Parameter('together')} or "
                t"{Parameter('next')}, or give {Parameter('baskets')}"
            )
        if self.next_items and self.options.rank != "blend":
            raise UsageError(
                t"{Parameter('next')} has its own order, "
                t"so it cannot be combined with {Parameter('rank', self.options.rank)}"
            )

    @property
    def uses_histories(self) -> bool:
        """Whether a list belongs to a history rather than to one item."""
        return self.together or self.next_items or self.baskets is not None

    def validate_database(self, metadata: Metadata) -> None:
        """Refuse the query if a database with `metadata` lacks the data that it needs."""
        weight_kind = metadata.weight_kind
        if self.options.min_shared and weight_kind in {"similarities", "distances"}:
            raise UsageError(
                t"{Parameter('min_shared')} needs counts, but this database holds {weight_kind}"
            )
        if self.options.rank == "lift" and weight_kind != "baskets":
            raise UsageError(
                t"{Parameter('rank', 'lift')} needs baskets, but this database holds edges"
            )
        if self.next_items and not metadata.graph.is_ordered:
            require_times(metadata.graph, Parameter("next"))
            raise DatabaseError(
                t"{Parameter('next')} needs statistics of the order within baskets. "
                t"Run {Operation('rebuild', Parameter('ordered', True))} first."
            )
