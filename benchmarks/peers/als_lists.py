"""`als_lists.py LOG OUTPUT`: fit `implicit`'s ALS, and save a list of 20 for each basket."""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # implicit runs its own threads.

import numpy as np
from implicit.als import AlternatingLeastSquares
from logs import read_log

log_path, output_path = sys.argv[1:]
baskets, _ = read_log(log_path)
model = AlternatingLeastSquares(
    factors=256, alpha=20, regularization=60, iterations=15, random_state=0
)
model.fit(baskets, show_progress=False)
items, _ = model.recommend(np.arange(baskets.shape[0]), baskets, N=20)
np.save(output_path, items)
