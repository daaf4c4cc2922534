"""Reading a file, pipe or compressed stream as bytes, within the limits on size and line length."""

import mmap
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from typing import IO, Any
lazy import bz2
lazy import gzip
lazy import lzma
lazy import zipfile
lazy import zlib
lazy from compression import zstd

from rrw_cli.errors import InputError
from rrw_cli.inputs.sources import STANDARD_INPUT, get_source_name
from rrw_cli.memory_limit import require_explicit_limit, require_memory
from rrw_cli.resources import (
    NEGLIGIBLE_BYTES,
    ResourceError,
    format_byte_count,
    get_available_memory,
)

type ByteBuffer = bytes | mmap.mmap

MAX_LINE_BYTES = 4 << 20
MAX_STREAM_BYTES = 8 << 30
"""The limit for a pipe or decompressed data, which is held in memory. A plain file is mapped."""

PARQUET_MAGIC = (b"PAR1",)
FEATHER_MAGIC = (b"ARROW1\0\0",)
NPY_MAGIC = (b"\x93NUMPY",)
ZIP_MAGIC = (b"PK\x03\x04",)
WORKBOOK_MAGIC = (*ZIP_MAGIC, b"\xd0\xcf\x11\xe0")

_BINARY_MAGIC = PARQUET_MAGIC + FEATHER_MAGIC + NPY_MAGIC + WORKBOOK_MAGIC
_DOCUMENT_MEMBER = r"\[Content_Types\]\.xml|mimetype|xl/workbook\.\w+|.*\.npy"
"""A member that makes a zip file a workbook or an `.npz` file."""
_IGNORED_MEMBER = r"(?i)(?:.*/)?(?:|\..*|(?:readme|licen[cs]e)[^/]*)|__MACOSX/.*"
_MEMORY_PER_ROW = 64
_MEMORY_PER_BYTE = 2
"""With `_MEMORY_PER_ROW`, the peak memory of reading an input and encoding its ids."""
_MEMORY_PER_TEXT_ROW = 24
"""Two short ids in Arrow columns. A mapped file itself takes no memory."""
_COMPRESSION_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_ROW_TERMINATORS = (b"\n", b"\r", b"\x1e\x1d", b"record>")
"""The ends of a line, and of a MARC record in ISO 2709 and in XML."""
_MAX_UNMAPPED_BYTES = 1 << 20
_STREAM_BLOCK_BYTES = 1 << 20
_ROW_SAMPLE_BYTES = 1 << 14
_ROW_SAMPLE_COUNT = 32


def read_source(path: str) -> ByteBuffer:
    """Return the content of the file at `path`, decompressed if necessary."""
    name = get_source_name(path)
    try:
        data = _read_file(path, name)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", name) from error
    if has_magic_number(data, ZIP_MAGIC):
        data = _extract_only_member(data, name)
    if not _COMPRESSION_MAGIC.match(data):
        return data
    with open_decompressed(BytesIO(data), name) as stream:
        return _read_stream(stream.read, name)


@contextmanager
def open_decompressed(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Open the content of the seekable `file`, the input `name`, decompressed if necessary."""
    compression = _COMPRESSION_MAGIC.match(file.read(16))
    file.seek(0)
    if compression is None:
        yield file
        return
    modules: Any = {"gzip": gzip, "bzip2": bz2, "xz": lzma, "zstd": zstd}
    with _translate_archive_errors(name), modules[compression.lastgroup].open(file) as stream:
        yield stream


def list_files(directory: str, hidden_prefixes: tuple[str, ...] = (".",)) -> Iterator[str]:
    """Yield the paths below `directory` in sorted order, except names with `hidden_prefixes`."""

    def raise_error(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    def select_visible(names: list[str]) -> list[str]:
        return sorted(name for name in names if not name.startswith(hidden_prefixes))

    for parent, subdirectories, filenames in os.walk(directory, onerror=raise_error):
        subdirectories[:] = select_visible(subdirectories)
        for filename in select_visible(filenames):
            yield os.path.join(parent, filename)


def require_input_memory(name: str, byte_count: int, row_count: int) -> None:
    """Raise unless `row_count` rows of the input `name`, of `byte_count` bytes, fit in memory."""
    required_bytes = _estimate_memory(byte_count, row_count)
    require_memory(required_bytes, f"{name}: unpacking it", "Check the file, or split it.")


def require_buffer_memory(name: str, data: ByteBuffer | memoryview) -> None:
    """Raise if `data`, from the input `name`, is unmapped and too large for `max_memory`."""
    if not isinstance(data, mmap.mmap):
        description = f"{name}: holding {format_byte_count(len(data))} or more of it"
        require_explicit_limit(2 * len(data), description, "Save it as a plain UTF-8 file.")


def require_text_memory(name: str, data: ByteBuffer) -> None:
    """Raise unless the ids in `data`, the text of the input `name`, fit in memory."""
    step = max(len(data) // _ROW_SAMPLE_COUNT, _STREAM_BLOCK_BYTES)
    row_count = sum(
        _estimate_row_count(data[start : start + _ROW_SAMPLE_BYTES], min(step, len(data) - start))
        for start in range(0, len(data), step)
    )
    description = f"{name}: reading about {row_count:,} rows"
    require_memory(_MEMORY_PER_TEXT_ROW * row_count, description, "Split the file.")


def list_zip_members(data: ByteBuffer) -> list[zipfile.ZipInfo]:
    """Return the members of `data`, or none if it is not an intact zip file."""
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            return archive.infolist()
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return []


def measure_unpacked_size(data: ByteBuffer) -> int:
    """Return the total size of the members of the zip file `data`, or else its own size."""
    return max(len(data), sum(member.file_size for member in list_zip_members(data)))


def has_magic_number(data: ByteBuffer, magic_numbers: tuple[bytes, ...]) -> bool:
    """Return whether `data` starts with one of `magic_numbers`."""
    return data[:8].startswith(magic_numbers)


def is_binary_file(data: ByteBuffer) -> bool:
    """Return whether `data` starts like a compressed file or one in a supported binary format."""
    return has_magic_number(data, _BINARY_MAGIC) or _COMPRESSION_MAGIC.match(data) is not None


def compute_line_number(data: ByteBuffer, offset: int) -> int:
    """Return the 1-based number of the line of `data` at `offset`, for any line ending."""
    line_number = 1
    for start in range(0, offset, MAX_LINE_BYTES):
        stop = min(start + MAX_LINE_BYTES, offset)
        block = data[start:stop]
        crlf_count = data[start : stop + 1].count(b"\r\n")
        line_number += block.count(b"\n") + block.count(b"\r") - crlf_count
    return line_number


def validate_line_lengths(data: ByteBuffer, name: str) -> None:
    """Raise if a line of `data`, the content of the input `name`, exceeds `MAX_LINE_BYTES`.

    Only a few bytes in every `MAX_LINE_BYTES` are inspected.
    """
    start = 0
    while (stop := start + MAX_LINE_BYTES + 1) <= len(data):
        line_end = data.rfind(b"\n", start, stop)
        if line_end < 0:
            line_end = data.rfind(b"\r", start, stop)
        if line_end < 0:
            raise InputError(
                f"the line is longer than {MAX_LINE_BYTES >> 20} MiB. Is this a text file with "
                "one row per line?",
                name,
                compute_line_number(data, start),
            )
        start = line_end + 1


def _read_file(path: str, name: str) -> ByteBuffer:
    if path == STANDARD_INPUT:
        return _read_stream(sys.stdin.buffer.read, name)
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        if size > _MAX_UNMAPPED_BYTES:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False)
        return file.read() if size else _read_stream(file.read, name)


def _extract_only_member(data: ByteBuffer, name: str) -> ByteBuffer:
    """Return the one data file in a zip archive. A workbook or `.npz` file is returned as it is."""
    filenames = [member.filename for member in list_zip_members(data)]
    if not filenames or any(re.fullmatch(_DOCUMENT_MEMBER, filename) for filename in filenames):
        return data
    filenames = [filename for filename in filenames if not re.fullmatch(_IGNORED_MEMBER, filename)]
    if len(filenames) != 1:
        raise InputError(
            f"the zip archive holds {len(filenames):,} data files, not one: {filenames[:10]}. "
            "Unpack it, and give the files.",
            name,
        )
    with (
        _translate_archive_errors(name),
        zipfile.ZipFile(BytesIO(data)) as archive,
        archive.open(filenames[0]) as stream,
    ):
        return _read_stream(stream.read, name)


@contextmanager
def _translate_archive_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (
        *(EOFError, OSError, ValueError, RuntimeError),
        *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile),
    ) as error:
        fault = f"the archive is truncated, damaged or encrypted ({str(error)!r})"
        raise InputError(f"{fault}. Copy or export it again.", name) from error


def _read_stream(read_block: Callable[[int], bytes], name: str) -> bytes:
    """Read a stream to its end, and raise as soon as it exceeds a limit."""
    content = BytesIO()
    line_length = 0
    row_count = 0
    measure_memory = cache(get_available_memory)
    for block in iter(partial(read_block, _STREAM_BLOCK_BYTES), b""):
        content.write(block)
        with content.getbuffer() as view:
            require_buffer_memory(name, view)
        row_count += _estimate_row_count(block[:_ROW_SAMPLE_BYTES], len(block))
        required_bytes = _estimate_memory(content.tell(), row_count)
        if required_bytes > NEGLIGIBLE_BYTES and required_bytes > measure_memory():
            raise ResourceError(
                f"{name}: it unpacks to over {format_byte_count(content.tell())} in {row_count:,} "
                f"rows, which need more than the available {format_byte_count(measure_memory())} "
                "of memory. Check the file, or split it."
            )
        has_row_end = any(terminator in block for terminator in _ROW_TERMINATORS)
        line_length = 0 if has_row_end else line_length + len(block)
        if line_length > MAX_LINE_BYTES and not has_magic_number(content.getvalue(), _BINARY_MAGIC):
            validate_line_lengths(content.getvalue(), name)
        if content.tell() > MAX_STREAM_BYTES:
            raise InputError(
                f"a pipe or archive may hold up to {MAX_STREAM_BYTES >> 30} GiB. Save it as a "
                "plain file, or split it.",
                name,
            )
    return content.getvalue()


def _estimate_memory(byte_count: int, row_count: int) -> int:
    return _MEMORY_PER_BYTE * byte_count + _MEMORY_PER_ROW * row_count


def _estimate_row_count(sample: bytes, byte_count: int) -> int:
    """Extrapolate the line ends in `sample` to `byte_count` bytes."""
    return max(sample.count(b"\n"), sample.count(b"\r")) * byte_count // len(sample)
