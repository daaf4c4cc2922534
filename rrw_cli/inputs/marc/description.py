"""The annotations that a MARC 21 or UNIMARC record gives to its title."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rrw_cli.inputs.marc.record import FieldReference, MarcRecord

SUBJECT_SEPARATOR = "\x1f"

_MARC21_AUDIENCES = {**dict.fromkeys("abcj", "children"), "d": "teen", "e": "adult"}
_UNIMARC_AUDIENCES = {**dict.fromkeys("abcd", "children"), "e": "teen", "k": "adult", "m": "adult"}
_MARC21_SUBJECT_TAGS = ("600", "610", "611", "630", "648", "650", "651", *map(str, range(653, 659)))
_UNIMARC_SUBJECT_TAGS = tuple(map(str, range(600, 611)))
_SERIES_CODES = {"830": "anp", "800": "tnp", "810": "tnp", "811": "tnp", "490": "a", "440": "anp"}
"""The subfields that name a series in MARC 21. The controlled forms come first."""

_MARC21_JOINERS = {"a": "; ", "b": ": ", "n": ". ", "p": ". "}
_UNIMARC_JOINERS = {"a": "; ", "b": ", ", "e": ": ", "h": ". ", "i": ". "}
_NAME_JOINERS = {"b": ". ", "t": ". "}
_FINAL_FULL_STOP = re.compile(r"(?<!\b[^\W\d])(?<!\.)\.\Z")
"""A full stop that ends neither an initial nor an ellipsis."""


class Description(NamedTuple):
    """The annotation columns of a record. `SUBJECT_SEPARATOR` joins the values of `keyword`."""

    title: str
    author: str
    keyword: str
    hidden: str
    series: str
    volume: str
    audience: str
    language: str


def describe_record(record: MarcRecord) -> Description:
    """Return the annotations of `record`, with an empty string for each that it lacks."""
    return _describe_unimarc(record) if record.is_unimarc else _describe_marc21(record)


def _describe_marc21(record: MarcRecord) -> Description:
    coded_data = record.get_coded_data("008")
    # In the records of maps and serials, position 22 has another meaning.
    has_audience = record.leader[6] not in "ef" and record.leader[6:8] not in ("ab", "ai", "as")
    language = _parse_language(coded_data[35:38])
    return Description(
        _join_first_field(record, ["245"], "abnp", _MARC21_JOINERS),
        _join_first_field(record, ["100"], "ab", {})
        or _join_first_field(record, ["110", "111"], "ab", _NAME_JOINERS),
        _collect_subjects(record, _MARC21_SUBJECT_TAGS, "vxyz", _NAME_JOINERS),
        _format_suppression(record),
        *_find_series(record, _SERIES_CODES, _MARC21_JOINERS),
        _MARC21_AUDIENCES.get(coded_data[22:23], "") if has_audience else "",
        language or _parse_language(record.get_value(FieldReference("041", "a"))[:3]),
    )


def _describe_unimarc(record: MarcRecord) -> Description:
    audience_codes = record.get_coded_data("100")[17:20]
    return Description(
        _join_first_field(record, ["200"], "aehi", _UNIMARC_JOINERS),
        _join_first_field(record, ["700"], "ab", _UNIMARC_JOINERS)
        or _join_first_field(record, ["710"], "ab", _NAME_JOINERS),
        _collect_subjects(record, _UNIMARC_SUBJECT_TAGS, "jxyz", _UNIMARC_JOINERS),
        _format_suppression(record),
        *_find_series(record, {"225": "ahi"}, _UNIMARC_JOINERS),
        next(filter(None, map(_UNIMARC_AUDIENCES.get, audience_codes)), ""),
        _parse_language(record.get_value(FieldReference("101", "a"))),
    )


def _join_first_field(
    record: MarcRecord, tags: list[str], codes: str, joiners: Mapping[str, str]
) -> str:
    for field in record.get_fields(*tags):
        return _join_subfields(record.iterate_subfields(field, codes), joiners)
    return ""


def _join_subfields(subfields: Iterable[tuple[str, str]], joiners: Mapping[str, str]) -> str:
    """Join (code, text) pairs. `joiners` supplies punctuation by code where the text has none."""
    joined = ""
    for code, text in subfields:
        if joined:
            joined += " " if joined[-1] in ".,:;=/?!" else joiners.get(code, " ")
        joined += text
    return _strip_punctuation(joined)


def _strip_punctuation(text: str) -> str:
    """Remove the ISBD punctuation that would introduce the next subfield."""
    text = text.rstrip(" ,:;=/")
    return _FINAL_FULL_STOP.sub("", text).rstrip() if text.endswith(".") else text


def _collect_subjects(
    record: MarcRecord, tags: tuple[str, ...], subdivision_codes: str, joiners: Mapping[str, str]
) -> str:
    """Return each main heading and each subdivision as a keyword of its own."""
    subjects: list[list[tuple[str, str]]] = []
    for field in record.get_fields(*tags):
        first_index = len(subjects)
        for code, text in record.iterate_subfields(field, "abt" + subdivision_codes):
            if code not in "bt" or len(subjects) == first_index:
                subjects.append([])
            subjects[-1].append((code, text))
    return SUBJECT_SEPARATOR.join(_join_subfields(subject, joiners) for subject in subjects)


def _find_series(
    record: MarcRecord, codes_by_tag: Mapping[str, str], joiners: Mapping[str, str]
) -> tuple[str, str]:
    """Return the name and the volume of the first numbered series, or else of the first series."""
    statements = []
    for field in record.get_fields(*codes_by_tag):
        if name := _join_subfields(
            record.iterate_subfields(field, codes_by_tag[field.tag]), joiners
        ):
            statements.append((name, _strip_punctuation(record.get_subfield(field, "v"))))
    return min(statements, key=lambda statement: not statement[1], default=("", ""))


def _format_suppression(record: MarcRecord) -> str:
    """Return `yes` for a deleted record, Koha's 942$n, or Evergreen's 852$x on every copy."""
    locations = record.get_fields("852")
    has_visible_copy = not locations or any(
        ("x", "hidden") not in record.iterate_subfields(field, "x") for field in locations
    )
    is_suppressed = record.get_value(FieldReference("942", "n")).lower() in ("1", "true", "yes")
    return "yes" if record.leader[5] == "d" or is_suppressed or not has_visible_copy else "no"


def _parse_language(code: str) -> str:
    return code.lower() if len(code) == 3 and code.isalpha() else ""
