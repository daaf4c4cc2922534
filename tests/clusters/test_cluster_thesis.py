"""The worked cluster tables of Franke (2007)."""

from fractions import Fraction

import numpy as np
import pytest
from cluster_helpers import freeze_clusters, read_clusters
from helpers import SAMPLE_DIRECTORY, run_cli

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.clusters.limit import compute_limit_pairs
from rrw_cli.clusters.merging import build_merge_tree
from rrw_cli.clusters.pairs import extract_step_pairs
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.stored import StoredGraphView
from rrw_cli.walks.contexts import ContextIndex, compute_context
from rrw_cli.walks.visits import build_visit_index

NODES = "ABCDEFG"
INITIAL_WALKS = "DFBCG EGC BGE ACG BCA CBACG GBCA DACG"  # Section 3.1.2
WALKS_AT_WEIGHT_3 = "DFBCG EGC BGE ACG BCA CBACG GBF DACG"  # Chapter 4: B-F from 2 to 3
WALKS_AT_WEIGHT_4 = "DFBACG EGC BGE ACG BCA CBACG GBF DACG"  # Chapter 4: B-F from 3 to 4

# The only non-singleton cluster at each step number; the first row is table 3.2.
COMPONENTS = {
    INITIAL_WALKS: ["ABCDEFG", "ABCEFG", "ABCG", "CG"],
    WALKS_AT_WEIGHT_3: ["ABCDEFG", "ABCEFG", "ABCG", "CG"],
    WALKS_AT_WEIGHT_4: ["ABCDEFG", "ABCEFG", "ABCG", "ACG", "CG"],
}

# The contexts of A to G under l+; the first three rows are table 3.3.
CONTEXTS = [
    (INITIAL_WALKS, 0.2, "BCDG,ACDEFG,ABDEFG,ABCFG,BCG,BCDG,ABCDEF"),
    (INITIAL_WALKS, 0.5, "BCG,ACG,ABG,,G,,ABCE"),
    (INITIAL_WALKS, 0.8, ",,G,,,,C"),
    (WALKS_AT_WEIGHT_3, 0.2, "BCDG,ACDEFG,ABDEFG,ABCFG,BCG,BCDG,ABCDEF"),
    (WALKS_AT_WEIGHT_3, 0.5, "CG,CFG,ABG,,G,B,ABCE"),
    (WALKS_AT_WEIGHT_3, 0.8, ",,G,,,,C"),
    (WALKS_AT_WEIGHT_4, 0.2, "BCDFG,ACEFG,ABDEFG,ACG,BCG,ABCG,ABCDEF"),
    (WALKS_AT_WEIGHT_4, 0.5, "BCG,ACFG,ABG,,G,B,ABCE"),
    (WALKS_AT_WEIGHT_4, 0.8, ",,G,,,,C"),
]

# The Deep South data (figures 3.6 and 3.7): the non-singleton clusters at each level.
DEEP_SOUTH_CLUSTERS = [
    ("--limit-walks", "6/7", [[1, 3], [12, 13, 14]]),
    ("--limit-walks", "5/6", [[1, 2, 3, 4], [12, 13, 14]]),
    ("--limit-walks", "0.8", [[1, 2, 3, 4, 5, 6, 7, 9], range(10, 16)]),
    ("--limit-walks", "3/4", [range(1, 10), range(10, 16)]),
    ("--limit-walks", "2/3", [range(1, 19)]),
    ("--method=single", "7", [[1, 3]]),
    ("--method=single", "6", [[1, 2, 3, 4], [12, 13, 14]]),
    ("--method=single", "4", [[1, 2, 3, 4, 5, 6, 7, 9], range(10, 16)]),
    ("--method=single", "3", [range(1, 16)]),
    ("--method=single", "2", [range(1, 19)]),
]

# Row w has the l+ level of woman w with each later woman, over all 9,763 possible walks.
LIMIT_LEVELS = """\
5/6 6/7 5/6 3/5 4/5 3/5 3/4 3/5 1/2 1/2 1/2 1/2 1/2 1/3 2/3 1/3 1/3
5/6 5/6 3/5 4/5 4/5 1/2 3/5 1/2 1/3 1/3 1/2 1/2 1/2 1/3 -   -
5/6 4/5 4/5 4/5 3/4 4/5 3/5 1/2 1/2 3/5 3/5 1/2 2/3 1/3 1/3
4/5 4/5 4/5 1/2 3/5 1/2 1/3 1/3 1/2 1/2 1/2 1/3 -   -
2/5 2/5 -   2/5 1/3 -   -   1/3 1/3 1/4 -   -   -
1/2 2/5 2/5 1/3 1/3 1/3 1/3 1/3 1/4 1/4 -   -
2/5 1/2 2/5 1/3 1/3 1/2 1/2 2/5 1/4 -   -
2/5 2/5 2/5 1/2 1/2 1/2 1/3 2/3 1/3 1/3
1/2 2/5 1/2 3/5 1/2 2/5 2/3 1/3 1/3
1/2 3/5 4/5 3/5 1/2 2/3 1/3 1/3
4/5 4/5 3/5 1/2 2/3 1/3 1/3
6/7 5/7 3/5 2/3 1/3 1/3
6/7 4/5 2/3 1/3 1/3
4/5 1/3 2/3 2/3
1/4 1/3 1/3
1/3 1/3
2/3"""


def parse_walks(text):
    """Return the walks in `text`, where each word is a walk and each letter a node."""
    words = text.split()
    items = np.array([NODES.index(node) for word in words for node in word], np.int32)
    return RaggedArray(compute_offsets(np.array([len(word) for word in words])), item=items)


def format_nodes(indices):
    return "".join(NODES[index] for index in sorted(indices))


@pytest.mark.parametrize("walk_text", COMPONENTS)
def test_components_match_the_thesis(walk_text):
    walks = parse_walks(walk_text)
    visits = build_visit_index(walks, np.arange(len(walks)), walks["item"], len(NODES))
    pairs = extract_step_pairs(visits, "step")
    # After the last step number, every node is a singleton.
    for step, component in enumerate([*COMPONENTS[walk_text], "A"], 1):
        labels = build_merge_tree(pairs.filter_by_level(step), len(NODES)).labels
        actual = {format_nodes(np.flatnonzero(labels == label)) for label in labels}
        assert actual == {component, *set(NODES) - set(component)}


@pytest.mark.parametrize(("walk_text", "cutoff", "expected"), CONTEXTS)
def test_indexed_contexts_match_the_thesis(walk_text, cutoff, expected):
    nodes = np.arange(len(NODES))
    rows = ContextIndex(parse_walks(walk_text), len(NODES)).compute_contexts(nodes, "l+", cutoff)
    contexts = [rows.slice_rows(node, node + 1)["member"] for node in nodes]
    assert ",".join(map(format_nodes, contexts)) == expected


@pytest.mark.parametrize(("walk_text", "cutoff", "expected"), CONTEXTS)
def test_single_item_contexts_match_the_thesis(walk_text, cutoff, expected):
    walks = parse_walks(walk_text)
    contexts = [compute_context(node, walks, "l+", cutoff)[0] for node in range(len(NODES))]
    assert ",".join(map(format_nodes, contexts)) == expected


@pytest.mark.parametrize(("option", "level", "expected"), DEEP_SOUTH_CLUSTERS)
def test_deep_south_clusters_match_the_thesis(option, level, expected):
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv")
    actual = {members for members in read_clusters(option, "--level", level) if len(members) > 1}
    assert actual == freeze_clusters(map(str, women) for women in expected)


def test_deep_south_limit_levels_match_enumerating_every_walk():
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv")
    with open_snapshot("rrw.db") as snapshot:
        graph_view = StoredGraphView(snapshot)
        women = [int(woman) for woman in decode_strings(graph_view.ids)]
        pairs = zip(*compute_limit_pairs(graph_view.graph.adjacency, "l+"), strict=True)
    assert {frozenset((women[a], women[b])): level for a, b, level in pairs} == {
        frozenset((woman, other_woman)): float(Fraction(level))
        for woman, row in enumerate(LIMIT_LEVELS.splitlines(), 1)
        for other_woman, level in enumerate(row.split(), woman + 1)
        if level != "-"
    }
