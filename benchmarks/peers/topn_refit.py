"""Each item's top 21 by cosine, with sparse_dot_topn: `topn_refit.py LOG DIRECTORY`."""

import os
import sys

import numpy as np
from logs import read_log
from scipy.sparse import save_npz
from sparse_dot_topn import sp_matmul_topn

log_path, directory = sys.argv[1:]
matrix, item_ids = read_log(log_path)
matrix = matrix.astype(np.float32)
matrix.data /= np.sqrt(np.bincount(matrix.indices)).astype(np.float32)[matrix.indices]
model = sp_matmul_topn(matrix.T.tocsr(), matrix, 21, sort=True, n_threads=os.process_cpu_count())
save_npz(f"{directory}/topn.npz", model, compressed=False)
np.save(f"{directory}/topn-ids.npy", np.array(item_ids, "S"))
