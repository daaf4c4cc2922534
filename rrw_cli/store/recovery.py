"""Finding the current generation from the generations themselves, when the manifest is wrong."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgpack

from rrw_cli.errors import DamageError
from rrw_cli.store import codec
from rrw_cli.store.directory import Manifest, validate_format_version
from rrw_cli.store.environment import (
    CHECKSUM_BYTES,
    begin_read,
    get_file_size,
    open_environment,
    read_record,
)
from rrw_cli.store.generations import get_generation_directory, is_published, list_generations


def find_newer_commit(directory: Path, generation: int) -> Manifest | None:
    """Return the manifest of the newest published generation above `generation`, or None."""
    candidates = [
        number
        for number in list_generations(directory)
        if number > generation and is_published(get_generation_directory(directory, number))
    ]
    return _derive_first_manifest(directory, candidates)


def derive_manifest(directory: Path) -> Manifest:
    """Return the manifest of the newest published generation, or else of a pending one."""
    manifest = find_newer_commit(directory, 0)
    manifest = manifest or _derive_first_manifest(directory, list_generations(directory))
    if manifest is None:
        raise DamageError(f"{directory} has no readable generation", repairable=False)
    return manifest


def _derive_first_manifest(directory: Path, generations: Iterable[int]) -> Manifest | None:
    """Return the manifest of the first of `generations` that holds a commit, or None."""
    for generation in generations:
        path = get_generation_directory(directory, generation)
        with (
            suppress(DamageError, FileNotFoundError, NotADirectoryError),
            open_environment(path, min_file_size=1) as environment,
            begin_read(environment) as transaction,
        ):
            record = read_record(transaction, codec.METADATA_RECORD.encode(), "the metadata")
            storage = codec.decode_metadata(msgpack.unpackb(record[:-CHECKSUM_BYTES])).storage
            validate_format_version(directory, storage.format_version)
            file_size = get_file_size(path)
            return Manifest(storage.format_version, generation, storage.commit_number, file_size)
    return None
