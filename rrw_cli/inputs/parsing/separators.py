"""Detecting the separator of a table or of basket lines.

`csv.Sniffer` is unsuitable: it splits `a;b;0,5` at the comma and fails on ragged lines.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from rrw_cli.inputs.parsing.source import ByteBuffer
from rrw_cli.messages import Message, Parameter

SEPARATORS = "\t;|,"
"""Ordered from the rarest in ordinary text, which breaks ties: `a;b;0,5` has three cells."""


def find_separators(data: ByteBuffer) -> list[str]:
    """Return the members of `SEPARATORS` that occur in `data`."""
    return [separator for separator in SEPARATORS if data.find(separator.encode()) >= 0]


def rank_separators(
    row_widths: Mapping[str, Sequence[int]], *, is_ragged: bool
) -> list[tuple[str, int]]:
    """Return each separator with the number of rows that support it, highest first.

    Args:
        row_widths: For each candidate, the number of cells in each sample row. Its order
            breaks ties.
        is_ragged: Whether rows may differ in width. If so, and always for a tab, every row that
            a separator splits supports it. Otherwise only the rows of the modal width do.
    """
    scores = Counter[str]()
    for separator, widths in row_widths.items():
        if is_ragged or separator == "\t":
            scores[separator] = sum(width > 1 for width in widths)
        else:
            scores[separator] = compute_modal_width(widths)[1]
    return scores.most_common()


def compute_modal_width(widths: Sequence[int]) -> tuple[int, int]:
    """Return the most frequent value above 1 in `widths` and its count. The last wins a tie."""
    counts = Counter(width for width in reversed(widths) if width > 1)
    return counts.most_common(1)[0] if counts else (1, 0)


def describe_ambiguous_separator(first: str, second: str) -> Message:
    """Return the message for text that the separators `first` and `second` split equally well."""
    return (
        t"cells may be separated by {first!r} or by {second!r}. "
        t"Choose with {Parameter('separator')}."
    )
