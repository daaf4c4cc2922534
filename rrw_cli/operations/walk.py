"""Running all walks."""

from rrw_cli.errors import UsageError
from rrw_cli.memory_limit import MemorySize
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.metadata import Metadata, WalkSettings
lazy from rrw_cli.building.walk_tables import replace_walks
lazy from rrw_cli.store.writer import open_writer


@validate_arguments
def walk(
    db: DatabaseReference,
    walks: int = 10,
    seed: int = 0,
    *,
    max_memory: MemorySize | None = None,
    wait: float = 0,
) -> Metadata:
    """Run the restricted random walks, replacing any that are stored, and return the metadata.

    Args:
        db: The database.
        walks: The number of walks that start at each item.
        seed: The same seed gives the same walks.
        max_memory: The most memory to use, in bytes or as "500M" or "4G". By default it is half of
            the available memory. Larger tables spill to disk, and the result is the same.
        wait: The number of seconds to wait for another writer.
    """
    if walks < 1:
        raise UsageError(t"{Parameter('walks')} must be at least 1, not {walks}.")
    if not 0 <= seed < 2**64:
        raise UsageError(t"{Parameter('seed')} must lie from 0 to 2^64 - 1, not {seed}.")
    with open_writer(db, "walk", wait, max_memory=max_memory) as writer:
        return replace_walks(writer, WalkSettings(walks_per_item=walks, seed=seed))
