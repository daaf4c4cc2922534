"""The measures of association rules: confidence and lift.

`pairs` has a row of `item`s for each of `items`, and `shared_counts` a number for each entry.
"""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Float64Array
from rrw_cli.views.memory import GraphView


def compute_confidence(
    view: GraphView, items: Array, pairs: RaggedArray, shared_counts: Float64Array
) -> Float64Array:
    """Return the fraction of the baskets of the row's item that hold the entry's item too."""
    basket_counts = np.repeat(view.graph.popularity[items], pairs.compute_sizes())
    return shared_counts / np.maximum(basket_counts, 1)


def compute_lift(
    view: GraphView, items: Array, pairs: RaggedArray, shared_counts: Float64Array
) -> Float64Array:
    """Return the confidence divided by the fraction of all baskets that hold the entry's item."""
    confidence = compute_confidence(view, items, pairs, shared_counts)
    return confidence * view.basket_count / np.maximum(view.graph.popularity[pairs["item"]], 1)
