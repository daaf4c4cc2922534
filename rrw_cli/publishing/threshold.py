"""The privacy threshold, and the weights to which it applies."""

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import Metadata

DEFAULT_MIN_SHARED = 3
DEFAULT_MIN_BATCH = 100


def resolve_threshold(metadata: Metadata, min_shared: int | None) -> int:
    """Return the minimum weight of a public edge, or 0 if the weights are not counts.

    Args:
        metadata: The settings and counts of the database.
        min_shared: The requested threshold, or None for the default. A request that cannot be
            enforced raises a `UsageError`.
    """
    if min_shared is not None and min_shared < 1:
        raise UsageError(t"{Parameter('min_shared')} must be 1 or more, not {min_shared}")
    if _has_mostly_counts(metadata):
        return min_shared or DEFAULT_MIN_SHARED
    if min_shared is not None:
        raise UsageError(
            t"{Parameter('min_shared', min_shared)} counts baskets, but this database holds "
            t"{metadata.weight_kind}. Build it from baskets or counts, or omit "
            t"{Parameter('min_shared')} to make every pair public."
        )
    return 0


def _has_mostly_counts(metadata: Metadata) -> bool:
    """Return whether at least half of the weights are integers, and none is a distance.

    A few fractional weights among counts must not disable the privacy threshold.
    """
    counts = metadata.counts
    return not metadata.graph.is_distance and 2 * counts.fractional_edge_count <= counts.edge_count
