"""The validated options of a recommendation query."""

from dataclasses import dataclass
from typing import Literal

from rrw_cli.errors import UsageError
from rrw_cli.graph.strength import MAX_NEIGHBOUR_COUNT
from rrw_cli.messages import Parameter
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure, validate_level

type Rank = Literal["blend", "level", "lift"]

DEFAULT_NOVELTY = 0.5
DEFAULT_LIFT_MIN_SHARED = 5
"""Without a minimum, the highest lift belongs to rare items that met by chance."""
ALL_NEIGHBOURS = 2**31
"""A neighbour count that exceeds the length of every adjacency row."""


@dataclass(frozen=True)
class RecommendationOptions:
    """How to select and rank the entries of a list.

    Attributes:
        n: The maximum length of a list.
        rank: `blend` for the default score, `level` for the highest level shared in a walk, or
            `lift`.
        level: If given, only members of the item's context at this cutoff are listed.
        measure: The level measure.
        novelty: How much the blend damps popular items, from 0 to 1.
        min_shared: The minimum weight of the edge from the query item to an entry.
        max_neighbour_count: The number of the query item's first neighbours that the blend scores.
        repeats: Whether the list of a history may hold its own items.
        is_filtered: Whether a short list is computed again from all neighbours of its item.
    """

    n: int = 10
    rank: Rank = "blend"
    level: float | None = None
    measure: Measure = DEFAULT_MEASURE
    novelty: float = DEFAULT_NOVELTY
    min_shared: int = 0
    max_neighbour_count: int = MAX_NEIGHBOUR_COUNT
    repeats: bool = False
    is_filtered: bool = False

    def __post_init__(self) -> None:
        validate_level(self.level, self.measure)
        if self.rank not in {"blend", "level", "lift"}:
            raise UsageError(t"{Parameter('rank')} must be blend, level or lift, not {self.rank!r}")
        if self.n < 1:
            raise UsageError(t"{Parameter('n')} must be at least 1, not {self.n}")
        if not 0 <= self.novelty <= 1:
            raise UsageError(
                t"{Parameter('novelty')} must be between 0 (popular items) and 1 (specific items), "
                t"not {self.novelty}"
            )
        if self.rank != "blend" and self.novelty != DEFAULT_NOVELTY:
            raise UsageError(
                t"{Parameter('novelty')} applies only to the blend, "
                t"so it cannot be combined with {Parameter('rank', self.rank)}"
            )

    @property
    def uses_levels(self) -> bool:
        """Whether the lists depend on the walks, and have a `level` column."""
        return self.rank == "level" or self.level is not None

    @property
    def min_weight(self) -> int:
        """`min_shared`, or the default of the ranking if that is 0."""
        return self.min_shared or (DEFAULT_LIFT_MIN_SHARED if self.rank == "lift" else 0)

    @property
    def allows_filling(self) -> bool:
        """Whether an entry may be listed without evidence from baskets."""
        return not (self.uses_levels or self.min_weight)
