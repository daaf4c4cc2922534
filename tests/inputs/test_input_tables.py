"""Tables in every format and dialect, and the selection of their columns."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import unicodedata
import uuid
from compression import zstd

import msgpack
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_helpers import (
    list_pairs,
    make_parquet,
    make_workbook,
    read_content,
    read_error,
    read_pairs,
)

from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.reader import read_input
from rrw_cli.items.ids import MAX_ID_BYTES, normalize_id
from rrw_cli.parallel import use_threads

PAIRS = [("1", "007"), ("1", "7"), ("2", "1e5"), ("2", "NAN1"), ("3", "café au lait")]
PAIRS += [("3", "9007199254740993"), ("4", "9007199254740992"), ("4", "true")]
CLEAN_CSV = "basket,item\n" + "".join(f"{basket},{item}\n" for basket, item in PAIRS)


def format_csv(rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(rows)
    return output.getvalue()


FILE_VARIANTS = {
    **{
        f"separator {separator!r}": CLEAN_CSV.replace(",", separator)
        for separator in (",", ";", "\t", "|", " , ")
    },
    **{f"line end {end!r}": CLEAN_CSV.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n")},
    **{name: CLEAN_CSV.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    **{module.__name__: module.compress(CLEAN_CSV.encode()) for module in (gzip, bz2, lzma, zstd)},
    "decomposed": unicodedata.normalize("NFD", CLEAN_CSV),
    "no last line end": CLEAN_CSV.rstrip(),
    "blank rows": CLEAN_CSV.replace("\n2", "\n  \n,,,\n,\n2"),
    "title": 'Loans, by item; "March\nItem,all,\n\n' + CLEAN_CSV,
    "sep line": "sep=;\n" + CLEAN_CSV.replace(",", ";"),
    "names": CLEAN_CSV.replace("basket,item", " BASKET ,Item_ID"),
    "separator after rows only": CLEAN_CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "quoted": format_csv([("basket", "item"), *PAIRS], quoting=csv.QUOTE_ALL),
    "quoted and spaced": format_csv([("basket", "item"), *PAIRS], quoting=1).replace(",", ", "),
    "reordered": format_csv([("note", "item", "basket"), *(('a\n"b"', i, b) for b, i in PAIRS)]),
    "joined exports": CLEAN_CSV.replace("\n3,c", "\n\ufeffbasket,item\n3,c"),
    "json": "".join(json.dumps({"item": i, "basket": int(b)}) + "\n" for b, i in PAIRS),
    "json of mixed types": "\n".join(
        json.dumps({"basket": float(b), "item": int(i) if i[0] in "79" else i}) for b, i in PAIRS
    ),
    "parquet": make_parquet(
        basket=[float(b) for b, _ in PAIRS], item=pa.array(i for _, i in PAIRS).dictionary_encode()
    ),
    "xlsx": make_workbook(
        Loans=[["Loans"], [], ["Basket", "Item"], *((int(b), i) for b, i in PAIRS)]
    ),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_same_pairs(variant):
    assert read_pairs(FILE_VARIANTS[variant]) == PAIRS


IDS = st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=8).filter(
    normalize_id
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(IDS, min_size=1, max_size=6), st.sampled_from(",;\t|"), st.sampled_from([0, 1]))
def test_any_id_round_trips_through_csv(items, separator, quoting):
    text = format_csv(
        [("basket", "item"), *(("b", i) for i in items)], delimiter=separator, quoting=quoting
    )
    assert read_content(text, literal_ids=True).items.to_pylist() == list(map(normalize_id, items))


@pytest.fixture(scope="module")
def multiblock_csv():
    return "basket,item\n" + "\n".join(f'{row // 3},"item\n{row}"' for row in range(300_000))


def test_rows_keep_their_order_across_blocks(multiblock_csv):
    expected = [(str(row // 3), f"item\n{row}") for row in range(0, 300_000, 1000)]
    assert read_pairs(multiblock_csv)[::1000] == expected


def test_lines_are_counted_across_blocks(multiblock_csv):
    assert "line 600002" in read_error(multiblock_csv + "\n1,1.5E+12")


LONGEST_ID = "é" * (MAX_ID_BYTES // 2)


def test_id_at_length_limit_is_accepted():
    assert read_pairs(f"basket,item\n1,{LONGEST_ID}\n") == [("1", LONGEST_ID)]


def test_id_above_length_limit_is_rejected():
    assert "line 2: the id" in read_error(f"basket,item\n1,{LONGEST_ID}x\n")


def test_quotes_in_plain_tsv_are_text():
    items = ['"Heroes" (album)', '12" vinyl', '"open']
    text = "basket\titem\n" + "".join(f"1\t{item}\n" for item in items)
    assert read_content(text).items.to_pylist() == items


CYRILLIC_CSV = "basket,item\n1,Война\n"


@pytest.mark.parametrize("encoding", ["cp1251", "cp866", "utf-16-le", "iso2022_jp"])
def test_named_encoding_is_decoded(encoding):
    assert read_pairs(CYRILLIC_CSV.encode(encoding), encoding=encoding) == [("1", "Война")]


def test_valid_utf8_overrides_stored_encoding():
    built = read_content(CYRILLIC_CSV.encode("cp1251"), encoding="cp1251")
    assert read_pairs(CYRILLIC_CSV, after=built) == [("1", "Война")]


def test_unknown_encoding_is_rejected():
    assert "unknown" in read_error(CYRILLIC_CSV.encode("cp1251"), encoding="klingon")


@pytest.mark.parametrize("repeat_count", [1, 4680, 4681, 10_000])
def test_windows_1252_and_utf8_may_be_mixed(repeat_count):
    content = b"basket,item\n" + "1,café\n".encode("cp1252") * repeat_count + "2,é€\n".encode()
    assert read_pairs(content) == [("1", "café")] * repeat_count + [("2", "é€")]


def test_parquet_uuids_are_formatted_as_text():
    key = uuid.UUID(int=2**100 + 5)
    rows = read_content(make_parquet(basket=pa.array([key.bytes, None], pa.uuid()), item=[1, 2]))
    assert list_pairs(rows) == [(str(key), "1")]


TWO_SHEETS = make_workbook(May=[["basket", "item"], [1, "a"]], June=[["basket", "item"], [2, "b"]])


def test_ambiguous_sheet_is_rejected():
    assert "'May', 'June'" in read_error(TWO_SHEETS)


@pytest.mark.parametrize("sheet", ["june", "2"])
def test_sheet_is_selected_by_name_or_number(sheet):
    assert read_pairs(TWO_SHEETS, sheet=sheet) == [("2", "b")]


def test_unknown_sheet_is_rejected():
    assert "no sheet is called 'July'" in read_error(TWO_SHEETS, sheet="July")


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILE_VARIANTS["gzip"])))
    assert list_pairs(read_input("-", InputOptions())) == PAIRS


def test_pipe_is_read():
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, FILE_VARIANTS["parquet"])
    os.close(write_descriptor)
    assert list_pairs(read_input(f"/dev/fd/{read_descriptor}", InputOptions())) == PAIRS
    os.close(read_descriptor)


def test_ambiguous_columns_are_listed():
    message = read_error("session,order_id,sku\nu,o,s\n")
    assert "'session' (column 1), 'order_id' (column 2)" in message


def test_basket_col_ignores_case_and_punctuation():
    assert read_pairs("user_id,order_id,sku\nu,o,s\n", basket_col="Order ID") == [("o", "s")]


def test_role_name_overrides_alias():
    assert read_pairs("user,basket,item\nu,b,i\n") == [("b", "i")]


def test_ambiguous_separator_is_rejected():
    assert "--separator" in read_error("1,a;b\n2,c;d\n", has_header=False)


@pytest.mark.parametrize(("text", "separator"), [("1,a;b\n", ","), ('1,"a;b"\n', None)])
def test_option_or_quotes_resolve_ambiguous_separator(text, separator):
    assert read_pairs(text, has_header=False, separator=separator) == [("1", "a;b")]


@pytest.fixture(scope="module")
def built_by_number():
    text = "who,what,kind\nann,tea,loan\n"
    return read_content(text, basket_col="1", item_col="2", where=("3=loan",))


@pytest.mark.parametrize(
    "text", ["Kind;What;Who\nloan;jam;bob\nreturn;tea;bob\n", "basket,item\nbob,jam\n"]
)
def test_columns_are_stored_by_name(built_by_number, text):
    assert read_pairs(text, after=built_by_number) == [("bob", "jam")]


@pytest.mark.parametrize(
    ("text", "has_header", "message"),
    [
        ("who,sku,kind\nbob,1,loan\n", None, "no item column 'what'"),
        ("who,what\nbob,jam\n", None, "an empty --where"),
        ("a,b,c,d\n", False, "header had 3"),
    ],
)
def test_missing_stored_column_is_rejected(built_by_number, text, has_header, message):
    assert message in read_error(text, after=built_by_number, has_header=has_header)


def test_empty_filter_cell_is_not_filled_from_its_basket():
    text = "patron,item,returned\n1,a,yes\n1,b,\n"
    assert read_pairs(text, where=("returned=",)) == [("1", "b")]


STORED = InputOptions(form="table", where=("a=b",), anonymous=("0",), has_header=False)


def test_options_round_trip_through_msgpack():
    assert InputOptions.from_record(msgpack.unpackb(msgpack.packb(STORED.to_record()))) == STORED


@pytest.mark.parametrize(
    ("options", "field", "expected"),
    [
        (InputOptions(where=()), "where", ()),
        (InputOptions(anonymous=("9",)), "anonymous", ("0", "9")),
        (InputOptions(), "has_header", False),
        (InputOptions(form="lines"), "has_header", None),
    ],
)
def test_given_options_are_merged_with_stored_ones(options, field, expected):
    assert getattr(options.apply_defaults(STORED), field) == expected


def test_vectors_are_updated_with_edges():
    assert InputOptions().apply_defaults(InputOptions(form="vectors")).form == "edges"


@pytest.fixture
def arrow_pool_of_four():
    previous_count = pa.cpu_count()
    pa.set_cpu_count(4)
    yield
    pa.set_cpu_count(previous_count)


def test_thread_limit_applies_to_arrow_only_while_reading(arrow_pool_of_four):
    counts = []

    def generate_baskets():
        counts.append(pa.cpu_count())
        yield ["tea"]

    with use_threads(1):
        read_content(generate_baskets())
    assert [*counts, pa.cpu_count()] == [1, 4]


def test_clean_file_imports_no_slow_module(tmp_path):
    (tmp_path / "pandas.py").write_text("raise SystemExit('pandas was imported')")
    (tmp_path / "week.csv").write_text("basket,item,time\n1,café au lait,2025-01-06T10:00:00Z\n")
    script = """
import sys
from rrw_cli.inputs.reader import InputOptions, read_input
print(read_input("week.csv", InputOptions()).times)
slow_modules = {"numba", "pyarrow.compute", "python_calamine", "sklearn", "webencodings"}
print(*slow_modules & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (result.stdout.split(), result.stderr) == ([b"[1736157600]"], b"")
