"""One bibliographic record, whose subfields are decoded only when they are read."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

lazy import pymarc

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

_FIELD_REFERENCE = re.compile(r"(00[1-9])|(?!00)([0-9A-Za-z]{3}) ?\$?([0-9a-z])")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]|<<|>>")
"""These include the marks around the article of a title, which is skipped in sorting."""


class FieldReference(NamedTuple):
    """The control field `tag`, or the subfield `code` of the data field `tag`."""

    tag: str
    code: str = ""

    def __str__(self) -> str:
        return f"{self.tag}${self.code}" if self.code else self.tag


def parse_field_reference(text: str, parameter_name: str) -> FieldReference:
    """Return the field that `text`, the argument of `parameter_name`, names."""
    match = _FIELD_REFERENCE.fullmatch(text.strip())
    if match is None:
        raise UsageError(
            t"{Parameter(parameter_name)} takes a control field such as 001, or a tag and a "
            t"subfield such as '999$c', not {text!r}. In a shell, put it in single quotes."
        )
    return FieldReference(match[1] or match[2], match[3] or "")


class MarcRecord:
    """The fields of a pymarc `record` by tag.

    Args:
        record: The parsed record.
        decode_value: Converts the raw value of a subfield or control field to text.

    Attributes:
        leader: The 24 characters of the leader.
        is_unimarc: Whether the tags have their UNIMARC meaning.
    """

    def __init__(self, record: pymarc.Record, decode_value: Callable[[Any], str]) -> None:
        self.leader = str(record.leader)
        self.decode_value = decode_value
        self._fields: dict[str, list[pymarc.Field]] = {}
        for field in record.fields:
            self._fields.setdefault(field.tag, []).append(field)
        has_marc21_tag = "245" in self._fields or ("008" in self._fields and "200" not in self)
        self.is_unimarc = not has_marc21_tag and ("200" in self or self.leader[20:] == "450 ")

    def __contains__(self, tag: str) -> bool:
        return tag in self._fields

    @property
    def is_bibliographic(self) -> bool:
        """Whether the record describes a title, rather than holdings or an authority."""
        return self.leader[6] not in "uvxyz"

    def get_fields(self, *tags: str) -> list[pymarc.Field]:
        """Return the fields with any of `tags`, in the order of `tags`."""
        return [field for tag in tags for field in self._fields.get(tag, ())]

    def iterate_subfields(self, field: pymarc.Field, codes: str) -> Iterator[tuple[str, str]]:
        """Yield the code and the text of each non-empty subfield of `field` among `codes`."""
        for code, value in field.subfields:
            if code in codes and (text := _normalize_text(self.decode_value(value))):
                yield code, text

    def get_subfield(self, field: pymarc.Field, code: str) -> str:
        """Return the text of the first subfield `code` of `field`, or an empty string."""
        return next((text for _, text in self.iterate_subfields(field, code)), "")

    def get_values(self, reference: FieldReference) -> list[str]:
        """Return the non-empty text of every occurrence of `reference`."""
        fields = self.get_fields(reference.tag)
        if reference.code:
            subfields = (self.iterate_subfields(field, reference.code) for field in fields)
            return [text for pairs in subfields for _, text in pairs]
        texts = (_normalize_text(self.decode_value(field.data)) for field in fields)
        return list(filter(None, texts))

    def get_value(self, reference: FieldReference) -> str:
        """Return the first of `get_values`, or an empty string."""
        return next(iter(self.get_values(reference)), "")

    def get_coded_data(self, tag: str) -> str:
        """Return the fixed-length data of `tag`, or of its subfield a, with its blanks."""
        for field in self.get_fields(tag):
            value: Any = (field.data if field.control_field else field.get("a")) or ""
            return value.decode("latin-1") if isinstance(value, bytes) else str(value)
        return ""


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_CONTROL_CHARACTERS.sub("", text).split()))
