"""Titles, links, keywords, hidden flags and attributes, as one string per id and column."""

import os
from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.arrays.primitives import encode_pairs, mark_group_starts, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, concatenate_rows, split_row_ranges
from rrw_cli.arrays.strings import (
    StringArray,
    argsort_strings,
    convert_from_arrow,
    convert_to_arrow,
    decode_strings,
    encode_strings,
    hash_strings,
    take_strings,
    view_as_numpy,
)
from rrw_cli.arrays.types import Array, Int32Array, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.ingestion.rules import factorize_columns
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_batch import format_cell
from rrw_cli.inputs.sources import Source, get_source_name
from rrw_cli.items.attributes import AUDIENCE, AUDIENCES, SINGLE_VALUE_COLUMNS
from rrw_cli.store.snapshot import Snapshot
lazy from rrw_cli.inputs.annotation_table import read_annotation_table
lazy from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR, build_vocabulary
lazy from rrw_cli.views.copies import look_up_titles

_CHUNK_ROW_COUNT = 1 << 16
_TRUE_WORDS = ("1", "true", "yes", "y", "x", "1.0")
_FALSE_WORDS = ("0", "false", "no", "n", "0.0")


class AnnotationBatch(NamedTuple):
    """The annotations of one input.

    Attributes:
        name: The name of the input.
        row_count: Its number of rows.
        hashes: The hashes of its distinct ids, ascending.
        values: For `item` and each other column that it has, one string per hash. `hidden` comes
            with `visible`.
        is_marc: Whether the input is a MARC file.
    """

    name: str
    row_count: int
    hashes: Int64Array
    values: dict[str, StringArray]
    is_marc: bool


def read_annotation_batch(
    snapshot: Snapshot,
    source: Source,
    options: InputOptions,
    keyword_separators: str,
    id_field: str | None = None,
) -> AnnotationBatch:
    """Read a table of annotations, or a MARC file.

    Args:
        snapshot: The database, whose item map applies to a table of copies.
        source: A table with the column `item` and at least one other, or MARC records.
        options: How to read it.
        keyword_separators: The characters that split a cell into keywords or attribute values.
        id_field: The MARC field of the id.
    """
    name = get_source_name(source)
    with progress.track_stage(f"reading {os.path.basename(name)}"):
        batch, is_marc, names_copies = read_annotation_table(
            source, options, id_field, has_item_map=snapshot.metadata.graph.has_item_map
        )
    if names_copies:
        titles = look_up_titles(snapshot, convert_from_arrow(batch["item"].combine_chunks()))
        batch.columns["item"] = pa.chunked_array([convert_to_arrow(titles).cast(pa.string())])
        batch.drop_rows(titles.compute_sizes() == 0, None)
    item_ids = batch.columns.pop("item")
    ids, id_indices = factorize_columns([item_ids])
    hashes = hash_strings(ids)
    order = np.argsort(hashes)
    id_indices = np.argsort(order).astype(np.int32)[id_indices]
    separators = "" if is_marc else keyword_separators
    values = {"item": take_strings(ids, order)}
    for column in list(batch.columns):
        cells = batch.columns.pop(column).combine_chunks()
        if column == "hidden":
            for flag_column, flags in _parse_booleans(cells, item_ids, name).items():
                values[flag_column] = select_last_values(flags, id_indices, len(ids))
        elif column in SINGLE_VALUE_COLUMNS:
            rows = _find_last_rows(view_as_numpy(pc.binary_length(cells)), id_indices, len(ids))
            values[column] = convert_from_arrow(cells.take(_wrap_indices(rows)))
        else:
            values[column] = _collect_values(cells, id_indices, len(ids), separators)
        del cells
        pa.default_memory_pool().release_unused()
    if AUDIENCE in values:
        _warn_unknown_audiences(values[AUDIENCE])
    return AnnotationBatch(name, len(item_ids), hashes[order], values, is_marc)


def select_last_values(cells: StringArray, id_indices: Array, id_count: int) -> StringArray:
    """Return for each id the last of its cells that is not empty, or else an empty one."""
    return cells.take_rows(_find_last_rows(cells.compute_sizes(), id_indices, id_count))


def _find_last_rows(cell_sizes: Array, id_indices: Array, id_count: int) -> Int64Array:
    nonempty_rows = np.flatnonzero(cell_sizes)
    selected_rows = np.empty(id_count, np.int64)
    selected_rows[id_indices] = np.arange(len(id_indices))
    selected_rows[id_indices[nonempty_rows]] = -1
    np.maximum.at(selected_rows, id_indices[nonempty_rows], nonempty_rows)
    return selected_rows


def _wrap_indices(indices: Array) -> pa.Array:
    """Return `indices` as an Arrow array. Unlike `pa.array`, this does not import pandas."""
    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer])


def _warn_unknown_audiences(audiences: StringArray) -> None:
    words = decode_strings(build_vocabulary(audiences).words)
    if unknown := [format_cell(word) for word in words if word.casefold() not in AUDIENCES]:
        progress.log_warning(
            f"audience has values such as {', '.join(unknown[:3])}. They are stored, but the rule "
            f"for children's titles knows only {', '.join(AUDIENCES)}."
        )


def _parse_booleans(
    cells: pa.Array, item_ids: pa.ChunkedArray, source_name: str
) -> dict[str, StringArray]:
    """Return the columns `hidden` and `visible`, with "1" where a cell says yes and no."""
    encoded = pc.dictionary_encode(cells)
    words = decode_strings(convert_from_arrow(encoded.dictionary))
    word_indices = view_as_numpy(encoded.indices)
    for index, word in enumerate(words):
        if word and word.lower() not in _TRUE_WORDS + _FALSE_WORDS:
            item_id = item_ids[int(np.argmax(word_indices == index))].as_py()
            raise InputError(f"item {item_id} has hidden = {word}. Write yes or no.", source_name)
    return {
        column: encode_strings("1" * (word.lower() in meaning) for word in words).take_rows(
            word_indices
        )
        for column, meaning in (("hidden", _TRUE_WORDS), ("visible", _FALSE_WORDS))
    }


def _collect_values(
    cells: pa.Array, id_indices: Int32Array, id_count: int, separators: str
) -> StringArray:
    """Return each id's distinct values, sorted and joined, from repeated rows and split cells."""
    offsets = compute_offsets(np.bincount(id_indices, minlength=id_count))
    rows = np.argsort(id_indices)
    chunks = []
    for start, stop in split_row_ranges(offsets, _CHUNK_ROW_COUNT):
        chunk_rows = rows[offsets[start] : offsets[stop]]
        chunk_cells = cells.take(_wrap_indices(chunk_rows))
        chunk_indices = id_indices[chunk_rows] - start
        chunks.append(_collect_chunk(chunk_cells, chunk_indices, stop - start, separators))
    return concatenate_rows(chunks)


def _collect_chunk(
    cells: pa.Array, id_indices: Int32Array, id_count: int, separators: str
) -> StringArray:
    escapes = "".join(f"\\x{{{ord(character):x}}}" for character in separators + KEYWORD_SEPARATOR)
    keyword_lists = pc.split_pattern_regex(cells, f"[{escapes}]")
    encoded = pc.dictionary_encode(pc.utf8_trim_whitespace(keyword_lists.flatten()))
    keywords = convert_from_arrow(encoded.dictionary)
    keyword_indices = view_as_numpy(encoded.indices)
    row_indices = view_as_numpy(pc.list_parent_indices(keyword_lists))
    order = argsort_strings(keywords)
    pairs = encode_pairs(id_indices[row_indices], np.argsort(order)[keyword_indices])
    pairs = sort_unique_values(pairs[keywords.compute_sizes()[keyword_indices] > 0])
    values = encoded.dictionary.take(_wrap_indices(order[pairs & 0xFFFFFFFF]))
    return _join_keywords(convert_from_arrow(values), pairs >> 32, id_count)


def _join_keywords(keywords: StringArray, id_indices: Array, id_count: int) -> StringArray:
    """Join the `keywords` of each id with `KEYWORD_SEPARATOR`. `id_indices` is ascending."""
    needs_separator = ~mark_group_starts(id_indices)
    separator_offsets = keywords.offsets[:-1][needs_separator]
    content = np.insert(keywords["byte"], separator_offsets, ord(KEYWORD_SEPARATOR))
    sizes = np.bincount(id_indices, keywords.compute_sizes() + needs_separator, id_count)
    return RaggedArray(compute_offsets(sizes.astype(np.int64)), byte=content)
