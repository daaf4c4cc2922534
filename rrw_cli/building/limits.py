"""The limits of the storage format."""

from rrw_cli.errors import InputError, UsageError
from rrw_cli.messages import Parameter

MAX_ITEM_COUNT = 200_000_000
MAX_EDGE_COUNT = 2_000_000_000
MAX_WALK_COUNT = 2**31 - 1


def validate_graph_size(item_count: int, edge_count: int = 0) -> None:
    """Refuse an `item_count` or `edge_count` beyond 32-bit indices or any plausible memory."""
    if item_count > MAX_ITEM_COUNT or edge_count > MAX_EDGE_COUNT:
        raise InputError(
            t"a database holds at most {MAX_ITEM_COUNT:,} items and {MAX_EDGE_COUNT:,} edges. "
            t"Use less data, a lower {Parameter('max_basket')} or {Parameter('per')}."
        )


def validate_walk_count(item_count: int, walks_per_item: int) -> None:
    """Refuse `walks_per_item` if the walks of `item_count` items would overflow their index."""
    if item_count * walks_per_item > MAX_WALK_COUNT:
        raise UsageError(
            t"this database can take at most {MAX_WALK_COUNT // item_count:,} walks per item. "
            t"Lower {Parameter('walks')}."
        )


def make_collision_error(first_id: str, second_id: str) -> InputError:
    """Return the error for two ids with equal hashes, which the walks could not tell apart."""
    return InputError(f"the ids {first_id} and {second_id} have the same 64-bit hash. Rename one.")
