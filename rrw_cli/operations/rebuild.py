"""Writing a fresh generation from the stored baskets or edges."""

from rrw_cli.errors import UsageError
from rrw_cli.memory_limit import MemorySize
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.metadata import Metadata
lazy from rrw_cli.building.compaction import rebuild_generation
lazy from rrw_cli.store.writer import open_writer


@validate_arguments
def rebuild(
    db: DatabaseReference,
    *,
    max_basket: int | None = None,
    ordered: bool | None = None,
    max_memory: MemorySize | None = None,
    wait: float = 0,
) -> Metadata:
    """Derive all other tables again, into a compact file, and return the new metadata.

    Args:
        db: The database.
        max_basket: A new limit for the size of a counted basket.
        ordered: Whether to store the statistics that `recommend(next=True)` needs. None keeps the
            current setting.
        max_memory: The most memory to use, in bytes or as "500M" or "4G". By default it is half of
            the available memory. Larger tables spill to disk, and the result is the same.
        wait: The number of seconds to wait for another writer.
    """
    if max_basket is not None and max_basket < 1:
        raise UsageError(t"{Parameter('max_basket')} must be at least 1, not {max_basket}.")
    with open_writer(db, "rebuild", wait, max_memory=max_memory) as writer:
        writer.repair_manifest()
        return rebuild_generation(
            writer, max_basket, is_ordered=None if ordered is None else bool(ordered)
        )
