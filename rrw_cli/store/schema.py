"""The tables. Each maps a 64-bit key to a row of entries; an empty row equals an absent one."""

from typing import NamedTuple


class Table(NamedTuple):
    """The definition of a table.

    Attributes:
        name: Its stored name, which belongs to the format.
        columns: The in-memory NumPy type of each column.
        is_append_only: Whether a patch adds entries to a row instead of replacing it.
    """

    name: str
    columns: dict[str, str]
    is_append_only: bool = False


ITEM_IDS = Table("item ids", {"byte": "u1"})
"""By item index: the id in UTF-8."""

ITEM_INDEX_BY_HASH = Table("item numbers", {"item": "i8"})
"""By the hash of the id: the item index."""

ITEM_HASHES = Table("item hashes", {"hash": "i8"})
"""By item index: the hash of the id."""

ITEMS = Table("items", {"popularity": "f8", "reference_count": "i8"})
"""By item index. An item exists while stored pairs or edges refer to it."""

BASKETS = Table("baskets", {"item": "i4", "time": "i8"})
"""By the keyed hash of the basket id."""

BASKET_PERSONS = Table("basket persons", {"person": "i8"})
"""By the key of a stored basket: the keyed hashes of the persons that its rows named, ascending."""

UNDO_RECORDS = Table("undo records", {"byte": "u1"})
"""By sequence number: what an update or annotation replaced, in msgpack."""

ANONYMISED_SIZES = Table("anonymised sizes", {"count": "i4", "visible_count": "i4"})
"""By the key of a basket with rows on both sides of the anonymisation time, within one period: the
number of its anonymised rows in that period, and of those whose item was not hidden."""

PERSONAL_TABLES = (BASKETS, BASKET_PERSONS, ANONYMISED_SIZES, UNDO_RECORDS)
"""The tables that link items to a basket id. Erased rows must not remain in their old runs."""

ADJACENCY = Table("edges", {"neighbour": "i4", "weight": "f8", "inverse_size_sum": "i8"})
"""By item index, in the order that `graph.adjacency` describes."""

TRANSITIONS = Table("transitions", {"neighbour": "i4", "weight": "f8"})
"""By item index, in an ordered database: see `graph.transitions`. Sorted like `ADJACENCY`."""

END_WEIGHTS = Table("end weights", {"weight": "i8"})
"""By item index, in an ordered database: see `graph.transitions`. A weight of 0 is not stored."""

KEPT_EDGES = Table(
    "kept edges",
    {
        "neighbour": "i4",
        "weight": "i4",
        "inverse_size_sum": "i8",
        "transition_weight": "i8",
        "person_sum": "i4",
        "max_person_count": "i4",
        "group_mask": "i4",
    },
)
"""By item index, in any order: what anonymised rows add to the edges. See `graph.kept_sums`."""

KEPT_ITEMS = Table(
    "kept items",
    {"neighbour": "i4", "popularity": "i8", "reference_count": "i8", "end_weight": "i8"},
)
"""By item index: what anonymised rows add to the item. Its only `neighbour` is the item itself."""

KEPT_TABLES = (KEPT_EDGES, KEPT_ITEMS)
"""Primary data, like the baskets: the rows that they sum are erased."""

KEPT_MONTHS = Table("kept months", {"count": "i8"})
"""By the number of months since January 1970, in UTC: the number of anonymised rows."""

COPY_LINKS = Table("copy links", {"title": "i8", "start_time": "i8"})
"""By the hash of a copy's id, oldest first: the hash of its title's id for rows from that time."""

TITLE_IDS = Table("title ids", {"byte": "u1"})
"""By a hash in `COPY_LINKS`: the id in UTF-8."""

ITEM_MAP_TABLES = (COPY_LINKS, TITLE_IDS)

WALKS = Table("walks", {"item": "i4"})
"""By walk index, `item index * walks_per_item + walk`: the items from the start on."""

VISITS = Table("visits", {"walk": "i4", "previous": "i4", "step": "i4"}, is_append_only=True)
"""The walks by edge: for each item, the steps that arrive at it.

An update leaves stale entries and may repeat one, so readers check them against `WALKS`.
"""

STEP_COUNTS = Table(
    "levels", {"previous": "i4", "step": "i4", "length": "i4", "count": "i4"}, is_append_only=True
)
"""The level cache: for each item, signed counts of the steps that arrive at it."""

WALK_TABLES = (WALKS, VISITS, STEP_COUNTS)

_ANNOTATION_PREFIX = "annotated "


def get_annotation_table(column: str) -> Table:
    """Return the table of the annotation `column`: one of `ANNOTATIONS`, or an attribute."""
    return Table(_ANNOTATION_PREFIX + column, {"byte": "u1"})


def get_annotation_column(table: Table) -> str | None:
    """Return the annotation column that `table` holds, or None for any other table."""
    is_annotation = table.name.startswith(_ANNOTATION_PREFIX)
    return table.name.removeprefix(_ANNOTATION_PREFIX) if is_annotation else None


ANNOTATIONS = {
    name: get_annotation_table(name)
    for name in ("item", "title", "author", "url", "keyword", "hidden", "visible", "suppressed")
}
"""By the hash of the id. `hidden` is "1" or empty, and `visible` is "1" where the id's own row said
that it is not hidden. `suppressed` is "1" where only a MARC record hides it. A database also has a
table for each attribute, and `pinned` and `blocked` with related ids.
The character U+001F joins the values of a row.
"""

CARRIED_TABLES = (BASKET_PERSONS, ANONYMISED_SIZES, KEPT_MONTHS, UNDO_RECORDS, *ITEM_MAP_TABLES)
"""Like the annotations, they hold no item indices, and pass unchanged into a rebuilt generation."""
