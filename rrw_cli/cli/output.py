"""Printing of results: an aligned table on a terminal, and TSV, CSV or JSON Lines for programs."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from rrw_cli.cli.terminal import end_progress
from rrw_cli.errors import UnknownItemError
lazy from rrw_cli.operations.formats import render
lazy from rrw_cli.operations.result import Result
lazy from rrw_cli.output.columns import iterate_rows
lazy from rrw_cli.output.display import format_aligned_lines


def write_result(result: Result, output_format: str | None) -> None:
    """Stream a result to stdout.

    Args:
        result: The table to print.
        output_format: `tsv`, `csv` or `jsonl`. None selects an aligned table on a terminal,
            and TSV otherwise.

    Raises:
        UnknownItemError: After all rows are printed, if `result` has unknown ids.
    """
    is_terminal = sys.stdout.isatty()
    if is_terminal:
        result = replace(result, parts=_end_progress_after_first_part(result.parts))
    if output_format is None and is_terminal:
        for line in format_aligned_lines(result.columns, iterate_rows(result.parts)):
            sys.stdout.write(line + "\n")
    else:
        sys.stdout.flush()
        for chunk in render(result, output_format or "tsv", for_terminal=is_terminal):
            while chunk:  # An unbuffered stream can accept fewer bytes than it is given.
                chunk = chunk[sys.stdout.buffer.write(chunk) :]
    sys.stdout.flush()
    if result.unknown:
        raise UnknownItemError(list(result.unknown))


def _end_progress_after_first_part[T](parts: Iterable[T]) -> Iterator[T]:
    """Compute the first part, clear the progress line, and return an iterator over all parts."""
    remaining_parts = iter(parts)
    first_parts = list(islice(remaining_parts, 1))
    end_progress()
    return chain(first_parts, remaining_parts)
