"""A stored column: numbers in the narrowest exact type, split into checksummed records."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.narrowing import narrow_values
from rrw_cli.arrays.types import Array
from rrw_cli.store.environment import CHECKSUM_BYTES, PAGE_BYTES, compute_checksum

RECORD_BYTES = 8 * PAGE_BYTES - 16 - CHECKSUM_BYTES
"""The payload size at which a record, with its checksum and LMDB's header, fills eight pages."""

STORED_VALUE_BYTES = {
    "": 0, "|u1": 1, "|i1": 1, "<u2": 2, "<i2": 2, "<u4": 4, "<i4": 4, "<i8": 8, "<f8": 8
}  # fmt: skip
"""The size of each type in which a column can be stored. The first is for a column of zeros."""

type Record = tuple[bytes, memoryview]
"""A key, and the payload followed by its checksum."""


class Column(NamedTuple):
    """The descriptor of a stored column. The order of the fields belongs to the format.

    Attributes:
        number: Identifies the column within its generation.
        dtype: The stored NumPy type. It is empty for a column of zeros, which has no records.
        length: The number of values.
    """

    number: int
    dtype: str
    length: int

    @property
    def byte_count(self) -> int:
        """The total size of the payloads of its records."""
        return self.length * STORED_VALUE_BYTES[self.dtype]

    def list_record_keys(self) -> list[bytes]:
        """Return the keys of the column's records, in order."""
        record_count = -(-self.byte_count // RECORD_BYTES)
        return [make_record_key(self.number, index) for index in range(record_count)]


def count_record_values(dtype: str) -> int:
    """Return the number of values of the stored `dtype` in every record but a column's last."""
    return RECORD_BYTES // (STORED_VALUE_BYTES[dtype] or 1)


def make_record_key(column_number: int, record_index: int) -> bytes:
    """Return a record's key. These keys sort in the order of writing, after all named records."""
    return b"~" + (column_number << 32 | record_index).to_bytes(10)


def encode_column(column_number: int, values: Array) -> tuple[Column, list[Record]]:
    """Return the descriptor and the records of a new column that holds `values`."""
    stored_values = narrow_values(values)
    if stored_values.itemsize == 1 and not stored_values.any():
        return Column(column_number, "", len(values)), []
    column = Column(column_number, stored_values.dtype.str, len(values))
    keys = column.list_record_keys()
    buffer = _split_payloads(stored_values.view(np.uint8), len(keys))
    records = []
    for index, key in enumerate(keys):
        size = min(column.byte_count - index * RECORD_BYTES, RECORD_BYTES)
        record = buffer[index * (RECORD_BYTES + CHECKSUM_BYTES) :][: size + CHECKSUM_BYTES]
        record[size:] = compute_checksum(key, record[:size])
        records.append((key, record))
    return column, records


def _split_payloads(content: Array, record_count: int) -> memoryview:
    """Return `content` with room for a checksum after each payload, copied without the GIL."""
    buffer = np.empty(len(content) + record_count * CHECKSUM_BYTES, np.uint8)
    full_count = record_count - 1
    split = full_count * (RECORD_BYTES + CHECKSUM_BYTES)
    if full_count:
        full_records = buffer[:split].reshape(full_count, -1)
        full_records[:, :RECORD_BYTES] = content[: full_count * RECORD_BYTES].reshape(
            full_count, -1
        )
    buffer[split:-CHECKSUM_BYTES] = content[full_count * RECORD_BYTES :]
    return buffer.data
