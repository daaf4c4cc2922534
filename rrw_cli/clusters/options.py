"""The options that define a clustering."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure, validate_level
lazy from rrw_cli.store.metadata import Metadata

type Method = Literal["groups", "flow", "component", "context", "single", "complete"]
type Count = int | Literal["auto"]

METHODS: tuple[Method, ...] = get_args(Method.__value__)
EDGE_WEIGHT_METHODS = ("single", "complete")
"""The methods that use edge weights and no walks."""
DEFAULT_MAX_SIZE = 40
"""The default `max_size` of `groups`. The other methods have no default limit."""


@dataclass(frozen=True)
class ClusteringOptions:
    """A clustering method and its parameters, validated on construction.

    Attributes:
        method: The clustering method.
        measure: The formula that gives a step its level.
        level: The cutoff. For single and complete linkage, a minimum weight or maximum distance.
        max_size: The maximum number of items in a cluster.
        limit_walks: Whether to use the levels of infinitely many walks instead of the stored ones.
        count: The number of clusters of the `flow` method. None means `auto`.
    """

    method: Method = "groups"
    measure: Measure = DEFAULT_MEASURE
    level: float | None = None
    max_size: int | None = None
    limit_walks: bool = False
    count: Count | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UsageError(f"{self.method!r} is not a method; choose from {', '.join(METHODS)}")
        validate_level(self.level, "step" if self.uses_edge_weights else self.measure)
        if self.max_size is not None and self.max_size < 1:
            raise UsageError(t"{Parameter('max_size')} must be at least 1, not {self.max_size}")
        if self.method == "groups" and self.level is not None:
            raise UsageError(t"groups have no level: set their size with {Parameter('max_size')}")
        if self.limit_walks and self.method != "component":
            raise UsageError(
                t"{Parameter('limit_walks')} gives component clusters; omit "
                t"{Parameter('method' if self.count is None else 'count')}"
            )
        self._validate_count()

    def _validate_count(self) -> None:
        count = Parameter("count")
        if self.count is not None and self.method != "flow":
            raise UsageError(t"{count} gives flow clusters; omit {Parameter('method')}")
        if isinstance(self.count, int) and self.count < 1:
            raise UsageError(t"{count} must be at least 1, not {self.count}")
        if self.method == "flow" and (self.level is not None or self.max_size is not None):
            conflict = Parameter("max_size" if self.level is None else "level")
            raise UsageError(t"flow clusters are set by {count}; omit {conflict}")

    @property
    def uses_stored_walks(self) -> bool:
        """Whether the clusters depend on the stored walks, and so on their seed."""
        return not (self.uses_edge_weights or self.limit_walks or self.method == "flow")

    @property
    def uses_edge_weights(self) -> bool:
        """Whether the levels are edge weights, so that no walks are needed."""
        return self.method in EDGE_WEIGHT_METHODS


def select_default_method(
    level: float | None, count: Count | None = None, *, hierarchy: bool
) -> Method:
    """Return `flow` for a `count`, `component` for a `level` or `hierarchy`, and else `groups`."""
    if count is not None:
        return "flow"
    return "component" if hierarchy or level is not None else "groups"


def adapt_default_options(options: ClusteringOptions, metadata: Metadata) -> ClusteringOptions:
    """Return `options` with `flow` for plain `groups` if `metadata` is of a database of vectors."""
    if options.method == "groups" and options.max_size is None and is_built_from_vectors(metadata):
        return replace(options, method="flow")
    return options


def select_default_hierarchy(metadata: Metadata, *, limit_walks: bool) -> Method:
    """Return `flow` if `metadata` is of a database of vectors, unless `limit_walks` is set."""
    return "flow" if is_built_from_vectors(metadata) and not limit_walks else "component"


def is_built_from_vectors(metadata: Metadata) -> bool:
    """Return whether the database of `metadata` was built from vectors."""
    return metadata.graph.input_options.get("form") == "vectors"
