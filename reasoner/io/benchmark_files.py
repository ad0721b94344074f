"""Reads the files that accompany a benchmark's triples. Their checksums are verified, so their layouts are known."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reasoner.graph.attributes import AttributeTable, NumericAttribute
from reasoner.io.benchmarks import Benchmark
from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.columns import ROLES
from reasoner.io.facts import FactTable


def add_benchmark_files(tables: dict[str, FactTable], benchmark: Benchmark, directory: Path) -> dict[str, FactTable]:
    """Return the splits with the benchmark's labels, attributes and false triples."""
    labels, descriptions, numbers = dict[str, str](), dict[str, str](), dict[str, NumericAttribute]()
    if benchmark.labels:
        labels = {entity: text for entity, text in _read_rows(directory / benchmark.labels)}  # noqa: C416
    if benchmark.description_separator:
        parts = {entity: text.partition(benchmark.description_separator) for entity, text in labels.items()}
        labels = {entity: label for entity, (label, _, _) in parts.items()}
        descriptions = {entity: text for entity, (_, _, text) in parts.items() if text}
    if benchmark.descriptions:
        descriptions = _read_json_field(directory / benchmark.descriptions, "description")
    if benchmark.numbers:
        numbers = _read_numbers(directory / benchmark.numbers, benchmark.date_pattern)
    train = tables["train"]
    if benchmark.relation_labels:
        train = replace(train, relation_labels=_read_json_field(directory / benchmark.relation_labels, "label"))
    attributes = train.attributes.merge(AttributeTable(descriptions, numbers))
    tables = tables | {"train": replace(train, labels=train.labels | labels, attributes=attributes)}
    for split, file in benchmark.false_triples.items():
        frame = pd.DataFrame(_read_rows(directory / file), columns=ROLES, dtype=TEXT_DTYPE)
        tables[split] = replace(tables[split], false_frame=frame)
    return tables


def read_benchmark_types(path: Path, tables: dict[str, FactTable]) -> Path | pd.DataFrame:
    """Return a source for `read_types`. A JSON object of type lists may cover a larger graph than that of `tables`."""
    if path.suffix != ".json":
        return path
    types = json.loads(path.read_bytes())
    entities = pd.concat(table.frame[role] for table in tables.values() for role in ("head", "tail")).unique()
    pairs = [(entity, name) for entity in entities for name in types.get(entity, ())]
    return pd.DataFrame(pairs, columns=["entity", "type"])


def _read_rows(path: Path) -> list[list[str]]:
    return [line.strip().split("\t") for line in path.read_text(encoding="utf-8").split("\n") if "\t" in line.strip()]


def _read_json_field(path: Path, name: str) -> dict[str, str]:
    return {key: record[name] for key, record in json.loads(path.read_bytes()).items() if record.get(name)}


def _read_numbers(path: Path, date_pattern: str | None) -> dict[str, NumericAttribute]:
    """Return the attributes in rows of entity, attribute IRI and value, each named by the last segment of its IRI."""
    values: dict[str, dict[str, float]] = {}
    for entity, iri, value in _read_rows(path):
        values.setdefault(iri.strip("<>").rpartition("/")[2], {})[entity] = float(value)
    return {
        name: NumericAttribute(values[name], bool(date_pattern and re.search(date_pattern, name))) for name in values
    }
