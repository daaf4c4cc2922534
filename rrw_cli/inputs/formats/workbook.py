"""Reading a workbook in a child process with a memory limit.

Calamine allocates the whole rectangle of a sheet and a copy of each shared string, and aborts the
process if that fails. No file size bounds this, in any of its four formats.
"""

import os
import pickle
import signal
import subprocess
import sys

from rrw_cli.errors import InputError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_names import parse_column_number
from rrw_cli.inputs.parsing.source import ByteBuffer, measure_unpacked_size, require_input_memory
from rrw_cli.resources import format_byte_count, get_available_memory

MAX_UNPACKED_BYTES = 2 << 30
_BASE_MEMORY_BYTES = 512 << 20
_MEMORY_PER_UNPACKED_BYTE = 30


def convert_sheet_to_csv(name: str, data: ByteBuffer, options: InputOptions) -> bytes:
    """Return one sheet as CSV in UTF-8.

    Args:
        name: The name of the input in messages.
        data: The content of the workbook.
        options: Its `sheet` and its column numbers apply.
    """
    unpacked_size = measure_unpacked_size(data)
    if unpacked_size > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES >> 30
        raise InputError(f"the workbook unpacks to over {limit} GiB. Save it as CSV.", name)
    memory_limit = min(
        _BASE_MEMORY_BYTES + _MEMORY_PER_UNPACKED_BYTE * unpacked_size, get_available_memory()
    )
    request = (name, bytes(data), options.sheet, _find_first_numbered_column(options))
    child = subprocess.run(
        [sys.executable, "-P", "-m", "rrw_cli.inputs.formats.sheet", str(memory_limit)],
        input=pickle.dumps(request),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        check=False,
    )
    if child.returncode in (-signal.SIGABRT, -signal.SIGKILL) or b"MemoryError" in child.stderr:
        raise InputError(
            f"the workbook needs more than {format_byte_count(memory_limit)} of memory. Delete "
            "any cells far from the table, or save the sheet as CSV.",
            name,
        )
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        message = f"cannot be read as a workbook ({reason!r}). Save it again as xlsx or CSV."
        raise InputError(message, name)
    result: bytes | InputError = pickle.loads(child.stdout)
    if isinstance(result, InputError):
        raise result
    require_input_memory(name, len(result), result.count(b"\n"))
    return result


def _find_first_numbered_column(options: InputOptions) -> int:
    """Return the lowest 0-based index among the columns that are given by number, or 0."""
    references = [value for key, value in options.to_record().items() if key.endswith("_col")]
    indices = map(parse_column_number, [*references, *(options.vector_cols or ())])
    return min((index for index in indices if index is not None), default=0)
