"""The kernels that select the best entries, against plain sorting."""

import numpy as np
import pytest

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.evaluation.level_lists import rank_context_members
from rrw_cli.jit.policy import force_mode
from rrw_cli.recommendations.selection import select_top_items
from rrw_cli.walks.contexts import compute_context

ITEM_COUNT = 30


def split_rows(rows, column):
    return [row.tolist() for row in np.split(rows[column], rows.offsets[1:-1])]


@pytest.mark.parametrize("n", [1, 5, ITEM_COUNT])
def test_top_items_follow_score_then_index(n):
    generator = np.random.default_rng(0)
    sizes = generator.integers(0, ITEM_COUNT, 50)
    items = np.concatenate([generator.permutation(ITEM_COUNT)[:size] for size in sizes])
    scores = generator.integers(-4, 5, len(items)) / 4
    rows = RaggedArray(compute_offsets(sizes), item=items.astype(np.int32), score=scores)
    allowed = generator.random(ITEM_COUNT) < 0.8
    with force_mode("compiled"):
        best = select_top_items(rows, n, allowed)
    expected = [
        sorted((-score, item) for item, score in zip(*row, strict=True) if allowed[item])[:n]
        for row in zip(split_rows(rows, "item"), split_rows(rows, "score"), strict=True)
    ]
    assert split_rows(best, "item") == [[item for _, item in row] for row in expected]
    assert split_rows(best, "score") == [[-score for score, _ in row] for row in expected]


@pytest.mark.parametrize("n", [1, 4, 2 * ITEM_COUNT])
def test_level_lists_are_prefixes_of_the_contexts(n):
    generator = np.random.default_rng(0)
    sizes = generator.integers(1, 9, 40)
    items = generator.integers(0, ITEM_COUNT, sizes.sum()).astype(np.int32)
    walks = RaggedArray(compute_offsets(sizes), item=items)
    allowed = generator.random(ITEM_COUNT) < 0.8
    contexts = [compute_context(item, walks)[0] for item in range(ITEM_COUNT)]
    expected = [members[allowed[members]][:n].tolist() for members in contexts]
    assert split_rows(rank_context_members([walks], n, allowed), "item") == expected
