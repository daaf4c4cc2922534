"""Reading descriptions and holdings from MARC 21 and UNIMARC."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
from command_helpers import read_status, write_baskets
from helpers import run_cli, write_lines
from marc_helpers import (
    UNIMARC_LEADER,
    encode_iso_2709,
    encode_xml,
    make_fixed_field,
    make_record,
    write_marc,
)

from rrw_cli import parallel
from rrw_cli.errors import InputError
from rrw_cli.inputs.marc import chunks
from rrw_cli.inputs.marc.files import open_marc_or_read
from rrw_cli.inputs.marc.reader import iterate_holdings, read_descriptions

both_encodings = pytest.mark.parametrize("encode", [encode_iso_2709, encode_xml])


def read_rows(name="catalogue.mrc", **options):
    return read_descriptions(open_marc_or_read(name), **options).to_pylist()


def make_numbered_records(count):
    return [make_record(f"001 {n}", f"245 $aTitle {n}") for n in range(1, count + 1)]


@both_encodings
def test_marc21_description(encode):
    record = make_record(
        "001 7",
        make_fixed_field("j", "ger"),
        "100 $aKa\u0308stner, Erich,$d1899-1974.",
        "245 $aEmil :$bein Roman.$nTeil 2,$pDie Zwillinge /$cErich.",
        "490 $aEmil books ;$v2",
        "650 $aDetectives; amateur$zBerlin$vFiction.",
        "830 $aEmil (Series) ;$vbk. 2.",
    )
    assert read_rows(write_marc([record], encode)) == [
        {
            "item": "7",
            "title": "Emil : ein Roman. Teil 2, Die Zwillinge",
            "author": "Kästner, Erich",
            "keyword": "Detectives; amateur\x1fBerlin\x1fFiction",
            "hidden": "no",
            "series": "Emil (Series)",
            "volume": "bk. 2",
            "audience": "children",
            "language": "ger",
        }
    ]


@both_encodings
def test_unimarc_description(encode):
    record = make_record(
        "001 8",
        f"100 $a{'':17}e  y0frey50      ba",
        "101 $afre",
        "200 $a\x98L'\x9cîle$eroman$fJules Verne",
        "225 $aVoyages$v12",
        "606 $aNaufragés$yPacifique",
        "700 $aVerne$bJules",
        leader=UNIMARC_LEADER,
    )
    expected = ["8", "L'île: roman", "Verne, Jules", "Naufragés\x1fPacifique", "no", "Voyages"]
    (row,) = read_rows(write_marc([record], encode))
    assert list(row.values()) == [*expected, "12", "teen", "fre"]


@pytest.mark.parametrize(
    ("text", "encoding"), [(b"Caf\xe2e", None), ("Café".encode(), None), (b"Caf\xe9 ", "latin-1")]
)
def test_record_without_the_unicode_flag_is_decoded(text, encoding):
    record = make_record("001 1", "245 $aXXXXX", leader="00000nam  2200000 a 4500")
    Path("catalogue.mrc").write_bytes(encode_iso_2709([record]).replace(b"XXXXX", text))
    assert read_rows(encoding=encoding)[0]["title"] == "Café"


def test_position_22_of_a_serial_is_not_an_audience():
    record = make_record("001 1", make_fixed_field("a"), leader="00000nas a2200000 a 4500")
    assert read_rows(write_marc([record]))[0]["audience"] == ""


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["999 $c17$d17", "952 $9900$pB1", "952 $pB2"], [("B1", "17"), ("B2", "17")]),
        (["901 $c18", "852 $pB1"], [("B1", "18")]),
        (["999 ff$iab-12", "952 $mB1$pCan circulate"], [("B1", "ab-12")]),
        (["995 $fB1"], [("B1", "control")]),
        (["999 $c1$iB9", "852 $pB1"], [("B1", "control")]),
    ],
    ids=["Koha", "Evergreen", "FOLIO", "Koha UNIMARC", "copies in 999"],
)
def test_ids_and_barcodes_of_each_system(fields, expected):
    name = write_marc([make_record("001 control", "245 $aT", *fields)])
    assert list(iterate_holdings(open_marc_or_read(name))) == expected


def test_given_fields_override_those_of_the_system():
    name = write_marc([make_record("001 a", "245 $aT", "999 $c17", "952 $9900$pB1")])
    assert list(iterate_holdings(open_marc_or_read(name), "001", "952$9")) == [("900", "a")]


@pytest.mark.parametrize(
    ("fields", "status", "expected"),
    [
        (["942 $n1"], "n", "yes"),
        (["942 $n0"], "n", "no"),
        ([], "d", "yes"),
        (["852 $xhidden", "852 $xcirculating$xhidden"], "n", "yes"),
        (["852 $xhidden", "852 $xvisible"], "n", "no"),
    ],
)
def test_suppression(fields, status, expected):
    record = make_record("001 1", "245 $aT", *fields, leader=f"00000{status}am a2200000 a 4500")
    assert read_rows(write_marc([record]))[0]["hidden"] == expected


def test_record_without_the_id_field_of_its_file_is_rejected():
    records = [make_record(f"001 {n}", "245 $aT", f"999 $c{n}") for n in (1, 2)]
    with pytest.raises(InputError, match=r"record 3 .* no id in 999\$c"):
        read_rows(write_marc([*records, make_record("001 1", "245 $aT")]))


@both_encodings
@pytest.mark.parametrize("thread_count", [1, 2])
def test_chunks_of_a_compressed_file_give_all_records(encode, thread_count, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", len(encode(make_numbered_records(11))))
    Path("catalogue.gz").write_bytes(gzip.compress(encode(make_numbered_records(30))))
    with parallel.use_threads(thread_count):
        titles = [row["title"] for row in read_rows("catalogue.gz")]
    assert titles == [f"Title {n}" for n in range(1, 31)]


def test_records_in_an_oai_response_are_read(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 300)
    lines = encode_xml(make_numbered_records(9)).split(b"\n")[1:-1]
    wrapped = b"".join(b"<record><metadata>%s</metadata></record>" % line for line in lines)
    Path("oai.xml").write_bytes(b"<OAI-PMH><ListRecords>%s</ListRecords></OAI-PMH>" % wrapped)
    with parallel.use_threads(1):
        assert [row["item"] for row in read_rows("oai.xml")] == list("123456789")


@pytest.mark.parametrize(
    ("encode", "old", "new", "expected"),
    [
        (encode_iso_2709, b"Title 25", b"Title", r"record 25 \(byte 1,\d+\): it has \d+ bytes"),
        (encode_iso_2709, b"Title 25", b"Title \xff5", "record 25 .* not valid UTF-8"),
        (encode_iso_2709, b"25\x1e ", b"2\x1e5 ", "record 25 .* directory"),
        (encode_iso_2709, b"Title 30\x1e\x1d", b"Ti", "record 30 .* truncated"),
        (encode_xml, b"Title 25", b"A & B", r"record 25 \(line 26\): it is not well-formed"),
        (encode_xml, b' tag="001">25', b">25", "record 25 .* without its tag"),
        (encode_xml, b"</collection>", b"", "record 31 .* not well-formed"),
    ],
)
def test_damage_is_reported_by_position(encode, old, new, expected, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 500)
    Path("catalogue.mrc").write_bytes(encode(make_numbered_records(30)).replace(old, new))
    with parallel.use_threads(1), pytest.raises(InputError, match=expected):
        read_rows()


def test_damaged_file_changes_nothing():
    run_cli("build-graph", write_baskets("log.csv", "a,1", "a,2"))
    expected = read_status()
    Path("bad.mrc").write_bytes(encode_iso_2709(make_numbered_records(3))[:-5])
    assert "bad.mrc, record 3" in run_cli("annotate", "bad.mrc", exit_code=1).stderr
    assert read_status() == expected


def test_annotate_reads_marc_from_standard_input():
    run_cli("build-graph", write_baskets("log.csv", "a,1", "a,2"))
    records = [make_record("001 x", "035 $a2", "245 $aTwo", "650 $aA; B")]
    run_cli("annotate", "-", "--id-field", "035$a", stdin=encode_iso_2709(records).decode())
    assert run_cli("recommend", "1", "--to", "jsonl").records[0]["title"] == "Two"


def test_workers_do_not_run_an_unguarded_script_again():
    write_marc(make_numbered_records(30))
    Path("script.py").write_text(
        "from rrw_cli import parallel\n"
        "from rrw_cli.inputs.marc import chunks, files, reader\n"
        "chunks.CHUNK_BYTES = 1000\n"
        "with parallel.use_threads(2):\n"
        "    print(len(reader.read_descriptions(files.open_marc_or_read('catalogue.mrc'))))\n"
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "30\n"


@pytest.mark.parametrize(("is_hidden_by_table", "expected"), [(True, "1"), (False, "")])
def test_marc_record_unhides_only_what_marc_hid(is_hidden_by_table, expected):
    run_cli("build-graph", write_lines("loans.csv", "basket,item", "p,7", "p,8"))
    run_cli(
        "annotate", write_lines("h.csv", "item,hidden", "8,yes", ("7", int(is_hidden_by_table)))
    )
    for suppression in ("942 $n1", "942 $n0"):
        run_cli("annotate", write_marc([make_record("999 $c7", "245 $aEmma", suppression)]))
    assert (run_cli("export", "items", "--to", "jsonl").records[0]["hidden"] or "") == expected
