"""The form "raw" of Franke (2007): lines of `id := {count}`, terminated by `ID := {item}`."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rrw_cli import parallel
from rrw_cli.arrays.types import Int64Array
from rrw_cli.inputs.batches import EdgeRows
from rrw_cli.inputs.formats.detection import decode_text
from rrw_cli.inputs.formats.split import LineBlock, count_lines, split_cells, split_into_blocks
from rrw_cli.inputs.forms.edges import make_edge_rows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.encoding import log_windows_1252
from rrw_cli.inputs.parsing.source import ByteBuffer, list_files, read_source

_ASSIGNMENT_PATTERN = r"^(?P<left>.+?):=\s*\{(?P<right>.*\S.*)\}$"
_OPERATOR = b" := "


def read_raw_directory(directory: str, options: InputOptions) -> EdgeRows:
    """Read all files below `directory` as one input, under `options`."""
    files = ((path, read_source(path)) for path in list_files(directory))
    return read_raw(directory, files, options)


def read_raw(name: str, files: Iterable[tuple[str, ByteBuffer]], options: InputOptions) -> EdgeRows:
    """Read raw baskets as edges from the item of each `ID` line to the items above it.

    Args:
        name: The name of the whole input.
        files: The name and content of each file, which may hold several baskets.
        options: How to read the files.
    """
    batch, file_ends = _read_assignments(files, options)
    is_terminator = cells.match_values(batch["b"], ["ID"])
    terminator_rows = np.flatnonzero(is_terminator)
    unterminated_ends = file_ends[~np.isin(file_ends - 1, [-1, *terminator_rows])]
    if len(unterminated_ends):
        raise batch.make_error(
            unterminated_ends[0] - 1,
            "no line `ID := {item}` follows to name the item of this basket. "
            "Is the file truncated?",
        )
    source_items = batch["weight"].take(terminator_rows).combine_chunks()
    basket_sizes = np.diff(terminator_rows, prepend=-1) - 1
    batch.drop_rows(is_terminator, None)
    basket_indices = np.repeat(np.arange(len(source_items)), basket_sizes)
    batch.columns["a"] = cells.take_strings(source_items, basket_indices)
    del basket_indices
    return make_edge_rows(name, batch, options)


def _read_assignments(
    files: Iterable[tuple[str, ByteBuffer]], options: InputOptions
) -> tuple[ColumnBatch, Int64Array]:
    """Return both sides of every line as `b` and `weight`, and the end row of each file."""
    names = []
    texts = []
    has_windows_1252 = False
    for name, data in files:
        names.append(name)
        decoded = decode_text(name, data, options)
        if decoded.has_windows_1252 and not has_windows_1252:
            log_windows_1252(name)
            has_windows_1252 = True
        texts.append(_ensure_final_newline(decoded.normalize_newlines()))
    file_ends = np.cumsum([count_lines(text) for text in texts], dtype=np.int64)

    def locate_row(row: int) -> tuple[str, int]:
        file_index = int(np.searchsorted(file_ends, row, side="right"))
        file_start = int(file_ends[file_index - 1]) if file_index else 0
        return names[file_index], row - file_start + 1

    blocks = split_into_blocks(texts[0] if len(texts) == 1 else b"".join(texts))
    results = list(parallel.map_ordered(_split_assignments, blocks))
    columns = {
        "b": cells.make_string_column(left for left, _ in results),
        "weight": cells.make_string_column(right for _, right in results),
    }
    batch = ColumnBatch(columns, locate_row)
    if not cells.has_empty_cell(batch["weight"]):
        return batch, file_ends
    is_blank = cells.compute_lengths(batch["b"]) == 0
    batch.reject_rows(
        "b",
        (cells.compute_lengths(batch["weight"]) == 0) & ~is_blank,
        lambda cell: f"{cell} is not of the form `id := {{count}}`. Correct or remove it.",
    )
    batch.drop_rows(is_blank, None)
    return batch, np.cumsum(~is_blank)[file_ends - 1]


def _ensure_final_newline(data: ByteBuffer) -> ByteBuffer:
    return data if data[-1:] == b"\n" else bytes(data) + b"\n"


def _split_assignments(block: LineBlock) -> tuple[pa.Array, pa.Array]:
    """Return both sides of each line. Both are empty if it is blank, the right if malformed."""
    sides = _split_canonical_assignments(np.frombuffer(block.data, np.uint8))
    if sides is None:
        lines, _ = split_cells(block, "\n")
        left, right = pc.extract_regex(lines, _ASSIGNMENT_PATTERN).flatten()
        sides = (pc.coalesce(left, lines), right.fill_null(""))
    return cells.normalize_chunk(sides[0]), cells.normalize_chunk(sides[1])


def _split_canonical_assignments(data: NDArray[np.uint8]) -> tuple[pa.Array, pa.Array] | None:
    """Split by position if every line is spaced exactly as `id := {count}`, else return None."""
    line_ends = np.flatnonzero(data == ord("\n"))
    braces = np.flatnonzero(data == ord("{"))
    if len(braces) != len(line_ends):
        return None
    # Each line has four tokens: the id, ` := {`, the count, and `}` with the line feed.
    offsets = np.zeros(4 * len(line_ends) + 1, np.int32)
    offsets[1::4] = braces - len(_OPERATOR)
    offsets[2::4] = braces + 1
    offsets[3::4] = line_ends - 1
    offsets[4::4] = line_ends + 1
    if (offsets[1:] <= offsets[:-1]).any() or (data[line_ends - 1] != ord("}")).any():
        return None
    unaligned_words = np.ndarray(len(data) - 3, "<u4", data, strides=1)
    if (unaligned_words[braces - len(_OPERATOR)] != int.from_bytes(_OPERATOR, "little")).any():
        return None
    tokens = cells.make_string_array(offsets, data)
    id_indices = np.arange(0, len(tokens), 4)
    return tokens.take(id_indices), tokens.take(id_indices + 2)
