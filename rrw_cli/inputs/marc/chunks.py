"""Splitting a stream of MARC into chunks of whole records, which can be parsed independently."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

CHUNK_BYTES = 8 << 20
MAX_RECORD_BYTES = 32 << 20
RECORD_TERMINATOR = b"\x1d"
SIGNATURE_BYTES = 1 << 17

_ISO_2709_SIGNATURE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:[ -~]{10}22\d{5}[ -~]{3}45[ -~]{2}|[ -~]{24}\d{12})[ -~]*+\x1e"
)
_XML_SIGNATURE = re.compile(
    rb"(?s)(?:\xef\xbb\xbf)?\s*+(?=<).{0,8000}?"
    rb"(?:loc\.gov/MARC21/slim|<(?:[\w.-]++:)?(?:leader|controlfield|datafield)[\s>])"
)
_XML_RECORD_START = re.compile(rb"(?s)<!--.*?-->|(<(?:[\w.-]++:)?record[\s>])")
_XML_RECORD_BOUNDARY = re.compile(
    rb"(?s)record\s*+>(?=(?:\s|<!--.*?-->)*+<(?:[\w.-]++:)?record[\s>])"
)
"""The end of a record that a sibling follows. A wrapper, as in OAI-PMH, is thus never split."""


class Chunk(NamedTuple):
    """Consecutive records of a file.

    Attributes:
        content: Their bytes.
        is_xml: Whether they are MARCXML rather than ISO 2709.
        prolog: For a later chunk of MARCXML, the bytes of the file before its first record.
        byte_offset: The offset of `content` in the file.
        line_offset: For MARCXML, the number of line feeds before `content`.
        is_last: Whether the file ends with `content`.
    """

    content: bytes
    is_xml: bool
    prolog: bytes
    byte_offset: int
    line_offset: int
    is_last: bool


def has_marc_signature(head: bytes) -> bool:
    """Return whether `head`, the first `SIGNATURE_BYTES` of a file, starts ISO 2709 or MARCXML."""
    return _is_iso_2709(head) or bool(_XML_SIGNATURE.match(head))


def split_chunks(read_block: Callable[[int], bytes]) -> Iterator[Chunk]:
    """Yield the stream of `read_block` in chunks of about `CHUNK_BYTES`.

    Where no record ends within `MAX_RECORD_BYTES`, the chunk is the last and fails to parse.
    """
    content = read_block(CHUNK_BYTES)
    is_xml = not _is_iso_2709(content[:SIGNATURE_BYTES])
    prolog = b""
    byte_offset = 0
    line_offset = 0
    while len(content) <= MAX_RECORD_BYTES and (block := read_block(CHUNK_BYTES)):
        stop = _find_xml_boundary(content) if is_xml else content.rfind(RECORD_TERMINATOR) + 1
        if stop:
            yield Chunk(content[:stop], is_xml, prolog, byte_offset, line_offset, is_last=False)
            if is_xml:
                prolog = prolog or _find_prolog(content)
                line_offset += content.count(b"\n", 0, stop)
            byte_offset += stop
        content = content[stop:] + block
    yield Chunk(content, is_xml, prolog, byte_offset, line_offset, is_last=True)


def _is_iso_2709(head: bytes) -> bool:
    return bool(_ISO_2709_SIGNATURE.match(head))


def _find_prolog(content: bytes) -> bytes:
    starts = (match.start() for match in _XML_RECORD_START.finditer(content) if match[1])
    return content[: next(starts, 0)]


def _find_xml_boundary(content: bytes) -> int:
    """Return the offset after the last record of `content` that another follows, or 0."""
    start = len(content)
    while (start := content.rfind(b"record", 0, start)) >= 0:
        if boundary := _XML_RECORD_BOUNDARY.match(content, start):
            comment_start = content.rfind(b"<!--", 0, start)
            if comment_start < 0 or content.find(b"-->", comment_start, start) >= 0:
                return boundary.end()
            start = comment_start
    return 0
