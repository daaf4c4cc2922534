"""The form "lines": one basket per line, as in FIMI files and the groceries of arules."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from rrw_cli import parallel
from rrw_cli.arrays.types import BoolArray
from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.formats.quoting import UNCLOSED_QUOTE_MESSAGE, CsvScanner
from rrw_cli.inputs.formats.split import LineBlock, split_cells, split_into_blocks
from rrw_cli.inputs.forms.line_checks import validate_lines
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.encoding import SAMPLE_BYTES, Utf8Buffer
from rrw_cli.inputs.parsing.item_lists import are_bracketed_lists, expand_items
from rrw_cli.inputs.parsing.separators import (
    describe_ambiguous_separator,
    find_separators,
    rank_separators,
)
from rrw_cli.items.ids import normalize_column_name
from rrw_cli.messages import Parameter

_MAX_SPACE_RATIO = 4
"""A separator is ambiguous if spaces occur on over this many times as many lines."""


def read_lines(text: Utf8Buffer, options: InputOptions) -> BasketRows:
    """Read the baskets in `text` under `options`. The id of a basket is its line number."""
    separator = "," if text.is_sheet else options.separator
    if separator in (None, ",") and _has_bracketed_lines(text, options):
        batch = _split_lines(text, "\n")
        _drop_header(batch, options)
        expand_items(batch, ",")
        _require_items(batch, options)
    else:
        separator = separator or _select_separator(text, options)
        if not options.has_header and not options.skip_cols:
            _reject_table_header(text, separator)
        batch = _split_lines(text, separator)
        select_items(batch, options)
        if separator != " " and not text.is_sheet:
            options = replace(options, line_separator=separator)
    return BasketRows(
        name=text.name,
        resolved_options=options,
        columns={},
        skipped=batch.skipped,
        baskets=batch["basket"],
        items=batch["item"],
        times=None,
    )


def select_items(batch: ColumnBatch, options: InputOptions) -> None:
    """Reduce `batch`, which has a row for each cell of each line, to the items under `options`."""
    validate_lines(batch, options)
    _drop_header(batch, options)
    if options.skip_cols:
        batch.drop_rows(_mark_leading_cells(batch["basket"], options.skip_cols), None)
    expand_items(batch, options.item_separator)
    _require_items(batch, options)


def _require_items(batch: ColumnBatch, options: InputOptions) -> None:
    """Drop empty cells, which are padding, and count only the marks for a missing value."""
    if cells.has_empty_cell(batch["item"]):
        batch.drop_rows(cells.compute_lengths(batch["item"]) == 0, None)
    batch.require_ids("item", "no item", literal_ids=options.literal_ids)


def _drop_header(batch: ColumnBatch, options: InputOptions) -> None:
    baskets = batch["basket"]
    if options.has_header and len(baskets):
        batch.drop_rows(cells.match_values(baskets, [baskets[0].as_py()]), None)


def _mark_leading_cells(baskets: pa.ChunkedArray, cell_count: int) -> BoolArray:
    """Return the mask of the first `cell_count` rows of each line, given their `baskets`."""
    if cell_count < 0:
        raise UsageError(t"{Parameter('skip_cols')} must be at least 0, not {cell_count}.")
    line_numbers = cells.convert_to_numpy(baskets.cast(pa.int64()))
    is_leading = np.ones(len(line_numbers), np.bool_)
    is_leading[cell_count:] = line_numbers[cell_count:] != line_numbers[:-cell_count]
    return is_leading


def _has_bracketed_lines(text: Utf8Buffer, options: InputOptions) -> bool:
    """Return whether each of the first lines is one list, such as `['a', 'b']`."""
    lines = text.data[:SAMPLE_BYTES].decode(errors="replace").splitlines()
    is_truncated = len(text.data) > SAMPLE_BYTES
    lines = lines[bool(options.has_header) : len(lines) - is_truncated]
    sample = [line.strip() for line in lines if line.strip()]
    return are_bracketed_lists(sample)


def _split_lines(text: Utf8Buffer, separator: str) -> ColumnBatch:
    is_quoted = separator != "\n" and _has_quoted_cell(text, separator)
    baskets, items = (_split_quoted if is_quoted else _split_unquoted)(text, separator)
    return ColumnBatch(
        {"basket": baskets, "item": items}, lambda row: (text.name, int(baskets[row].as_py()))
    )


def _select_separator(text: Utf8Buffer, options: InputOptions) -> str:
    """Split at spaces only without another separator, and after a stored one only numbers."""
    candidates = find_separators(text.data)
    if options.item_separator in candidates and len(candidates) > 1:
        candidates.remove(options.item_separator)
    if options.line_separator in candidates:
        return options.line_separator
    if candidates:
        return _detect_separator(text, candidates)
    is_numeric = re.fullmatch(rb"[0-9\s]*", text.data[:SAMPLE_BYTES])
    return " " if is_numeric else options.line_separator or " "


def _detect_separator(text: Utf8Buffer, candidates: list[str]) -> str:
    """Return the candidate that splits the most lines around the first occurrence of any."""
    start = min(text.data.find(separator.encode()) for separator in candidates)
    sample = text.data[max(0, start - SAMPLE_BYTES) : start + SAMPLE_BYTES]
    lines = re.sub(rb'"[^"\r\n]*"', b"x", sample).splitlines()
    row_widths = {
        separator: [line.count(ord(separator)) + 1 for line in lines] for separator in candidates
    }
    (best, best_count), *alternatives = rank_separators(row_widths, is_ragged=True)
    space_count = sum(b" " in line.strip() for line in lines)
    if not best_count:
        return " " if space_count else best
    ties = [separator for separator, count in alternatives if count == best_count]
    if (ties and best != "\t") or space_count > _MAX_SPACE_RATIO * best_count:
        raise InputError(describe_ambiguous_separator(best, ties[0] if ties else " "), text.name)
    for separator, _ in alternatives:
        pattern = re.compile(re.escape(separator.encode()) + rb"\S")  # Prose has a space there.
        if 2 * sum(bool(pattern.search(line)) for line in lines) > best_count:
            raise InputError(
                t"most lines have two separators, {best!r} and {separator!r}. Choose one with "
                t"{Parameter('separator')}; if both separate items, add "
                t"{Parameter('item_separator')}, and {Parameter('skip_cols')} for a leading id.",
                text.name,
            )
    return best


def _reject_table_header(text: Utf8Buffer, separator: str) -> None:
    """Raise for a table, whose basket ids would silently become items."""
    _, first_row = next(CsvScanner(separator).iterate_rows(text.data, 0), (0, [""]))
    keys = [normalize_column_name(cell) for cell in first_row]
    if find_columns_by_alias("basket", keys) and find_columns_by_alias("item", keys):
        raise text.make_error(
            0, t"this is the header of a table. Read the file with {Parameter('form', 'table')}."
        )


def _has_quoted_cell(text: Utf8Buffer, separator: str) -> bool:
    opening_quote = rb'(?<![^%b\r\n]) *"' % re.escape(separator.encode())
    return text.data.find(b'"') >= 0 and re.search(opening_quote, text.data) is not None


def _split_unquoted(text: Utf8Buffer, separator: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    blocks = split_into_blocks(text.normalize_newlines())
    results = list(parallel.map_ordered(partial(_split_block, separator), blocks))
    baskets = cells.make_string_column(chunk for chunk, _ in results)
    return baskets, cells.make_string_column(chunk for _, chunk in results)


def _split_block(separator: str, block: LineBlock) -> tuple[pa.Array, pa.Array]:
    """Return the basket id and the item id of each cell."""
    items, line_offsets = split_cells(block, separator)
    lines = np.arange(len(line_offsets) - 1, dtype=np.int32)
    basket_ids = cells.format_integers(lines + np.int64(block.first_line))
    return basket_ids.take(np.repeat(lines, np.diff(line_offsets))), items


def _split_quoted(text: Utf8Buffer, separator: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    scanner = CsvScanner(separator)
    if (quote_offset := scanner.find_unclosed_quote(text.data, 0)) is not None:
        raise text.make_error(quote_offset, UNCLOSED_QUOTE_MESSAGE)
    rows = pa.array([row for _, row in scanner.iterate_rows(text.data, 0)], pa.list_(pa.string()))
    baskets = cells.format_integer_column(rows.value_parent_indices().to_numpy() + 1)
    return baskets, cells.normalize_ids(cells.make_string_column([rows.flatten()]))
