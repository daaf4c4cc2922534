"""SipHash-2-4 (Aumasson and Bernstein, 2012), a keyed hash. `v0` to `v3` are its state words.

It is a kernel because one call into `hashlib` per input row would take longer than a whole build.
"""

import numpy as np

from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array, Int64Array, UInt64Array
from rrw_cli.jit.decorators import inline_function, kernel

type Word = np.uint64


def compute_keyed_hashes(strings: StringArray, key: bytes) -> Int64Array:
    """Return the hash of each of `strings` under a 16-byte `key`."""
    key_words = np.frombuffer(key, "<u8").astype(np.uint64)
    hashes = np.empty(len(strings), np.uint64)
    _compute_siphashes(strings.offsets, strings["byte"], key_words, hashes)
    return hashes.view(np.int64)


@kernel
def _compute_siphashes(
    offsets: Int64Array, data: Array, key: UInt64Array, hashes: UInt64Array
) -> None:
    """Hash each message of a string array.

    Args:
        offsets: Shape (message_count + 1,). The range of each message in `data`.
        data: The bytes of all messages.
        key: Shape (2,). The key as little-endian words.
        hashes: Shape (message_count,). Receives the hashes.
    """
    for row in range(len(hashes)):
        start = offsets[row]
        stop = offsets[row + 1]
        if row and _is_repeated(data, offsets[row - 1], start, stop):
            hashes[row] = hashes[row - 1]  # The rows of a basket are mostly adjacent.
            continue
        v0 = key[0] ^ np.uint64(0x736F6D6570736575)
        v1 = key[1] ^ np.uint64(0x646F72616E646F6D)
        v2 = key[0] ^ np.uint64(0x6C7967656E657261)
        v3 = key[1] ^ np.uint64(0x7465646279746573)
        for word_start in range(start, stop + 1, 8):
            # The final word has up to seven bytes of the message, and its length in the top byte.
            is_final = word_start + 8 > stop
            word = np.uint64(stop - start) << np.uint64(56) if is_final else np.uint64(0)
            for index in range(word_start, min(word_start + 8, stop)):
                word |= np.uint64(data[index]) << np.uint64(8 * (index - word_start))
            v0, v1, v2, v3 = _apply_rounds(v0, v1, v2, v3 ^ word, 2)
            v0 ^= word
        v0, v1, v2, v3 = _apply_rounds(v0, v1, v2 ^ np.uint64(0xFF), v3, 4)
        hashes[row] = v0 ^ v1 ^ v2 ^ v3


@inline_function
def _is_repeated(data: Array, previous_start: int, start: int, stop: int) -> bool:
    """Return whether `data[start:stop]` equals the bytes from `previous_start` up to `start`."""
    if stop - start != start - previous_start:
        return False
    for distance in range(1, stop - start + 1):  # Serial numbers differ at their end.
        if data[stop - distance] != data[start - distance]:
            return False
    return True


@inline_function
def _apply_rounds(
    v0: Word, v1: Word, v2: Word, v3: Word, round_count: int
) -> tuple[Word, Word, Word, Word]:
    """Return the state after `round_count` SipRounds."""
    for _ in range(round_count):
        v0 = v0 + v1
        v2 = v2 + v3
        v1 = _rotate_left(v1, 13) ^ v0
        v3 = _rotate_left(v3, 16) ^ v2
        v0 = _rotate_left(v0, 32) + v3
        v2 = v2 + v1
        v1 = _rotate_left(v1, 17) ^ v2
        v3 = _rotate_left(v3, 21) ^ v0
        v2 = _rotate_left(v2, 32)
    return v0, v1, v2, v3


@inline_function
def _rotate_left(word: Word, bit_count: int) -> Word:
    return (word << np.uint64(bit_count)) | (word >> np.uint64(64 - bit_count))
