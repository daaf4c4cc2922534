"""Test databases, and reference implementations of the blend and contexts from the manual."""

import random
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import permutations
from unittest.mock import patch

from helpers import run_cli, write_lines
from reference import hash_item_id

from rrw_cli.store.snapshot import open_snapshot


def generate_baskets(seed, item_count=60, basket_count=200, max_size=9):
    """Return baskets with long-tailed popularity. The ids do not sort in numeric order.

    Args:
        seed: The seed of the random generator.
        item_count: The number of ids to draw from.
        basket_count: The number of baskets.
        max_size: The maximum size of a basket.
    """
    generator = random.Random(seed)
    ids = [f"i{index}" for index in range(item_count)]
    weights = [1 / (index + 2) for index in range(item_count)]
    return [
        set(generator.choices(ids, weights, k=generator.randint(1, max_size)))
        for _ in range(basket_count)
    ]


def write_baskets(path, baskets):
    """Write `baskets` to `path` as CSV, with their indices as basket ids."""
    rows = [(index, item) for index, basket in enumerate(baskets) for item in sorted(basket)]
    return write_lines(path, "basket,item", *rows)


def build_database(baskets, *options):
    """Build a database with walks from `baskets`. Both commands receive `options`."""
    run_cli("build-graph", write_baskets("baskets.csv", baskets), *options)
    run_cli("walk", *options)


def build_from_edges(edges, *build_options, db="rrw.db"):
    """Build the database `db` with walks from `edges`, which are rows of (a, b, weight)."""
    path = write_lines("edges.csv", "a,b,weight", *edges)
    run_cli("build-graph", "--from", "edges", *build_options, path, "--db", db)
    run_cli("walk", "--db", db)


def build_out_of_order(baskets):
    """Build the database of `build_database`, with stored indices that are not in id order."""
    additions = [{item for item in basket if item.endswith("1")} for basket in baskets]
    build_database([basket - added for basket, added in zip(baskets, additions, strict=True)])
    # Compaction would sort the indices again.
    with patch("rrw_cli.building.compaction.MAX_SPACE_AMPLIFICATION", 1e9):
        run_cli("update", write_baskets("additions.csv", additions), "--strategy", "incremental")
    with open_snapshot("rrw.db") as snapshot:
        counts = snapshot.metadata.counts
        assert counts.sorted_item_count < counts.allocated_item_count


def annotate_keywords(keywords_by_item, *options):
    """Store the keywords in `keywords_by_item`. The command receives `options`."""
    rows = [(item, word) for item, words in keywords_by_item.items() for word in words]
    run_cli("annotate", write_lines("keywords.csv", "item,keyword", *rows), *options)


class ReferenceModel:
    """The graph and the blend of `baskets`, computed with dicts.

    Attributes:
        popularity: Each item's number of baskets.
        shared_counts: `shared_counts[a][b]` is the number of baskets that contain both items.
        inverse_size_sum: `inverse_size_sum[a][b]` is the sum of 1/size over those baskets.
        neighbours: Each item's neighbours, in the order of its adjacency row.
        partner: Each item's partner, or None.
    """

    def __init__(self, baskets):
        self.popularity = Counter(item for basket in baskets for item in basket)
        self.shared_counts = defaultdict(Counter)
        self.inverse_size_sum = defaultdict(Counter)
        for basket in baskets:
            for item, neighbour in permutations(basket, 2):
                self.shared_counts[item][neighbour] += 1
                self.inverse_size_sum[item][neighbour] += round(65536 / len(basket)) / 65536
        self.neighbours = {item: self._sort_neighbours(item) for item in self.popularity}
        self.partner = {item: self._find_partner(item) for item in self.popularity}

    def compute_strength(self, item, neighbour):
        """Return `D(item, neighbour)`."""
        return self.shared_counts[item][neighbour] + 4 * self.inverse_size_sum[item][neighbour]

    def compute_two_step_terms(self, item, candidate):
        """Return the terms of `T(item, candidate)`, by intermediate item."""
        squares = {
            other: self.compute_strength(item, other) ** 2 for other in self.neighbours[item][:12]
        }
        terms = {}
        for intermediate, square in squares.items():
            if candidate in self.neighbours[intermediate][:16]:
                strength = self.compute_strength(intermediate, candidate)
                transition_score = strength / (self.popularity[intermediate] + 20)
                terms[intermediate] = square / sum(squares.values()) * transition_score
        return terms

    def compute_scores(self, item):
        """Return the positive blend scores in the list of `item`, by candidate."""
        sqrt_popularity = self.popularity[item] ** 0.5
        scores = {}
        for candidate in self.popularity.keys() - {item}:
            damping = (self.popularity[candidate] / (45 * sqrt_popularity)) ** 0.5
            has_bonus = self.partner[candidate] == item and candidate in self.neighbours[item][:128]
            direct = self.compute_strength(item, candidate) / (1 + damping)
            two_step_sum = sum(self.compute_two_step_terms(item, candidate).values())
            indirect = 9 * two_step_sum / (1 + damping / 4)
            if score := direct + sqrt_popularity * (indirect + 2 * has_bonus):
                scores[candidate] = score
        return scores

    def _sort_neighbours(self, item):
        def compute_sort_key(neighbour):
            signed_hash_rank = (hash_item_id(neighbour) + 2**63) % 2**64
            count = self.shared_counts[item][neighbour]
            return -count, -self.inverse_size_sum[item][neighbour], signed_hash_rank

        return sorted(self.shared_counts[item], key=compute_sort_key)

    def _find_partner(self, item):
        def compute_score(neighbour):
            discount = self.popularity[neighbour] ** 0.75
            return round(self.compute_strength(item, neighbour) / discount, 7)

        return max(self.neighbours[item][:128], key=compute_score, default=None)


def read_stored_walks():
    """Return the walks of `rrw.db` as lists of ids."""
    walks = defaultdict(list)
    for start_item, walk_number, _, item in run_cli("export", "walks").rows:
        walks[start_item, walk_number].append(item)
    return list(walks.values())


def compute_shared_level(walk, item, member):
    """Return the `l+` level that `item` and `member` share in a `walk` that visits both."""

    def find_last_step(visited_item):
        steps = range(1, len(walk))
        return max(step for step in steps if visited_item in walk[step - 1 : step + 1])

    return Fraction(min(find_last_step(item), find_last_step(member)), len(walk))


def compute_context_levels(walks, item):
    """Return the `l+` level of each member of the context of `item` in `walks`."""
    levels = defaultdict(int)
    for walk in walks:
        if item in walk:
            for member in set(walk) - {item}:
                levels[member] = max(levels[member], compute_shared_level(walk, item, member))
    return dict(levels)
