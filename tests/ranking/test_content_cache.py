"""The stored index of the annotations, and the partial views that read it."""

import random
from pathlib import Path

import pytest
from helpers import run_cli, write_lines
from ranking_model import annotate_keywords

from rrw_cli.building import compaction
from rrw_cli.operations.recommend import recommend
from rrw_cli.recommendations import content_cache, content_features, loading
from rrw_cli.recommendations.content_cache import FeatureCache
from rrw_cli.store import cache_files
from rrw_cli.views.stored import StoredGraphView

ITEM_IDS = [f"i{index:02}" for index in range(60)]
INCREMENTAL = ["--strategy", "incremental"]
QUERIES = [
    {"items": ["i03", "i44", "i57"]},
    {"items": ["i03", "i44", "i57"], "together": True, "n": 40},
    {"items": ["i05", "i58", "i07"], "next": True, "n": 3},
    {"items": ["i05", "i58", "i07"], "next": True, "n": 40, "explain": True},
    {"items": ["i57"], "only": ITEM_IDS[::2], "exclude": ["i10"]},
    {"baskets": [["i01", "i59"], ["i56"], ["i44"]]},
]


def write_baskets(name, item_ids, basket_count):
    generator = random.Random(name)
    rows = [
        f"{name}{basket},{item_id},2026-01-0{day}"
        for basket in range(basket_count)
        for day, item_id in enumerate(generator.sample(item_ids, 2), 1)
    ]
    return write_lines(f"{name}.csv", "basket,item,time", *rows)


def list_cache_files():
    return list(Path("rrw.db").glob("*/cache-features-*"))


def run_queries():
    return [list(map(dict, recommend("rrw.db", **query))) for query in QUERIES]


@pytest.fixture(autouse=True)
def _create_database(monkeypatch):
    monkeypatch.setattr(content_features, "MAX_POSTING_COUNT", 7)
    monkeypatch.setattr(cache_files, "_BLOCK_LENGTH", 16)
    generator = random.Random(0)
    run_cli("build-graph", write_baskets("old", ITEM_IDS[:40], 80), "--ordered")
    annotate_keywords({item_id: generator.sample("abcdefgh", 2) for item_id in ITEM_IDS[2:]})


def run_queries_on_all_items(monkeypatch):
    """Answer from a complete view, with features computed from that view's annotations."""

    def compute_table(cache):
        view = StoredGraphView(cache._snapshot, include_new_items=True)
        annotations = map(view.get_annotation, ("keyword", "title"))
        return content_features.build_feature_table(view.hashes, *annotations)

    with monkeypatch.context() as patch:
        patch.setattr(loading, "is_small_query", lambda *_: False)
        patch.setattr(FeatureCache, "read_table", compute_table)
        return run_queries()


def test_partial_view_matches_complete_view_after_each_change(monkeypatch):
    changes = [
        ["status"],
        ["update", write_baskets("first", ITEM_IDS[44:50], 8), *INCREMENTAL],
        ["undo"],
        ["update", write_baskets("second", ITEM_IDS[42:55], 8), *INCREMENTAL],
        ["annotate", write_lines("titles.csv", "item,title", "i57,Deep Sea", "i20,Sea Maps")],
        ["annotate", write_lines("keywords.csv", "item,keyword", "i57,h")],
        ["undo"],
        ["annotate", "--pairs", write_lines("pins.csv", "item,related,action", "i57,i00,pin")],
        ["update", "--merge-items", write_lines("merges.csv", "old,new", "i58,i11")],
        ["update", "--remove-items", write_lines("removed.txt", "i12", "i51")],
        ["rebuild"],
    ]
    for change in changes:
        run_cli(*change)
        assert run_queries() == run_queries_on_all_items(monkeypatch), change
        assert len(list_cache_files()) == 1


def test_index_from_annotate_survives_an_update(monkeypatch):
    monkeypatch.setattr(compaction, "needs_compaction", lambda *_: False)
    [path] = list_cache_files()
    inode = path.stat().st_ino
    run_cli("update", write_baskets("first", ITEM_IDS[44:50], 1), *INCREMENTAL)
    run_queries()
    assert [path.stat().st_ino for path in list_cache_files()] == [inode]


def test_new_generation_reuses_the_features(monkeypatch):
    run_cli("update", write_baskets("first", ITEM_IDS[44:50], 8), "--strategy", "full")
    expected = run_queries_on_all_items(monkeypatch)
    monkeypatch.delattr(content_cache, "build_feature_table")
    assert run_queries() == expected


def test_small_queries_do_not_load_all_items(monkeypatch):
    expected = run_queries()
    monkeypatch.delattr(StoredGraphView, "__init__")
    assert run_queries() == expected


@pytest.mark.parametrize("fraction", [0, 0.02, 0.3, 0.6, 0.99])
@pytest.mark.parametrize("is_truncated", [False, True])
def test_damaged_index_is_replaced(fraction, is_truncated):
    expected = run_queries()
    [path] = list_cache_files()
    content = path.read_bytes()
    offset = int(fraction * len(content))
    suffix = b"" if is_truncated else bytes(byte ^ 1 for byte in content[offset:])
    path.write_bytes(content[:offset] + suffix)
    assert run_queries() == expected
    list(recommend("rrw.db", None))
    assert path.read_bytes() == content


def test_unwritable_database_answers(monkeypatch):
    def raise_permission_error(*_args, **_kwargs):
        raise PermissionError

    expected = run_queries()
    list_cache_files()[0].unlink()
    monkeypatch.setattr(cache_files, "write_file_atomically", raise_permission_error)
    assert run_queries() == expected
    assert not list_cache_files()
