"""Dictionary encoding of strings.

Arrow's implementation stalls on a cache miss for every string. Here each string is first reduced
to a fingerprint, so the kernel can prefetch the table slots and never reads the stored strings.
A short string is its own fingerprint. A longer one has 88 bits of SipHash under random keys, so
among the 200 million ids that a database can hold, two match with a probability below 10**-10.
"""

import os
from collections.abc import Callable, Iterable

import numpy as np

from rrw_cli.arrays.ragged import concatenate_rows
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import StringArray, encode_strings
from rrw_cli.arrays.types import Array, Int32Array, Int64Array, UInt64Array
from rrw_cli.jit.decorators import kernel, prefetch

type Fingerprints = UInt64Array
"""Shape (string_count, 2). The first word is uniformly distributed. The second has 32 bits: the
length of a short string plus 1, or else 255, and three more bytes."""

_MAX_SHORT_BYTES = 11
_LOW_BITS = np.uint64(0xFFFFFFFF)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_REHASH_CHUNK_SIZE = 1 << 18


class StringDictionary:
    """Distinct strings, with consecutive codes in order of first occurrence."""

    def __init__(self) -> None:
        self._keys = (os.urandom(16), os.urandom(16))
        self._seed = np.uint64(int.from_bytes(os.urandom(8)))
        # A slot is a fingerprint with 1 plus its code in the high half of its second word, or zero.
        self._table = np.zeros((1, 2), np.uint64)
        self._chunks = [encode_strings([])]
        self.code_count = 0
        self.byte_count = 0

    def compute_fingerprints(self, strings: StringArray) -> Fingerprints:
        """Return what `assign_codes` needs for `strings`. Any thread may call this."""
        fingerprints = np.empty((len(strings), 2), np.uint64)
        if _pack_strings(strings.offsets, strings["byte"], self._seed, fingerprints):
            is_long = strings.compute_sizes() > _MAX_SHORT_BYTES
            first, second = (compute_keyed_hashes(strings, key).view("u8") for key in self._keys)
            np.copyto(fingerprints[:, 0], first, where=is_long)
            np.copyto(fingerprints[:, 1], second & _LOW_BITS | np.uint64(255), where=is_long)
        return fingerprints

    def assign_codes(self, strings: StringArray, fingerprints: Fingerprints) -> Int32Array:
        """Return the code of each of `strings`, adding those that are new."""
        min_slot_count = 4 * (self.code_count + len(strings)) // 3 + 1
        if len(self._table) < min_slot_count:
            self._grow_table(1 << min_slot_count.bit_length())
        codes = np.empty(len(strings), np.int32)
        first_indices = np.empty(len(strings), np.int64)
        added_count = _assign_codes(
            fingerprints, self._table, self.code_count, codes, first_indices
        )
        self._chunks.append(strings.take_rows(first_indices[:added_count]))
        self.code_count += added_count
        self.byte_count += self._chunks[-1].entry_count
        return codes

    def get_strings(self) -> StringArray:
        """Return the string of each code."""
        return concatenate_rows(self._chunks)

    def _grow_table(self, slot_count: int) -> None:
        old_table = self._table
        self._table = np.zeros((slot_count, 2), np.uint64)
        for start in range(0, len(old_table) if self.code_count else 0, _REHASH_CHUNK_SIZE):
            slots = old_table[start : start + _REHASH_CHUNK_SIZE]
            slots = slots.take(np.flatnonzero(slots[:, 1]), axis=0)
            codes = np.empty(len(slots), np.int32)
            _assign_codes(slots, self._table, 0, codes, np.empty(len(slots), np.int64))


def factorize_strings[C](
    chunks: Iterable[C], convert_chunk: Callable[[C], StringArray]
) -> tuple[StringArray, Int32Array]:
    """Return the unique strings in order of first occurrence, and each string's index among them.

    Args:
        chunks: The input, in any representation.
        convert_chunk: Returns the strings of a chunk, so that the converted chunks need not be in
            memory together.
    """
    dictionary = StringDictionary()
    code_chunks = [
        dictionary.assign_codes(strings, dictionary.compute_fingerprints(strings))
        for strings in map(convert_chunk, chunks)
    ]
    return dictionary.get_strings(), np.concatenate([np.empty(0, np.int32), *code_chunks])


@kernel
def _pack_strings(
    offsets: Int64Array, data: Array, seed: np.uint64, fingerprints: Fingerprints
) -> bool:
    """Write the fingerprint of each short string, and return whether there is a longer one."""
    has_long_string = False
    for row in range(len(fingerprints)):
        start = offsets[row]
        size = offsets[row + 1] - start
        if size > _MAX_SHORT_BYTES:
            has_long_string = True
            continue
        head = np.uint64(0)
        tail = np.uint64(0)
        for index in range(np.uint64(start), np.uint64(start + size)):
            tail = tail << np.uint64(8) | head >> np.uint64(56)
            head = head << np.uint64(8) | np.uint64(data[index])
        tail = tail << np.uint64(8) | np.uint64(size + 1)
        head ^= (tail ^ seed) * _MULTIPLIER  # For a given tail, each step is a bijection.
        head = (head ^ head >> np.uint64(32)) * _MULTIPLIER
        head = (head ^ head >> np.uint64(29)) * _MULTIPLIER
        fingerprints[row, 0] = head ^ head >> np.uint64(32)
        fingerprints[row, 1] = tail
    return has_long_string


@kernel
def _assign_codes(
    fingerprints: Fingerprints,
    table: UInt64Array,
    code_count: int,
    codes: Int32Array,
    first_indices: Int64Array,
) -> int:
    """Look up each fingerprint, insert the missing ones, and return their number.

    Args:
        fingerprints: Shape (string_count, 2). They may be slots of another table.
        table: Shape (slot_count, 2), with linear probing. `slot_count` is a power of two greater
            than `code_count + string_count`.
        code_count: The next unused code. A slot of another table retains its code instead.
        codes: Shape (string_count,). Receives the code of each fingerprint.
        first_indices: Shape (string_count,). Receives the index of each inserted fingerprint.
    """
    mask = len(table) - 1
    last_index = len(fingerprints) - 1
    added_count = 0
    for index in range(len(fingerprints)):
        prefetch(table, 2 * (np.int64(fingerprints[min(index + 24, last_index), 0]) & mask))
        head = fingerprints[index, 0]
        tail = fingerprints[index, 1]
        slot = np.int64(head) & mask
        while table[slot, 1] and (table[slot, 0] != head or table[slot, 1] & _LOW_BITS != tail):
            slot = (slot + 1) & mask
        if not table[slot, 1]:
            first_indices[added_count] = index
            added_count += 1
            new_entry = tail | np.uint64(code_count + added_count) << np.uint64(32)
            table[slot, 0] = head
            table[slot, 1] = tail if tail > _LOW_BITS else new_entry
        codes[index] = np.int64(table[slot, 1] >> np.uint64(32)) - 1
    return added_count
