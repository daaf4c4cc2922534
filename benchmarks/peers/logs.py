"""Reading a log of baskets as fast as the peers' libraries allow."""

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.sparse import csr_matrix


def read_log(path: str) -> tuple[csr_matrix, list[str]]:
    """Return the binary basket-by-item matrix of the CSV file `path`, and each column's item id."""
    options = csv.ConvertOptions(column_types={"basket": pa.string(), "item": pa.string()})
    table = csv.read_csv(path, convert_options=options)
    baskets = table["basket"].combine_chunks().dictionary_encode()
    items = table["item"].combine_chunks().dictionary_encode()
    coordinates = (np.from_dlpack(baskets.indices), np.from_dlpack(items.indices))
    matrix = csr_matrix((np.ones(len(table)), coordinates))
    matrix.data[:] = 1  # The constructor sums repeated pairs.
    return matrix, items.dictionary.to_pylist()
