"""The keyed hash, compared with the test vectors of Aumasson and Bernstein."""

import numpy as np

from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import encode_strings

# The key is the bytes 0 to 15, and a message of length `n` is the bytes 0 to `n - 1`.
KEY = bytes(range(16))
HASH_BY_MESSAGE_LENGTH = {
    0: 0x726FDB47DD0E0E31,
    1: 0x74F839C593DC67FD,
    8: 0x93F5F5799A932462,
    15: 0xA129CA6149BE45E5,
}


def test_keyed_hashes_match_the_siphash_2_4_test_vectors():
    messages = encode_strings(bytes(range(length)).decode() for length in HASH_BY_MESSAGE_LENGTH)
    actual = compute_keyed_hashes(messages, KEY).view(np.uint64).tolist()
    assert actual == list(HASH_BY_MESSAGE_LENGTH.values())
