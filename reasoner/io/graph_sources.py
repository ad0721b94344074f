"""Reads the sources that describe a whole graph and not a table: RDF files, GraphML files and NetworkX graphs."""

from dataclasses import replace

import pandas as pd

from reasoner.formatting import format_list
from reasoner.graph.constraints import Constraints
from reasoner.io.columns import ROLES, ColumnSpec
from reasoner.io.facts import FactTable, extract_facts
from reasoner.io.graphml import GRAPHML_SUFFIX, parse_graphml
from reasoner.io.nodes import extract_nodes
from reasoner.io.objects import is_networkx_graph
from reasoner.io.property_graph import PropertyGraph
from reasoner.io.rdf_facts import read_rdf_facts
from reasoner.io.rdf_files import find_rdf_files
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import Source, get_format_suffix, get_source_path, read_bytes, read_cell_table
from reasoner.runtime.notes import InfoNote


def read_graph_facts(source: Source, options: ReadOptions, allow_empty: bool = False) -> FactTable | None:
    """Return the facts of such a source, or None for any other. `allow_empty` accepts RDF that has only schema."""
    if paths := find_rdf_files(source):
        return read_rdf_facts(paths, options.hierarchy, allow_empty)
    if is_networkx_graph(source):
        return _extract_property_graph(PropertyGraph.from_networkx(source), options.columns)
    if (path := get_source_path(source)) and get_format_suffix(path) == GRAPHML_SUFFIX:
        return _extract_property_graph(parse_graphml(read_bytes(path), str(path)), options.columns)
    return None


def _extract_property_graph(graph: PropertyGraph, columns: ColumnSpec) -> FactTable:
    """An undirected edge is a fact in each direction, and a relation that has only such edges is symmetric."""

    def extract_edges(edges: pd.DataFrame) -> FactTable:
        cells = replace(read_cell_table(edges), location=graph.location)
        return extract_facts(cells, columns or ROLES, check_layout=False)

    edges, is_undirected = graph.edges, ~graph.is_directed
    reverse = edges[is_undirected & (edges["head"] != edges["tail"])].rename(columns={"head": "tail", "tail": "head"})
    table = extract_edges(pd.concat([edges, reverse], ignore_index=True))
    symmetric = []
    if is_undirected.any():
        directed = set() if is_undirected.all() else set(extract_edges(edges[~is_undirected]).frame["relation"])
        symmetric = [name for name in table.frame["relation"].unique() if name not in directed]
    note = InfoNote(f"{graph.location}: read each undirected edge in both directions ({format_list(symmetric)}).")
    table = replace(table, notes=[*table.notes, note] if symmetric else table.notes)
    if graph.nodes.shape[1] > 1:
        cells = replace(read_cell_table(graph.nodes), location=graph.location)
        nodes = extract_nodes(list(graph.nodes.columns), cells, id_index=0)
        table = replace(
            table, types=nodes.types, labels=nodes.labels, attributes=nodes.attributes, notes=table.notes + nodes.notes
        )
    return replace(table, constraints=Constraints(symmetric=symmetric))
