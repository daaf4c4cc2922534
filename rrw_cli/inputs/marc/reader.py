"""Reading the descriptions or the holdings of a MARC file, in bounded memory and on all cores."""

import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import pyarrow as pa

from rrw_cli import parallel, progress
from rrw_cli.errors import InputError, RrwError, UsageError
from rrw_cli.inputs.marc.chunks import Chunk, split_chunks
from rrw_cli.inputs.marc.description import Description
from rrw_cli.inputs.marc.files import MarcFile
from rrw_cli.inputs.marc.parsing import EncodingError, MissingIdError
from rrw_cli.inputs.marc.record import parse_field_reference
from rrw_cli.inputs.marc.worker import ChunkResult, Extraction, detect_fields, extract_rows
from rrw_cli.messages import Message, Parameter
from rrw_cli.resources import is_memory_error_message

_WORKER_PROGRAM = "from rrw_cli.inputs.marc.worker import run_task; run_task()"


def read_descriptions(
    file: MarcFile, id_field: str | None = None, encoding: str | None = None
) -> pa.Table:
    """Return a row for each bibliographic record: its id as `item`, and its `Description`.

    Args:
        file: The records.
        id_field: The field of the id, such as `999$c`. By default it is that of the system.
        encoding: The codec of ISO 2709 records that are neither UTF-8 nor MARC-8.
    """
    names = ["item", *Description._fields]
    batches = [
        pa.record_batch([pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)], names)
        for rows in _iterate_rows(file, id_field, encoding, is_holdings=False)
        if rows
    ]
    if not batches:
        message = "it holds no bibliographic MARC record. Export the catalogue's titles."
        raise InputError(message, file.name)
    return pa.Table.from_batches(batches)


def iterate_holdings(
    file: MarcFile,
    id_field: str | None = None,
    copy_field: str | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[str, str]]:
    """Yield the normalized (copy id, title id) of each copy that a record of `file` lists.

    Args:
        file: The records.
        id_field: The field of the title id, such as `999$c`. By default it is that of the system.
        copy_field: The field of the copy id, such as `952$9`. By default it is the barcode.
        encoding: The codec of ISO 2709 records that are neither UTF-8 nor MARC-8.
    """
    for rows in _iterate_rows(file, id_field, encoding, copy_field, is_holdings=True):
        yield from rows  # type: ignore[misc]


def _iterate_rows(
    file: MarcFile,
    id_field: str | None,
    encoding: str | None,
    copy_field: str | None = None,
    *,
    is_holdings: bool,
) -> Iterator[list[tuple[str, ...]]]:
    """Yield the rows of each chunk of `file`, and raise at the first record that is unusable."""
    _validate_encoding(encoding)
    stage = progress.get_active_stage()
    with file.open_streams() as (stored_file, stream):
        chunks = split_chunks(stream.read)
        first_chunk = next(chunks)
        id_reference, copy_references = detect_fields(first_chunk, encoding)
        if id_field is not None:
            id_reference = parse_field_reference(id_field, "id_field")
        if copy_field is not None:
            copy_references = [parse_field_reference(copy_field, "copy_field")]
        extraction = Extraction(id_reference, copy_references if is_holdings else [], encoding)
        worker_count = 1 if first_chunk.is_last else parallel.get_thread_count()
        record_count = 0
        for result in _process_chunks(chain([first_chunk], chunks), extraction, worker_count):
            record_count += result.record_count
            if result.error:
                location = f"{file.name}, record {record_count + 1:,} ({result.position})"
                raise InputError(_describe_error(result.error), location)
            stage.completed_count = stored_file.tell()
            stage.total_count = file.get_size()
            yield result.rows
    noun = "record" if record_count == 1 else "records"
    progress.log_info(f"{file.name}: {record_count:,} MARC {noun}, with ids from {id_reference}.")


def _process_chunks(
    chunks: Iterable[Chunk], extraction: Extraction, worker_count: int
) -> Iterator[ChunkResult]:
    if worker_count == 1:
        yield from (extract_rows(chunk, extraction) for chunk in chunks)
    else:
        with parallel.open_pool(worker_count) as pool:
            run_worker = partial(_run_worker, extraction=extraction)
            yield from pool.map(run_worker, chunks, buffersize=worker_count + 1)


def _run_worker(chunk: Chunk, extraction: Extraction) -> ChunkResult:
    """Call `extract_rows` in a new process, which cannot outlive its parent by more than that."""
    command = [sys.executable, "-P", "-c", _WORKER_PROGRAM]
    task = pickle.dumps((chunk, extraction))
    process = subprocess.run(command, input=task, capture_output=True, check=False)
    if process.returncode:
        stderr = process.stderr.decode(errors="replace")
        if is_memory_error_message(stderr):
            raise MemoryError
        details = "".join(f": {line}" for line in stderr.splitlines()[-1:])
        raise RrwError(
            f"a process that reads MARC records ended with code {process.returncode}{details}. "
            "Check the free memory and the installation, and try again."
        )
    result: ChunkResult = pickle.loads(process.stdout)
    return result


def _validate_encoding(encoding: str | None) -> None:
    try:
        b"a".decode(encoding or "utf-8", "replace")
    except LookupError, ValueError:
        raise UsageError(
            t"{Parameter('encoding', encoding)} is unknown. Give a codec such as latin-1."
        ) from None


def _describe_error(error: Exception) -> Message:
    if isinstance(error, MissingIdError):
        return t"it {error}. Correct the record, or name the field with {Parameter('id_field')}."
    if isinstance(error, EncodingError):
        return t"it {error}. Export it as UTF-8, or name the codec with {Parameter('encoding')}."
    return f"it {error}. Export the file again, or correct that record."
