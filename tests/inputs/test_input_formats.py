"""Archives, columnar files, workbooks, graph files, and formats that are refused by name."""

import gzip
import io
import zipfile
from compression import zstd

import igraph
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from input_helpers import (
    list_pairs,
    make_npy,
    make_parquet,
    make_workbook,
    read_content,
    read_edges,
    read_error,
    read_pairs,
)

from rrw_cli import resources
from rrw_cli.errors import InputError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import source
from rrw_cli.inputs.reader import read_input

CSV = "basket,item\n1,tea\n1,jam\n2,tea\n"
PAIRS = [("1", "tea"), ("1", "jam"), ("2", "tea")]
COLUMNS = {"basket": [1, 1, 2], "item": ["tea", "jam", "tea"]}


def capture_bytes(write):
    output = io.BytesIO()
    write(output)
    return output.getvalue()


def make_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for filename, content in members.items():
            archive.writestr(filename, content)
    return output.getvalue()


def make_feather(**columns):
    return capture_bytes(lambda file: pa.feather.write_feather(pa.table(columns), file))


def make_npz(matrix):
    return capture_bytes(lambda file: scipy.sparse.save_npz(file, scipy.sparse.csr_array(matrix)))


TABLE_FILES = {
    "zip": make_zip({"a/": "", "a/x.csv": CSV, "a/README": "?", "__MACOSX/a/._x.csv": "?"}),
    "zipped Parquet": make_zip({"x.parquet": make_parquet(**COLUMNS)}),
    "Feather": make_feather(**COLUMNS),
    "categorical": make_feather(
        basket=[1, 1, 2], item=pa.array(COLUMNS["item"]).dictionary_encode()
    ),
    "double colons": CSV.replace(",", "::"),
    "spaces": CSV.replace(",", "  "),
}


@pytest.mark.parametrize("content", TABLE_FILES.values(), ids=TABLE_FILES)
def test_table_formats_give_same_pairs(content):
    assert read_pairs(content) == PAIRS


def test_double_colons_separate_basket_lines():
    assert read_pairs("tea::jam\ntea\n", form="lines", separator="::") == PAIRS


def test_zip_with_several_files_is_rejected():
    assert "2 data files" in read_error(make_zip({"a.csv": CSV, "b.csv": CSV}))


def test_partitioned_parquet_directory_is_one_table(tmp_path):
    pq.write_to_dataset(pa.table(COLUMNS), tmp_path, partition_cols=["basket"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-0.crc").write_text("?")
    assert list_pairs(read_input(tmp_path, InputOptions())) == PAIRS


def test_parquet_parts_with_different_columns_are_rejected(tmp_path):
    (tmp_path / "0").write_bytes(make_parquet(**COLUMNS))
    (tmp_path / "1").write_bytes(make_parquet(basket=[1], sku=[2]))
    with pytest.raises(InputError, match="different columns"):
        read_input(tmp_path, InputOptions())


def test_column_numbers_of_a_sheet_count_from_column_a():
    rows = [[], [None, "who", "what", "branch"], *([None, *pair, "North"] for pair in PAIRS)]
    assert read_pairs(make_workbook(S=rows), basket_col="2", item_col="3") == PAIRS


def test_merged_cell_applies_to_all_its_rows():
    workbook = openpyxl.Workbook()
    for row in [[], [None, "basket", "item"], *([None, *pair] for pair in PAIRS)]:
        workbook.active.append(row)
    workbook.active.merge_cells("B3:B4")
    assert read_pairs(capture_bytes(workbook.save)) == PAIRS


@pytest.mark.parametrize(("encoding", "is_reported"), [("cp1252", True), ("utf-16", False)])
def test_only_windows_1252_is_reported(monkeypatch, encoding, is_reported):
    messages = []
    monkeypatch.setattr("rrw_cli.progress.listener", lambda message, _: messages.append(message))
    read_content("basket,item\n1,café\n".encode(encoding))
    assert len(messages) == is_reported


EDGES = [("ash", "Élm & oak", 1.5), ("Élm & oak", "yew", 2)]


@pytest.mark.parametrize("format_name", ["graphml", "gml", "pajek"])
def test_graph_formats_give_same_edges(tmp_path, format_name):
    igraph.Graph.TupleList(EDGES, weights=True).write(str(tmp_path / "graph"), format_name)
    assert read_edges((tmp_path / "graph").read_bytes()) == EDGES


@pytest.mark.parametrize(
    "text",
    [
        "x y {'colour': 'red, or 7', 'weight': np.float64(2.5)}\ny z {}\n",
        "x,y,{'weight': 2.5}\ny,z,{'weight': 1}\n",
        '% A comment\n*Vertices 3\n1 "x"\n2 "y"\n3 "z"\n*Arcs\n1 2 2.5\n2 3\n',
        'Creator "me"\ngraph [ node [ id 0 label "&#120;" ] node [ id 1 label "y" ]\n'
        'node [ id 2 label "z" ] edge [ source 0 target 1 weight 2.5 ]\n'
        "edge [ source 1 target 2 ] ]",
    ],
    ids=["NetworkX", "NetworkX with commas", "Pajek", "GML"],
)
def test_edge_without_weight_attribute_has_weight_one(text):
    assert read_edges(text) == [("x", "y", 2.5), ("y", "z", 1)]


@pytest.mark.parametrize("definition", ['"&a;&a;"', 'SYSTEM "input"'])
def test_xml_entities_are_not_expanded(definition):
    text = f'<!DOCTYPE graphml [<!ENTITY b {definition}>]>\n<graphml><node id="&b;"/></graphml>'
    assert "line 1: XML entities" in read_error(text)


SYMMETRIC = np.array([[0, 2, 0], [2, 0, 3], [0, 3, 0]])


def test_matrix_market_items_count_from_one():
    content = capture_bytes(lambda file: scipy.io.mmwrite(file, scipy.sparse.coo_array(SYMMETRIC)))
    assert read_edges(content) == [("1", "2", 2), ("2", "3", 3)]


def test_symmetric_npz_is_a_graph():
    assert read_edges(make_npz(SYMMETRIC)) == [("0", "1", 2), ("1", "2", 3)]


def test_rectangular_npz_holds_baskets():
    assert read_pairs(make_npz(SYMMETRIC[:2])) == [("1", "1"), ("2", "0"), ("2", "2")]


def test_asymmetric_square_npz_needs_a_form():
    content = make_npz([[0, 2], [0, 0]])
    assert "--from edges" in read_error(content)
    assert read_edges(content, form="edges") == [("0", "1", 2)]


def test_dense_array_is_a_matrix_of_weights():
    edges = read_edges(make_npy(SYMMETRIC), form="matrix")
    assert edges == [("0", "1", 2), ("0", "2", 0), ("1", "2", 3)]


REFUSED_FILES = {
    "ARFF": "% Weka\n\n@Relation shop\n@attribute tea {t}\n@data\nt\n",
    "METIS": "% A path\n4 3\n2\n1 3\n2 4\n3\n",
    "MARC": "00714cam a2200205 a 4500001001300000",
    "MARCXML": '<?xml version="1.0"?>\n<collection xmlns="http://www.loc.gov/MARC21/slim">',
    "GEXF": '<?xml version="1.0"?>\n<gexf>',
    "DOT": "digraph G {\na -> b\n}",
    "DIMACS": "c A graph\np edge 2 1\ne 1 2\n",
}


@pytest.mark.parametrize("form", [None, "lines", "edges"])
@pytest.mark.parametrize("format_name", REFUSED_FILES)
def test_unsupported_format_is_refused_by_name(format_name, form):
    assert format_name in read_error(REFUSED_FILES[format_name], form=form)


def test_edge_list_with_the_counts_of_metis_is_read():
    assert len(read_edges("3 3\n1 2\n2 3\n1 3\n", form="edges")) == 4


def make_repeated_ids():
    return pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 4000])


REPEATED_ROWS = b"basket,item\n" + b"1,a\n" * 2_000_000
OVERSIZED_FILES = {
    "zstd": lambda: zstd.compress(REPEATED_ROWS),
    "gzip": lambda: gzip.compress(REPEATED_ROWS, 1),
    "zip": lambda: make_zip({"x.csv": REPEATED_ROWS}),
    "Parquet": lambda: make_parquet(basket=make_repeated_ids(), item=make_repeated_ids()),
    "Feather": lambda: make_feather(basket=make_repeated_ids(), item=make_repeated_ids()),
    "Matrix Market": lambda: "%%MatrixMarket matrix coordinate real general\n2 2 9000000000\n",
    "Pajek": lambda: "*Vertices 90000000\n*Edges\n1 2\n",
}


@pytest.mark.parametrize("make_file", OVERSIZED_FILES.values(), ids=OVERSIZED_FILES)
def test_file_that_expands_beyond_the_memory_is_refused(monkeypatch, make_file):
    for module in (resources, source):
        monkeypatch.setattr(module, "get_available_memory", lambda: 50_000_000)
    assert "50 MB" in read_error(make_file())


def test_workbook_with_a_distant_cell_is_refused():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "basket"
    workbook.active["CQ1048576"] = "x"
    assert "MB of memory" in read_error(capture_bytes(workbook.save))
