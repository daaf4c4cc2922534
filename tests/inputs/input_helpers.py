"""Helpers that create inputs, read them, and return the result as plain lists."""

import io
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rrw_cli.cli.messages import format_for_cli
from rrw_cli.errors import RrwError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.reader import read_input


def read_content(content, *, after=None, times=None, **option_values):
    """Read text or bytes as a file, or other data in memory; with `after`, as an update."""
    options = InputOptions(**option_values)
    if after is not None:
        options = options.apply_defaults(after.resolved_options)
    if not isinstance(content, str | bytes):
        return read_input(content, options, times=times)
    with tempfile.TemporaryDirectory() as directory:
        return read_input(write_file(directory, content), options, times=times)


def write_file(directory, content):
    path = Path(directory, "input")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def read_error(content, **arguments):
    """Return the command line's message for `content`, which must be rejected."""
    with pytest.raises(RrwError) as exception_info:
        read_content(content, **arguments)
    return format_for_cli(exception_info.value.message)


def list_pairs(rows):
    return list(zip(rows.baskets.to_pylist(), rows.items.to_pylist(), strict=True))


def list_edges(rows):
    return list(zip(rows.a.to_pylist(), rows.b.to_pylist(), rows.weights.tolist(), strict=True))


def read_pairs(content, **arguments):
    return list_pairs(read_content(content, **arguments))


def read_edges(content, **arguments):
    return list_edges(read_content(content, **arguments))


def read_times(content, **arguments):
    return read_content(content, **arguments).times.tolist()


def make_timestamp(*fields):
    return int(datetime(*fields, tzinfo=UTC).timestamp())


def make_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


def make_parquet(**columns):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output)
    return output.getvalue()


def make_npy(array):
    output = io.BytesIO()
    np.save(output, array)
    return output.getvalue()
