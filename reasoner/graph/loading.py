"""From a benchmark name, a path or a table to a `Dataset`. This is the one module of `graph` that reads files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError, find_closest, format_suggestion
from reasoner.formatting import format_count, format_list
from reasoner.graph.dataset import Dataset, DisplayLabels, EntityTypes, LabelledTriples
from reasoner.graph.false_triples import encode_false_triples, merge_false_triples, split_false_triples
from reasoner.graph.intervals import build_time_bins
from reasoner.graph.redundancy import build_redundancy_notes, find_redundant_relations
from reasoner.graph.splitting import complete_splits
from reasoner.graph.targets import restrict_to_targets
from reasoner.graph.triples import Triples, get_intervals
from reasoner.io.benchmark_files import add_benchmark_files, read_benchmark_types
from reasoner.io.benchmarks import Benchmark, fetch_benchmark, load_benchmark_registry
from reasoner.io.fact_tables import concatenate_fact_tables, drop_relations, read_tables
from reasoner.io.facts import FactTable, read_types
from reasoner.io.indexing import add_unseen_entity_types, assign_ids, build_type_sets, extend_type_sets, is_among
from reasoner.io.labels import require_relations
from reasoner.io.limits import MAX_RELATIONS, MAX_ROWS, check_limit
from reasoner.io.nodes import NodeTable, read_nodes
from reasoner.io.prefixes import expand_prefixed_name
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import Source, get_source_path, suggest_similar_file
from reasoner.io.split_directories import find_file, read_split_directory, read_tasks
from reasoner.io.tables.storage import build_sheet_copy
from reasoner.resources import DATA_DIRECTORY
from reasoner.runtime.notes import InfoNote


@dataclass(frozen=True)
class _LoadOptions:
    read_options: ReadOptions
    types: Source | None
    nodes: Source | None
    relations: Source | None
    target: Sequence[str]
    fractions: dict[str, float]
    seed: int
    min_bin_size: int | None
    type_pattern: str | None = None


def load_dataset(
    source: Source,
    *,
    types: Source | None = None,
    nodes: Source | None = None,
    relations: Source | None = None,
    target: Sequence[str] = (),
    valid: float = 0.1,
    test: float = 0.1,
    seed: int = 0,
    bin: int | None = None,
    **read_options: Any,
) -> Dataset:
    """Return the data set of a benchmark name, a file, a directory of splits, a DataFrame or a list of triples.

    `valid` and `test` are the fractions to hold out for a split that the source lacks; with a `target`, they are
    fractions of its triples. `read_options` are the fields of `ReadOptions`.
    """
    if bin is not None and not (isinstance(bin, int) and bin > 0):
        raise ReasonerError(f"data.bin must be a positive integer, the number of years mentioned in a bin; got {bin}.")
    fractions = {"valid": valid, "test": test}
    options = _LoadOptions(ReadOptions(**read_options), types, nodes, relations, target, fractions, seed, bin)
    benchmarks = load_benchmark_registry()
    if isinstance(source, str) and source in benchmarks:
        return restrict_to_targets(*_load_benchmark(source, benchmarks[source], options))
    path = get_source_path(source)
    if path is not None and not path.exists():
        is_name = str(path) == path.stem or find_closest(str(path), benchmarks)
        suggestion = format_suggestion(str(path).lower(), benchmarks) if is_name else suggest_similar_file(path)
        raise ReasonerError(f'No data set, file or directory "{source}".{suggestion}')
    source = list(source) if isinstance(source, Iterator) else source
    tables = read_tables(source, options.read_options, options.target)
    return restrict_to_targets(*_build_dataset(source, tables, options))


def extend_dataset(dataset: Dataset, table: FactTable) -> tuple[Dataset, Triples]:
    """Return the data set with the table's new names appended, and the table's triples in ids.

    The splits, and the ids and types of known entities, are unchanged. The table's false triples join those of train.
    """
    entities, relations, (triples,) = assign_ids([table.frame], dataset.entities, dataset.relations)
    check_limit(MAX_RELATIONS, len(relations), "relations", "The added facts")
    dataset = replace(
        _extend_entities(dataset, entities, table),
        relations=relations,
        constraints=dataset.constraints.merge(table.constraints),
        prefixes=table.prefixes | dataset.prefixes,
    )
    if table.false_frame is None and not dataset.false_triples:
        return dataset, triples
    true_graph = dataset.build_graph(dataset.get_triples(), triples)
    frame = table.frame[:0] if table.false_frame is None else table.false_frame
    added, notes = encode_false_triples({"train": frame}, dataset, true_graph)
    false_triples = merge_false_triples(dataset.false_triples, added["train"], true_graph)
    return replace(dataset, false_triples=false_triples, notes=dataset.notes + notes), triples


def add_nodes(dataset: Dataset, nodes: NodeTable) -> Dataset:
    """Return the data set with the new `nodes` appended to its entities, and with their labels and attributes."""
    entities = list(dict.fromkeys(dataset.entities + nodes.ids))
    return _extend_entities(dataset, entities, nodes)


def _extend_entities(dataset: Dataset, entities: list[str], table: FactTable | NodeTable) -> Dataset:
    return replace(
        dataset,
        entities=entities,
        types=extend_type_sets(dataset.types, entities[len(dataset.entities) :], table.types),
        labels=replace(dataset.labels, entities=dataset.labels.entities | table.labels),
        attributes=dataset.attributes.merge(table.attributes),
    )


def _load_benchmark(name: str, benchmark: Benchmark, options: _LoadOptions) -> tuple[Dataset, list[int]]:
    directory = DATA_DIRECTORY / name if benchmark.bundled else fetch_benchmark(name)
    tables = add_benchmark_files(read_tables(directory / benchmark.file, options.read_options), benchmark, directory)
    if options.types is None:
        types = read_benchmark_types(directory / benchmark.types, tables) if benchmark.types else None
        options = replace(options, types=types, type_pattern=benchmark.type_pattern)
    dataset, targets = _build_dataset(directory / benchmark.file, tables, options)
    if benchmark.tasks:
        pairs = read_tasks(directory / benchmark.tasks["directory"], benchmark.tasks["relation"])
        dataset, triples = extend_dataset(dataset, FactTable(pairs))
        dataset = replace(dataset, tasks=LabelledTriples(triples, pairs["true"].to_numpy(bool)))
    if benchmark.regions:
        dataset = replace(dataset, regions=np.array([dataset.entities.index(region) for region in benchmark.regions]))
    if benchmark.inductive:
        dataset = _add_inductive_dataset(dataset, read_split_directory(fetch_benchmark(benchmark.inductive)))
    prefix = f"{directory.parent}{os.sep}"
    return replace(dataset, notes=[type(note)(note.removeprefix(prefix)) for note in dataset.notes]), targets


def _build_dataset(source: Source, tables: dict[str, FactTable], options: _LoadOptions) -> tuple[Dataset, list[int]]:
    """Return the data set of the source's `tables`, and the ids of its target relations."""
    path = get_source_path(source)
    location = str(path or "The facts")
    combined = concatenate_fact_tables(tables)
    check_limit(MAX_ROWS, len(combined.frame), "facts", location)
    names = combined.frame["relation"].unique().tolist()
    source_labels = combined.labels if combined.relation_labels is None else combined.relation_labels
    relation_labels, label_notes = _read_relation_labels(names, source_labels, options.relations)
    options = _expand_relation_names(options, names, combined.prefixes)
    tables = _drop_excluded_relations(tables, options, names, relation_labels)
    entities, relations, parts = assign_ids([table.frame for table in tables.values()])
    check_limit(MAX_RELATIONS, len(relations), "relations", location)
    targets = sorted(set(map(relations.index, require_relations("target", options.target, relations, relation_labels))))
    if any(part.interval is not None for part in parts):
        parts = [part.with_interval(get_intervals(part)) for part in parts]
    given = dict(zip(tables, parts, strict=True))
    redundant = find_redundant_relations(given["train"])
    splits, split_notes = complete_splits(given, options.fractions, options.seed, redundant, targets)
    fractions = {name: fraction for name, fraction in options.fractions.items() if fraction and name not in given}

    # Types that only a held-out file or cell states must not reach the training entities.
    train_types = tables["train"].types
    if options.read_options.key is not None:
        train = splits["train"]
        cells = [
            (entities[tail], relations[relation]) for relation, tail in zip(train.relation, train.tail, strict=True)
        ]
        is_key = train_types["type"] == options.read_options.key
        train_types = train_types[is_key | pd.MultiIndex.from_frame(train_types).isin(cells)]
    file_types, file_notes = _read_types_file(path if combined.records is None else None, entities, options)
    nodes = NodeTable() if options.nodes is None else read_nodes(options.nodes, entities)
    train_types = pd.concat([train_types, *file_types, nodes.types])
    types = _build_types(entities, splits["train"], train_types, combined.types, options)

    notes = [note for table in tables.values() for note in table.notes] + file_notes + nodes.notes + label_notes
    no_triples = np.empty((0, 3), np.int64)
    dataset = Dataset(
        entities,
        relations,
        types,
        no_triples,
        no_triples,
        no_triples,
        notes=[*notes, *map(InfoNote, build_redundancy_notes(redundant, relations, len(tables) == 1) + split_notes)],
        labels=DisplayLabels(combined.labels | nodes.labels, relation_labels),
        redundant_relations=redundant if fractions else redundant[:0],
        attributes=combined.attributes.merge(nodes.attributes),
        node_id_columns=nodes.id_columns,
        constraints=combined.constraints,
        prefixes=combined.prefixes,
        sheet=None if combined.records is None else build_sheet_copy(combined.records, relations),
    )
    if splits["train"].interval is not None:
        dataset = replace(dataset, time_bins=build_time_bins(splits["train"].interval, options.min_bin_size))
    dataset = dataset.replace_splits(**splits)
    if false_frames := {name: table.false_frame for name, table in tables.items() if table.false_frame is not None}:
        false_triples, false_notes = encode_false_triples(false_frames, dataset, dataset.full_graph)
        false_triples = split_false_triples(false_triples, fractions, options.seed, targets)
        dataset = replace(dataset, false_triples=false_triples, notes=dataset.notes + false_notes)
    return dataset, targets


def _read_types_file(
    path: Path | None, entities: list[str], options: _LoadOptions
) -> tuple[list[pd.DataFrame], list[str]]:
    """Return the (entity, type) table of `data.types` or of the directory's types file, if there is one, and notes."""
    source = find_file(path, "types") if options.types is None and path and path.is_dir() else options.types
    if source is None:
        return [], []
    types = read_types(source)
    return [types], _check_typed_names(types, entities, str(get_source_path(source) or "The types"))


def _build_types(
    entities: list[str], train: Triples, train_types: pd.DataFrame, all_types: pd.DataFrame, options: _LoadOptions
) -> EntityTypes:
    trained_count = int(max(train.head.max(), train.tail.max())) + 1
    types = build_type_sets(entities[:trained_count], train_types, options.type_pattern)
    types = extend_type_sets(types, entities[trained_count:], pd.concat([train_types, all_types]))
    unused = train_types[~is_among(train_types["entity"], entities)] if len(train_types) else train_types
    return add_unseen_entity_types(types, unused["entity"].unique().tolist(), unused)


def _read_relation_labels(
    names: list[str], source_labels: dict[str, str], label_file: Source | None
) -> tuple[dict[str, str], list[str]]:
    """Return the relations' labels from the source and from `label_file`, and notes on that file."""
    labels = {name: source_labels[name] for name in names if name in source_labels}
    if label_file is None:
        return labels, []
    table = read_nodes(label_file, names, "relation")
    return labels | table.labels, table.notes


def _expand_relation_names(options: _LoadOptions, relations: list[str], prefixes: dict[str, str]) -> _LoadOptions:
    """Return the options with the IRI of each prefixed name in `target` and `data.exclude`."""
    target, exclude = (
        [name if name in relations else expand_prefixed_name(name, prefixes) for name in names or ()]
        for names in (options.target, options.read_options.exclude)
    )
    return replace(options, target=target, read_options=replace(options.read_options, exclude=exclude))


def _drop_excluded_relations(
    tables: dict[str, FactTable], options: _LoadOptions, names: list[str], labels: dict[str, str]
) -> dict[str, FactTable]:
    if not options.read_options.exclude:
        return tables
    excluded = require_relations("data.exclude", options.read_options.exclude, names, labels)
    if conflicts := set(excluded) & set(require_relations("target", options.target, names, labels)):
        raise ReasonerError(f'"{min(conflicts)}" is both a target and excluded. Remove it from target or data.exclude.')
    tables = {name: drop_relations(table, excluded) for name, table in tables.items()}
    if tables["train"].frame.empty:
        raise ReasonerError("data.exclude leaves no facts to train on. Exclude fewer relations.")
    return tables


def _check_typed_names(types: pd.DataFrame, entities: list[str], location: str) -> list[str]:
    """Return a note on the names of `types` that are not `entities`. Raise if none is."""
    names = types["entity"].drop_duplicates()
    unknown = names[~is_among(names, entities)]
    if len(unknown) == len(names):
        raise ReasonerError(
            f"{location}: names no entity of the graph ({format_list(names)}). "
            "Put the entity in the first column, spelled as in the facts."
        )
    count = format_count(len(unknown), "name")
    return [f"{location}: set aside the types of {count} in no fact ({format_list(unknown)})."] if len(unknown) else []


def _add_inductive_dataset(dataset: Dataset, tables: dict[str, FactTable]) -> Dataset:
    entities, relations, parts = assign_ids([table.frame for table in tables.values()], (), dataset.relations)
    types = extend_type_sets(
        replace(dataset.types, type_set_ids=np.empty(0, np.int32)), entities, tables["train"].types
    )
    train, valid, test = (part.to_array() for part in parts)
    return replace(dataset, relations=relations, inductive=Dataset(entities, relations, types, train, valid, test))
