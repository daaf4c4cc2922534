"""GraphML, GML, Pajek and NetworkX edge lists, as tables of `a`, `b` and the edge attributes."""

import re
import tempfile
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple
lazy import html

import numpy as np
import pyarrow as pa
lazy import igraph
lazy import pyarrow.compute as pc

from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.formats.dataframe import DataFrameTable
from rrw_cli.inputs.formats.split import split_cells, split_into_blocks
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.column_names import parse_column_number
from rrw_cli.inputs.parsing.encoding import SAMPLE_BYTES, Utf8Buffer
from rrw_cli.inputs.parsing.source import require_input_memory
from rrw_cli.inputs.parsing.typed import format_float
from rrw_cli.inputs.sources import MemorySource
from rrw_cli.messages import Parameter

_MAX_LISTED_ATTRIBUTES = 20
_DICTIONARY_KEY = rb"[{ ]'(\w+)': "


class GraphTable(NamedTuple):
    """The `edges` of a graph file, and the node attribute that gave the item ids, if any."""

    edges: DataFrameTable
    id_attribute: str | None


def open_graph(text: Utf8Buffer, format_name: str) -> GraphTable:
    """Parse `text` in the format "GraphML", "GML", "Pajek" or "NetworkX"."""
    id_attribute = None
    if format_name == "NetworkX":
        columns = _split_networkx_lines(text)
    else:
        graph = _parse_graph(text, format_name)
        id_attribute, ids = _select_node_ids(graph, format_name)
        endpoints = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
        columns = {key: _convert_attribute(key, graph.es[key]) for key in graph.es.attributes()}
        columns |= {"a": ids.take(endpoints[:, 0]), "b": ids.take(endpoints[:, 1])}
    source = MemorySource(pa.table(columns), "files")
    source.name = text.name
    return GraphTable(DataFrameTable(source), id_attribute)


def resolve_weight_attribute(edges: DataFrameTable, weight_col: str | None) -> str | None:
    """Return `weight_col` as a name. Attributes have no order, so a number needs a single one."""
    names = [name for name in edges.sample_rows[0] if name not in ("a", "b")]
    if parse_column_number(weight_col) is None or weight_col in names:
        return weight_col
    if len(names) > 1:
        raise InputError(
            t"edge attributes have no numbers. Give {Parameter('weight_col')} one of "
            t"{', '.join(map(format_cell, names[:_MAX_LISTED_ATTRIBUTES]))}.",
            edges.name,
        )
    return names[0] if names else None


def _parse_graph(text: Utf8Buffer, format_name: str) -> Any:
    try:
        parse = getattr(igraph.Graph, f"Read_{format_name}")
    except ImportError as error:
        raise UsageError(
            f"{text.name} is a {format_name} graph, which needs igraph. "
            "Run `pip install '.[graphs]'` in the checkout."
        ) from error
    data = bytes(text.normalize_newlines())
    if format_name == "GraphML":
        if (offset := text.data.find(b"<!ENTITY")) >= 0:
            message = "XML entities are not expanded. Remove the declaration and its uses."
            raise text.make_error(offset, message)
        data = re.sub(rb"\A\s*<\?xml[^>]*>", b"", data)  # The declared encoding no longer holds.
    declared_size = re.search(rb"\*(?i:vertices)[ \t]+0*(\d{1,18})", data)
    require_input_memory(text.name, len(data), 3 * int(declared_size[1]) if declared_size else 0)
    with tempfile.TemporaryFile() as file, warnings.catch_warnings(action="ignore"):
        file.write(data + b"\n")
        file.seek(0)
        try:
            return parse(file)
        except (igraph.InternalError, MemoryError, ValueError, NotImplementedError) as error:
            reason = re.sub(r"^Error at \S+ ", "", str(error))[:200]
            message = f"cannot be read as {format_name} ({reason!r}). Export it again."
            raise InputError(message, text.name) from error


def _select_node_ids(graph: Any, format_name: str) -> tuple[str, pa.Array]:
    """Return the first attribute that identifies all nodes and its values, or number the nodes."""
    keys = ["label", "name", "id"]
    if format_name == "GraphML" and graph.vcount():
        is_generated = all(re.fullmatch(r"n\d+", node_id) for node_id in graph.vs["id"])
        keys = ["name", "label", "id"] if is_generated else ["id"]
    for key in filter(graph.vs.attributes().__contains__, keys):
        ids = list(map(_format_attribute, graph.vs[key]))
        if format_name == "GML":  # igraph leaves numeric character references as they are.
            ids = [re.sub(r"&#\w+;", lambda match: html.unescape(match[0]), text) for text in ids]
        if all(ids) and len(set(ids)) == len(ids):
            return key, pa.array(ids, pa.string())
    return "node number", cells.format_integers(np.arange(graph.vcount()) + 1)


def _format_attribute(value: object) -> str:
    return format_float(value) if isinstance(value, float) else str(value or "")


def _convert_attribute(key: str, values: Sequence[Any]) -> pa.Array:
    """Return an edge attribute as a column. An edge without a `weight` has the weight 1."""
    column = pa.array(values, from_pandas=True)
    return column.fill_null(1) if key == "weight" and column.type == pa.float64() else column


def _split_networkx_lines(text: Utf8Buffer) -> dict[str, pa.ChunkedArray]:
    """Split lines such as `n1 n2 {'weight': 3}`, as `networkx.write_edgelist` writes them."""
    blocks = split_into_blocks(text.normalize_newlines())
    lines = cells.make_string_column(split_cells(block, "\n")[0] for block in blocks)
    batch = ColumnBatch({"line": lines}, lambda row: (text.name, row + 1))
    batch.drop_rows(cells.convert_to_mask(pc.match_substring_regex(lines, "^(# |#?$)")), None)
    first_line = batch["line"][0].as_py()
    separator = f"\\x{{{ord(first_line[first_line.find('{') - 1]):x}}}"
    cell = f"[^{separator}]*"
    pattern = rf"^(?P<a>{cell}){separator}(?P<b>{cell}){separator}(?P<attributes>\{{.*\}})$"
    fields = pc.extract_regex(batch["line"], pattern)
    batch.reject_rows(
        "line",
        cells.convert_to_mask(fields.is_null()),
        lambda line: f"{line} is not an edge like {format_cell(first_line)}. Correct or remove it.",
    )
    a, b, attributes = fields.flatten()
    keys = [key.decode() for key in re.findall(_DICTIONARY_KEY, text.data[:SAMPLE_BYTES])]
    if text.data.find(b"'weight': ") >= 0:
        keys.append("weight")
    require_input_memory(text.name, 4 * len(set(keys)) * len(a), len(a))
    columns = {key: _extract_attribute(attributes, key) for key in dict.fromkeys(keys)}
    return columns | {"a": a, "b": b}


def _extract_attribute(attributes: pa.ChunkedArray, key: str) -> pa.ChunkedArray:
    pattern = rf"[{{ ]'{key}': (?:np\.\w+\()?'?(?P<value>[^,')}}]*)"
    (values,) = pc.extract_regex(attributes, pattern).flatten()
    return values.fill_null("1" if key == "weight" else "")
