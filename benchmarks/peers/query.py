"""`query.py MODEL_DIRECTORY ITEM`: print one list from the model that `refit.py` saved."""

import sys

import numpy as np
from implicit.nearest_neighbours import CosineRecommender

model_directory, item_id = sys.argv[1:]
item_ids = np.load(f"{model_directory}/ids.npy")
model = CosineRecommender.load(f"{model_directory}/model.npz")
item_index = int(np.argmax(item_ids == item_id.encode()))
neighbours, scores = model.similar_items(item_index, N=11)
print(*zip(item_ids[neighbours], scores, strict=True), sep="\n")
