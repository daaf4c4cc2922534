"""The public representation of an item, in API responses and in shards."""

import re
from functools import partial
from typing import Literal, NotRequired, TypedDict

from rrw_cli.arrays.strings import decode_rows
from rrw_cli.arrays.types import Array
from rrw_cli.publishing.public_view import PublicCatalogue

_SAFE_URL = re.compile("https?://", re.IGNORECASE | re.ASCII)
"""Any other URL, such as `javascript:`, is treated as missing."""


class ItemSummary(TypedDict):
    """An item's id, title and URL. A missing annotation is None.

    `author` is absent if there is none. Only an entry that is listed for its annotations, rather
    than for a public pair, has `evidence`.
    """

    item: str
    title: str | None
    url: str | None
    author: NotRequired[str]
    evidence: NotRequired[Literal["annotations"]]


def build_item_summaries(catalogue: PublicCatalogue, items: Array) -> list[ItemSummary]:
    """Return the summary of each of `items`, which are indices into `catalogue`."""
    look_up_texts = partial(catalogue.annotations.decode_text, hashes=catalogue.hashes[items])
    item_ids = decode_rows(catalogue.ids, items)
    rows = zip(item_ids, look_up_texts("title"), look_up_texts("url"), strict=True)
    summaries: list[ItemSummary] = [
        {"item": item_id, "title": title or None, "url": url if _SAFE_URL.match(url) else None}
        for item_id, title, url in rows
    ]
    if catalogue.annotations.has_text("author"):
        for summary, author in zip(summaries, look_up_texts("author"), strict=True):
            if author:
                summary["author"] = author
    return summaries


def mark_annotation_evidence(summaries: list[ItemSummary]) -> list[ItemSummary]:
    """Return copies of `summaries` as entries of a list from annotations."""
    return [{**summary, "evidence": "annotations"} for summary in summaries]
