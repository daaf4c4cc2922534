"""What a merged-away id means in annotations and removals."""

import pytest
from command_helpers import read_edges, run_update, write_baskets
from helpers import run_cli, write_lines


@pytest.fixture(autouse=True)
def build_database():
    run_cli("build-graph", write_baskets("a.csv", "1,old", "1,x", "2,new", "2,x"))


def annotate_rows(*rows):
    return run_cli("annotate", write_lines("c.csv", "item,title,url,hidden", *rows))


def merge_items(*rows, exit_code=0):
    return run_cli(
        "update", "--merge-items", write_lines("m.csv", "old,new", *rows), exit_code=exit_code
    )


def read_item(item_id):
    [row] = [
        row for row in run_cli("export", "items", "--to", "jsonl").records if row["item"] == item_id
    ]
    return row.get("title") or "", row.get("url") or "", bool(row.get("hidden"))


def test_new_id_inherits_annotations_and_hidden_flag():
    annotate_rows("old,Old,http://old,yes")
    merge_items("old,fresh")
    assert read_item("fresh") == ("Old", "http://old", True)


def test_merge_fills_only_the_gaps_of_the_survivor():
    annotate_rows("old,Old,http://old,", "new,New,,")
    merge_items("old,new")
    assert read_item("new") == ("New", "http://old", False)


def test_merging_a_hidden_item_hides_a_visible_survivor():
    annotate_rows("old,Old,,yes", "new,New,,no")
    merge_items("old,new")
    assert read_item("new") == ("New", "", True)


def test_survivors_own_row_unhides_it():
    annotate_rows("old,Old,,yes")
    merge_items("old,new")
    annotate_rows("old,Old,,yes", "new,New,,no")
    assert read_item("new") == ("New", "", False)


def test_old_ids_row_overwrites_nothing():
    annotate_rows("new,New,,yes")
    merge_items("old,new")
    annotate_rows("old,Old,http://old,no")
    assert read_item("new") == ("New", "http://old", True)


@pytest.mark.parametrize("order", [1, -1])
def test_reloading_an_unchanged_catalogue_changes_nothing(order):
    rows = ["old,Old,http://old,yes", "new,New,,"][::order]
    annotate_rows(*rows)
    merge_items("old,new")
    annotate_rows(*rows)
    assert read_item("new") == ("New", "http://old", True)


def test_hiding_an_old_id_against_the_survivors_row_warns():
    merge_items("old,new")
    annotate_rows("new,New,,no")
    assert "give its own id" in annotate_rows("old,,,yes").stderr


def test_hiding_an_unknown_id_warns_also_when_quiet():
    path = write_lines("h.csv", "item,hidden", "NEW,yes", "x,yes")
    assert "match nothing: NEW\n" in run_cli("annotate", path, "-q").stderr


def test_hiding_a_catalogue_record_without_loans_does_not_warn():
    assert "warning" not in annotate_rows("unborrowed,Title,,yes").stderr


def test_removing_an_old_id_matches_nothing():
    merge_items("old,new")
    result = run_cli("update", "--remove-items", write_lines("r.txt", "old"))
    assert "match nothing: old (now new)" in result.stderr
    assert read_edges() == {"newx": 2}


def test_merging_into_a_removed_id_is_refused():
    run_update("--remove-items", write_lines("r.txt", "new"))
    assert "which is removed" in merge_items("old,new", exit_code=1).stderr
    assert read_edges() == {"oldx": 1}
