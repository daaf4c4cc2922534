"""Where library systems put the id of a record and the barcodes of its copies."""

from collections.abc import Sequence

from rrw_cli.inputs.marc.record import FieldReference, MarcRecord

CONTROL_NUMBER = FieldReference("001")

_FOLIO_ID = FieldReference("999", "i")
_KOHA_ID = FieldReference("999", "c")
_EVERGREEN_ID = FieldReference("901", "c")
_KOHA_UNIMARC_ID = FieldReference("090", "9")

_BARCODE_FIELDS = {
    _FOLIO_ID: FieldReference("952", "m"),
    _KOHA_ID: FieldReference("952", "p"),
    _EVERGREEN_ID: FieldReference("852", "p"),
    _KOHA_UNIMARC_ID: FieldReference("995", "f"),
}
"""By the id field of a system. Their order decides for records that moved between systems."""


def detect_id_field(sample: Sequence[MarcRecord]) -> FieldReference:
    """Return the id field of the system that wrote the records in `sample`, or else 001.

    One field serves the whole file, because the ids in different fields can collide.
    """
    for reference in _BARCODE_FIELDS:
        records = [record for record in sample if _is_system_id(record, reference)]
        ids = {record.get_value(reference) for record in records}
        if ids and 2 * len(records) >= len(sample) and 2 * len(ids) >= len(records):
            return reference
    return CONTROL_NUMBER


def list_barcode_fields(sample: Sequence[MarcRecord]) -> list[FieldReference]:
    """Return the fields that can hold the barcodes in `sample`, in order of preference."""
    id_field = detect_id_field(sample)
    if id_field in _BARCODE_FIELDS:
        return [_BARCODE_FIELDS[id_field]]
    return [_BARCODE_FIELDS[field] for field in (_KOHA_ID, _KOHA_UNIMARC_ID, _EVERGREEN_ID)]


def _is_system_id(record: MarcRecord, reference: FieldReference) -> bool:
    """Return whether `record` has `reference`. Other systems describe their copies in 999."""
    fields = [
        field
        for field in record.get_fields(reference.tag)
        if record.get_subfield(field, reference.code)
    ]
    if reference == _FOLIO_ID:
        return any(field.indicators == ("f", "f") for field in fields)
    if reference == _KOHA_ID:
        return any(not record.get_subfield(field, "i") for field in fields)
    return bool(fields)
