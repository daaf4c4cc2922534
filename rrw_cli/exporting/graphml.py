"""A clustered graph as GraphML, which Gephi and NetworkX read."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.strings import StringArray, convert_from_arrow, convert_to_arrow
from rrw_cli.arrays.types import Array
from rrw_cli.clusters.descriptions import build_captions
from rrw_cli.clusters.edge_selection import convert_to_closeness
from rrw_cli.clusters.pairs import extract_edge_pairs
from rrw_cli.clusters.partition import Partition
from rrw_cli.graph.adjacency import Graph
from rrw_cli.views.memory import GraphView

_ROWS_PER_CHUNK = 1 << 16
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_CONTROL_PATTERN = r"[\x00-\x1f\x7f-\x9f\x{fffe}\x{ffff}]"
_CONTROL_REPLACEMENTS = (
    {chr(code): chr(0x2400 + code) for code in range(0x20)}
    | {chr(code): f"&#{code};" for code in (0x09, 0x0A, 0x0D, *range(0x7F, 0xA0))}
    | dict.fromkeys("\ufffe\uffff", "\ufffd")
)
"""XML cannot hold most C0 control characters, so they become their Unicode control pictures."""


def generate_graphml(graph_view: GraphView, partition: Partition) -> Iterator[bytes]:
    """Yield the document for `graph_view` and its `partition` as consecutive chunks of UTF-8."""
    ids = _escape_strings(graph_view.ids)
    node_values = {
        "label": _escape_strings(build_captions(graph_view)),
        "cluster": _escape_strings(partition.names).take(partition.labels),
    }
    if (titles := graph_view.get_annotation("title")).entry_count:
        node_values["title"] = _escape_strings(titles)
    sources, targets, edge_values = _extract_edges(graph_view.graph)
    yield _format_header(list(node_values), list(edge_values)).encode()
    for rows in _split_rows(len(ids)):
        values = {name: column[rows] for name, column in node_values.items()}
        yield _format_elements("node", {"id": ids[rows]}, values)
    for rows in _split_rows(len(sources)):
        endpoints = {"source": ids.take(sources[rows]), "target": ids.take(targets[rows])}
        values = {name: pa.array(column[rows]) for name, column in edge_values.items()}
        yield _format_elements("edge", endpoints, values)
    yield b"</graph>\n</graphml>\n"


def _extract_edges(graph: Graph) -> tuple[Array, Array, dict[str, Array]]:
    """Return both endpoints and the attributes of each edge, in id order.

    Layouts read `weight` as attraction, so a distance is converted, and kept as `distance`.
    """
    sources, targets, weights = extract_edge_pairs(graph.adjacency)
    values = {"weight": weights}
    if graph.weight_kind == "distances":
        values = {"weight": convert_to_closeness(graph, weights), "distance": np.abs(weights)}
    order = np.argsort(encode_pairs(sources, targets))
    return sources[order], targets[order], {name: array[order] for name, array in values.items()}


def _format_header(node_keys: list[str], edge_keys: list[str]) -> str:
    declarations = "".join(
        f'<key id="{key}" for="{element}" attr.name="{key}" attr.type="{value_type}"/>\n'
        for element, value_type, keys in (
            ("node", "string", node_keys),
            ("edge", "double", edge_keys),
        )
        for key in keys
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'{declarations}<graph edgedefault="undirected">\n'
    )


def _format_elements(
    tag: str, attributes: dict[str, pa.Array], values: dict[str, pa.Array]
) -> bytes:
    """Return a line for each row of the escaped `attributes` and `values`."""
    pieces = [f"<{tag}"]
    for name, column in attributes.items():
        pieces += [f' {name}="', column, '"']
    pieces.append(">")
    for key, column in values.items():
        pieces += [f'<data key="{key}">', column, "</data>"]
    pieces.append(f"</{tag}>\n")
    separator = ""
    texts = [pc.cast(piece, pa.large_string()) for piece in (*pieces, separator)]
    return convert_from_arrow(pc.binary_join_element_wise(*texts))["byte"].tobytes()


def _escape_strings(strings: StringArray) -> pa.Array:
    texts = convert_to_arrow(strings)
    replacements = _ENTITIES
    if pc.any(pc.match_substring_regex(texts, _CONTROL_PATTERN)).as_py():
        replacements = _ENTITIES | _CONTROL_REPLACEMENTS
    for character, replacement in replacements.items():
        texts = pc.replace_substring(texts, character, replacement)
    return texts


def _split_rows(row_count: int) -> list[slice]:
    return [slice(start, start + _ROWS_PER_CHUNK) for start in range(0, row_count, _ROWS_PER_CHUNK)]
