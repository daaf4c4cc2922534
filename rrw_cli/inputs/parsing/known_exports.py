"""The exports of library and shop systems that are read without options.

Column names are normalized by `normalize_column_name`, and listed in order of preference.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class EventColumn(NamedTuple):
    """A column that states what kind of event a row records.

    Attributes:
        names: The names of the column.
        loans: The values of the rows to read. If there are none, all rows are read.
        others: The other documented values. A final `*` matches any ending.
    """

    names: tuple[str, ...] = ()
    loans: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


class KnownExport(NamedTuple):
    """The layout of one system's exports.

    Attributes:
        columns: The names for the roles `basket`, `item` and `time`.
        copies: The names of the columns that identify a copy. They follow those for `item`.
        signature: The names of which one must occur, if the others are common in any table.
        events: The column that distinguishes loans from other rows.
        missing_items: The values that stand for no title in an `item` column.
    """

    columns: Mapping[str, tuple[str, ...]]
    copies: tuple[str, ...] = ()
    signature: tuple[str, ...] = ()
    events: EventColumn = EventColumn()
    missing_items: tuple[str, ...] = ()

    def find_column(self, role: str, keys: Sequence[str]) -> int | None:
        """Return the index of the preferred column for `role` among the names `keys`, or None."""
        names = self.columns.get(role, ()) + (self.copies if role == "item" else ())
        return next((keys.index(name) for name in names if name in keys), None)


_EXPORTS = {
    "Koha": KnownExport(
        {
            "basket": ("borrowernumber", "hashedborrowernumber", "cardnumber"),
            "item": ("biblionumber",),
            "time": ("issuedate", "datetime"),
        },
        copies=("itemnumber", "barcode"),
        signature=("borrowernumber", "hashedborrowernumber", "biblionumber"),
        events=EventColumn(
            ("type", "transactiontype"),
            loans=("issue", "onsite_checkout"),
            others=("renew", "return", "localuse", "recall", "item_*", "payment", "writeoff"),
        ),
    ),
    "Alma Analytics": KnownExport(
        {
            "basket": ("patronid", "userprimaryidentifier", "primaryidentifier"),
            "item": ("mmsid",),
            "time": ("loandate",),
        },
        copies=("itemid", "barcode"),
        signature=("mmsid", "loandate", "userprimaryidentifier", "primaryidentifier"),
        events=EventColumn(("inhouseloanindicator",), loans=("N", "No", ""), others=("Y", "Yes")),
    ),
    "FOLIO loans": KnownExport(
        {"basket": ("userid",), "item": ("instanceid",), "time": ("loandate",)},
        copies=("itemid", "barcode"),
        signature=("instanceid", "loandate"),
    ),
    "FOLIO circulation log": KnownExport(
        {"basket": ("userbarcode",), "time": ("date",)},
        copies=("itembarcode",),
        events=EventColumn(
            ("circaction",),
            loans=("Checked out", "Check out", "Checked out through override"),
            others=("Checked in", "Check in", "Renewed*", "Closed loan", "Changed due date"),
        ),
    ),
    "Evergreen": KnownExport(
        {"basket": ("usr",), "item": ("copybibrecord",), "time": ("xactstart",)},
        copies=("targetcopy",),
        missing_items=("-1",),
    ),
    "Shopify": KnownExport(
        {"basket": ("name",), "item": ("lineitemsku", "lineitemname"), "time": ("createdat",)},
        events=EventColumn(
            ("financialstatus",),
            others=("pending", "authorized", "partially_*", "refunded", "voided", "expired"),
        ),
    ),
    "WooCommerce": KnownExport(
        {
            "basket": ("orderid", "ordernumber"),
            "item": ("sku", "productid", "itemname"),
            "time": ("orderdate",),
        },
        signature=("emailbilling", "firstnamebilling"),
    ),
    "UCI Online Retail": KnownExport(
        {"basket": ("invoiceno", "invoice"), "item": ("stockcode",), "time": ("invoicedate",)}
    ),
}
COMMON_LOAN_EVENTS = ("checkout", "check out", "checked out", "loan")
_COMMON_OTHER_EVENTS = ("return*", "renew*", "checkin", "check in", "checked in")


def find_export(keys: Sequence[str]) -> KnownExport | None:
    """Return the export whose header has the normalized column names `keys`, or None."""
    for export in _EXPORTS.values():
        has_ids = all(export.find_column(role, keys) is not None for role in ("basket", "item"))
        if has_ids and (not export.signature or any(name in keys for name in export.signature)):
            return export
    return None


def find_event_column(keys: Sequence[str]) -> tuple[int, EventColumn] | None:
    """Return the index and the definition of a column in `keys` that can distinguish loans."""
    for export in _EXPORTS.values():
        for name in export.events.names:
            if export.events.loans and name in keys:
                return keys.index(name), export.events
    return None


def get_other_events(key: str) -> tuple[str, ...]:
    """Return the values of the column named `key` that are known to be no loan or sale."""
    events = (export.events for export in _EXPORTS.values() if key in export.events.names)
    return _COMMON_OTHER_EVENTS + next(events, EventColumn()).others
