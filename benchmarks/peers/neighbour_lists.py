"""Compute each item's ten nearest neighbours with the three kNN models of `implicit`.

Usage: neighbour_lists.py TRAINING.npz LISTS.npz
"""

import sys
import warnings

import numpy as np
from implicit.nearest_neighbours import (
    BM25Recommender,
    CosineRecommender,
    ItemItemRecommender,
    TFIDFRecommender,
)
from scipy.sparse import csr_matrix

MODEL_CLASSES = {"cosine": CosineRecommender, "TF-IDF": TFIDFRecommender, "BM25": BM25Recommender}
LIST_LENGTH = 10


def compute_neighbour_lists(model: ItemItemRecommender, baskets: csr_matrix) -> np.ndarray:
    """Fit `model` to `baskets` and return shape (items, LIST_LENGTH), padded with -1."""
    model.fit(baskets, show_progress=False)
    similarity = model.similarity.tocoo()
    mask = (similarity.row != similarity.col) & (similarity.data > 0)
    items = similarity.row[mask]
    neighbours = similarity.col[mask]
    order = np.lexsort((neighbours, -similarity.data[mask], items))
    items = items[order]
    neighbours = neighbours[order]
    ranks = np.arange(len(items)) - np.searchsorted(items, items)
    is_listed = ranks < LIST_LENGTH
    lists = np.full((baskets.shape[1], LIST_LENGTH), -1, np.int32)
    lists[items[is_listed], ranks[is_listed]] = neighbours[is_listed]
    return lists


def main(training_path: str, output_path: str) -> None:
    """Save the lists of each model, for the baskets in `training_path`, to `output_path`."""
    warnings.filterwarnings("ignore", "Method expects CSR input")
    training = np.load(training_path)
    items = training["items"]
    offsets = training["offsets"]
    shape = (len(offsets) - 1, int(training["count"]))
    baskets = csr_matrix((np.ones(len(items)), items, offsets), shape)
    lists_by_model = {
        name: compute_neighbour_lists(model_class(K=21), baskets)
        for name, model_class in MODEL_CLASSES.items()
    }
    np.savez(output_path, **lists_by_model)


if __name__ == "__main__":
    main(*sys.argv[1:])
