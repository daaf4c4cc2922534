"""The persons to whom baskets belong. Like basket ids, they are stored only as keyed hashes."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import StringArray, convert_from_arrow
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.ingestion.pseudonyms import derive_key
from rrw_cli.inputs.batches import BasketRows

NO_PERSON = 0


def hash_person_ids(person_ids: StringArray, key: bytes) -> Int64Array:
    """Return the pseudonym of each of `person_ids` under the database's `key`.

    A person and a basket with the same id get different ones. An empty id gives `NO_PERSON`,
    and the ASCII letter case of an e-mail address is ignored.
    """
    content = person_ids["byte"]
    is_address = np.repeat(
        person_ids.compute_row_mask(content == ord("@")), person_ids.compute_sizes()
    )
    is_folded = is_address & (content >= ord("A")) & (content <= ord("Z"))
    folded_ids = RaggedArray(person_ids.offsets, byte=np.where(is_folded, content | 0x20, content))
    hashes = compute_keyed_hashes(folded_ids, derive_key(key, "person"))
    return np.where(person_ids.compute_sizes() > 0, hashes, NO_PERSON)


def hash_person_columns(inputs: Sequence[BasketRows], key: bytes) -> Int64Array | None:
    """Return the person of each row of `inputs`, or None if no input has a column of persons."""
    if all(rows.persons is None for rows in inputs):
        return None
    chunks = [np.empty(0, np.int64)]
    for rows in inputs:
        if rows.persons is None:
            chunks.append(np.full(len(rows.items), NO_PERSON))
        else:
            chunks += [hash_person_ids(convert_from_arrow(ids), key) for ids in rows.persons.chunks]
    return np.concatenate(chunks)


def group_persons(basket_indices: Array, basket_count: int, persons: Int64Array) -> RaggedArray:
    """Return a row of distinct, ascending `person` keys for each basket.

    Args:
        basket_indices: The basket of each record.
        basket_count: The number of rows in the result.
        persons: The person of each record, or `NO_PERSON`.
    """
    candidates = np.flatnonzero(mark_group_starts(basket_indices, persons) & (persons != NO_PERSON))
    order = candidates[np.lexsort((persons[candidates], basket_indices[candidates]))]
    order = order[mark_group_starts(basket_indices[order], persons[order])]
    sizes = np.bincount(basket_indices[order], minlength=basket_count)
    return RaggedArray(compute_offsets(sizes), person=persons[order])
