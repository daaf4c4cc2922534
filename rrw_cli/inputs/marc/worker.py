"""Extracting rows from one chunk. A worker process does so through `run_task`.

pymarc is pure Python, so only processes use several cores. Unlike a worker of `multiprocessing`,
it does not import the caller's main module, which may be an unguarded script.
"""

import logging
import pickle
import sys
import warnings
from itertools import islice
from typing import NamedTuple

from pymarc.exceptions import BadSubfieldCodeWarning

from rrw_cli.inputs.marc.chunks import Chunk
from rrw_cli.inputs.marc.description import describe_record
from rrw_cli.inputs.marc.parsing import ChunkParser, MissingIdError, RecordError
from rrw_cli.inputs.marc.record import FieldReference, MarcRecord
from rrw_cli.inputs.marc.systems import detect_id_field, list_barcode_fields

_SAMPLE_RECORD_COUNT = 200

# pymarc logs each field with missing indicators, which do not matter here.
logging.getLogger("pymarc").addHandler(logging.NullHandler())


class Extraction(NamedTuple):
    """What to take from each record.

    Attributes:
        id_field: The field of the record's id.
        copy_fields: If there are any, a row is (copy id, record id), for each value of the first
            of them that the record has. Otherwise it is the record id and its `Description`.
        encoding: The codec of ISO 2709 records, or None for the one that each record has.
    """

    id_field: FieldReference
    copy_fields: list[FieldReference]
    encoding: str | None


class ChunkResult(NamedTuple):
    """The `rows` of the first `record_count` records, and the next one's `error` and `position`."""

    rows: list[tuple[str, ...]]
    record_count: int
    error: RecordError | None
    position: str


def detect_fields(
    chunk: Chunk, encoding: str | None
) -> tuple[FieldReference, list[FieldReference]]:
    """Return the id field and the barcode fields that the first intact records of `chunk` use."""
    sample = []
    with warnings.catch_warnings(action="ignore", category=BadSubfieldCodeWarning):
        try:
            for record in islice(ChunkParser(chunk, encoding), _SAMPLE_RECORD_COUNT):
                detect_id_field([record])  # It decodes the values, which can fail.
                sample.append(record)
        except RecordError:
            pass  # `extract_rows` reports it.
    return detect_id_field(sample), list_barcode_fields(sample)


def extract_rows(chunk: Chunk, extraction: Extraction) -> ChunkResult:
    """Return the rows of the records in `chunk`, up to the first that cannot be used."""
    parser = ChunkParser(chunk, extraction.encoding)
    rows: list[tuple[str, ...]] = []
    with warnings.catch_warnings(action="ignore", category=BadSubfieldCodeWarning):
        try:
            for record in parser:
                rows += _extract_record(record, extraction)
        except RecordError as error:
            return ChunkResult([], parser.record_count, error, parser.position)
    return ChunkResult(rows, parser.record_count, None, "")


def _extract_record(record: MarcRecord, extraction: Extraction) -> list[tuple[str, ...]]:
    record_id = record.get_value(extraction.id_field)
    if not record_id:
        raise MissingIdError(f"has no id in {extraction.id_field}")
    if not extraction.copy_fields:
        return [(record_id, *describe_record(record))]
    copy_ids = next(filter(None, map(record.get_values, extraction.copy_fields)), [])
    return [(copy_id, record_id) for copy_id in copy_ids]


def run_task() -> None:
    """Call `extract_rows` with the arguments on stdin, and write its result to stdout."""
    pickle.dump(extract_rows(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
