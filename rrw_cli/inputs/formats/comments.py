"""Comment lines in edge lists and matrices."""

import re
from dataclasses import replace

from rrw_cli import progress
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.encoding import SAMPLE_BYTES, Utf8Buffer
from rrw_cli.items.ids import normalize_column_name

_SPACED_COMMENT = rb"(?:#++|%++)(?: [^\r\n]*+)?(?![^\r\n])"
_ANY_COMMENT = rb"[#%](?![0-9]|N/A)[^\r\n]*+"
"""`#1001` is an order number, and `#N/A` a missing value."""
_MARKED_ID = rb"[\s,;|][#%]\w"
_CELL_BOUNDARY = r"\s*[,;|\t]\s*| +"


def skip_comments(text: Utf8Buffer) -> tuple[Utf8Buffer, int]:
    """Return `text` with the same line numbers, and the offset of its first row.

    A mark followed by a space always starts a comment. `#word` does so if the file begins with
    such a line and no id begins with a mark, as hashtags do. A last comment that names the ends
    of an edge is the header.
    """
    start = _find_block_end(text, _SPACED_COMMENT)
    unspaced_end = _find_block_end(text, _ANY_COMMENT)
    sample = text.data[unspaced_end : unspaced_end + SAMPLE_BYTES]
    if unspaced_end > start and sample.strip() and not _has_marked_ids(sample):
        progress.log_info(f"{text.name}: lines that start with # or % are read as comments.")
        start = unspaced_end
        if any(text.data.find(mark, start) >= 0 for mark in (b"\n#", b"\n%")):
            rows = re.sub(rb"(?m)^" + _ANY_COMMENT, b"", text.data[start:])
            text = replace(text, data=text.data[:start] + rows)
    return text, _find_commented_header(text, start)


def _find_block_end(text: Utf8Buffer, comment_pattern: bytes) -> int:
    block = re.match(rb"(?:[\r\n]|%b)*+" % comment_pattern, text.data)
    return block.end() if block else 0


def _has_marked_ids(sample: bytes) -> bool:
    """Return whether a mark starts a cell within a row, or a third of the lines."""
    lines = sample.splitlines()
    rows = [line for line in lines if not line.startswith((b"#", b"%"))]
    return 3 * len(rows) < 2 * len(lines) or any(re.search(_MARKED_ID, row) for row in rows)


def _find_commented_header(text: Utf8Buffer, start: int) -> int:
    """Return the offset of the names in a last comment like `# source, target`, else `start`."""
    comments = text.data[:start].rstrip()
    header = comments[comments.rfind(b"\n") + 1 :].lstrip(b"#% ")
    first_row = b"".join(text.data[start : start + SAMPLE_BYTES].splitlines()[:1])
    names, values = (
        re.split(_CELL_BOUNDARY, line.decode(errors="replace").strip())
        for line in (header, first_row)
    )
    keys = [normalize_column_name(name) for name in names]
    endpoints = [find_columns_by_alias(role, keys[:2]) for role in ("a", "b")]
    has_same_separators = all(header.count(byte) == first_row.count(byte) for byte in b",;|\t")
    is_header = endpoints == [[0], [1]] and len(names) == len(values) and has_same_separators
    return len(comments) - len(header) if is_header else start
