"""Selecting the columns of a table of baskets, and refusing a guess that is probably wrong."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from rrw_cli.errors import UsageError
from rrw_cli.inputs.options import NO_COLUMN, InputOptions
from rrw_cli.inputs.parsing.column_batch import format_cell
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.item_lists import are_bracketed_lists
from rrw_cli.inputs.parsing.known_exports import find_export
from rrw_cli.inputs.parsing.table import NESTED_CELL
from rrw_cli.messages import Parameter

_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}")


def find_columns(header: Header, times: bool | None) -> dict[str, int]:
    """Return the indices of `basket`, `item` and any of `time`, `time of day` and `person`.

    Args:
        header: The header of the table, with the options.
        times: True requires a time column, False ignores it, and None selects it if it exists.
    """
    column_indices = _find_id_columns(header)
    if is_basket_guessed(header):
        _reject_position_column(header, column_indices)
    if header.options.item_col is None:
        _reject_line_number_items(header, column_indices)
    _reject_bracketed_items(header, column_indices["item"])
    column_indices |= _find_time_columns(header, column_indices, times)
    if not is_pair_list(header, column_indices):
        column_indices |= _find_person_column(header, column_indices)
    return column_indices


def is_basket_guessed(header: Header) -> bool:
    """Return whether neither an option nor a known export determines the basket column."""
    return header.options.basket_col is None and find_export(header.keys) is None


def is_pair_list(header: Header, column_indices: Mapping[str, int]) -> bool:
    """Detect a list of pairs, such as a retraction, which lacks the build's other columns."""
    options = header.options
    has_only_ids = header.width == 2 and len(column_indices) == 2
    is_narrower_than_build = len(options.header or ()) > 2
    is_other_schema = header.keys == ["basket", "item"] or bool(options.time_col)
    return has_only_ids and is_narrower_than_build and is_other_schema


def resolve_columns(header: Header, column_indices: Mapping[str, int]) -> InputOptions:
    """Return the options of `header` with the columns in `column_indices`, for later inputs."""
    options = header.options
    requested = {
        "basket": options.basket_col,
        "item": options.item_col,
        "time": options.time_col,
        "person": options.person_col,
    }
    selected = {role: index for role, index in column_indices.items() if role in requested}
    resolved = header.resolve_options(requested, selected)
    if "person" in selected and options.person_col is None:
        resolved = replace(resolved, is_person_optional=True)
    if "time of day" in column_indices:
        resolved = replace(resolved, has_time_of_day=True)
    return resolved


def _find_id_columns(header: Header) -> dict[str, int]:
    """Find the basket and item columns. Two unnamed columns are taken in that order."""
    options = header.options
    is_unnamed_pair = not any(header.names) and header.width == 2
    basket = header.require_column(
        "basket", options.basket_col or ("1" if is_unnamed_pair else None)
    )
    item = header.require_column("item", options.item_col or ("2" if is_unnamed_pair else None))
    if basket == item:
        raise header.make_error(
            t"basket and item are the same column. "
            t"Check {Parameter('basket_col')} and {Parameter('item_col')}."
        )
    return {"basket": basket, "item": item}


def _reject_position_column(header: Header, id_columns: Mapping[str, int]) -> None:
    """Raise if the basket column, such as `order`, numbers the rows within another column."""
    basket = id_columns["basket"]
    rows = _list_full_rows(header)
    if not rows or rows[0][basket] not in ("0", "1") or "basket" in header.keys:
        return
    for index in sorted(set(range(header.width)) - set(id_columns.values())):
        groups = [list(group) for _, group in groupby(rows, itemgetter(index))]
        has_several_items = any(
            len({row[id_columns["item"]] for row in group}) > 1 for group in groups
        )
        if _is_position_column(groups, basket) and has_several_items:
            raise header.make_error(
                t"{format_cell(header.get_label(basket))} numbers the rows within each "
                t"{format_cell(header.get_label(index))}, so either could be the basket. "
                t"Give {Parameter('basket_col')} a name or number."
            )


def _reject_line_number_items(header: Header, id_columns: Mapping[str, int]) -> None:
    """Raise if the item column numbers the rows of each basket, and another could be the item."""
    item = id_columns["item"]
    other_keys = ["" if index == item else key for index, key in enumerate(header.keys)]
    alternatives = find_columns_by_alias("item", other_keys)
    if not alternatives:
        return
    rows = _list_full_rows(header)
    groups = [list(group) for _, group in groupby(rows, itemgetter(id_columns["basket"]))]
    id_pairs = {(row[item], row[alternatives[0]]) for row in rows}
    if _is_position_column(groups, item) and len(id_pairs) > len(dict(id_pairs)):
        raise header.make_error(
            t"{format_cell(header.get_label(item))} numbers the rows within each basket, so "
            t"{format_cell(header.get_label(alternatives[0]))} could be the item. "
            t"Give {Parameter('item_col')} a name or number."
        )


def _list_full_rows(header: Header) -> list[list[str]]:
    return [row for row in header.data_rows if len(row) == header.width]


def _is_position_column(groups: Sequence[Sequence[Sequence[str]]], index: int) -> bool:
    """Return whether the column `index` counts from 0, or from 1, in each of several `groups`."""
    return len(groups) > 1 and any(
        all(
            row[index] == str(position)
            for group in groups
            for position, row in enumerate(group, first_position)
        )
        for first_position in (0, 1)
    )


def _reject_bracketed_items(header: Header, index: int) -> None:
    options = header.options
    sample = header.sample_column(index)
    if not (options.item_separator or options.literal_ids) and are_bracketed_lists(sample):
        raise header.make_error(
            t"the item column holds lists in brackets, such as {format_cell(sample[0])}. Split "
            t"them with {Parameter('item_separator', ',')}, or keep them with "
            t"{Parameter('literal_ids', True)}."
        )


def _find_time_columns(
    header: Header, id_columns: Mapping[str, int], times: bool | None
) -> dict[str, int]:
    """Return the indices of `time` and, if that holds only the date, of `time of day`."""
    options = header.options
    time_col = options.time_col
    if times and time_col == NO_COLUMN:
        raise UsageError(
            t"the database keeps times, so it cannot take an input with "
            t"{Parameter('time_col', NO_COLUMN)}"
        )
    if times is False or time_col == NO_COLUMN:
        return {}
    if time_col is None or options.has_time_of_day:
        split_columns = _find_date_and_time_of_day(header)
        if split_columns and (
            time_col is None or header.find_column("time", time_col) in split_columns.values()
        ):
            return split_columns
    if options.is_time_optional and time_col and header.find_column("time", time_col) is None:
        time_col = None
    if times or time_col:
        return {"time": header.require_column("time", time_col)}
    index = header.find_column("time", None)
    return {} if index is None or index in id_columns.values() else {"time": index}


def _find_date_and_time_of_day(header: Header) -> dict[str, int]:
    """Find a pair such as `Date` and `Time`, or `Loan Date` and `Loan Time`."""
    keys = header.keys
    time_of_day_indices = {
        key: index
        for index, key in enumerate(keys)
        if key.endswith("time") and all(map(_TIME_OF_DAY.match, header.sample_column(index)))
    }
    dates = find_columns_by_alias(
        "time", ["" if key in time_of_day_indices else key for key in keys]
    )
    if len(dates) == 1:
        for key in (keys[dates[0]].replace("date", "time"), "time"):
            if key in time_of_day_indices:
                return {"time": dates[0], "time of day": time_of_day_indices[key]}
    return {}


def _find_person_column(header: Header, column_indices: Mapping[str, int]) -> dict[str, int]:
    """Return the index of `person`, unless there is none or the baskets are the people."""
    options = header.options
    reference = options.person_col
    if reference == NO_COLUMN:
        return {}
    if reference and not options.is_person_optional:
        return {"person": header.require_column("person", reference)}
    basket = column_indices["basket"]
    if not header.keys or find_columns_by_alias("person", [header.keys[basket]]):
        return {}
    candidates = header.match_columns("person", reference) or header.match_columns("person", None)
    for index in candidates:
        if index not in column_indices.values() and NESTED_CELL not in header.sample_column(index):
            return {"person": index}
    return {}
