"""A graph whose nodes and edges have attributes, as NetworkX and GraphML describe one."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.io.headers import find_column, index_columns
from reasoner.io.limits import MAX_COLUMNS, MAX_ROWS, check_limit

DEFAULT_RELATION = "linked_to"  # of the edges of a graph that names no relations
_RELATION_NAMES = "predicate relation relationship rel relationtype reltype edgetype etype type interaction label kind"


class PropertyEdge(NamedTuple):
    source: Hashable
    target: Hashable
    attributes: Mapping[Any, Any]
    is_directed: bool


@dataclass(frozen=True, eq=False)
class PropertyGraph:
    location: str
    nodes: pd.DataFrame  # the name, then the attributes
    edges: pd.DataFrame  # head, relation and tail, then the other attributes
    is_directed: pd.Series  # (edge_count,)

    @classmethod
    def from_items(
        cls, location: str, nodes: Mapping[Hashable, Mapping[Any, Any]], edges: list[PropertyEdge]
    ) -> PropertyGraph:
        if not edges:
            raise ReasonerError(f"{location}: no facts, as the graph has no edges.")
        check_limit(MAX_ROWS, len(edges), "edges", location)
        names = pd.Series([str(node) for node in nodes], dtype=object)
        if (is_duplicate := names.duplicated()).any():
            raise ReasonerError(f'{location}: two nodes have the text "{names[is_duplicate].iloc[0]}". Rename one.')
        attributes = _build_attribute_frame((edge.attributes for edge in edges), location)
        keys = list(attributes.columns)
        # Gephi's `type` is the direction of an edge.
        candidates = [index for index, key in enumerate(keys) if not _is_direction(attributes[key])]
        index = find_column(index_columns(keys, candidates), _RELATION_NAMES.split())
        relation = DEFAULT_RELATION if index is None else attributes[keys[index]]
        heads, tails = ([str(edge[end]) for edge in edges] for end in (0, 1))
        triples = pd.DataFrame({"head": heads, "relation": relation, "tail": tails}, dtype=object)
        others = [key for position, key in enumerate(keys) if position != index and key.lower() not in triples]
        node_frame = _build_attribute_frame(nodes.values(), location)
        node_frame.insert(0, ":ID", names, allow_duplicates=True)
        return cls(
            location,
            node_frame,
            pd.concat([triples, attributes[others]], axis=1),
            pd.Series([edge.is_directed for edge in edges], dtype=bool),
        )

    @classmethod
    def from_networkx(cls, graph: Any) -> PropertyGraph:
        """The text keys of a multigraph are relations, unless an attribute names them."""
        if graph.is_multigraph():
            items = [
                (source, target, {"kind": key} | data if isinstance(key, str) else data)
                for source, target, key, data in graph.edges(keys=True, data=True)
            ]
        else:
            items = list(graph.edges(data=True))
        edges = [PropertyEdge(source, target, data, graph.is_directed()) for source, target, data in items]
        return cls.from_items(type(graph).__name__, dict(graph.nodes(data=True)), edges)


def _build_attribute_frame(items: Iterable[Mapping[Any, Any]], location: str) -> pd.DataFrame:
    """Return a row for each item. Several values, such as a node's types, are joined as in a node file."""
    rows = [
        {
            str(key): "|".join(sorted(map(str, value))) if isinstance(value, list | tuple | set | frozenset) else value
            for key, value in item.items()
        }
        for item in items
    ]
    check_limit(MAX_COLUMNS, len(set().union(*rows)), "attribute names", location)
    return pd.DataFrame(rows, index=range(len(rows)), dtype=object)


def _is_direction(values: pd.Series) -> bool:
    return bool(values.dropna().astype(str).str.lower().isin(["directed", "undirected"]).all())
