"""The main commands on graphs of extreme shapes, and on real baskets."""

from collections.abc import Iterator
from pathlib import Path

import datasets
import numpy as np
from harness import Row, Timing, print_table, time_build_and_walk, time_command

HEADER = ("Shape", "`build-graph`, `walk`", "A small `update`", "`recommend --all`", "`cluster`")
UPDATED_EDGE_COUNT = 9


def generate_graphs() -> dict[str, tuple[np.ndarray, ...]]:
    """Return the columns `a`, `b` and `weight` of each graph, by description."""
    rng = np.random.default_rng(0)
    random_edges = np.unique(np.sort(rng.integers(0, 100_000, (2_000_000, 2))), axis=0)
    edge_count = len(random_edges)
    dense_a, dense_b = np.triu_indices(2000, 1)
    leaves = np.arange(1, 50_001)
    chain = np.arange(2000)
    return {
        "2M random edges, all weights distinct": (*random_edges.T, rng.random(edge_count)),
        "The same, all weights equal": (*random_edges.T, np.ones(edge_count, int)),
        "A dense matrix of 2,000 items": (dense_a, dense_b, rng.random(len(dense_a))),
        "A hub with 50,000 neighbours": (np.zeros_like(leaves), leaves, leaves),
        "A rising chain of 2,000 edges": (chain, chain + 1, chain + 1),
    }


def measure_shapes(work_directory: Path) -> Iterator[Row]:
    """Yield one row for each generated graph, and one for The Complete Journey."""
    db = work_directory / "scratch.db"
    edges_path = work_directory / "shape.csv"
    batch_path = work_directory / "batch.csv"
    updated = slice(-UPDATED_EDGE_COUNT, None)
    for name, (a, b, weight) in generate_graphs().items():
        datasets.write_csv(edges_path, a=a, b=b, weight=weight)
        datasets.write_csv(batch_path, a=a[updated], b=b[updated], weight=weight[updated] * 2)
        yield name, *_time_commands(db, edges_path, batch_path, "--set")
    journey_path = datasets.prepare_real_dataset("journey", work_directory).baskets
    datasets.write_csv(batch_path, basket=["new"] * 3, item=["1082185", "1029743", "995242"])
    yield "The Complete Journey", *_time_commands(db, journey_path, batch_path)


def _time_commands(db: Path, input_path: Path, *update_arguments: object) -> list[Timing]:
    """Time the commands of `HEADER` in order."""
    return [
        time_build_and_walk(db, input_path),
        time_command(db, "update", *update_arguments),
        time_command(db, "recommend", "--all"),
        time_command(db, "cluster"),
    ]


def main(work_directory: Path) -> None:
    """Print the table, with its files in `work_directory`."""
    print_table(HEADER, measure_shapes(work_directory))
