"""`Result`: repeated reading, conversion to data frames, and previews."""

import subprocess
import sys
from math import nan

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from rrw_cli.arrays.strings import encode_strings
from rrw_cli.errors import RrwError
from rrw_cli.operations.cluster import cluster
from rrw_cli.operations.evaluate import evaluate
from rrw_cli.operations.export import export_edges, export_items, export_levels, export_walks
from rrw_cli.operations.formats import render
from rrw_cli.operations.recommend import recommend
from rrw_cli.operations.result import Result
from rrw_cli.output.columns import DictionaryColumn

COLUMNS = ["item", "rank", "score"]
PART = [
    DictionaryColumn(encode_strings(["007", "é"]), np.array([1, 0])),
    np.array([1, 2], np.int32),
    np.array([0.5, nan], np.float32),
]
RESULT = Result(COLUMNS, [PART, PART])
EXPECTED_ROWS = [
    {"item": "é", "rank": 1, "score": 0.5},
    {"item": "007", "rank": 2, "score": None},
] * 2
EXPECTED_TYPES = [pa.large_string(), pa.int64(), pa.float64()]


@pytest.mark.parametrize(
    "operation", [export_edges, export_items, export_levels, export_walks, evaluate]
)
def test_second_reading_returns_the_same_rows(library_database, operation):
    result = operation(library_database)
    rows = list(result)
    assert rows
    assert result.to_arrow().to_pylist() == rows


def test_iteration_returns_every_row_of_a_large_part():
    result = Result.from_columns({"rank": np.arange(10_000)})
    assert [row["rank"] for row in result] == list(range(10_000))


def test_rendering_yields_output_before_the_last_part_is_computed():
    parts = iter([PART, PART])
    chunks = render(Result(COLUMNS, parts), "jsonl")
    assert bytes(next(chunks)).count(b"\n") == 2
    assert len(list(parts)) == 1


def test_arrow_table_has_all_parts_with_null_for_nan():
    assert RESULT.to_arrow().to_pylist() == EXPECTED_ROWS


def test_arrow_table_has_plain_64_bit_types():
    assert RESULT.to_arrow().schema.types == EXPECTED_TYPES


def test_pyarrow_reads_a_result():
    assert pa.table(RESULT) == RESULT.to_arrow()


def test_polars_reads_a_result():
    assert pl.DataFrame(RESULT).to_dicts() == EXPECTED_ROWS


def test_pandas_frame_has_the_same_rows():
    assert pa.table(RESULT.to_pandas()).to_pylist() == EXPECTED_ROWS


def test_to_pandas_names_the_missing_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(RrwError, match="pip install pandas"):
        RESULT.to_pandas()


@pytest.mark.parametrize(
    "result",
    [
        Result(COLUMNS, []),
        Result.from_rows(COLUMNS, []),
        Result(COLUMNS, [[column[:0] for column in PART]]),
    ],
    ids=["no parts", "no rows", "empty arrays"],
)
def test_empty_result_keeps_column_names_and_types(result):
    assert result.to_arrow().schema == pa.schema(zip(COLUMNS, EXPECTED_TYPES, strict=True))
    assert pl.DataFrame(result).columns == COLUMNS


@pytest.mark.parametrize(
    ("operation", "options"),
    [(recommend, {"explain": True}), (cluster, {}), (cluster, {"method": "context"})],
)
def test_unknown_item_has_the_schema_of_a_known_item(library_database, operation, options):
    expected_schema = operation(library_database, ["b001"], **options).to_arrow().schema
    table = operation(library_database, ["unknown"], **options).to_arrow()
    assert table.num_rows == 0
    assert table.schema == pa.schema(map(expected_schema.field, table.column_names))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([[1, 0.5, None, nan]], [1.0, 0.5, None, None]),
        ([[True, None]], [True, None]),
        ([["a\tb", 3, True, 2.0, None, nan]], ["a\tb", "3", "true", "2", None, None]),
        ([[0.5, True]], ["0.5", "true"]),
        ([[2**70]], [str(2**70)]),
        ([["\udcff.csv"]], ["\\udcff.csv"]),
        ([[None], [1], [0.5]], [None, 1.0, 0.5]),
        ([[1], ["a"]], ["1", "a"]),
    ],
)
def test_python_cells_get_a_common_arrow_type(parts, expected):
    result = Result(["value"], [[cells] for cells in parts])
    assert result.to_arrow()["value"].to_pylist() == expected


def test_repr_shows_aligned_rows_and_unknown_ids():
    assert repr(Result(COLUMNS, [PART], ["x"])).split("\n") == [
        "item  rank  score",
        "é        1    0.5",
        "007      2",
        "[2 rows; unknown ids: 'x']",
    ]


def test_html_escapes_names_cells_and_unknown_ids():
    html = Result.from_columns({"<i>": ["<script>&"]}, ["<b>"])._repr_html_()
    assert "<th>&lt;i&gt;</th>" in html
    assert "<td>&lt;script&gt;&amp;</td>" in html
    assert "<b>" not in html


@pytest.mark.parametrize("format_preview", [repr, Result._repr_html_])
def test_preview_computes_only_the_first_parts(format_preview):
    def generate_parts():
        yield from [PART] * 6
        pytest.fail("the preview read more parts than it shows")

    assert "first 10 rows" in format_preview(Result.from_generator(COLUMNS, generate_parts))


def test_small_result_imports_neither_numpy_nor_arrow():
    script = (
        "import sys; from rrw_cli.operations.result import Result; "
        "repr(Result.from_rows(['item'], [['a']])); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "pyarrow"} & set(modules)
