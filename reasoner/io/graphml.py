"""Parses GraphML, as NetworkX, Gephi, yEd, TinkerPop and Neo4j's APOC write it."""

from collections.abc import Hashable, Mapping
from typing import Any
from xml.parsers.expat import ExpatError
lazy from xml.etree import ElementTree

from reasoner.errors import ReasonerError
from reasoner.io.property_graph import PropertyEdge, PropertyGraph
from reasoner.io.rdf_limits import check_xml_limits
from reasoner.io.xml_encoding import convert_to_utf8

GRAPHML_SUFFIX = ".graphml"
_ATTRIBUTE_ALIASES = {"labelV": "type", "labelE": "relation"}  # TinkerPop's


def parse_graphml(data: bytes, location: str) -> PropertyGraph:
    """Return the nodes and edges of all the graphs in the document, nested ones included."""
    data = convert_to_utf8(data, location)
    try:
        check_xml_limits(data, location)
        root = ElementTree.fromstring(data)
    except (ExpatError, ElementTree.ParseError) as error:
        raise ReasonerError(f"{location}: not valid GraphML: {error}. Correct it, or export it again.") from error
    if root.find(".//{*}hyperedge") is not None:
        raise ReasonerError(f"{location}: has a hyperedge, which is not a fact. Export the graph with edges only.")
    names: dict[str | None, str] = {}
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    for key in root.iterfind("{*}key"):
        name = key.get("attr.name") or key.get("id", "")
        names[key.get("id")] = name = _ATTRIBUTE_ALIASES.get(name, name)
        for domain, values in defaults.items():
            if key.get("for", "all") in (domain, "all") and (default := key.findtext("{*}default")):
                values[name] = default

    def read_attributes(element: ElementTree.Element, domain: str) -> dict[str, str]:
        values = defaults[domain] | {
            name: element.attrib[name] for name in ("label", "labels") if name in element.attrib
        }
        for item in element.iterfind("{*}data"):
            if not len(item):
                values[names.get(item.get("key"), item.get("key", ""))] = item.text or ""
            elif label := item.findtext(f".//{{*}}{domain.title()}Label"):  # yEd's drawing
                values.setdefault("label", label)
        return values

    nodes: dict[Hashable, Mapping[Any, Any]] = {}
    edges = []
    for graph in root.iterfind(".//{*}graph"):
        nodes |= {node.get("id", ""): read_attributes(node, "node") for node in graph.iterfind("{*}node")}
        default_directed = "false" if graph.get("edgedefault") == "undirected" else "true"
        for edge in graph.iterfind("{*}edge"):
            is_directed = edge.get("directed", default_directed) in ("true", "1")
            edges.append(
                PropertyEdge(edge.get("source", ""), edge.get("target", ""), read_attributes(edge, "edge"), is_directed)
            )
    return PropertyGraph.from_items(location, nodes, edges)
