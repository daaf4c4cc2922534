"""Writing MARC records for tests."""

from pathlib import Path

import pymarc

MARC21_LEADER = "00000nam a2200000 a 4500"
UNIMARC_LEADER = "00000nam  2200000   450 "


def make_record(*fields, leader=MARC21_LEADER):
    """Return a record of `fields`, each like `001 17` or `245 $aTitle` or `999 ff$iuuid`."""
    record = pymarc.Record(force_utf8=True)
    record.leader = pymarc.Leader(leader)
    for text in fields:
        tag, content = text[:3], text[4:]
        indicators, *subfields = content.split("$")
        if tag < "010":
            record.add_field(pymarc.Field(tag, data=content))
        else:
            coded = [pymarc.Subfield(subfield[0], subfield[1:]) for subfield in subfields]
            record.add_field(pymarc.Field(tag, pymarc.Indicators(*indicators.ljust(2)), coded))
    return record


def make_fixed_field(audience=" ", language="eng"):
    """Return the field 008 of a book, for `make_record`."""
    return f"008 {'':22}{audience}{'':12}{language} d"


def encode_iso_2709(records):
    """Return `records` as UTF-8, with the character coding that their leaders state."""
    contents = []
    for record in records:
        coding = record.leader[9].encode()
        content = record.as_marc()
        contents.append(content[:9] + coding + content[10:])
    return b"".join(contents)


def encode_xml(records):
    """Return `records` as a MARCXML collection, one on each line from line 2."""
    lines = b"".join(pymarc.record_to_xml(record) + b"\n" for record in records)
    return b'<collection xmlns="http://www.loc.gov/MARC21/slim">\n' + lines + b"</collection>"


def write_marc(records, encode=encode_iso_2709, name="catalogue.mrc"):
    """Write `records` with `encode` and return `name`."""
    Path(name).write_bytes(encode(records))
    return name
