"""Parses RDF files into one table of statements."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from urllib.parse import unquote
from xml.parsers.expat import ExpatError

import pandas as pd
lazy from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, parse

from reasoner.errors import ReasonerError
from reasoner.io.blank_nodes import compute_blank_node_names, rename_blank_nodes
from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.limits import MAX_ROWS, check_limit
from reasoner.io.prefixes import NAME_NAMESPACE, PLACEHOLDER_BASE, RDF
from reasoner.io.rdf_files import detect_syntax
from reasoner.io.rdf_limits import check_json_ld_limits, check_turtle_limits, check_xml_limits
from reasoner.io.sources import read_bytes
from reasoner.io.xml_encoding import convert_to_utf8

# `datatype` is empty unless the tail is a literal.
STATEMENT_COLUMNS = ["head", "relation", "tail", "datatype", "language"]
BASE_PREFIX = "base"  # its namespace is empty: a source with relative IRIs gets it, so that they are written as such
_RELATIVE_IRI_ERROR = "No scheme found"
_REIFIES = f"{RDF}reifies"


@dataclass(frozen=True, eq=False)
class Statements:
    frame: pd.DataFrame  # `STATEMENT_COLUMNS` and `is_synthetic`, with a range index
    prefixes: dict[str, str]


def read_statements(paths: Sequence[Path]) -> Statements:
    """Return the statements of all files. The first file that declares a prefix determines it.

    An RDF 1.2 reifier also gets the `rdf:subject`, `rdf:predicate` and `rdf:object` of its triple, in rows marked
    `is_synthetic`, so that both forms of reification are matched to their statements in the same way.
    """
    frames, prefixes, blank_node_counts = [], dict[str, str](), Counter[str]()
    for path in paths:
        statements = _read_file(path, blank_node_counts)
        frames.append(statements.frame)
        prefixes = statements.prefixes | prefixes
        check_limit(MAX_ROWS, sum(map(len, frames)), "statements", str(path))
    frame = pd.concat(frames, ignore_index=True)
    frame["is_synthetic"] = (frame["datatype"] == _REIFIES).to_numpy(bool)
    for column in "head", "relation", "tail":
        names = frame[column][(frame["datatype"] == "") | (column != "tail")]
        if not names.str.contains(":", regex=False).all():
            prefixes.setdefault(BASE_PREFIX, "")
        if len(encoded := frame[column][frame[column].str.startswith(NAME_NAMESPACE)]):
            frame.loc[encoded.index, column] = encoded.str.removeprefix(NAME_NAMESPACE).map(unquote)
    return Statements(frame, prefixes)


def _read_file(path: Path, blank_node_counts: Counter[str]) -> Statements:
    data = convert_to_utf8(read_bytes(path), str(path))
    extension = detect_syntax(path, data)
    syntax = cast(RdfFormat, RdfFormat.from_extension(extension))
    try:
        {"rdf": check_xml_limits, "jsonld": check_json_ld_limits}.get(extension, check_turtle_limits)(data, str(path))
        try:
            return _parse_statements(data, syntax, None, blank_node_counts, str(path))
        except SyntaxError as error:  # the lenient parser keeps relative IRIs, but not relative prefixes
            if _RELATIVE_IRI_ERROR not in str(error):
                raise
        statements = _parse_statements(data, syntax, PLACEHOLDER_BASE, blank_node_counts, str(path))
    except ReasonerError:
        raise
    except (SyntaxError, ExpatError, ValueError) as error:
        message = error.args[0] if isinstance(error, SyntaxError) else error
        raise ReasonerError(f"{path}: not valid {syntax}: {message}. Correct it, or export it again.") from error
    return Statements(
        statements.frame.apply(lambda column: column.str.removeprefix(PLACEHOLDER_BASE)),
        {prefix: namespace.removeprefix(PLACEHOLDER_BASE) for prefix, namespace in statements.prefixes.items()},
    )


def _parse_statements(
    data: bytes, syntax: RdfFormat, base_iri: str | None, blank_node_counts: Counter[str], location: str
) -> Statements:
    rows: list[list[str]] = []
    blank_cells: list[tuple[int, int]] = []  # the row and column of each blank node or triple term
    blank_statements = []

    def append_row(terms: tuple[object, ...], datatype: str, language: str) -> None:
        row = []
        for column, term in enumerate(terms):
            if isinstance(term, (NamedNode, Literal)):
                row.append(term.value)
            else:
                row.append(str(term))
                blank_cells.append((len(rows), column))
        rows.append([*row, datatype, language])

    parser = parse(data, syntax, base_iri=base_iri, lenient=True)
    for quad in parser:
        subject, predicate, tail, cell_count = quad.subject, quad.predicate, quad.object, len(blank_cells)
        if isinstance(tail, Literal):
            append_row((subject, predicate, tail), tail.datatype.value, tail.language or "")
        else:
            append_row((subject, predicate, tail), "", "")
        if len(blank_cells) > cell_count:
            blank_statements.append(str(quad.triple))
            if isinstance(tail, Triple) and predicate.value == _REIFIES:
                for role in "subject", "predicate", "object":
                    append_row((subject, NamedNode(RDF + role), getattr(tail, role)), _REIFIES, "")
        check_limit(MAX_ROWS, len(rows), "statements", location)
    names = compute_blank_node_names(blank_statements, blank_node_counts)
    for row_index, column in blank_cells:
        rows[row_index][column] = rename_blank_nodes(rows[row_index][column], names)
    return Statements(pd.DataFrame(rows, columns=STATEMENT_COLUMNS, dtype=TEXT_DTYPE), parser.prefixes)
