"""Parsing a chunk into records with pymarc, and checking what pymarc takes on trust."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from xml.sax import SAXParseException, make_parser
from xml.sax.handler import feature_namespaces

import pymarc
from pymarc.exceptions import PymarcException

from rrw_cli.inputs.marc.chunks import RECORD_TERMINATOR, Chunk
from rrw_cli.inputs.marc.record import MarcRecord

_LEADER_BYTES = 24
_FIELD_TERMINATOR = b"\x1e"
_MARC8_ESCAPE = b"\x1b"
_PADDING = b"\0\t\n\r \x1a\xef\xbb\xbf"
"""What editors and transfers put between records: blanks, an end-of-file mark and a BOM."""
_DIRECTORY_ENTRY = re.compile(rb"(?s)...(....)(.....)")
_XML_BLOCK_BYTES = 1 << 16
"""The bytes to parse at once, which bounds the number of records in memory."""


class RecordError(Exception):
    """The current record cannot be used. The argument is the fault, as a predicate."""


class EncodingError(RecordError):
    """The text of the current record cannot be decoded."""


class MissingIdError(RecordError):
    """The current record lacks the id field."""


class _LineRecordingHandler(pymarc.XmlHandler):
    """Collects in `records` each record that has fields, with the line on which it ends."""

    def __init__(self, parser: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._parser = parser

    def process_record(self, record: pymarc.Record) -> None:
        if record.fields:
            self.records.append((record, self._parser.getLineNumber()))


class ChunkParser:
    """Iterates over the bibliographic records of `chunk`, and tracks the current position.

    Args:
        chunk: The records.
        encoding: The codec of ISO 2709 records, or None for the one that each record has.

    Attributes:
        record_count: The number of records of any kind before the current one.
        position: The byte offset or the line of the current record, for a message.
    """

    def __init__(self, chunk: Chunk, encoding: str | None) -> None:
        self._chunk = chunk
        self._encoding = encoding
        self.record_count = 0
        self.position = ""

    def __iter__(self) -> Iterator[MarcRecord]:
        for record in self._parse_xml() if self._chunk.is_xml else self._parse_iso_2709():
            if record.is_bibliographic:
                yield record
            self.record_count += 1

    def _parse_iso_2709(self) -> Iterator[MarcRecord]:
        *contents, remainder = self._chunk.content.split(RECORD_TERMINATOR)
        stop = self._chunk.byte_offset
        for padded_content in contents:
            stop += len(padded_content) + 1
            if content := padded_content.lstrip(_PADDING):
                self.position = f"byte {stop - len(content) - 1:,}"
                yield _parse_record(content + RECORD_TERMINATOR, self._encoding)
        if remainder.strip(_PADDING):
            self.position = f"byte {stop:,}"
            raise RecordError("is truncated")

    def _parse_xml(self) -> Iterator[MarcRecord]:
        parser: Any = make_parser()
        handler = _LineRecordingHandler(parser)
        parser.setContentHandler(handler)
        parser.setFeature(feature_namespaces, True)
        content = self._chunk.prolog + self._chunk.content
        line_offset = self._chunk.line_offset - self._chunk.prolog.count(b"\n")
        for start in range(0, len(content), _XML_BLOCK_BYTES):
            stop = start + _XML_BLOCK_BYTES
            is_final = self._chunk.is_last and stop >= len(content)
            fault = _feed_parser(parser, content[start:stop], is_final=is_final)
            for record, line_number in handler.records:
                self.position = f"line {line_offset + line_number:,}"
                yield MarcRecord(record, str)
            handler.records.clear()
            if fault:
                self.position = f"line {line_offset + parser.getLineNumber():,}"
                raise RecordError(fault)


def _feed_parser(parser: Any, block: bytes, *, is_final: bool) -> str | None:
    """Parse `block`, which ends the document if `is_final`, and return the fault if it has one."""
    try:
        parser.feed(block, is_final)
        if not is_final:
            parser.flush()
    except SAXParseException as error:
        return f"is not well-formed XML ({error.getMessage()})"
    except KeyError:
        return "has a field without its tag or a subfield without its code"
    except PymarcException:
        return f"has a leader that is not {_LEADER_BYTES} characters long"
    except LookupError, ValueError:
        return "is XML in an encoding that cannot be read"
    return None


def _parse_record(content: bytes, encoding: str | None) -> MarcRecord:
    """Return the ISO 2709 record in `content`, which includes its terminator."""
    if not content[:5].isdigit() or int(content[:5]) != len(content):
        stated_length = content[:5].decode("latin-1")
        raise RecordError(f"has {len(content):,} bytes, but its leader says {stated_length!r}")
    try:
        is_aligned = _has_aligned_fields(content)
        record = MarcRecord(pymarc.Record(content, to_unicode=False), str)
    except PymarcException, ValueError, IndexError:
        is_aligned = False
    if not is_aligned:
        raise RecordError("has a directory that does not match its fields")
    record.decode_value = _select_decoder(content, record, encoding)
    return record


def _has_aligned_fields(content: bytes) -> bool:
    """Return whether each field that the directory of `content` lists ends at a terminator."""
    directory_end = int(content[12:17]) - 1
    return all(
        content.find(_FIELD_TERMINATOR, directory_end + int(start) + 1)
        == directory_end + int(start) + int(length)
        for length, start in _DIRECTORY_ENTRY.findall(content, _LEADER_BYTES, directory_end)
    )


def _select_decoder(
    content: bytes, record: MarcRecord, encoding: str | None
) -> Callable[[bytes], str]:
    """Return the decoder for the values of `record`, whose bytes are `content`.

    Many systems write UTF-8 without declaring it, and text in MARC-8 is hardly ever valid UTF-8.
    """
    can_be_marc8 = not encoding and record.leader[9] != "a" and not record.is_unimarc
    if can_be_marc8 and _MARC8_ESCAPE in content:
        return _decode_marc8
    try:
        content.decode(encoding or "utf-8")
    except UnicodeError:
        if can_be_marc8:
            return _decode_marc8
        raise EncodingError(f"is not valid {encoding or 'UTF-8'}") from None
    return partial(str, encoding=encoding or "utf-8", errors="replace")


def _decode_marc8(value: bytes) -> str:
    if value.isascii() and _MARC8_ESCAPE not in value:
        return value.decode()
    try:
        return pymarc.marc8_to_unicode(value, hide_utf8_warnings=True)
    except UnicodeError:
        raise EncodingError("is not valid MARC-8") from None
