"""Storing titles, keywords and the hidden flag with `annotate`."""

import pandas as pd
import pytest
from command_helpers import write_baskets
from helpers import run_cli, write_lines

from rrw_cli import Database
from rrw_cli.ingestion import annotations


@pytest.fixture(autouse=True)
def build_annotated_database(isolate_working_directory):
    """Build `rrw.db` with the items x and y, and annotate x, y and the unknown id z."""
    run_cli("build-graph", write_baskets("log.csv", "1,x", "1,y"))
    rows = ["x,Ex,b; a", "x,,c|a", 'y,Why,"d, e"', "z,Zed,"]
    run_cli("annotate", write_lines("first.csv", "item,title,keyword", *rows))


def read_item(item):
    """Return the row of `item` in the items export, as a dict."""
    records = run_cli("export", "items", "--to", "jsonl").records
    return next(record for record in records if record["item"] == item)


def test_keywords_are_split_and_merged_across_rows():
    assert read_item("x")["keyword"] == "a;b;c"


def test_comma_does_not_split_keywords():
    assert read_item("y")["keyword"] == "d, e"


def test_file_replaces_only_its_columns_of_its_items():
    run_cli("annotate", write_lines("second.csv", "item,title,hidden", "y,,yes"))
    annotations = {row[0]: row[3:] for row in run_cli("export", "items").rows}
    assert annotations == {"x": ["Ex", "a;b;c", ""], "y": ["", "d, e", "1"]}


def test_invalid_hidden_value_is_rejected():
    write_lines("bad.csv", "item,hidden", "x,maybe")
    assert "maybe" in run_cli("annotate", "bad.csv", exit_code=1).stderr


def test_annotation_of_an_unknown_id_applies_once_the_item_exists():
    run_cli("update", write_baskets("more.csv", "1,z"))
    assert read_item("z")["title"] == "Zed"


def annotate_branches():
    rows = ["x,main,Doe", "x,east,", "y,west|main,"]
    run_cli("annotate", write_lines("branches.csv", "item,Home Branch,author", *rows))


def test_other_columns_are_stored_as_attributes():
    annotate_branches()
    assert (read_item("x")["home_branch"], read_item("x")["author"]) == ("east;main", "Doe")


def test_repeated_and_reserved_names_are_ordinary_attributes():
    run_cli("annotate", write_lines("notes.csv", "item,note,note,visible,pinned", "x,a,b,c,y"))
    assert list(read_item("x").items())[-4:] == [
        ("note", "a"),
        ("note_2", "b"),
        ("pinned", "y"),
        ("visible", "c"),
    ]


@pytest.mark.parametrize("form", ["frame", "parquet", "jsonl"])
def test_list_cell_gives_several_values(form):
    source = pd.DataFrame(
        {
            "item": ["x", "y"],
            "author": [["Ann", "Bo"], []],
            "keyword": [[" k2 ", None, "k1"], None],
            "floor": [[2, 1], [3]],
        }
    )
    if form == "parquet":
        source.to_parquet(source := "lists.parquet")
    elif form == "jsonl":
        source.to_json(source := "lists.jsonl", orient="records", lines=True)
    with Database("rrw.db") as database:
        database.annotate(source)
    actual = run_cli("export", "items").stdout
    rows = ["x,Ann; Bo,k1;k2,1;2", "y,,,3"]
    run_cli("annotate", write_lines("joined.csv", "item,author,keyword,floor", *rows))
    assert run_cli("export", "items").stdout == actual


def test_column_of_objects_is_skipped_with_a_warning():
    write_lines("nested.jsonl", '{"item": "x", "tags": {"a": 1}, "available": true}')
    assert "'tags' holds objects" in run_cli("annotate", "nested.jsonl").stderr
    assert run_cli("recommend", "y", "--filter", "available=yes").rows[0][2] == "x"


@pytest.mark.parametrize(
    "commands",
    [
        [["rebuild"]],
        [["build-graph", "log.csv", "--force"]],
        [["update", "more.csv", "--strategy", "full"]],
        [["backup", "copy.db"], ["verify", "--db", "copy.db"]],
    ],
    ids=lambda commands: commands[0][0],
)
def test_attributes_and_pairs_survive(commands):
    annotate_branches()
    run_cli("annotate", "--pairs", write_lines("pairs.csv", "item,related,action", "x,z,pin"))
    write_baskets("more.csv", "2,x", "2,y")
    for command in commands:
        run_cli(*command)
    db = "copy.db" if commands[0][0] == "backup" else "rrw.db"
    rows = run_cli("recommend", "x", "--filter", "home_branch!=west", "--db", db).rows
    assert [row[2] for row in rows] == ["z"]


def test_undo_takes_back_attributes_and_pairs():
    expected = (read_item("x"), run_cli("recommend", "x").stdout)
    annotate_branches()
    run_cli("annotate", "--pairs", write_lines("pairs.csv", "item,related,action", "x,y,block"))
    run_cli("rebuild")
    run_cli("undo")
    run_cli("undo")
    assert (read_item("x"), run_cli("recommend", "x").stdout) == expected


def test_merged_id_fills_an_empty_attribute():
    run_cli("annotate", write_lines("sites.csv", "item,site,language", "x,main,", "z,east,fre"))
    run_cli("update", "--merge-items", write_lines("merges.csv", "old,new", "z,x"))
    assert (read_item("x")["site"], read_item("x")["language"]) == ("main", "fre")


@pytest.mark.parametrize(
    ("row", "expected"),
    [("x,y,ban", "pin, block or clear"), ("x,,pin", "no valid id"), ("x,x,pin", "with itself")],
)
def test_invalid_pair_is_rejected_with_its_line(row, expected):
    write_lines("pairs.csv", "item,related,action", "y,x,pin", row)
    stderr = run_cli("annotate", "--pairs", "pairs.csv", exit_code=1).stderr
    assert "pairs.csv, line 3" in stderr
    assert expected in stderr


def test_values_of_an_id_are_collected_across_chunks(monkeypatch):
    monkeypatch.setattr(annotations, "_CHUNK_ROW_COUNT", 2)
    rows = ["x,3", "y,5", "z,9", "x,1", "y,4", "x,2;1"]
    run_cli("annotate", write_lines("floors.csv", "item,floor", *rows))
    with Database("rrw.db") as database:
        assert database.export_items().to_pandas()["floor"].tolist() == ["1;2;3", "4;5"]
