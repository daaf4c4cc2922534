"""Invalid input raises one error with its location, never a traceback."""

import bz2
import contextlib
import gzip
import lzma
import tracemalloc
from compression import zstd

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_helpers import (
    make_npy,
    make_parquet,
    make_workbook,
    read_content,
    read_error,
    write_file,
)

from rrw_cli.errors import InputError, RrwError
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.lists import read_ids, read_merges, read_named_columns
from rrw_cli.inputs.options import FORMS, InputOptions
from rrw_cli.inputs.parsing import source
from rrw_cli.inputs.reader import read_input
from rrw_cli.items.ids import normalize_id

TABLE = b"basket,item,time\n1,tea,2024-01-13\n1,jam,13/01/2024 9:00\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('basket,item\n1,a\n1,"b\n2,c\n', "line 3: a cell opens a quote"),
        ('basket,item\r1,"a\r2,b\r3,"c"\r', "line 2: a cell opens a quote"),
        ('"basket"\t"item"\n"1"\t"a"\n"1"\t"b', "line 3: a cell opens a quote"),
        (
            'basket,item\r\n1,"a\r\nb"\r\n\r\n2,c,d\r\n',
            "line 5: the row that starts with '2' has 3",
        ),
        ("basket,item\n1,a\n2\n", "line 3: the row that starts with '2' has 1 cell, not 2"),
        ("a,b,weight\nx,y,1\nx,z,NaN\n", "line 3: the weight 'nan' is not finite"),
        ("a,b,weight\nx,y,1e999\n", "line 2: the weight 'inf' is not finite"),
        ("a,b,weight\nx,y,1\nx,z,\x1b[2J\n", r"line 3: the weight '\x1b[2J' is not a number"),
        ("a,b,weight\nx,y,1\nx,z,\n", "line 3: the edge has no weight"),
        ("a;b;weight\nx;y;1,5\nx;z;1.200\n", "line 3: in the weight '1.200'"),
        ("a;b;weight\nx;y;950\nx;z;1.200\n", "line 3: in the weight '1.200'"),
        ("a\tb\tweight\nx\ty\t1,200\n", "line 2: in the weight '1,200'"),
        ('{"basket":1,"item":2}\n\n{"basket":1,"it', "line 3: the line is not one JSON object"),
        ('[{"basket":1,"item":2}', "not one JSON document"),
        ('{"basket":1,"item":{"id":2}}', "line 1"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file"),
        (b"SQLite format 3\0", "SQLite database"),
        (make_parquet(basket=[1], item=[2])[:-9], "truncated"),
        (make_workbook(S=[["basket", "item"]])[:-30], "cannot be read as a workbook"),
        (make_workbook(S=[[], ["basket", "item"], ["a\nb", 1], [1, 1e17]]), "line 4"),
        *[(module.compress(TABLE)[:-5], "truncated") for module in (gzip, bz2, lzma, zstd)],
    ],
    ids=range(24),
)
def test_invalid_file_is_reported_with_its_location(content, message):
    assert message in read_error(content)


@pytest.mark.parametrize("filename", ["absent.csv", "."])
def test_missing_file_or_directory_is_rejected(tmp_path, filename):
    with pytest.raises(InputError, match="cannot be read"):
        read_input(tmp_path / filename, InputOptions())


def test_huge_line_is_rejected_in_bounded_memory():
    archive = gzip.compress(b"basket,item\n1,") + gzip.compress(b"x" * (1 << 20)) * 2000
    tracemalloc.start()
    message = read_error(archive)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "line 2: the line is longer than 4 MiB" in message
    assert peak_bytes < 8 * source.MAX_LINE_BYTES


def make_line(length):
    return "1,a,".ljust(length, "x")


def test_line_at_length_limit_is_accepted():
    line = make_line(source.MAX_LINE_BYTES)
    assert len(read_content(f"basket,item,note\n{line}\n{line}\n").items) == 2


def test_line_above_length_limit_is_rejected():
    line = make_line(source.MAX_LINE_BYTES + 1)
    assert "line 2: the line is longer" in read_error(f"basket,item,note\n{line}\n")


def test_line_limit_applies_to_quoted_multiline_cell():
    cell = ("x" * 1023 + "\n") * (3 * source.MAX_LINE_BYTES // 1024)
    assert "line 3: the row is longer" in read_error(f'basket,item,note\n1,a,\n1,b,"{cell}"\n')


def test_archive_above_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(source, "MAX_STREAM_BYTES", 1 << 20)
    assert "may hold up to" in read_error(gzip.compress(b"\n" * (1 << 20)) * 100)


VALID_FILES = [
    ("table", TABLE),
    ("table", TABLE.decode().encode("utf-16")),
    ("table", b'basket\titem\ttime\n"1"\t"a ""b"""\t1700000000\n'),
    ("table", b'{"basket":1,"item":"a","time":1700000000}\n{"basket":2,"item":"b","time":1.7e9}\n'),
    ("table", gzip.compress(TABLE, mtime=0)),
    ("table", make_parquet(basket=[1, 2], item=["a", "b"], time=[1, 2])),
    ("table", make_workbook(S=[["basket", "item"], [1, "a"]])),
    ("lines", b'a,b,"c"\nd,e\n'),
    ("edges", b"a;b;weight\nx;y;1,5\n"),
    ("edges", b"x y 1\ny z\n"),
    ("edges", b"x\ty\t1\ny\tz\n"),
    ("edges", b"#Toy\n# source target\nx y\n#z\n"),
    ("edges", b"x y {'weight': 1}\ny z {}\n"),
    ("edges", b"x::y::1\n"),
    ("edges", b"a\tb\tweight\nx\\t\ty\t1\n"),
    ("edges", b'*Vertices 2\n1 "x"\n2 "y"\n*Edges\n1 2 3\n'),
    ("edges", b"graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]"),
    ("edges", b"%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 1\n"),
    ("onehot", b"id,x,y\np,0,1\nq,1,1\n"),
    ("matrix", b"0,1\n1,0\n"),
    ("raw", b"x := {1}\nID := {y}\n"),
    ("matrix", b",x,y\nx,0,1\ny,1,0\n"),
    ("vectors", b"id,x,y\np,0,1\nq,1,1\n"),
    ("vectors", b'{"id":"p","v":[0,1]}\n{"id":"q","v":[1,1]}\n'),
    ("vectors", make_npy(np.eye(3))),
]
SPECIAL_TOKENS = [
    *(bytes([byte]) for byte in b'\0\t\n\r ",;|{}[]#-.01a\xff'),
    b"",
    b"null",
    b"\xc2\xa0",
]
NOISE = st.binary(max_size=4) | st.lists(st.sampled_from(SPECIAL_TOKENS), max_size=4).map(b"".join)


@st.composite
def generate_damaged_file(draw):
    form, content = draw(st.sampled_from(VALID_FILES))
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(content)))
        length = draw(st.sampled_from([0, 1, 1, 4, len(content)]))
        content = content[:start] + draw(NOISE) + content[start + length :]
    return draw(st.sampled_from([form, form, *FORMS][:: draw(st.sampled_from([1, 9]))])), content


FILES = generate_damaged_file() | st.tuples(st.sampled_from(FORMS), st.binary(max_size=60))


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(FILES, st.sampled_from([None, None, False, True]))
def test_arbitrary_bytes_give_valid_rows_or_an_error(file, has_header):
    form, content = file
    try:
        rows = read_content(content, form=form, has_header=has_header)
    except RrwError as error:
        assert str(error).isprintable()
        return
    if isinstance(rows, BasketRows):
        columns = (rows.baskets, rows.items, rows.times)
    else:
        columns = (rows.a, rows.b, rows.weights)
    left, right, numbers = columns
    assert len(left) == len(right) == len(left if numbers is None else numbers)
    assert all(cell and cell == normalize_id(cell) for cell in left.to_pylist() + right.to_pylist())


def read_merged_ids(path):
    return [item for merge in read_merges(path) for item in merge]


def read_item_column(path):
    return read_named_columns(path, ["item"], ["time"], is_rrw_output=True)["item"].to_pylist()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(file=FILES)
def test_arbitrary_bytes_give_valid_id_lists_or_an_error(tmp_path_factory, file):
    path = write_file(tmp_path_factory.getbasetemp(), file[1])
    for read_list in (read_ids, read_merged_ids, read_item_column):
        with contextlib.suppress(RrwError):
            assert all(item and item == normalize_id(item) for item in read_list(path))
