"""Parsing steps shared by all formats and forms: bytes, text, headers, numbers and times."""
