"""Refusing basket lines whose cells are not all items, judged by a sample of the first lines."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter

from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_batch import MISSING_VALUE_MARKS, ColumnBatch, format_cell
from rrw_cli.inputs.parsing.header_detection import mask_digits
from rrw_cli.messages import Message, Parameter

type _Lines = Sequence[Sequence[str]]

_SAMPLE_CELL_COUNT = 20_000
_SAMPLE_LINE_COUNT = 100
_MIN_LINE_COUNT = 3
_MIN_NUMBERED_LINE_COUNT = 20
"""Fewer lines may start with consecutive item ids by coincidence."""
_FLAG = re.compile(r"[01](?:\.0+)?|t|f|true|false|y|n|yes|no|x|\?|", re.IGNORECASE)
_QUOTED_LIST_START = re.compile(r"""[\[({]+['"]""")


def validate_lines(batch: ColumnBatch, options: InputOptions) -> None:
    """Raise if the lines in `batch`, which still has its header and its empty cells, are misread.

    `options.literal_ids` disables the checks, and `options.skip_cols` that of the first cells.
    """
    if options.literal_ids:
        return
    lines = _sample_lines(batch)
    if _is_indicator_table(lines[1:]):
        raise batch.make_error(
            0,
            t"this is a table of 0/1 flags, whose columns are the items. Read it with "
            t"{Parameter('form', 'onehot')}, or keep the flags as items with "
            t"{Parameter('literal_ids', True)}.",
        )
    lines = [line for line in lines[bool(options.has_header) :] if any(line)]
    list_count = sum(any(map(_QUOTED_LIST_START.match, line)) for line in lines)
    if 2 * list_count > len(lines) and not options.item_separator:
        raise batch.make_error(
            0,
            t"the cells contain the brackets and quotes of lists. Write only one list, such as "
            t"['a', 'b'], on each line, or keep them with {Parameter('literal_ids', True)}.",
        )
    if options.skip_cols is None and len(lines) >= _MIN_LINE_COUNT:
        if _has_leading_count(lines):
            raise batch.make_error(0, _describe_leading_cell(lines, "the number of its items"))
        if _has_leading_id(lines) or _has_leading_id(lines[1:]):
            raise batch.make_error(0, _describe_leading_cell(lines, "an id of its own"))


def _sample_lines(batch: ColumnBatch) -> _Lines:
    baskets, items = (batch[role][:_SAMPLE_CELL_COUNT].to_pylist() for role in ("basket", "item"))
    groups = groupby(zip(baskets, items, strict=True), itemgetter(0))
    lines = [[item for _, item in group] for _, group in groups]
    if len(batch["item"]) > _SAMPLE_CELL_COUNT:
        lines.pop()
    return lines[:_SAMPLE_LINE_COUNT]


def _is_indicator_table(lines: _Lines) -> bool:
    """Detect rows of flags or of quantities that are mostly 0, after an optional id."""
    lines = [line for line in lines if any(line)]
    if len(lines) < 2 or len(set(map(len, lines))) > 1 or len(lines[0]) < 2:
        return False
    values = [cell for line in lines for cell in line[len(line) > 2 :]]
    are_flags = all(_FLAG.fullmatch(cell) or cell in MISSING_VALUE_MARKS for cell in values)
    has_flag = any(cell and _FLAG.fullmatch(cell) for cell in values)
    has_repeated_zeros = 2 * sum(line.count("0") > 1 for line in lines) > len(lines)
    return (are_flags and has_flag) or has_repeated_zeros


def _has_leading_count(lines: _Lines) -> bool:
    """The first line is exempt if it is not a number, since it may be an undeclared header."""
    lines = lines if lines[0][0].isdigit() else lines[1:]
    return len(lines) >= _MIN_LINE_COUNT and all(
        first == str(sum(cell not in ("", *MISSING_VALUE_MARKS) for cell in others))
        for first, *others in lines
    )


def _has_leading_id(lines: _Lines) -> bool:
    """Detect distinct first cells that are unlike all the items, or that number ragged lines."""
    first_cells = [line[0] for line in lines]
    if len(lines) < _MIN_LINE_COUNT or len(set(first_cells)) < len(lines):
        return False
    shapes = set(map(mask_digits, first_cells))
    item_shapes = {mask_digits(cell) for line in lines for cell in line[1:] if cell}
    if len(shapes) > 1 or not item_shapes:
        return False
    if shapes.isdisjoint(item_shapes):
        return True
    is_ragged = len(set(map(len, lines))) > 1
    if shapes != {"0"} or not is_ragged or len(lines) < _MIN_NUMBERED_LINE_COUNT:
        return False
    return all(float(after) - float(before) == 1 for before, after in pairwise(first_cells))


def _describe_leading_cell(lines: _Lines, content: str) -> Message:
    return (
        t"each line seems to start with {content}, such as {format_cell(lines[1][0])}. Skip that "
        t"cell with {Parameter('skip_cols', 1)}, or read it as an item with "
        t"{Parameter('skip_cols', 0)}."
    )
