"""Stored columns as kernels read them: by address, out of LMDB's memory map.

A kernel cannot look a record up. It marks the records that it lacks as `REQUESTED`, and its caller
verifies them, enters their addresses and calls it again.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.jit.decorators import inline_function, load_value, prefetch_address

DTYPE_INDEX, LENGTH, FIRST_RECORD, VALUES_PER_RECORD = range(4)
"""The fields of `MappedColumns.layouts`."""

REQUESTED = -1


class MappedColumns(NamedTuple):
    """The columns of all runs of a table.

    Attributes:
        layouts: Shape (column_count, 4). For each column the index of its type in
            `columns.STORED_VALUE_BYTES`,
            its length, the index of its first record in `addresses`, and the number of values in
            every record but its last. A column that is not stored has the length 0.
        addresses: Shape (record_count,). The address of each verified record, 0 or `REQUESTED`.
    """

    layouts: Int64Array
    addresses: Int64Array


@inline_function
def request_range(columns: MappedColumns, column: int, start: int, stop: int) -> bool:
    """Request the records with the values from `start` to `stop`. Return whether all are mapped."""
    layouts, addresses = columns
    is_mapped = True
    if layouts[column, DTYPE_INDEX] and start < stop:
        first_record = layouts[column, FIRST_RECORD]
        capacity = layouts[column, VALUES_PER_RECORD]
        for record in range(start // capacity, (stop - 1) // capacity + 1):
            if addresses[first_record + record] <= 0:
                addresses[first_record + record] = REQUESTED
                is_mapped = False
    return is_mapped


@inline_function
def load_integer(columns: MappedColumns, column: int, index: int) -> tuple[int, bool]:
    """Return the value at `index` and True, or else request its record and return False."""
    layouts, addresses = columns
    dtype_index = layouts[column, DTYPE_INDEX]
    if not dtype_index:
        return 0, True
    record, index = divmod(index, layouts[column, VALUES_PER_RECORD])
    record += layouts[column, FIRST_RECORD]
    address = addresses[record]
    if address <= 0:
        addresses[record] = REQUESTED
        return 0, False
    if dtype_index == 1:
        value = np.int64(load_value(address, index, np.uint8(0)))
    elif dtype_index == 2:
        value = np.int64(load_value(address, index, np.int8(0)))
    elif dtype_index == 3:
        value = np.int64(load_value(address, index, np.uint16(0)))
    elif dtype_index == 4:
        value = np.int64(load_value(address, index, np.int16(0)))
    elif dtype_index == 5:
        value = np.int64(load_value(address, index, np.uint32(0)))
    elif dtype_index == 6:
        value = np.int64(load_value(address, index, np.int32(0)))
    else:
        value = np.int64(load_value(address, index, np.int64(0)))
    return int(value), True


@inline_function
def prefetch_value(columns: MappedColumns, column: int, index: int) -> None:
    """Start loading the value at `index` into the CPU cache, if the column has one."""
    layouts, addresses = columns
    if layouts[column, DTYPE_INDEX]:
        record, index = divmod(index, layouts[column, VALUES_PER_RECORD])
        value_bytes = 1 << ((layouts[column, DTYPE_INDEX] - 1) >> 1)
        prefetch_address(addresses[layouts[column, FIRST_RECORD] + record] + index * value_bytes)


@inline_function
def copy_range(columns: MappedColumns, column: int, start: int, output: Array) -> None:
    """Fill the zeroed `output` with the values from `start` on, whose records must be mapped."""
    layouts, addresses = columns
    dtype_index = layouts[column, DTYPE_INDEX]
    capacity = layouts[column, VALUES_PER_RECORD]
    record, first_value = divmod(start, capacity)
    record += layouts[column, FIRST_RECORD]
    target = 0
    while dtype_index and target < len(output):
        address = addresses[record]
        count = min(len(output) - target, capacity - first_value)
        part = output[target : target + count]
        # The branches let one kernel serve every stored type, and each loop vectorise.
        if dtype_index == 1:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.uint8(0))
        elif dtype_index == 2:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.int8(0))
        elif dtype_index == 3:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.uint16(0))
        elif dtype_index == 4:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.int16(0))
        elif dtype_index == 5:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.uint32(0))
        elif dtype_index == 6:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.int32(0))
        elif dtype_index == 7:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.int64(0))
        else:
            for index in range(count):
                part[index] = load_value(address, first_value + index, np.float64(0))
        target += count
        record += 1
        first_value = 0
