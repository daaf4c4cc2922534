"""The baskets and persons that are forgotten or readmitted, and when."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, zip_longest
from typing import Literal

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import encode_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import InputError
from rrw_cli.ingestion.persons import hash_person_ids
from rrw_cli.ingestion.rules import warn_unmatched
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import IngestionRules
from rrw_cli.store.schema import BASKET_PERSONS, BASKETS
from rrw_cli.store.snapshot import Snapshot

type IdKind = Literal["basket", "person"]


def resolve_erased_keys(
    snapshot: Snapshot, ids: Sequence[str], key: bytes, id_kind: IdKind | None
) -> Int64Array:
    """Return the keys, ascending, that forgetting `ids` erases, and warn of unmatched ids.

    Args:
        snapshot: The database.
        ids: Ids of baskets or of persons.
        key: The database's key.
        id_kind: What the ids name. With None each names whatever it matches, and both if it
            matches nothing, so that its later rows are skipped in either case.
    """
    basket_keys, person_keys = _hash_both_kinds(ids, key)
    is_basket = snapshot.read_rows(BASKETS, basket_keys, []).compute_sizes() > 0
    is_person = np.isin(person_keys, snapshot.read_table(BASKET_PERSONS)[1]["person"])
    is_basket &= id_kind != "person"
    is_person &= id_kind != "basket"
    if (is_ambiguous := is_basket & is_person).any():
        raise InputError(
            t"{ids[int(np.argmax(is_ambiguous))]} is the id of a basket and of a person. Give "
            t"{Parameter('forget_as', 'basket')} or {Parameter('forget_as', 'person')}."
        )
    unmatched_ids = list(compress(ids, ~(is_basket | is_person)))
    warn_unmatched("baskets to forget", len(unmatched_ids), unmatched_ids)
    may_be_person = id_kind == "person" or (not id_kind and snapshot.metadata.graph.has_persons)
    basket_keys = basket_keys[~is_person & (id_kind != "person")]
    person_keys = person_keys[~is_basket & may_be_person]
    return sort_unique_values(np.concatenate((basket_keys, person_keys)))


def resolve_readmitted_keys(
    rules: IngestionRules, ids: Sequence[str], key: bytes, id_kind: IdKind | None
) -> Int64Array:
    """Return the keys that readmitting `ids` unblocks. The parameters are as for erasure."""
    keys = np.stack(_hash_both_kinds(ids, key))
    is_blocked = np.isin(keys, np.array(rules.erased_basket_keys, np.int64))
    is_blocked &= [[id_kind != "person"], [id_kind != "basket"]]
    unmatched_ids = list(compress(ids, ~is_blocked.any(axis=0)))
    warn_unmatched("baskets to readmit", len(unmatched_ids), unmatched_ids)
    return sort_unique_values(keys[is_blocked])


def record_erasures(
    rules: IngestionRules, keys: Iterable[int], *, is_erased: bool
) -> IngestionRules:
    """Return `rules` with `keys` blocked or, unless `is_erased`, unblocked from now on."""
    decisions = _list_decisions(rules)
    # A clock that was set back must not make a new decision lose against an old one.
    now = max(time.time_ns(), max(decisions.values(), default=(0, False))[0] + 1)
    return _store_decisions(rules, decisions | dict.fromkeys(keys, (now, is_erased)))


def merge_erasures(rules: IngestionRules, other_rules: IngestionRules) -> IngestionRules:
    """Return `rules` with, for each key, the later decision of either. A tie means erased."""
    decisions = _list_decisions(rules)
    for key, decision in _list_decisions(other_rules).items():
        decisions[key] = max(decision, decisions.get(key, decision))
    return _store_decisions(rules, decisions)


def _hash_both_kinds(ids: Sequence[str], key: bytes) -> tuple[Int64Array, Int64Array]:
    strings = encode_strings(ids)
    return compute_keyed_hashes(strings, key), hash_person_ids(strings, key)


def _list_decisions(rules: IngestionRules) -> dict[int, tuple[int, bool]]:
    """Return (time, is erased) for each key. An erasure of format 1 has the time 0."""
    erasures = zip_longest(rules.erased_basket_keys, rules.erasure_times, fillvalue=0)
    decisions = {key: (time_ns, True) for key, time_ns in erasures}
    return decisions | {key: (time_ns, False) for key, time_ns in rules.readmissions}


def _store_decisions(
    rules: IngestionRules, decisions: dict[int, tuple[int, bool]]
) -> IngestionRules:
    erased_keys = sorted(key for key, (_, is_erased) in decisions.items() if is_erased)
    return replace(
        rules,
        erased_basket_keys=erased_keys,
        erasure_times=[decisions[key][0] for key in erased_keys],
        readmissions=[
            (key, time_ns) for key, (time_ns, is_erased) in decisions.items() if not is_erased
        ],
    )
