"""Decoding text input to UTF-8."""

import codecs
import mmap
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy import webencodings  # type: ignore[import-untyped]

from rrw_cli import progress
from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.parsing.source import (
    ByteBuffer,
    compute_line_number,
    has_magic_number,
    validate_line_lengths,
)
from rrw_cli.messages import Message, Parameter

SAMPLE_BYTES = 1 << 16
"""The length of the prefix from which the layout of a file is inferred."""

_EMPTY_REPORT = re.compile(rb"\s*+(?:NO OUTPUT: 0 results[^\r\n]*+\s*+)?\Z")
_NUL_IN_FIRST_LINE = re.compile(rb"[^\r\n\0]*+\0")
_ERROR_HANDLER = "rrw-windows-1252"
_ERROR_WINDOW_BYTES = 1 << 15


@dataclass(frozen=True, eq=False)
class Utf8Buffer:
    """Valid UTF-8 without a byte order mark, in lines of bounded length.

    Attributes:
        name: The name of the input in messages.
        data: The text.
        is_sheet: Whether `data` is a workbook sheet converted to CSV.
        has_windows_1252: Whether bytes that are invalid in UTF-8 were read as Windows-1252.
    """

    name: str
    data: ByteBuffer
    is_sheet: bool = False
    has_windows_1252: bool = False

    @property
    def is_empty(self) -> bool:
        """Whether there is only white space, or Koha's notice of a report without rows."""
        return _EMPTY_REPORT.match(self.data) is not None

    def make_error(self, offset: int, message: Message) -> InputError:
        """Return an error with `message` for the line that contains the byte at `offset`."""
        return InputError(message, self.name, compute_line_number(self.data, offset))

    def normalize_newlines(self) -> ByteBuffer:
        """Return the data with every line ending replaced by a line feed."""
        if self.data.find(b"\r") < 0:
            return self.data
        return bytes(self.data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def release_pages(self) -> None:
        """Release the resident pages of a mapped file. The data stays readable."""
        if isinstance(self.data, mmap.mmap):
            self.data.madvise(mmap.MADV_DONTNEED)


def decode_source(name: str, data: ByteBuffer, encoding: str | None) -> Utf8Buffer:
    """Return the text of an input. Text that is UTF-8 already is not decoded.

    Args:
        name: The name of the input in messages.
        data: The content of the input.
        encoding: The codec for text that is not UTF-8 and has no byte order mark. With None,
            bytes that are invalid in UTF-8 are read as Windows-1252.
    """
    has_windows_1252 = False
    if not _is_utf8_text(data, encoding):
        validate_line_lengths(data, name)
        data, codec_name = _transcode(name, bytes(data), encoding)
        has_windows_1252 = not encoding and codec_name == "utf-8"
    if has_magic_number(data, (codecs.BOM_UTF8,)):
        data = data[len(codecs.BOM_UTF8) :]
    if _NUL_IN_FIRST_LINE.match(data, 0, SAMPLE_BYTES):
        raise _make_decoding_error(name, encoding)
    validate_line_lengths(data, name)
    return Utf8Buffer(name, data, has_windows_1252=has_windows_1252)


def log_windows_1252(name: str) -> None:
    """Report that the input `name` has bytes that were read as Windows-1252."""
    progress.log_info(
        t"{name}: bytes that are not UTF-8 were read as Windows-1252. "
        t"For another codec, give {Parameter('encoding')}."
    )


def _is_utf8_text(data: ByteBuffer, encoding: str | None) -> bool:
    """Validate without a copy. An `encoding` such as UTF-16 or ISO 2022 uses NUL or ESC."""
    if encoding and any(data.find(control) >= 0 for control in (b"\0", b"\x1b")):
        return False
    buffers = [None, pa.py_buffer(np.array([0, len(data)])), pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _transcode(name: str, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return `data` in UTF-8, and the name of the codec, which a byte order mark overrides."""
    codec = _look_up_codec(encoding or "utf-8")
    try:
        text, codec = webencodings.decode(data, codec, "strict" if encoding else _ERROR_HANDLER)
    except UnicodeError as error:
        raise _make_decoding_error(name, encoding) from error
    if "\0" in text:
        raise _make_decoding_error(name, encoding)
    return str.encode(text, errors="replace"), codec.name


def _look_up_codec(encoding: str) -> webencodings.Encoding:
    """Resolve the name through Python, which has more text codecs than the WHATWG labels."""
    try:
        "".encode(encoding)
        return webencodings.Encoding(encoding, codecs.lookup(encoding))
    except (LookupError, ValueError) as error:
        raise UsageError(
            t"{Parameter('encoding', encoding)} is unknown. Use a codec name such as cp1251."
        ) from error


def _decode_invalid_bytes(error: UnicodeError) -> tuple[str, int]:
    """Decode invalid UTF-8 as Windows-1252, up to the next possible multi-byte sequence.

    Decoding a whole span avoids one Python call for each accented character.
    """
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    window = np.frombuffer(error.object, np.uint8)[error.end : error.end + _ERROR_WINDOW_BYTES]
    is_lead_byte = (window[:-1] >= 0xC2) & (window[1:] & 0xC0 == 0x80)
    stop = error.end + (int(is_lead_byte.argmax()) if is_lead_byte.any() else len(is_lead_byte))
    return error.object[error.start : stop].decode("cp1252"), stop


def _make_decoding_error(name: str, encoding: str | None) -> InputError:
    expected = encoding or "UTF-8, UTF-16 or Windows-1252"
    return InputError(
        t"this is a binary file, or text that is not {expected}. Export it as CSV, or name its "
        t"codec with {Parameter('encoding')}.",
        name,
    )


codecs.register_error(_ERROR_HANDLER, _decode_invalid_bytes)
