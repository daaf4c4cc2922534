"""Context clusters against their definition."""

import sys
from subprocess import check_output

from cluster_helpers import build_incrementally
from cluster_reference import compute_context, graphs, measures
from hypothesis import given, settings
from hypothesis import strategies as st

from rrw_cli.operations.cluster import cluster


@settings(max_examples=15)
@given(graphs, measures, st.sampled_from([0, 0.5, 0.75]), st.none() | st.integers(1, 3))
def test_contexts_match_the_definition_for_any_number_of_items(edges, measure, cutoff, max_size):
    items, walks = build_incrementally(edges)
    expected = [
        {"item": item, "member": member, "level": float(level)}
        for item in items
        for member, level in compute_context(item, walks, measure)[:max_size]
        if level >= cutoff
    ]
    options = {"method": "context", "measure": measure, "level": cutoff, "max_size": max_size}
    assert list(cluster("rrw.db", **options)) == expected
    assert list(cluster("rrw.db", items, **options)) == expected
    assert list(cluster("rrw.db", items * 20, **options)) == expected * 20


def test_context_of_one_item_imports_neither_numba_nor_arrow(library_database):
    script = (
        "import sys; from rrw_cli.cli.main import run_command_line; "
        "run_command_line(['cluster', 'b001', '--method', 'context']); "
        "print({'numba', 'pyarrow'} & set(sys.modules))"
    )
    lines = check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines[1].startswith("b001\t")
    assert lines[-1] == "set()"
