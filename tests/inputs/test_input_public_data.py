"""Miniatures of public data sets and of common exports, as their sources write them."""

import pytest
from input_helpers import read_content, read_edges, read_error, read_pairs

from rrw_cli import Database, InputOptions, resources
from rrw_cli.errors import RrwError

KONECT_OPTIONS = {"form": "table", "has_header": False, "basket_col": "1", "item_col": "2"}
NETWORKX_LINES = "a b {'weight': 3, 'length': 5}\n"


def build_edges(tmp_path, content, **option_values):
    path = tmp_path / "edges.txt"
    path.write_text(content)
    with Database(tmp_path / "db") as database:
        database.build_graph(path, InputOptions(form="edges", **option_values))
        return [tuple(row.values()) for row in database.export_edges()]


def test_woocommerce_export_has_skus_and_people():
    rows = read_content("Order Number,Email (Billing),SKU,Item #\n7,a@x.org,hat,1\n7,,cap,2\n")
    assert rows.items.to_pylist() == ["hat", "cap"]
    assert rows.persons.to_pylist() == ["a@x.org", "a@x.org"]


def test_item_column_of_line_numbers_is_refused():
    assert "--item-col" in read_error("order,Item,SKU\n7,1,hat\n7,2,cap\n8,1,mug\n")


def test_small_item_ids_with_one_name_each_are_items():
    pairs = read_pairs("order,item,product name\n7,1,hat\n7,2,cap\n8,1,hat\n")
    assert pairs == [("7", "1"), ("7", "2"), ("8", "1")]


@pytest.mark.parametrize("columns", ["cardnumber,biblionumber", "borrowernumber,barcode"])
def test_koha_report_with_card_or_barcode_skips_returns(columns):
    assert read_pairs(f"{columns},type\n1,5,issue\n1,6,return\n") == [("1", "5")]


def test_loyalty_card_beside_an_order_is_not_koha():
    assert read_pairs("order,cardnumber,barcode,sku\n7,1,5,hat\n") == [("7", "hat")]


def test_empty_item_column_is_named(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("Name,Lineitem name,Lineitem sku\n#1,Hat,\n")
    with pytest.raises(RrwError, match=r"'Lineitem sku'.*item_col"):
        Database(tmp_path / "db").build_graph(path)


def test_json_array_is_read_as_records():
    content = '[\n {"userId": "u", "itemId": 1},\n {"userId": "u",\n  "itemId": 2}\n]'
    assert read_pairs(content) == [("u", "1"), ("u", "2")]


def test_snap_header_implies_edges():
    content = "# Directed graph: x.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n"
    assert read_edges(content) == [("1", "2", 1), ("2", "3", 1)]


@pytest.mark.parametrize(
    "content",
    [
        "1 2 1082040961\n2 3 1082155839\n1 2 1082414391\n2 1 1082439619\n",
        "% asym positive\n1 2 1 1082040961\n2 3 1 1082155839\n1 2 1 1082414391\n2 1 1 1082439619\n",
        "source,target,time\n1,2,5\n2,3,6\n1,2,7\n2,1,8\n",
    ],
)
def test_timed_contacts_add_up(tmp_path, content):
    assert build_edges(tmp_path, content) == [("1", "2", 3), ("2", "3", 1)]


def test_timed_weights_in_both_directions_count_once(tmp_path):
    content = "source,target,weight,time\n1,2,4,5\n2,1,4,6\n"
    assert build_edges(tmp_path, content) == [("1", "2", 4)]


@pytest.mark.parametrize(("distance", "expected"), [(None, 1), (True, 29**3)])
def test_seconds_since_the_first_event_are_no_weight(distance, expected):
    content = "".join(f"{row} {row + 1} {row**3}\n" for row in range(30))
    assert read_edges(content, form="edges", distance=distance)[-1] == ("29", "30", expected)


@pytest.mark.parametrize("form", [None, "edges"])
def test_bipartite_konect_graph_is_no_edge_list(form):
    assert "--basket-col 1" in read_error("% bip unweighted\n1 1\n1 2\n", form=form)


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_bipartite_konect_graph_is_read_as_advised(separator):
    content = "% bip unweighted\n% 2 1 2\n" + "1 1\n1 2\n".replace(" ", separator)
    assert read_pairs(content, **KONECT_OPTIONS) == [("1", "1"), ("1", "2")]


def test_matrix_market_banner_may_have_one_percent_sign():
    content = "%MatrixMarket matrix coordinate pattern symmetric\n4 4 1\n2 1\n"
    assert [sorted(edge[:2]) for edge in read_edges(content)] == [["1", "2"]]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 1\n", "Git LFS"),
        ("1 -1 2 3 -1 -2\n2 -1 4 -1 -2\n", "SPMF"),
        ('[["tea", "jam"], ["tea"]]', "JSON array"),
    ],
)
def test_markup_is_not_read_as_basket_lines(content, name):
    assert name in read_error(content, form="lines")


@pytest.mark.parametrize("content", ["1 2 3\n2 3\n", "id_1,id_2\n0,7\n", ",tea,jam\n0,1,0\n"])
def test_missing_basket_column_names_the_other_forms(content):
    message = read_error(content)
    assert all(f"--from {form}" in message for form in ("edges", "lines", "onehot"))


def test_quoted_item_keeps_its_double_colon():
    pairs = read_pairs('"x::y"::b::"::z"\n', form="lines", separator="::")
    assert pairs == [("1", "x::y"), ("1", "b"), ("1", "::z")]


def test_weight_number_selects_the_only_edge_attribute():
    assert read_edges("a b {'length': 5}\n", weight_col="3") == [("a", "b", 5)]


def test_weight_number_is_refused_among_several_attributes():
    assert "'weight', 'length'" in read_error(NETWORKX_LINES, weight_col="4")


@pytest.mark.parametrize("name", ["class_label", "y_true", "predicted_cluster"])
def test_compound_label_name_is_no_coordinate(name):
    rows = read_content(f"id,x,y,{name}\na,1,2,0\nb,2,1,1\n", form="vectors")
    assert rows.columns["coordinates"] == "x, y"


def test_unnamed_text_column_points_at_vector_cols():
    assert "--vector-cols" in read_error("5.1,3.5,setosa\n4.9,3.0,setosa\n", form="vectors")


@pytest.mark.parametrize(
    ("header", "row_count", "expected"),
    [("basket,item", 2_000_000, "reading about"), ("source,target", 400_000, "sorting 400,000")],
)
def test_plain_text_beyond_the_memory_is_refused(monkeypatch, header, row_count, expected):
    monkeypatch.setattr(resources, "get_available_memory", lambda: 40_000_000)
    assert expected in read_error(f"{header}\n" + "1,2\n" * row_count)
