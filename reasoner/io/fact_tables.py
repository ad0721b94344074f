"""Reads the facts of any source by split, and combines and filters the resulting tables."""

from collections.abc import Collection, Sequence, Sized
from dataclasses import replace
from functools import reduce
from operator import or_

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.graph.attributes import AttributeTable
from reasoner.graph.constraints import Constraints
from reasoner.io.export_directories import read_export_directory
from reasoner.io.facts import FactTable
from reasoner.io.objects import split_object
from reasoner.io.rdf_files import find_rdf_files
from reasoner.io.read_options import ReadOptions
from reasoner.io.records import is_database, read_record_facts, read_related_sheets
from reasoner.io.sources import Source, get_source_path
from reasoner.io.split_directories import read_split_directory, read_splits


def read_tables(
    source: Source, options: ReadOptions, known_relations: Sequence[str] = (), known_entities: Collection[str] = ()
) -> dict[str, FactTable]:
    """Return the facts of `train`, and of `valid` and `test` if present.

    See `read_records` for `known_relations`, and `needs_id_spaces` for `known_entities`.
    """
    path = get_source_path(source)
    is_directory, splits = path is not None and path.is_dir(), split_object(source) if path is None else None
    if options.key is not None:
        if is_directory:
            raise ReasonerError(f"{path} is a directory, but data.key reads one sheet. Pass the path of its file.")
        if splits:
            raise ReasonerError("data.key reads one sheet, but the data has splits. Pass one table.")
        return {"train": read_record_facts(source, options, known_relations)}
    if splits:
        filled = {
            name: each for name, each in splits.items() if name == "train" or not isinstance(each, Sized) or len(each)
        }
        return read_splits(filled, options, known_entities)
    if path and is_directory and (edge_tables := read_export_directory(path, options, known_entities)):
        table = concatenate_fact_tables({str(index): table for index, table in enumerate(edge_tables)})
        return {"train": replace(table, frame=table.frame.drop_duplicates(ignore_index=True))}
    if is_database(source, options):
        return {"train": read_record_facts(source, options, known_relations)}
    try:
        return _read_triple_tables(source, options, known_entities)
    except ReasonerError:  # a workbook that is no table of facts may be one of related tables
        if (records := read_related_sheets(source, options, known_relations)) is None:
            raise
        return {"train": records}


def concatenate_fact_tables(tables: dict[str, FactTable]) -> FactTable:
    """Return the facts of all splits as one table."""
    splits = list(tables.values())
    false_frames = [split.false_frame for split in splits if split.false_frame is not None]
    relation_labels = [split.relation_labels for split in splits if split.relation_labels is not None]
    return FactTable(
        pd.concat([split.frame for split in splits], ignore_index=True),
        pd.concat([split.types for split in splits]),
        [note for split in splits for note in split.notes],
        {name: label for split in splits for name, label in split.labels.items()},
        reduce(AttributeTable.merge, (split.attributes for split in splits)),
        reduce(Constraints.merge, (split.constraints for split in splits)),
        pd.concat(false_frames, ignore_index=True) if false_frames else None,
        {prefix: iri for split in reversed(splits) for prefix, iri in split.prefixes.items()},
        splits[0].records,
        reduce(or_, relation_labels) if relation_labels else None,
    )


def drop_relations(table: FactTable, relations: Collection[str]) -> FactTable:
    """Return `table` without the facts of `relations`, with a note if it had any."""
    if (false_frame := table.false_frame) is not None:
        table = replace(table, false_frame=false_frame[~false_frame["relation"].isin(relations)].reset_index(drop=True))
    is_dropped = table.frame["relation"].isin(relations)
    if not is_dropped.any():
        return table
    names = format_list(table.frame["relation"][is_dropped].unique())
    note = f"data.exclude: set aside {format_count(int(is_dropped.sum()), 'fact')} ({names})."
    return replace(table, frame=table.frame[~is_dropped].reset_index(drop=True), notes=[*table.notes, note])


def _read_triple_tables(source: Source, options: ReadOptions, known_entities: Collection[str]) -> dict[str, FactTable]:
    if options.separator is not None:
        raise ReasonerError("data.separator splits the values in a cell of a record sheet, so it requires data.key.")
    path = get_source_path(source)
    if path is not None and path.is_dir() and not find_rdf_files(path):
        return read_split_directory(path, options, known_entities)
    return read_splits({"train": source}, options, known_entities)
