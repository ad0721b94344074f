"""Loads a data set from a config's `data` section, or from triples that are already in memory."""

import io
import os
from collections.abc import Iterable, Mapping
from typing import Any

from reasoner.config.composition import Overrides, flatten_overrides
from reasoner.errors import ReasonerError
from reasoner.graph.dataset import Dataset
lazy from reasoner.graph.loading import load_dataset
lazy from reasoner.io.objects import GraphObject
lazy from reasoner.io.rdf_files import find_rdf_files
lazy from reasoner.io.read_options import ReadOptions

IN_MEMORY = "memory"  # the `data.source` of triples that came from no file


def convert_keywords_to_overrides(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("__", "."): value for key, value in keywords.items()}


def merge_data_argument(overrides: Overrides, data: Any) -> tuple[dict[str, Any], Any]:
    """Return the flattened overrides with `data` as `data.source`, and `data` itself if it is in memory."""
    if data is None:
        return flatten_overrides(overrides), None
    if isinstance(data, str | os.PathLike):
        return flatten_overrides(overrides) | {"data.source": os.fsdecode(data)}, None
    if isinstance(data, list | tuple) and find_rdf_files(data):
        return flatten_overrides(overrides) | {"data.source": list(map(os.fsdecode, data))}, None
    if not isinstance(data, (Dataset, Iterable, GraphObject)) or isinstance(data, bytes | io.IOBase):
        expected = "a benchmark name, a path, a table, a graph object or a list of triples"
        raise ReasonerError(f"data must be {expected}, got {type(data).__name__}.")
    return flatten_overrides(overrides) | {"data.source": IN_MEMORY}, data


def load_configured_dataset(config: Mapping[str, Any], table: Any = None) -> Dataset:
    """Return the data set of `table` (a DataFrame, a list of triples or a `Dataset`), or else of `data.source`."""
    if isinstance(table, Dataset):
        return table
    section = config["data"]
    if table is None and isinstance(source := section["source"], list) and not find_rdf_files(source):
        raise ReasonerError(
            f"data=[...] takes only RDF files, and {source[0]} is not one. "
            "Concatenate tables of facts, or put related tables in one directory."
        )
    options = {key: section[key] for key in ("types", "nodes", "relations", "valid", "test", "bin")}
    options |= vars(ReadOptions.from_config(section)) | {"target": config["target"], "seed": config["seed"]}
    return load_dataset(section["source"] if table is None else table, **options)
