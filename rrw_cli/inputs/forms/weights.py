"""Selecting the weight column of an edge list: by its name, or by position without a header."""

import re
from dataclasses import replace

from rrw_cli import progress
from rrw_cli.inputs.options import NO_COLUMN, InputOptions
from rrw_cli.inputs.parsing.column_batch import format_cell
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.numbers import is_number
from rrw_cli.messages import Parameter

_DISTANCE_NAME = r"distance\w*|\w*distance|dist|dissimilarity"
_WEIGHT_NAME = (
    rf"{_DISTANCE_NAME}|\w*(?:weights?|similarity)|w|n|sim|strength|freq|frequency|counts"
    r"|cooccurrences?"
)
"""The normalized names of a weight, beside the aliases in `column_names`."""
_ID_NAME = r"(?:edge|link|row)?(?:id|key|index)|unnamed\d+"
_TIME_NAME = r"t|ts|unixts|unixtime|year"
_ID_SUFFIX = r"(?:[\W_](?i:id)|[a-z]I[dD])$"
_DEFAULT_NAME = r"(?:v|x|col|column|c)?\d+"
"""What R, pandas, polars and Spark call the columns of a table without a header."""
_UNIX_TIME = r"(?:[3-9]\d{8}|[12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?"
"""From 1979 to 2065, in seconds, milliseconds, microseconds or nanoseconds."""
_DATE = r"\d{4}-\d\d-\d\d.*"
_INTEGER = r"[0-9]{1,18}"
_MIN_COUNTER_LENGTH = 20
_MAX_LISTED_COLUMNS = 20


def infer_weight_column(header: Header, candidates: list[int]) -> int | None:
    """Return the weight among the column indices `candidates`, or None. Raise if it is unclear."""
    if header.is_present:
        candidates = [index for index in candidates if is_numeric_column(header, index)]
        named = [index for index in candidates if re.fullmatch(_WEIGHT_NAME, header.keys[index])]
        if len(named) == 1:
            return named[0]
        candidates = [index for index in candidates if not _is_named_id_or_time(header, index)]
    candidates = [
        index
        for index in candidates
        if header.sample_column(index) and not _holds_ids_or_times(header, index)
    ]
    if not candidates:
        return None
    is_unnamed = not header.is_present or re.fullmatch(_DEFAULT_NAME, header.keys[candidates[0]])
    if len(candidates) == 1 and is_unnamed:
        return candidates[0]
    labels = (header.get_label(index) for index in candidates[:_MAX_LISTED_COLUMNS])
    raise header.make_error(
        t"the weight could be {', '.join(map(format_cell, labels))}. "
        t"Give {Parameter('weight_col')}, or {Parameter('weight_col', NO_COLUMN)}."
    )


def resolve_distance(header: Header, weight_index: int | None) -> InputOptions:
    """Return the options of `header` with `distance` set: a column of that name implies it."""
    options = header.options
    name = header.names[weight_index] if header.is_present and weight_index is not None else ""
    is_distance = bool(name and re.fullmatch(_DISTANCE_NAME, header.keys[weight_index or 0]))
    if options.distance is None:
        if is_distance:
            progress.log_info(f"{header.table.name}: a smaller {name} means closer.")
        return replace(options, distance=is_distance)
    if is_distance and not options.distance and options.weight_col != name:
        raise header.make_error(
            t"the column {format_cell(name)} holds distances, but in this graph a larger weight "
            t"means closer. Convert them, or take them as they are with "
            t"{Parameter('weight_col', name)}."
        )
    return options


def has_time_column(header: Header, candidates: list[int]) -> bool:
    """Return whether one of the column indices `candidates` is named as a time, or holds times."""
    return any(
        _is_named_time(header, index) or _classify_content(header, index) == "times"
        for index in candidates
    )


def is_numeric_column(header: Header, index: int) -> bool:
    """Return whether most sample cells of the column `index` are numbers."""
    sample = header.sample_column(index)
    return 2 * sum(map(is_number, sample)) > len(sample)


def _is_named_id_or_time(header: Header, index: int) -> bool:
    return bool(
        re.fullmatch(_ID_NAME, header.keys[index])
        or re.search(_ID_SUFFIX, header.names[index])
        or _is_named_time(header, index)
    )


def _is_named_time(header: Header, index: int) -> bool:
    key = header.keys[index] if header.is_present else ""
    return bool(re.fullmatch(_TIME_NAME, key) or find_columns_by_alias("time", [key]))


def _classify_content(header: Header, index: int) -> str | None:
    """Return "row numbers" or "times" if the sample of the column `index` holds them."""
    sample = header.sample_column(index)
    if sample and all(re.fullmatch(f"{_UNIX_TIME}|{_DATE}", cell) for cell in sample):
        return "times"
    if len(sample) < _MIN_COUNTER_LENGTH or not all(
        re.fullmatch(_INTEGER, cell) for cell in sample
    ):
        return None
    values = list(map(int, sample))
    if values[0] <= 1 and values == list(range(values[0], values[0] + len(values))):
        return "row numbers"
    # Seconds since the first event. A weight of 0 is no edge, but a distance may be 0.
    is_elapsed_time = values[0] == 0 and values == sorted(values) and values[-1] > 10 * len(values)
    return "times" if is_elapsed_time and not header.options.distance else None


def _holds_ids_or_times(header: Header, index: int) -> bool:
    """Return whether a column holds times or counts the rows, and report that it is ignored."""
    content = _classify_content(header, index)
    if content is None:
        return False
    progress.log_info(
        t"{header.table.name}: {header.get_label(index)} holds {content}, so it is not the "
        t"weight. {Parameter('weight_col', str(index + 1))} overrides this."
    )
    return True
