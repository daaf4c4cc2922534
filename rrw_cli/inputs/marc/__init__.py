"""MARC 21 and UNIMARC records, as ISO 2709 or MARCXML. `reader` is the entry point."""
