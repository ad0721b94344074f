"""Reads a directory of edge files and node files, as KGX, Gephi, Neo4j and Neptune export a graph."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reasoner.io.columns import find_layout
from reasoner.io.facts import FactTable, build_fact_tables, parse_facts
from reasoner.io.nodes import read_nodes
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import read_cell_table
from reasoner.io.split_directories import has_train_file
from reasoner.io.tables.readers import list_table_files

MAX_HEADER_BYTES = 1 << 16
# The pattern of a file's name, and that of a system column in its first line.
_EDGE_FILE = re.compile(r"(?i)(.*[\W_])?(edges|relationships|rels)\b"), re.compile(rb"(?i):start_id|~from")
_NODE_FILE = re.compile(r"(?i)(.*[\W_])?(nodes|vertices)\b"), re.compile(rb"(?i):id\b|~id")


def read_export_directory(directory: Path, options: ReadOptions, known_entities: Collection[str]) -> list[FactTable]:
    """Return the facts of each edge file, the first with the nodes. Return [] if `directory` has other tables."""
    if options.schema is not None or has_train_file(directory):
        return []
    paths, columns = list_table_files(directory), options.columns
    edge_paths = [path for path in paths if _is_matching_file(path, *_EDGE_FILE)]
    node_paths = [path for path in paths if path not in edge_paths]
    if not edge_paths or not all(_is_matching_file(path, *_NODE_FILE) for path in node_paths):
        return []
    cell_tables = list(map(read_cell_table, edge_paths))
    if not all(find_layout(table, columns).is_explicit for table in cell_tables):
        return []
    parsed_tables = [parse_facts(table, columns, check_layout=True) for table in cell_tables]
    first, *others = tables = build_fact_tables(parsed_tables, known_entities)
    if node_paths:
        entities = pd.concat(table.frame[role] for table in tables for role in ("head", "tail")).unique()
        nodes = read_nodes(node_paths, entities.tolist())
        first = replace(
            first,
            types=pd.concat([first.types, nodes.types]),
            notes=first.notes + nodes.notes,
            labels=first.labels | nodes.labels,
            attributes=first.attributes.merge(nodes.attributes),
        )
    return [first, *others]


def _is_matching_file(path: Path, name_pattern: re.Pattern[str], header_pattern: re.Pattern[bytes]) -> bool:
    if name_pattern.match(path.name):
        return True
    if path.suffix.lower() not in (".csv", ".tsv"):
        return False
    with path.open("rb") as file:
        return header_pattern.search(file.readline(MAX_HEADER_BYTES)) is not None
