"""Rejects RDF that would abort the process: pyoxigraph recurses on nested terms, and expands XML entities eagerly."""

import json
import re
from typing import Any
from xml.parsers import expat

from reasoner.errors import ReasonerError
from reasoner.io.limits import MAX_NESTING_DEPTH, MAX_XML_ENTITY_BYTES

MAX_TERM_CHAIN_LENGTH = 20

# Strings, comments, IRIs and escapes are matched too, so that delimiters inside them are skipped.
_TURTLE_TOKEN = re.compile(
    rb"""(<<|>>) | <[^>]*+>? | \#[^\r\n]*+ | \\.
    | "{3}(?:[^"\\]|\\.|"(?!""))*+"{0,3} | '{3}(?:[^'\\]|\\.|'(?!''))*+'{0,3}
    | "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'?""",
    re.VERBOSE | re.DOTALL,
)
_JSON_TOKEN = re.compile(rb'([\[{])|([\]}])|"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_ENTITY_DECLARATION = re.compile(rb'<!ENTITY[\s%]*+([^\s<]++)\s++"([^"<]*+)"')
_ENTITY_REFERENCE = re.compile(rb"&([^&;]++);")


def check_turtle_limits(data: bytes, location: str) -> None:
    """Raise if triple terms are nested too deeply in Turtle, TriG, N3, N-Triples or N-Quads."""
    if data.count(b"<<") <= MAX_NESTING_DEPTH:
        return
    depth = 0
    for token in _TURTLE_TOKEN.finditer(data):
        if token[1]:
            depth = depth + 1 if token[1] == b"<<" else max(depth - 1, 0)
            if depth > MAX_NESTING_DEPTH:
                raise _build_depth_error(location, data.count(b"\n", 0, token.start()) + 1, "triple terms")


def check_xml_limits(data: bytes, location: str) -> None:
    """Raise if UTF-8 XML is nested too deeply or has an oversized entity. Malformed XML raises `ExpatError`."""
    entity_sizes: dict[bytes, int] = {}
    for name, value in _ENTITY_DECLARATION.findall(data):
        entity_sizes[name] = len(value) + sum(entity_sizes.get(other, 0) for other in _ENTITY_REFERENCE.findall(value))
        if entity_sizes[name] > MAX_XML_ENTITY_BYTES:
            raise ReasonerError(
                f'{location}: the XML entity "{name.decode(errors="replace")}" expands to more than the limit of '
                f"{MAX_XML_ENTITY_BYTES:,} bytes. Export the file without entities."
            )
    parser, depth = expat.ParserCreate("utf-8"), 0

    def handle_start_element(_name: str, _attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING_DEPTH:
            raise _build_depth_error(location, parser.CurrentLineNumber, "XML elements")

    def handle_end_element(_name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = handle_start_element, handle_end_element
    parser.Parse(data, True)


def check_json_ld_limits(data: bytes, location: str) -> None:
    """Raise if JSON-LD is nested too deeply, or refers to a remote context. Malformed JSON raises `ValueError`."""
    depth = 0
    for token in _JSON_TOKEN.finditer(data):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_NESTING_DEPTH:
            raise _build_depth_error(location, data.count(b"\n", 0, token.start()) + 1, "JSON values")

    def check_object(members: dict[str, Any]) -> dict[str, Any]:
        for key in members.keys() & {"@context", "@import"}:
            for context in members[key] if isinstance(members[key], list) else [members[key]]:
                if isinstance(context, str):
                    raise ReasonerError(
                        f'{location}: the JSON-LD context "{context[:200]}" is remote, and nothing is fetched. Replace '
                        'the address with its content, or with a vocabulary such as {"@vocab": "https://schema.org/"}.'
                    )
                if isinstance(context, dict):
                    _check_term_chains(context, location)
        return members

    json.loads(data, object_hook=check_object)


def _check_term_chains(context: dict[str, Any], location: str) -> None:
    """Raise if the terms of a JSON-LD context are defined by one another in too long a chain."""

    def list_dependencies(term: str) -> set[str]:
        values = context[term].values() if isinstance(context[term], dict) else [context[term]]
        names = {name for value in (term, *values) if isinstance(value, str) for name in (value, value.split(":")[0])}
        return {name for name in names if name in context and name != term}

    terms = set(context)
    for _ in range(MAX_TERM_CHAIN_LENGTH):
        terms = set().union(*map(list_dependencies, terms))
    if terms:
        raise ReasonerError(
            f'{location}: the JSON-LD term "{min(terms)}" is in a cycle of definitions, or in a chain longer than the '
            f"limit of {MAX_TERM_CHAIN_LENGTH}. Define each term by an IRI or a prefixed name."
        )


def _build_depth_error(location: str, line_number: int, construct: str) -> ReasonerError:
    return ReasonerError(
        f"{location}, line {line_number}: {construct} are nested deeper than the limit of {MAX_NESTING_DEPTH:,} "
        "levels. Write them as separate statements."
    )
