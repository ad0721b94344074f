"""Reads the inputs of a trained run: later facts, queries, entity lists and verdicts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.graph.triples import Triples
from reasoner.inference.vocabulary import SAMPLE_ROW_COUNT, GraphVocabulary
from reasoner.io.columns import ROLES, ColumnSpec
from reasoner.io.fact_tables import concatenate_fact_tables, drop_relations, read_tables
from reasoner.io.facts import FactTable, read_rows
from reasoner.io.labels import match_relation_names
from reasoner.io.rdf_facts import read_rdf_rows
from reasoner.io.rdf_files import find_rdf_files
from reasoner.io.read_options import ReadOptions
from reasoner.io.records import read_records
from reasoner.io.sources import Source, get_source_path, read_cell_table
from reasoner.io.tables.record_set import RecordSet
from reasoner.io.tables.schema import DatabaseSchema
from reasoner.io.verdicts import ACCEPTED, read_verdicts
from reasoner.runs.input_paths import get_input_paths

DECISIVE_KNOWN_FRACTION = 0.9  # of names, at which no other layout is tried


@dataclass(frozen=True, eq=False)
class VerdictTriples:
    triples: Triples
    is_accepted: np.ndarray  # (n,) bool
    notes: list[str]


class InputReader:
    """`paths` are all the files that the run or this reader was given. No output may replace one."""

    def __init__(self, data: Mapping[str, Any], schema: DatabaseSchema | None = None) -> None:
        self.read_options = replace(ReadOptions.from_config(data), schema=schema)
        saved_paths = get_input_paths({"data": data}).values()  # relative in a format-1 run
        self.paths = [Path(path).expanduser() for path in saved_paths]

    def register_source(self, source: Any) -> Any:
        """Record the source's paths, and return it in a form that can be read twice."""
        source = list(source) if isinstance(source, Iterator) else source
        members = source.values() if isinstance(source, dict) else source if isinstance(source, list | tuple) else ()
        self.paths += [path.absolute() for path in map(get_source_path, (source, *members)) if path]
        return source

    def read_facts(self, vocabulary: GraphVocabulary, source: Source, columns: ColumnSpec = None) -> FactTable:
        """Return a source's facts, with labels resolved to names and without the relations that the run excludes."""
        source, relations = self.register_source(source), vocabulary.relations

        def read_table(options: ReadOptions) -> FactTable:
            return concatenate_fact_tables(
                read_tables(source, options, relations.names.tolist(), vocabulary.entities.ids)
            )

        table = _read_best_layout(vocabulary, [*self._list_record_layouts(), *self._list_layouts(columns)], read_table)
        false_frame = None if table.false_frame is None else vocabulary.resolve_labels(table.false_frame)
        table = replace(table, frame=vocabulary.resolve_labels(table.frame), false_frame=false_frame)
        present = table.frame["relation"].unique()
        excluded = match_relation_names(self.read_options.exclude, present, relations.label_by_name)
        return drop_relations(table, [name for names in excluded.values() for name in names])

    def read_rows(self, vocabulary: GraphVocabulary, source: Source, columns: ColumnSpec = None) -> pd.DataFrame:
        """Return `read_rows` of a file of queries or of facts to score."""
        source = self.register_source(source)
        if rdf_paths := find_rdf_files(source):
            return read_rdf_rows(rdf_paths)
        layouts = [options for options in self._list_layouts(columns) if options.sheet is None]
        return _read_best_layout(
            vocabulary, layouts, lambda options: read_rows(source, options.columns, vocabulary.entities.ids)
        )

    def read_records(self, source: Source) -> RecordSet:
        """Return records that have the layout of the run's own."""
        first, *others = self._list_record_layouts()
        try:
            return read_records(source, first)
        except ReasonerError:
            if not others:
                raise
            return read_records(source, others[0])

    def read_entity_ids(self, vocabulary: GraphVocabulary, source: Source) -> tuple[np.ndarray, list[str]]:
        """Return the ids of a list of names, or of a table's column with the most known names, and notes."""
        source, entities = self.register_source(source), vocabulary.entities
        location, ids = str(get_source_path(source) or "The list"), entities.id_by_name_or_label
        if get_source_path(source) or isinstance(source, pd.DataFrame):
            # Names may contain spaces and commas, so a file may have no separator at all.
            tables = read_cell_table(source, separator="\t"), read_cell_table(source)
            columns = [
                table.get_column(index).tolist()
                for table in tables
                for index in range(table.filled_widths.max(initial=0))
            ]
        else:
            columns = [[str(name).strip() for name in source]] if isinstance(source, Iterable) else []
        names = list(dict.fromkeys(filter(None, max(columns, key=entities.count_known, default=[]))))
        unknown = [name for name in names if name not in ids]
        if len(unknown) == len(names):
            cause = entities.format_unknown_error(names[-1]) if names else "Write one name on each line."
            raise ReasonerError(f"{location}: names no entity of the graph. {cause}")
        skipped = f"{location}: skipped {format_count(len(unknown), 'row')} ({format_list(unknown, 20)})."
        notes = [f"{skipped} {entities.format_unknown_error(unknown[-1])}"] if unknown else []
        return np.unique([ids[name] for name in names if name in ids]), notes

    def read_verdicts(self, vocabulary: GraphVocabulary, source: Source | None) -> VerdictTriples:
        """Return the triples that have a verdict. A verdict on an unknown name is skipped, and counted in a note."""
        rows = read_verdicts([] if source is None else self.register_source(source))
        triples, errors = vocabulary.encode_rows(rows.assign(problem=""), allow_placeholders=False)
        is_usable, skipped = errors == "", errors[errors != ""]
        notes = (
            [f"{format_count(len(skipped), 'verdict')} did not apply. The first: {skipped[0]}"] if len(skipped) else []
        )
        return VerdictTriples(triples[is_usable], (rows["verdict"] == ACCEPTED).to_numpy(bool)[is_usable], notes)

    def _list_sheet_names(self) -> list[str | None]:
        return list(dict.fromkeys([self.read_options.sheet, None]))

    def _list_record_layouts(self) -> list[ReadOptions]:
        options = self.read_options
        return (
            []
            if not _is_record_layout(options)
            else [replace(options, sheet=sheet) for sheet in self._list_sheet_names()]
        )

    def _list_layouts(self, columns: ColumnSpec) -> list[ReadOptions]:
        """Return the layouts to try for a table of triples: `columns`, or else its header, training's, the default."""
        options = self.read_options
        trained = [options.columns] if options.key is None and options.columns is not None else []
        specs = [None, *trained, ROLES] if columns is None else [columns]
        return [
            ReadOptions(spec, sheet, hierarchy=options.hierarchy)
            for sheet in self._list_sheet_names()
            for spec in specs
        ]


def _is_record_layout(options: ReadOptions) -> bool:
    return options.key is not None or options.schema is not None


def _read_best_layout[Table: (FactTable, pd.DataFrame)](
    vocabulary: GraphVocabulary, layouts: list[ReadOptions], read: Callable[[ReadOptions], Table]
) -> Table:
    """Return the table from the layout that finds the most known names.

    Once a layout is rejected, a later one must find a known relation, or any table of known entities would pass.
    """
    results: list[tuple[float, Table]] = []
    errors = []
    for options in layouts:
        try:
            table = read(options)
        except ReasonerError as error:
            errors.append(error)
            continue
        rows, is_records = table.frame if isinstance(table, FactTable) else table, _is_record_layout(options)
        if not errors or is_records or vocabulary.relations.count_known(rows["relation"][:SAMPLE_ROW_COUNT]):
            results.append((vocabulary.compute_known_fraction(rows), table))
            if is_records or results[-1][0] >= DECISIVE_KNOWN_FRACTION:
                break
    if not results:
        raise errors[0]
    return max(results, key=lambda result: result[0])[1]
