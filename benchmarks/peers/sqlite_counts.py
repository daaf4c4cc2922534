"""Add the pairs of a batch to counts in SQLite: `sqlite_counts.py DATABASE BATCH`.

It keeps neither baskets nor walks. The item ids must be integers.
"""

import csv
import sqlite3
import sys
from collections import defaultdict
from itertools import permutations

database_path, batch_path = sys.argv[1:]
baskets = defaultdict(set)
with open(batch_path, newline="") as file:
    for row in csv.DictReader(file):
        baskets[row["basket"]].add(int(row["item"]))
pairs = sorted(pair for items in baskets.values() for pair in permutations(items, 2))
connection = sqlite3.connect(database_path)
connection.execute("PRAGMA synchronous = FULL")
with connection:
    connection.executemany(
        "INSERT INTO pairs VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1", pairs
    )
connection.close()
