"""The column names that common systems export for each role."""

import re
from collections.abc import Sequence

from rrw_cli.inputs.parsing.known_exports import find_export
from rrw_cli.items.ids import normalize_column_name

_PERSON_ALIASES = (
    """borrowernumber borrower borrowerid patron patronid user userid customer customerid""",
    """person personid customerno customernumber member memberid membernumber client clientid
    household householdid householdkey buyer buyerid shopperid visitorid reader readerid reviewerid
    cardnumber hashedborrowernumber userprimaryidentifier primaryidentifier userbarcode usr""",
    """email emailaddress customeremail billingemail buyeremail useremail contactemail username
    customername emailbilling billingemailaddress customeremailaddress""",
)
_ORDER_ALIASES = """basketid order orderid ordernumber orderno invoice invoiceno invoiceid
    invoicenumber transaction transactionid transactionno transactionnumber tid session sessionid
    receipt receiptid receiptno receiptnumber billno cart cartid visit visitid playlist
    playlistid"""
_COLUMN_ALIASES = {
    "basket": (_ORDER_ALIASES, *_PERSON_ALIASES),
    "person": _PERSON_ALIASES,
    "item": (
        """itemid biblionumber mmsid lineitemsku sku stockcode movieid product productid articleid
        bookid documentid isbn""",
        "items itemids itemno itemcode products productids productno productcode skus asin trackid",
        "productname itemname itemdescription",
    ),
    "time": (
        """timestamp datetime date loandate issuedate checkoutdate createdat invoicedate orderdate
        transactiondate transactiontimestamp""",
    ),
    "a": ("source left from fromnodeid src node1 nodea item1 itema id1",),
    "b": ("target right to tonodeid dst node2 nodeb item2 itemb id2",),
    "weight": ("count similarity distance score value",),
    "keyword": ("keywords",),
}
"""For each role, groups of equally good names in order of preference."""

COPY_NAMES = ("barcode", "itembarcode", "copy", "copyid", "itemnumber", "targetcopy", "itemid")
"""The names of a column of copy ids, in order of preference."""

TITLE_NAMES = ("biblionumber", "mmsid", "instanceid", "copybibrecord", "titleid")
"""The names of a column that holds title ids in any table."""

_COLUMN_NUMBER = re.compile(r"(?:column )?([0-9]{1,9})")


def find_columns_by_alias(role: str, keys: Sequence[str]) -> list[int]:
    """Return the indices of the candidate columns for `role` among the normalized names `keys`.

    A known export takes precedence unless a column is called `basket`. The name of the role comes
    next, and then the aliases. An export's copy column yields to a common name for a title.
    """
    export = None if "basket" in keys else find_export(keys)
    if export and (index := export.find_column(role, keys)) is not None:
        is_copy = keys[index] in export.copies and keys[index] != "itemid"
        titles = {"item", *_COLUMN_ALIASES["item"][0].split()} - set(export.copies)
        if not is_copy or titles.isdisjoint(keys):
            return [index]
    for names in (normalize_column_name(role), *_COLUMN_ALIASES.get(role, ())):
        aliases = set(names.split())
        if indices := [index for index, key in enumerate(keys) if key in aliases]:
            return indices
    return []


def is_shopify(keys: Sequence[str]) -> bool:
    """Return whether `keys` is a Shopify header: order columns are filled on one row only."""
    return any(map(is_line_item, keys))


def is_line_item(key: str) -> bool:
    """Return whether the Shopify column `key` describes one row rather than the order."""
    return key.startswith("lineitem")


def parse_column_number(reference: str | None) -> int | None:
    """Return the 0-based index if `reference` is `N` or `column N`, from 1; otherwise None."""
    match = _COLUMN_NUMBER.fullmatch(reference or "")
    return int(match[1]) - 1 if match else None
