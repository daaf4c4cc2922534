"""The form "vectors": points in a table or an array, as edges to their nearest neighbours."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.arrays.types import Array, Float64Array, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import EdgeRows
from rrw_cli.inputs.forms.neighbours import find_nearest_pairs
from rrw_cli.inputs.options import NO_COLUMN, InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.header import NO_HEADER_ROW, Header
from rrw_cli.inputs.parsing.numbers import is_number, parse_numbers, select_number_type
from rrw_cli.inputs.parsing.table import NESTED_CELL, ColumnSelection, TableSource
from rrw_cli.messages import Parameter

DEFAULT_NEIGHBOURS = 15
_MAX_COORDINATE = 1e100
_ID_COLUMN_NAMES = ("", "id", "name", "label", "word")
_LABEL_NAME = (
    r"(?:true|gold|groundtruth|pred|predicted)?"
    r"(?:\w*labels?|class(?:es)?|target|cluster|category|group|species)(?:id|name|no|number)?"
    r"|y(?:true|pred)|id|index|unnamed\d+|name|title"
)
"""The normalized names of columns that describe a point rather than locate it."""
_MAX_LISTED_COLUMNS = 8


def read_vector_array(name: str, points: Array, options: InputOptions) -> EdgeRows:
    """Join the points of an array. The id of a point is its 0-based index.

    Args:
        name: The name of the input in messages.
        points: The coordinates, of shape (point_count, dimension_count).
        options: Its `neighbours` and `metric` apply.
    """
    if points.ndim != 2 or points.dtype.kind not in "biuf" or not points.shape[1]:
        actual = f"{points.dtype} in the shape {points.shape}"
        raise InputError(f"vectors need one row of numbers per point, not {actual}.", name)
    ids = cells.format_integer_column(np.arange(len(points)))
    batch = ColumnBatch({"item": ids}, lambda row: (f"{name}, index {row}", None))
    return _build_knn_edges(name, batch, np.asarray(points, np.float64), options)


def read_vectors(table: TableSource, options: InputOptions) -> EdgeRows:
    """Read `table` under `options`. One column may hold the ids, and others the coordinates."""
    header = _find_header(table, options)
    id_index = _find_id_column(header)
    indices = _find_coordinate_columns(header, id_index)
    coordinate_columns = {f"column {index + 1}": index for index in indices}
    if not coordinate_columns:
        raise header.make_error(t"there is no column of numbers. Check {Parameter('separator')}.")
    numeric_types = dict.fromkeys(coordinate_columns, select_number_type(table.separator))
    id_columns = {} if id_index is None else {"item": id_index}
    batch = table.read_columns(
        ColumnSelection(
            header.row + 1, header.width, coordinate_columns | id_columns, numeric_types
        )
    )
    if id_index is None:
        row_count = len(batch[next(iter(coordinate_columns))])
        batch.columns["item"] = cells.format_integer_column(np.arange(row_count))
    batch.require_ids("item", "no item", literal_ids=options.literal_ids)
    points = np.column_stack(
        [_parse_coordinates(batch, role, table.separator) for role in coordinate_columns]
    )
    edges = _build_knn_edges(table.name, batch, points, options)
    labels = header.get_labels(id_columns) | {"coordinates": _format_labels(header, indices)}
    return replace(edges, columns=labels)


def _find_coordinate_columns(header: Header, id_index: int | None) -> list[int]:
    """Return the columns in `vector_cols`, or else all with values that are not named as labels."""
    if references := header.options.vector_cols:
        indices = [_find_vector_column(header, reference) for reference in references]
        if id_index in indices or len(set(indices)) < len(indices):
            raise header.make_error(
                t"{Parameter('vector_cols')} names a column twice, or the column of ids."
            )
        return indices
    indices = [
        index
        for index in range(header.width)
        if index != id_index and (header.sample_column(index) or not header.data_rows)
    ]
    label_indices = [
        index
        for index in indices
        if header.is_present and re.fullmatch(_LABEL_NAME, header.keys[index] or "index")
    ]
    if label_indices:
        progress.log_info(
            t"{header.table.name}: not used as coordinates: "
            t"{_format_labels(header, label_indices)}. {Parameter('vector_cols')} overrides this."
        )
    indices = sorted(set(indices) - set(label_indices))
    for index in indices:
        _reject_text_column(header, index)
    return indices


def _reject_text_column(header: Header, index: int) -> None:
    sample = header.sample_column(index)
    if sample and not any(cell == NESTED_CELL or is_number(cell) for cell in sample):
        raise header.make_error(
            t"{format_cell(header.get_label(index))} holds text such as {format_cell(sample[0])}, "
            t"which is not a number. List the coordinates with {Parameter('vector_cols')}."
        )


def _find_vector_column(header: Header, reference: str) -> int:
    index = header.find_column("coordinate", reference.strip())
    if index is None:
        raise header.make_error(
            t"there is no column {reference!r} among "
            t"{_format_labels(header, list(range(header.width)))}. "
            t"Give {Parameter('vector_cols')} names or numbers."
        )
    return index


def _format_labels(header: Header, indices: list[int]) -> str:
    labels = [header.get_label(index) for index in indices]
    if len(labels) > _MAX_LISTED_COLUMNS:
        return f"{labels[0]} to {labels[-1]} ({len(labels):,} columns)"
    return ", ".join(labels)


def _find_header(table: TableSource, options: InputOptions) -> Header:
    header = Header(table, table.find_first_full_row(), options)
    has_header = _is_header(header) if options.has_header is None else options.has_header
    return (
        header if has_header or table.separator is None else Header(table, NO_HEADER_ROW, options)
    )


def _is_header(header: Header) -> bool:
    """A header has words above the numbers, or numbers the columns from 0 as pandas does."""
    coordinate_names = [name for name in header.names[1:] if name]
    if coordinate_names and not any(map(is_number, header.names)):
        return True
    if header.width >= 3 and _is_range(list(header.names)):
        return True
    if len(coordinate_names) > 1 and _is_range(coordinate_names):
        return header.keys[0] in _ID_COLUMN_NAMES or bool(header.match_columns("item", None))
    return False


def _is_range(names: list[str]) -> bool:
    return names == list(map(str, range(len(names))))


def _find_id_column(header: Header) -> int | None:
    """Return the index of the id column, or None if the rows are to be numbered."""
    item_col = header.options.item_col
    if item_col is not None:
        return None if item_col == NO_COLUMN else header.require_column("item", item_col)
    if (index := header.find_column("item", None)) is not None:
        return index
    for name in _ID_COLUMN_NAMES:
        sample = header.sample_column(header.keys.index(name)) if name in header.keys else []
        if sample and not (name == "label" and _has_duplicates(sample)):
            return header.keys.index(name)
    first_column = header.sample_column(0)
    references = header.options.vector_cols or ()
    if 0 in (_find_vector_column(header, reference) for reference in references):
        return None
    if header.keys and re.fullmatch(_LABEL_NAME, header.keys[0]):
        return None if _has_duplicates(first_column) else 0
    if not all(map(is_number, first_column)):
        return None if first_column[0] == NESTED_CELL else 0
    if not all(map(str.isdigit, first_column)):
        return None
    has_only_integers = all(cell.lstrip("-").isdigit() for row in header.data_rows for cell in row)
    if references or (not header.is_present and not has_only_integers):
        return 0
    raise header.make_error(
        t"the first column may hold ids or a coordinate. Give {Parameter('item_col', '1')}, or "
        t"an empty {Parameter('item_col')} to number the rows from 0."
    )


def _has_duplicates(sample: list[str]) -> bool:
    return len(set(sample)) < len(sample)


def _parse_coordinates(batch: ColumnBatch, role: str, separator: str | None) -> Float64Array:
    """Parse a column of numbers, or a column of lists, which is how embeddings are often saved."""
    column = batch[role]
    if not pa.types.is_list(column.type):
        return parse_numbers(batch, role, f"value in {role},", separator)
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    dimension_count = max(1, int(lengths[0])) if len(lengths) else 1
    batch.reject_rows(
        "item",
        lengths != dimension_count,
        lambda item: f"the vector of {item} does not have {dimension_count} numbers.",
    )
    return cells.convert_to_numpy(pc.list_flatten(column)).reshape(-1, dimension_count)


def _build_knn_edges(
    name: str, batch: ColumnBatch, points: Float64Array, options: InputOptions
) -> EdgeRows:
    """Sort the points by id, so that neither ties nor rounding depend on the order of rows."""
    neighbour_count = options.neighbours or DEFAULT_NEIGHBOURS
    metric = options.metric or "cosine"
    is_distance = metric == "euclidean"
    order = pc.sort_indices(batch["item"]).to_numpy().astype(np.int64)
    ids = batch["item"].take(order).combine_chunks()
    duplicate_rows = order[1:][cells.convert_to_mask(pc.equal(ids[1:], ids[:-1]))]
    _validate_points(batch, points, metric, duplicate_rows)
    first, second, weights = find_nearest_pairs(points[order], neighbour_count, metric)
    is_edge = (weights > 0) | is_distance
    skipped_count = int(np.count_nonzero(~is_edge))
    if skipped_count:
        first, second, weights = first[is_edge], second[is_edge], weights[is_edge]
    return EdgeRows(
        name=name,
        resolved_options=replace(
            options, neighbours=neighbour_count, metric=metric, distance=is_distance
        ),
        columns={},
        skipped=batch.skipped | ({"cosine not positive": skipped_count} if skipped_count else {}),
        a=cells.take_strings(ids, first),
        b=cells.take_strings(ids, second),
        weights=weights,
        locate_row=lambda pair: batch.locate_row(int(order[first[pair]])),
        input_row_count=len(points),
        planar_points=(ids, points[order]) if points.shape[1] == 2 else None,
    )


def _validate_points(
    batch: ColumnBatch, points: Float64Array, metric: str, duplicate_rows: Int64Array
) -> None:
    batch.reject_rows(
        "item",
        np.isin(np.arange(len(points)), duplicate_rows),
        lambda item: f"{item} has a second vector here. Keep one of them.",
    )
    batch.reject_rows(
        "item",
        ~(np.abs(points) < _MAX_COORDINATE).all(axis=1),
        lambda item: (
            f"the vector of {item} has a value that is missing, not finite or beyond "
            f"{_MAX_COORDINATE}. Correct it or remove the row."
        ),
    )
    if metric == "cosine":
        batch.reject_rows(
            "item",
            ~points.any(axis=1),
            lambda item: (
                t"the vector of {item} is zero and has no cosine. Remove it or use "
                t"{Parameter('metric', 'euclidean')}."
            ),
        )
