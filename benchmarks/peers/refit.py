"""`refit.py LOG MODEL_DIRECTORY`: fit and save a model with `implicit`.

This is the fastest way to up-to-date lists without rrw.
"""

import sys
import warnings

import numpy as np
from implicit.nearest_neighbours import CosineRecommender
from logs import read_log

warnings.simplefilter("ignore")  # implicit warns about a matrix that it creates itself.
log_path, model_directory = sys.argv[1:]
baskets, item_ids = read_log(log_path)
model = CosineRecommender(K=21)
model.fit(baskets, show_progress=False)
model.save(f"{model_directory}/model.npz")
np.save(f"{model_directory}/ids.npy", np.array(item_ids, "S"))
