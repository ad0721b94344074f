"""Finds the RDF files of a source, and detects their syntax."""

import os
import re
from pathlib import Path

from reasoner.errors import ReasonerError
from reasoner.io.sources import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, get_format_suffix, get_source_path

# pyoxigraph's extension for each suffix. None: the content decides, as editors save any syntax under these suffixes.
RDF_SYNTAXES = {f".{name}": name for name in ("nt", "ttl", "nq", "trig", "n3", "jsonld")} | dict.fromkeys(
    [".rdf", ".rdfs", ".owl", ".owx", ".ofn", ".omn"]
)
SIGNATURE_BYTES = 4096

_SIGNATURES = {".json": b'"@context"', ".xml": b"rdf:RDF"}  # a file with such a suffix is RDF only if it has this
_TABLE_SUFFIXES = {".csv", ".tsv", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES}
_TRAIN_FILE = re.compile(r"(?i)train(ing)?(2id)?(\..*)?")
_XML_START = re.compile(rb"\s*+<(?:[?!]|[\w:.-]++\s)")  # a Turtle IRI has no whitespace
_OWL_SYNTAXES = {
    "OWL/XML": re.compile(rb"(?s)(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\])?\s*>)*+<Ontology[\s>]"),
    "OWL functional syntax": re.compile(rb"(?:\s++|#.*+)*+(?:Prefix|Ontology)\s*\("),
    "OWL Manchester syntax": re.compile(rb"(?:\s++|#.*+)*+(?:Prefix|Ontology):\s"),
}


def is_rdf_file(path: Path) -> bool:
    if (signature := _SIGNATURES.get(path.suffix.lower())) is None:
        return get_format_suffix(path) in RDF_SYNTAXES
    try:
        with path.open("rb") as file:
            return signature in file.read(SIGNATURE_BYTES)
    except OSError:
        return False


def find_rdf_files(source: object) -> list[Path]:
    """Return the files of an RDF file, a list of them or a directory of them; for any other source, none.

    A directory with a train file is one of splits, and one with several tables is one of related tables.
    """
    if isinstance(source, list | tuple) and source and all(isinstance(item, str | os.PathLike) for item in source):
        paths = [Path(item).expanduser() for item in source]
        others = [path for path in paths if not is_rdf_file(path)]
        if 0 < len(others) < len(paths):
            raise ReasonerError(f"{others[0]} is not an RDF file. A list of several files must have only RDF files.")
        return [] if others else list({path.resolve(): path for path in paths}.values())
    path = get_source_path(source)
    if path is None or not path.is_dir():
        return [path] if path and is_rdf_file(path) else []
    members = sorted(member for member in path.iterdir() if member.is_file() and not member.name.startswith("."))
    table_count = sum(get_format_suffix(member) in _TABLE_SUFFIXES for member in members)
    if table_count > 1 or any(_TRAIN_FILE.fullmatch(member.name) for member in members):
        return []
    return list(filter(is_rdf_file, members))


def detect_syntax(path: Path, data: bytes) -> str:
    """Return pyoxigraph's extension for the syntax of the file, whose content is the UTF-8 `data`."""
    if syntax := RDF_SYNTAXES.get(get_format_suffix(path)):
        return syntax
    for name, pattern in _OWL_SYNTAXES.items():
        if pattern.match(data):
            raise ReasonerError(
                f"{path}: this is {name}, which is not RDF. Save it as Turtle or RDF/XML (in Protégé: File, Save as)."
            )
    if _XML_START.match(data):
        return "rdf"
    return "jsonld" if re.match(rb"\s*+(?:\[\s*+)?\{", data) else "ttl"
