"""Well-known formats that rrw does not read, so that it can refuse them by name."""

import re

from rrw_cli.errors import InputError
from rrw_cli.inputs.formats.split import count_lines
from rrw_cli.inputs.parsing.encoding import SAMPLE_BYTES
from rrw_cli.inputs.parsing.source import ByteBuffer

_EXPORT_TABLE = "Export its table as CSV or Parquet."
_EXPORT_GRAPH = "Convert it to an edge list or GraphML."
_UNPACK = "Unpack it, and give the files."
_EXPORT_LOANS = "They describe titles, not loans. Export a table of patrons and titles."
_XML_PROLOG = rb"\s*+(?:<[?!][^>]*+>\s*+)*+"
_SIGNATURES = (
    ("an ARFF file", rb"(?:\s|%[^\r\n]*+)*+(?i:@relation)[ \t]", _EXPORT_TABLE),
    ("a file of MARC records", rb"\d{5}[a-z ][ -~]{4}22\d{5}[ -~]{3}45|=LDR  ", _EXPORT_LOANS),
    ("a file of MARCXML records", rb"\s*+<.{0,2000}?loc\.gov/MARC21", _EXPORT_LOANS),
    ("a GEXF graph", _XML_PROLOG + rb"<gexf\b", _EXPORT_GRAPH),
    ("an HTML page", rb"\s*+(?i:<!doctype html|<html[ >])", "Was the download refused?"),
    ("a Git LFS pointer", rb"version https://git-lfs\.github\.com/", "Run `git lfs pull`."),
    (
        "an SPMF file of sequences",
        rb"(?:(?:\d++ )++-1 )++-2\s",
        "Remove the marks -1 and -2, and read it with one basket per line.",
    ),
    (
        "a JSON array of lists",
        rb'\s*+\[\s*+\[\s*+(?:"[^"]*+"|\d++)\s*+,',
        "`jq -c '.[]'` rewrites it with one basket per line.",
    ),
    ("an XML document", rb"\s*+<\?xml\s", _EXPORT_TABLE),
    (
        "a Graphviz DOT graph",
        rb'(?:\s|//[^\r\n]*+)*+(?:strict\s++)?(?:di)?graph\b\s*+(?:\w*+|"[^"]*+")\s*+\{',
        _EXPORT_GRAPH,
    ),
    ("a DIMACS graph", rb"(?:c\b[^\r\n]*+\s++)*+p [a-z]++ ++\d++ ++\d", _EXPORT_GRAPH),
    ("a UCINET DL graph", rb"(?i:dl[\s,]++n[rcm]?\s*+=)", _EXPORT_GRAPH),
    ("a GDF graph", rb"nodedef>", _EXPORT_GRAPH),
    ("a LEDA graph", rb"(?:#[^\r\n]*+\s++)*+LEDA\.GRAPH", _EXPORT_GRAPH),
    ("an SQLite database", rb"SQLite format 3\0", _EXPORT_TABLE),
    ("an HDF5 file", rb"\x89HDF\r\n", _EXPORT_TABLE),
    ("a MATLAB file", rb"MATLAB \d\.\d MAT-file", _EXPORT_TABLE),
    ("an R data file", rb"RD[AX][23]\n|X\n\0\0\0[\x02\x03]", _EXPORT_TABLE),
    ("an SPSS file", rb"\$FL[23]@\(#\)", _EXPORT_TABLE),
    ("a Stata file", rb"<stata_dta>", _EXPORT_TABLE),
    ("a Python pickle", rb"\x80[\x02-\x05]", _EXPORT_TABLE),
    ("an Avro file", rb"Obj\x01", _EXPORT_TABLE),
    ("an ORC file", rb"ORC[\0-\x08\x11]", _EXPORT_TABLE),
    ("a PDF document", rb"%PDF-\d", _EXPORT_TABLE),
    ("a tar archive", rb".{257}ustar[\0 ][0 ][0\0]", _UNPACK),
    ("a 7z archive", rb"7z\xbc\xaf", _UNPACK),
    ("a RAR archive", rb"Rar!\x1a\x07", _UNPACK),
)
"""The description of each format, the pattern of its first bytes, and the remedy."""

_METIS_HEADER = (
    rb"(?:%[^\n]*+\n)*+ *+(\d{1,12})[ \t]++(\d{1,12})(?:[ \t]++(\d{1,3})(?: \d++)?)?[ \t\r]*+\n"
)
_METIS_SUFFIXES = (".graph", ".metis")


def reject_known_format(name: str, data: ByteBuffer) -> None:
    """Raise if `data`, the content of the input `name`, has a format that is not supported."""
    prefix = data[:SAMPLE_BYTES].removeprefix(b"\xef\xbb\xbf")
    for description, pattern, remedy in _SIGNATURES:
        if re.match(pattern, prefix, re.DOTALL):
            raise InputError(f"this is {description}, which cannot be read. {remedy}", name)
    if _is_metis_graph(name, data):
        raise InputError(f"this is a METIS graph, which cannot be read. {_EXPORT_GRAPH}", name)


def _is_metis_graph(name: str, data: ByteBuffer) -> bool:
    """METIS has no signature: its first line counts the nodes, one per line, and the edges."""
    header = re.match(_METIS_HEADER, data)
    if not header:
        return False
    node_count = int(header[1])
    edge_count = int(header[2])
    line_count = count_lines(memoryview(data)[header.end() :])
    if abs(line_count - node_count) > 1:
        return False
    if any(suffix in name for suffix in _METIS_SUFFIXES):
        return True
    numbers_per_edge = 4 if (header[3] or b"").endswith(b"1") else 2
    lines = data[header.end() :].splitlines()
    widths = [len(line.split()) for line in lines]
    return sum(widths) == numbers_per_edge * edge_count and len(set(widths) - {0}) > 1
