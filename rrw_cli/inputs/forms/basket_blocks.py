"""Reading a large table of baskets block by block, so that its ids are never all in memory.

The blocks depend only on the input. Most rules of `forms.baskets` concern one row. A block to
which another applies, such as an empty time that a different row of the basket supplies, makes
the table unsuitable, and it is read whole.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from rrw_cli import parallel
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.forms.baskets import TOTAL_ROW_REASON, BasketTable
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.table import BlockReader

_WHOLE_BASKET_REASONS = {"anonymous", "no basket"}


class UnsuitableTableError(Exception):
    """A table is too small for blocks, or the meaning of a block depends on other blocks."""


class BasketBlocks:
    """The blocks of `table`."""

    def __init__(self, table: BasketTable) -> None:
        # Conditions may reject all rows of one block.
        header = replace(table.header, options=replace(table.header.options, allow_empty=True))
        conditions = [replace(condition, header=header) for condition in table.conditions]
        self._table = replace(table, conditions=conditions)
        self._summaries: list[BasketRows] = []
        self._has_empty_person = False

    def map_blocks[R](self, function: Callable[[BasketRows], R]) -> Iterator[R]:
        """Yield `function(rows)` for each block, computed in parallel.

        Raises:
            UnsuitableTableError: The results so far must be discarded.
            InputError: A block is invalid, at least without the others.
        """

        def process_block(read_block: BlockReader) -> tuple[BasketRows, R]:
            rows = self._read_rows(read_block)
            return _summarize_rows(rows), function(rows)

        readers = self._table.header.table.split_blocks(self._table.selection)
        for summary, result in parallel.map_lazily(process_block, readers):
            self._summaries.append(summary)
            yield result

    def summarize_blocks(self) -> BasketRows:
        """Return the properties of the whole table, once `map_blocks` has ended."""
        row_count = sum(rows.consumed_row_count for rows in self._summaries)
        time_formats = {rows.resolved_options.time_format for rows in self._summaries} - {None}
        skipped_counts = sum((Counter(rows.skipped) for rows in self._summaries), Counter())
        # A basket gets the persons of all its rows, unless the only row with one is dropped.
        may_lose_person = self._has_empty_person and skipped_counts.keys() - _WHOLE_BASKET_REASONS
        if not row_count or len(time_formats) > 1 or may_lose_person:
            raise UnsuitableTableError
        first = self._summaries[0]
        return replace(
            first,
            resolved_options=replace(
                first.resolved_options, time_format=next(iter(time_formats), None)
            ),
            skipped=dict(skipped_counts),
            consumed_row_count=row_count,
        )

    def _read_rows(self, read_block: BlockReader) -> BasketRows:
        batch = read_block()
        for role in self._table.list_basket_roles():
            if batch[role].null_count or cells.has_empty_cell(batch[role]):
                if role != "person":
                    raise UnsuitableTableError
                self._has_empty_person = True
        rows = self._table.convert_batch(batch)
        has_no_basket = not len(rows.items) and "no basket" in rows.skipped
        if has_no_basket or TOTAL_ROW_REASON in rows.skipped:
            raise UnsuitableTableError
        return rows


def _summarize_rows(rows: BasketRows) -> BasketRows:
    """Return `rows` with empty columns, and with their number as `consumed_row_count`."""
    no_ids = cells.make_string_column([])
    return replace(
        rows,
        baskets=no_ids,
        items=no_ids,
        times=None if rows.times is None else rows.times[:0].copy(),
        persons=None if rows.persons is None else no_ids,
        consumed_row_count=len(rows.items),
    )
