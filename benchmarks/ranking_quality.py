"""Quality of recommendations and keywords on real data, compared with `implicit` and targets."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from datasets import list_real_datasets, prepare_real_dataset
from harness import format_verdict, print_table, time_command, time_peer

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.top_k import select_top_k
from rrw_cli.arrays.types import Int64Array
from rrw_cli.evaluation.estimates import estimate_ratio
from rrw_cli.evaluation.holdout import BasketSplit, HoldoutOptions, split_baskets
from rrw_cli.evaluation.loading import load_specific_keywords
from rrw_cli.evaluation.metrics import DEFAULT_MAX_KEYWORD_FREQUENCY
from rrw_cli.evaluation.rankings import BASKET_RANKINGS, RankingData, compute_lists, measure_lists
from rrw_cli.graph.lookup import look_up_values
from rrw_cli.keywords.significance import SIGNIFICANCE_FORMULAS
from rrw_cli.operations.evaluate import evaluate_keywords
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.chunks import collect_rows
from rrw_cli.views.stored import StoredGraphView

METRICS = ("hits", "rare hits", "topical", "coverage", "rare coverage")
SIGNIFICANCES = ("vote", "cosine", *SIGNIFICANCE_FORMULAS)
LIST_LENGTH = 10
PROPOSAL_COUNT = 5

type ScoreTable = dict[str, dict[str, float]]
"""Values by row name and column name."""


class Target(NamedTuple):
    """A value measured on a data set, and the minimum that it should reach."""

    dataset: str
    description: str
    value: float
    minimum: float


def main(work_directory: Path) -> None:
    """Print the measurements of each data set, then the targets. Files go to `work_directory`."""
    databases = {
        dataset: build_database(dataset, work_directory) for dataset in list_real_datasets()
    }
    targets = []
    for dataset, database in databases.items():
        max_keyword_frequency = 1 if dataset == "journey" else DEFAULT_MAX_KEYWORD_FREQUENCY
        scores = measure_rankings(database, work_directory, max_keyword_frequency)
        print_scores(dataset, METRICS, scores)
        targets += compute_ranking_targets(dataset, scores)
    precisions = {
        dataset: measure_keyword_precisions(database)
        for dataset, database in databases.items()
        if dataset != "journey"
    }
    print_scores(f"Precision at {PROPOSAL_COUNT}", SIGNIFICANCES, precisions)
    for dataset, precision in precisions.items():
        ratio = precision["vote"] / precision["cosine"]
        targets.append(Target(dataset, "keywords / cosine vote", ratio, 1.1))
    rows = (
        [dataset, description, f"{value:.3f}", minimum, format_verdict(value >= minimum)]
        for dataset, description, value, minimum in targets
    )
    print_table(["Data", "Figure", "Measured", "At least", "Target"], rows)


def print_scores(title: str, columns: tuple[str, ...], scores: ScoreTable) -> None:
    """Print the `columns` of `scores` as a table, with `title` above the row names."""
    rows = ([name, *(f"{row[column]:.3f}" for column in columns)] for name, row in scores.items())
    print_table([title, *columns], rows)


def build_database(dataset: str, work_directory: Path) -> Path:
    """Build a database of `dataset` in `work_directory` with the defaults, and return its path."""
    files = prepare_real_dataset(dataset, work_directory)
    database = work_directory / f"quality-{dataset}.db"
    time_command(database, "build-graph", files.baskets, "--force")
    time_command(database, "walk")
    time_command(database, "annotate", files.keywords)
    return database


def measure_rankings(
    database: Path, work_directory: Path, max_keyword_frequency: float
) -> ScoreTable:
    """Return each metric of each ranking, on the default split of `evaluate`.

    Args:
        database: A database of baskets with keywords.
        work_directory: The directory for the files that are exchanged with `implicit`.
        max_keyword_frequency: Keywords on more than this fraction of the items are ignored.
    """
    with open_snapshot(database) as snapshot:
        view = StoredGraphView(snapshot)
        keywords = load_specific_keywords(view, max_keyword_frequency).keywords_by_item
        split = split_baskets(view, HoldoutOptions())
    recommender = Recommender(split.training_view)
    recommender.prepare_tables(RecommendationOptions(level=0))
    options = RecommendationOptions(LIST_LENGTH)
    lists_by_ranking = {
        **{ranking: compute_lists(recommender, ranking, options) for ranking in BASKET_RANKINGS},
        **compute_peer_lists(split, work_directory),
        "blend + visit shares": rank_with_walk_scores(recommender, compute_visit_shares),
        "blend + context levels": rank_with_walk_scores(recommender, compute_context_levels),
    }
    data = RankingData(recommender, split.held_out_baskets, keywords)
    return {
        ranking: {
            metric: estimate_ratio(sample).value
            for metric, sample in measure_lists(lists, data, LIST_LENGTH).items()
        }
        for ranking, lists in lists_by_ranking.items()
    }


def compute_peer_lists(split: BasketSplit, work_directory: Path) -> dict[str, RaggedArray]:
    """Fit the models of `implicit` to `split`'s training baskets, via files in `work_directory`."""
    baskets = split.training_baskets
    baskets = baskets.take_rows(np.flatnonzero(baskets.compute_sizes()))
    input_path = work_directory / "training.npz"
    output_path = work_directory / "peer-lists.npz"
    item_count = len(split.training_view)
    np.savez(input_path, offsets=baskets.offsets, items=baskets["item"], count=item_count)
    time_peer("neighbour_lists.py", input_path, output_path)
    lists_by_model = {}
    for model, padded_lists in np.load(output_path).items():
        is_filled = padded_lists >= 0
        offsets = compute_offsets(is_filled.sum(axis=1))
        lists_by_model[f"implicit {model}"] = RaggedArray(offsets, item=padded_lists[is_filled])
    return lists_by_model


def rank_with_walk_scores(
    recommender: Recommender, compute_walk_scores: Callable[[Recommender, Int64Array], RaggedArray]
) -> RaggedArray:
    """Return the lists of the blend with an added term of up to half a shared basket.

    Args:
        recommender: The recommender, with its tables prepared.
        compute_walk_scores: Returns a row of `item` and `score`, from 0 to 1, for each query item.
    """

    def rank_items(items: Int64Array) -> RaggedArray:
        candidates = recommender.blend.compute_candidates(items)
        walk_scores = compute_walk_scores(recommender, items)
        candidates.columns["score"] += look_up_values(walk_scores, "score", candidates) / 2
        return select_top_k(candidates, LIST_LENGTH, recommender.visible_mask)

    return collect_rows("ranking with walks", rank_items, np.arange(len(recommender.view)))


def compute_visit_shares(recommender: Recommender, items: Int64Array) -> RaggedArray:
    """Return for each of the consecutive `items` the fraction of its walks that visit each item."""
    view = recommender.view
    walks_per_item = view.walks_per_item
    item_count = len(view)
    walks = view.walks.slice_rows(items[0] * walks_per_item, (items[-1] + 1) * walks_per_item)
    visit_codes = np.unique(walks.compute_row_indices() * item_count + walks["item"])
    walk_indices, visited_items = np.divmod(visit_codes, item_count)
    pair_codes, visit_counts = np.unique(
        walk_indices // walks_per_item * item_count + visited_items, return_counts=True
    )
    return RaggedArray(
        np.searchsorted(pair_codes // item_count, np.arange(len(items) + 1)),
        item=(pair_codes % item_count).astype(np.int32),
        score=visit_counts / walks_per_item,
    )


def compute_context_levels(recommender: Recommender, items: Int64Array) -> RaggedArray:
    """Return for each of `items` the highest `l+` that it shares with each other item."""
    return recommender.rank_per_item(items, RecommendationOptions(len(recommender.view), "level"))


def compute_ranking_targets(dataset: str, scores: ScoreTable) -> Iterator[Target]:
    """Yield the blend's targets on `dataset`, with their values from `scores`."""
    blend = scores["blend"]
    peer_hits = max(row["hits"] for name, row in scores.items() if name.startswith("implicit"))
    yield Target(dataset, "hits / best of implicit", blend["hits"] / peer_hits, 1.3)
    minimums = {"hits": 1.05, "rare hits": 1.05 if dataset == "citeulike" else 1.15, "topical": 1.0}
    for metric, minimum in minimums.items():
        ratio = blend[metric] / scores["damped"][metric]
        yield Target(dataset, f"{metric} / damped", ratio, minimum)
    yield Target(dataset, "coverage", blend["coverage"], 0.9)


def measure_keyword_precisions(database: Path) -> dict[str, float]:
    """Return each significance's precision on `database`, counting unfilled slots as incorrect.

    The number of slots is that of the significance that serves the most items.
    """
    rows = list(evaluate_keywords(database, PROPOSAL_COUNT))
    lowest_threshold_rows = {row["significance"]: row for row in reversed(rows)}
    slot_count = PROPOSAL_COUNT * max(row["items"] for row in rows)
    return {
        significance: row["precision"] * row["keywords"] / slot_count
        for significance, row in lowest_threshold_rows.items()
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]))
