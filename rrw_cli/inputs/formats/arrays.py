"""Files that hold one numeric matrix: `.npy`, `.npz` and Matrix Market."""

import zipfile
import zlib
from io import BytesIO
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.io import mminfo, mmread
lazy from scipy.sparse import load_npz

from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.parsing.source import ByteBuffer, measure_unpacked_size, require_input_memory

_PARSE_ERRORS = (
    *(ValueError, EOFError, MemoryError, TokenError, SyntaxError, TypeError, OverflowError),
    *(KeyError, IndexError, AttributeError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error),
)
_BYTES_PER_ENTRY = 12


class StoredMatrix(NamedTuple):
    """A dense or sparse `matrix`, and the id of its first row and column."""

    matrix: Any
    first_id: int


def load_matrix(name: str, data: ByteBuffer, format_name: str) -> StoredMatrix:
    """Parse `data`, the content of the input `name`, as "npy", "npz" or "Matrix Market"."""
    try:
        if format_name == "Matrix Market":
            stored = StoredMatrix(_load_matrix_market(name, data), 1)
        elif format_name == "npz":
            stored = StoredMatrix(_load_archive(name, data), 0)
        else:
            stored = StoredMatrix(np.load(BytesIO(data), allow_pickle=False), 0)
    except ImportError as error:
        raise UsageError(
            f"{name} is in the format {format_name}, which needs SciPy. "
            "Run `pip install '.[graphs]'` in the checkout."
        ) from error
    except _PARSE_ERRORS as error:
        message = f"cannot be read as an array in the format {format_name} ({str(error)[:200]!r})."
        raise InputError(f"{message} Save it again.", name) from error
    matrix = stored.matrix
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        actual = f"{matrix.dtype} in the shape {matrix.shape}"
        raise InputError(f"an array needs rows of real numbers, not {actual}.", name)
    require_input_memory(name, 0, matrix.shape[0])
    return stored


def _load_matrix_market(name: str, data: ByteBuffer) -> Any:
    content = bytes(data).replace(b"\0", b"?") + b"\n"  # SciPy reads past a line without an end.
    entry_count = mminfo(BytesIO(content))[2]
    require_input_memory(name, _BYTES_PER_ENTRY * entry_count, entry_count)
    return mmread(BytesIO(content), spmatrix=False)


def _load_archive(name: str, data: ByteBuffer) -> Any:
    """Return the sparse matrix of `scipy.sparse.save_npz`, or the one array of `numpy.savez`."""
    unpacked_size = measure_unpacked_size(data)
    require_input_memory(name, unpacked_size, unpacked_size // _BYTES_PER_ENTRY)
    with np.load(BytesIO(data), allow_pickle=False) as archive:
        if len(archive.files) == 1:
            return np.asarray(archive[archive.files[0]])
        if "format" not in archive.files:
            keys = ", ".join(map(repr, archive.files[:20]))
            raise InputError(f"it holds several arrays: {keys}. Save one with numpy.save.", name)
    matrix = load_npz(BytesIO(data))
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format(full_check=True)
    return matrix
