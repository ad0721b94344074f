"""Writes facts for a graph store: as Turtle, N-Triples or Cypher. Names stay text."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

import pandas as pd
lazy from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count
from reasoner.graph.intervals import INTERVAL_COLUMNS
from reasoner.io.columns import ROLES
from reasoner.io.prefixes import NAME_NAMESPACE, PLACEHOLDER_BASE, RDF
from reasoner.runtime.notes import InfoNote

RDF_SUFFIXES, CYPHER_SUFFIXES = (".ttl", ".nt"), (".cypher", ".cql")
GRAPH_SUFFIXES = (*RDF_SUFFIXES, *CYPHER_SUFFIXES)
DEFAULT_NODE_PROPERTY = "id"
ANNOTATION_NAMESPACE, RUN_NAMESPACE, PROV = "urn:reasoner:term:", "urn:reasoner:run:", "http://www.w3.org/ns/prov#"

_ANNOTATION_COLUMNS = ["probability", "verdict", *INTERVAL_COLUMNS]
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_CYPHER_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
# Neo4j replaces \uXXXX before it parses, so in a quoted identifier that sequence has no faithful spelling.
_UNWRITABLE_IDENTIFIER = re.compile(r"\\[uU]|[\x00-\x1f]|^$")


@dataclass(frozen=True)
class GraphOptions:
    annotate: bool = False  # add each fact's probability and the name of the run
    node_property: str = DEFAULT_NODE_PROPERTY  # Cypher: the node property that holds the names
    base_iri: str | None = None  # RDF: the namespace of the names that are not IRIs

    def check_path(self, path: Path) -> None:
        """Raise if an option is invalid, or does not apply to the format of `path`."""
        for parameter, is_set, suffixes in (
            ("annotate", self.annotate, GRAPH_SUFFIXES),
            ("node_property", self.node_property != DEFAULT_NODE_PROPERTY, CYPHER_SUFFIXES),
            ("base_iri", self.base_iri is not None, RDF_SUFFIXES),
        ):
            if is_set and path.suffix.lower() not in suffixes:
                raise ReasonerError(f"{path}: {parameter} applies only to {', '.join(suffixes)} files. Omit it.")
        _quote_identifier(self.node_property)
        if self.base_iri is not None and not _is_iri(f"{self.base_iri}name"):
            raise ReasonerError(f'base_iri="{self.base_iri}" is not an absolute IRI, such as http://example.org/.')


def encode_rdf(
    table: pd.DataFrame, path: Path, options: GraphOptions, prefixes: Mapping[str, str], run_name: str
) -> tuple[bytes, list[str]]:
    """Return the facts as Turtle or N-Triples, and notes. `prefixes` are those of the source."""
    is_turtle = path.suffix.lower() == ".ttl"
    relative = tuple(namespace for namespace in prefixes.values() if is_turtle and not _is_iri(namespace))
    get_node = cache(partial(_build_node, relative_namespaces=relative, base_iri=options.base_iri))
    statements = []
    for fact, annotations in _iterate_facts(table):
        statements.append(triple := Triple(*map(get_node, fact)))
        if options.annotate:
            # A label from the content stays distinct when several outputs are concatenated.
            digest = hashlib.blake2b(f"{run_name} {triple} {annotations}".encode(), digest_size=8)
            reifier = BlankNode(f"r{digest.hexdigest()}")
            properties: dict[str, Any] = {
                f"{RDF}reifies": triple,
                f"{PROV}wasGeneratedBy": NamedNode(RUN_NAMESPACE + quote(run_name)),
            }
            values = properties | {ANNOTATION_NAMESPACE + name: Literal(value) for name, value in annotations.items()}
            statements += [Triple(reifier, NamedNode(predicate), value) for predicate, value in values.items()]
    names = {name for role in ROLES for name in table[role]}
    iris = {get_node(name).value for name in names}
    declared = {"rdf": RDF, "prov": PROV, "reasoner": ANNOTATION_NAMESPACE} if options.annotate else {}
    declared |= {
        prefix: namespace
        for prefix, namespace in prefixes.items()
        if re.fullmatch(r"([A-Za-z][A-Za-z0-9_-]*)?", prefix)
        and _is_iri(namespace)
        and any(iri.startswith(namespace) for iri in iris)
    }
    content = serialize(statements, format=RdfFormat.TURTLE if is_turtle else RdfFormat.N_TRIPLES, prefixes=declared)
    notes = _build_date_notes(table, path, options)
    if blank_count := sum(name.startswith("_:") for name in names):
        notes.append(
            f"{path}: another file cannot refer to a blank node, so a store will not link "
            f"{format_count(blank_count, 'name')} to those of the source. Give those nodes IRIs."
        )
    return (content or b"").replace(f"<{PLACEHOLDER_BASE}".encode(), b"<"), notes


def encode_cypher(
    table: pd.DataFrame, path: Path, options: GraphOptions, node_keys: Mapping[str, tuple[str, str]], run_name: str
) -> tuple[bytes, list[str]]:
    """Return one idempotent statement for each fact, and notes. No statement creates a node.

    `node_keys` has the node label and the property value of each entity whose name is not that value.
    """
    key = _quote_identifier(options.node_property)

    def format_node(variable: str, name: str) -> tuple[str, str]:
        """Return the pattern and the condition. A store may hold an integer id as a number or as text."""
        label, value = node_keys.get(name, ("", name))
        values = [_format_literal(value), *filter(_CANONICAL_INTEGER.fullmatch, [value])]
        condition = " OR ".join(f"{variable}.{key} = {each}" for each in values)
        return f"({variable}:{_quote_identifier(label)})" if label else f"({variable})", f"({condition})"

    lines = []
    for (head, relation, tail), annotations in _iterate_facts(table):
        (head_pattern, head_condition), (tail_pattern, tail_condition) = format_node("h", head), format_node("t", tail)
        line = f"MATCH {head_pattern}, {tail_pattern} WHERE {head_condition} AND {tail_condition} "
        line += f"MERGE (h)-[r:{_quote_identifier(relation)}]->(t)"
        if options.annotate:
            items = (annotations | {"run": run_name}).items()
            line += " ON CREATE SET " + ", ".join(f"r.`{name}` = {_format_literal(value)}" for name, value in items)
        lines.append(f"{line};\n")
    note = f'{path}: matches nodes by the property "{options.node_property}", and skips a fact whose node is missing.'
    return "".join(lines).encode(), [InfoNote(note), *_build_date_notes(table, path, options)]


def _iterate_facts(table: pd.DataFrame) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Yield each row's names, and its annotations that have a value."""
    for row in table.filter(ROLES + _ANNOTATION_COLUMNS).to_dict("records"):
        values = {name: row[name] for name in _ANNOTATION_COLUMNS if pd.notna(row.get(name)) and row[name] != ""}
        annotations = {name: round(value, 6) if name == "probability" else str(value) for name, value in values.items()}
        yield [row[role] for role in ROLES], annotations


def _build_date_notes(table: pd.DataFrame, path: Path, options: GraphOptions) -> list[str]:
    has_dates = table.filter(INTERVAL_COLUMNS).notna().to_numpy().any()
    return [f"{path}: has no dates. Pass annotate to write them."] if has_dates and not options.annotate else []


def _is_iri(text: str) -> bool:
    try:
        NamedNode(text)
    except ValueError:
        return False
    return True


def _build_node(name: str, relative_namespaces: tuple[str, ...], base_iri: str | None) -> NamedNode:
    """Return the name as an IRI, or as one relative to `PLACEHOLDER_BASE`, or else percent-encoded in a namespace."""
    if _is_iri(name) and not name.startswith((NAME_NAMESPACE, PLACEHOLDER_BASE)):
        return NamedNode(name)
    iri = PLACEHOLDER_BASE + name
    is_relative = name.startswith(relative_namespaces) and ":" not in name and _is_iri(iri)
    if is_relative and not name.startswith("/") and urljoin(PLACEHOLDER_BASE, name) == iri:
        return NamedNode(iri)
    return NamedNode((base_iri or NAME_NAMESPACE) + quote(name, safe=""))


def _format_literal(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:.6f}"
    # A backslash is kept apart from a following u, in case the parser replaces \uXXXX before it reads escapes.
    return " + ".join(f"'{part.translate(_CYPHER_ESCAPES)}'" for part in re.split(r"(?<=\\)(?=[uU])", value))


def _quote_identifier(name: str) -> str:
    if _UNWRITABLE_IDENTIFIER.search(name):
        raise ReasonerError(
            f"{name!r} cannot be a Cypher identifier: it is empty, or has a control character or a backslash before u. "
            "Rename it, or write Turtle."
        )
    return f"`{name.replace('`', '``')}`"
