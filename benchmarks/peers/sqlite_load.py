"""Create the table of pair counts of a whole log: `sqlite_load.py DATABASE LOG`."""

import sqlite3
import sys

import numpy as np
from logs import read_log

database_path, log_path = sys.argv[1:]
matrix, item_ids = read_log(log_path)
numeric_ids = np.array(item_ids, np.int64)
order = np.argsort(numeric_ids)
matrix = matrix[:, order]
counts = (matrix.T @ matrix).tocsr().sorted_indices().tocoo()
is_pair = counts.row != counts.col
columns = (numeric_ids[order][counts.row], numeric_ids[order][counts.col], counts.data.astype(int))
connection = sqlite3.connect(database_path)
connection.execute("CREATE TABLE pairs (a, b, count, PRIMARY KEY (a, b)) WITHOUT ROWID")
with connection:
    rows = zip(*(memoryview(column[is_pair]) for column in columns), strict=True)
    connection.executemany("INSERT INTO pairs VALUES (?, ?, ?)", rows)
connection.execute("PRAGMA journal_mode = WAL")
connection.close()
