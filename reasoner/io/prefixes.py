"""RDF namespaces, prefixed names, and the IRIs of names that are not IRIs."""

from collections.abc import Mapping

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
DUBLIN_CORE = "http://purl.org/dc/elements/1.1/", "http://purl.org/dc/terms/"
SCHEMA_ORG = "https://schema.org/", "http://schema.org/"

NAME_NAMESPACE = "urn:reasoner:name:"  # followed by a percent-encoded name, which the reader decodes
# pyoxigraph needs a base to resolve a relative IRI. This one is removed again, so no name depends on a file's path.
PLACEHOLDER_BASE = "http://relative.invalid/"


def expand_prefixed_name(name: str, prefixes: Mapping[str, str]) -> str:
    """Return the IRI that `ex:Ada` or `<http://example.org/Ada>` stands for, or else `name` itself."""
    if name.startswith("<") and name.endswith(">") and not name.startswith("<<"):
        return name[1:-1]
    prefix, separator, local_name = name.partition(":")
    if separator and prefix in prefixes and not local_name.startswith("//"):
        return prefixes[prefix] + local_name
    return name


def get_local_name(iri: str) -> str:
    return iri[max(map(iri.rfind, "#/:")) + 1 :]
