"""Recognizing a MARC input, and opening it as a stream."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, NamedTuple

from rrw_cli.inputs.marc.chunks import SIGNATURE_BYTES, has_marc_signature
from rrw_cli.inputs.parsing.source import ByteBuffer, open_decompressed, read_source
from rrw_cli.inputs.sources import STANDARD_INPUT, get_source_name


class MarcFile(NamedTuple):
    """An input of MARC records.

    Attributes:
        path: Its path.
        content: The bytes of a pipe or zip archive. Any other file is streamed, and has None.
    """

    path: str
    content: ByteBuffer | None = None

    @property
    def name(self) -> str:
        """The name of the input in messages."""
        return get_source_name(self.path)

    def get_size(self) -> int:
        """Return the number of bytes of the file, as it is stored."""
        return os.path.getsize(self.path) if self.content is None else len(self.content)

    @contextmanager
    def open_streams(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Open the file, whose offset tells the progress, and the stream that decompresses it."""
        with (
            open(self.path, "rb") if self.content is None else BytesIO(self.content) as file,
            open_decompressed(file, self.name) as stream,
        ):
            yield file, stream


def open_marc_or_read(path: str) -> MarcFile | ByteBuffer:
    """Return the input at `path` as a `MarcFile` if it is one, and otherwise as `read_source` does.

    A pipe can be read only once, so detection and reading are one step.
    """
    if path != STANDARD_INPUT and os.path.isfile(path) and os.access(path, os.R_OK):
        with MarcFile(path).open_streams() as (_, stream):
            if has_marc_signature(stream.read(SIGNATURE_BYTES)):
                return MarcFile(path)
    content = read_source(path)
    return MarcFile(path, content) if has_marc_signature(content[:SIGNATURE_BYTES]) else content
