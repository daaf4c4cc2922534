"""Detecting ids that a spreadsheet or a data frame has respelled: `007` as `7`, `17` as `17.0`."""

import re
from collections.abc import Callable, Sequence
from itertools import compress

from rrw_cli.arrays.types import BoolArray
from rrw_cli.errors import InputError
from rrw_cli.messages import Parameter, is_input_withheld

SAMPLE_SIZE = 24
"""The number of new ids that are compared with the stored ones."""

_NUMERIC_ID = re.compile(r"0*([0-9]+)(?:\.0+)?")
_MAX_PADDED_WIDTH = 16


def validate_id_spelling(
    noun: str,
    new_ids: Sequence[str],
    mark_stored: Callable[[list[str]], BoolArray],
    source_name: str,
) -> None:
    """Refuse an input if most of its new ids equal stored ones but for leading zeros or `.0`.

    Args:
        noun: What the ids name: "item" or "basket".
        new_ids: A sample of the ids that are not stored.
        mark_stored: Returns which of some ids are stored.
        source_name: Names the input in the error message.
    """
    pairs = [(new_id, spelling) for new_id in new_ids for spelling in _list_spellings(new_id)]
    if not pairs:
        return
    stored_spellings = dict(compress(pairs, mark_stored([spelling for _, spelling in pairs])))
    if 2 * len(stored_spellings) > len(new_ids):
        new_id, stored_id = next(iter(stored_spellings.items()))
        example = "" if is_input_withheld.get() else f": {new_id} looks like the stored {stored_id}"
        raise InputError(
            t"most new {noun} ids differ from stored ones only by leading zeros or '.0'{example}. "
            t"Export the column as text, or give "
            t"{Parameter('literal_ids', True)} if they are different {noun}s.",
            source_name,
        )


def _list_spellings(identifier: str) -> list[str]:
    """Return the other spellings of `identifier`, if it is an integer."""
    match = _NUMERIC_ID.fullmatch(identifier)
    if not match:
        return []
    digits = match[1]
    padded = (digits.zfill(width) for width in range(len(digits) + 1, _MAX_PADDED_WIDTH + 1))
    return [spelling for spelling in (digits, f"{digits}.0", *padded) if spelling != identifier]
