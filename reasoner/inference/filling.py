"""Predicts the blanks of a sheet or of related tables, and writes a filled copy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasoner.formatting import format_count, format_list
from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch
from reasoner.inference.completion import CompletionScope, find_suggestions
from reasoner.inference.estimator import ScoredTriples
from reasoner.inference.explanations import format_reason
from reasoner.inference.result_tables import TableBuilder
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.tables.cells import LOCATION_COLUMNS, add_locations
from reasoner.io.tables.filled_copies import CellIndex, FilledCopyWriter, FillValue
from reasoner.io.tables.intended_blanks import find_intended_blanks
from reasoner.io.tables.record_set import RecordSet, RecordTable
from reasoner.runtime.notes import InfoNote
from reasoner.runtime.progress import ProgressCallback

type PredictionRows = dict[tuple[str, str], list[dict[Any, Any]]]  # by head and relation

DEFAULT_FILL_THRESHOLD = 0.8
CONFIRMED_REASON = "Accepted, or stated elsewhere."


def fill_records(
    tables: TableBuilder,
    records: RecordSet,
    confirmed: Graph,
    scope: CompletionScope,
    path: Path,
    *,
    are_columns_named: bool,
    max_paths: int,
    progress: ProgressCallback | None,
) -> pd.DataFrame:
    """Write the filled copy to `path`, and return its predictions with their `LOCATION_COLUMNS`.

    A blank that the `confirmed` graph of known and accepted facts answers is not predicted. Neither is one that seems
    to mean "none", unless `are_columns_named`: the user then chose the relations of `scope`.
    """
    writer, vocabulary = FilledCopyWriter(records, path), tables.vocabulary
    blanks = {
        name: _find_blanks(table, writer.formula_cells[name], vocabulary) for name, table in records.tables.items()
    }
    located = pd.concat([add_locations(records.tables[name], cells) for name, cells in blanks.items()])
    is_skipped = located["is_intended"] & (not are_columns_named)
    queries = _select_queries(located[~is_skipped], scope, confirmed)
    suggestions = find_suggestions(tables.estimator, queries, scope.restrict_to_tail_queries(), progress)
    checker = ConstraintChecker(tables.estimator.dataset, confirmed)
    result = tables.build_suggestion_table(_select_fill_values(suggestions, records, vocabulary, checker), max_paths)

    predictions: PredictionRows = {}
    for row in result.to_dict("records"):
        predictions.setdefault((row["head"], row["relation"]), []).append(row)
    values = {
        name: dict(_iterate_fill_values(records.tables[name], cells, predictions, vocabulary, confirmed))
        for name, cells in blanks.items()
    }
    writer.write_copy(values)

    locations = result[["head", "relation"]].merge(located.drop_duplicates(["head", "relation"]), "left")
    for offset, column in enumerate(LOCATION_COLUMNS, list(result).index("probability") + 1):
        result.insert(offset, column, locations[column].array)
    if len(counts := located["relation"][is_skipped & (located["relation_id"] >= 0)].value_counts()):
        result.attrs["notes"].append(
            f'Left {format_count(int(counts.sum()), "blank")} that may mean "none" '
            f"({format_list(f'{name} {count:,}' for name, count in counts.items())}). "
            "To fill such a column, name it with --relation."
        )
    filled_count = sum(bool(value.text) for cells in values.values() for value in cells.values())
    result.attrs["notes"].append(
        InfoNote(f"Filled {filled_count:,} of {format_count(len(located), 'blank')} in {path}.")
    )
    return result


def _find_blanks(table: RecordTable, formula_cells: set[tuple[int, int]], vocabulary: GraphVocabulary) -> pd.DataFrame:
    """Return the blanks that one value can fill. A formula cell is never a blank, even if its value is empty.

    `head_id` or `relation_id` is negative if the record or the column occurs in no fact.
    """
    blanks = table.find_blanks()
    blanks = blanks.assign(
        is_intended=find_intended_blanks(table, blanks),
        head_id=np.array([vocabulary.entities.id_by_name_or_label.get(name, -1) for name in blanks["head"]], np.int64),
        relation_id=np.array([vocabulary.relations.ids.get(name, -1) for name in blanks["relation"]], np.int64),
    )
    coordinates = zip(table.raw.body.line_numbers[blanks["row"]].tolist(), blanks["column"] + 1, strict=True)
    is_formula = np.array([coordinate in formula_cells for coordinate in coordinates], bool)
    is_composite = blanks["relation"].isin([column.relation for column in table.columns if column.is_composite])
    return blanks[~is_formula & ~is_composite]


def _select_queries(blanks: pd.DataFrame, scope: CompletionScope, confirmed: Graph) -> QueryBatch:
    """Return the distinct queries of the blanks that are within `scope` and have no confirmed answer."""
    pairs = np.column_stack([blanks["head_id"], 2 * blanks["relation_id"]])
    queries = QueryBatch.from_array(np.unique(pairs[(pairs >= 0).all(axis=1)], axis=0))
    is_selected = np.isin(queries.directed_relation >> 1, scope.relations) & (confirmed.count_answers(queries) == 0)
    if scope.heads is not None:
        is_selected &= np.isin(queries.source, scope.heads)
    return queries[is_selected]


def _select_fill_values(
    suggestions: ScoredTriples, records: RecordSet, vocabulary: GraphVocabulary, checker: ConstraintChecker
) -> ScoredTriples:
    """Return the first permitted of the sorted `suggestions` for each blank, or all in a multi-valued column."""
    cells = pd.concat([table.cells[table.cells["tail"] != ""] for table in records.tables.values()])
    is_permitted = checker.find_violations(suggestions.triples) == 0
    if not records.is_sheet:  # a foreign key must reference a row
        tails = pd.Index(vocabulary.entities.names[suggestions.triples.tail])
        is_permitted &= ~tails.isin(cells["tail"][cells["is_dangling"]])
    suggestions = suggestions[is_permitted]
    triples = suggestions.triples
    frame = pd.DataFrame({"head": triples.head, "relation": triples.relation, "tail": triples.tail})
    multi_valued = list(cells["relation"][cells.duplicated(["relation", "row", "column"])].unique())
    is_single = checker.is_functional[2 * triples.relation]
    is_single |= ~pd.Index(vocabulary.relations.names[triples.relation]).isin(multi_valued)
    is_selected = ~(is_single & frame.duplicated(["head", "relation"]).to_numpy())
    # Two fills must not take the same value of a unique column.
    is_taken = frame[is_selected].duplicated(["relation", "tail"]).to_numpy()
    is_selected[is_selected] = ~(is_taken & checker.is_functional[2 * triples.relation[is_selected] + 1])
    return suggestions[is_selected]


def _iterate_fill_values(
    table: RecordTable, blanks: pd.DataFrame, predictions: PredictionRows, vocabulary: GraphVocabulary, confirmed: Graph
) -> Iterator[tuple[CellIndex, FillValue]]:
    """Yield each blank that changes, with its predictions or else its confirmed answers.

    A prediction from an earlier copy is replaced or removed.
    """
    separator, names = table.raw.separator or "; ", vocabulary.entities.names
    columns = {column.relation: column for column in table.columns}
    for blank in blanks.to_dict("records"):
        decode_entity, value = columns[blank["relation"]].decode_entity, FillValue("")
        if min(blank["head_id"], blank["relation_id"]) >= 0:
            if rows := predictions.get((names[blank["head_id"]], blank["relation"])):
                text = separator.join(decode_entity(row["tail"]) for row in rows)
                value = FillValue(text, round(rows[-1]["probability"], 3), " | ".join(map(format_reason, rows)))
            else:
                _, answers = confirmed.get_answers(
                    QueryBatch.from_array([[blank["head_id"], 2 * blank["relation_id"]]])
                )
                if len(answers):
                    value = FillValue(separator.join(map(decode_entity, names[answers])), reason=CONFIRMED_REASON)
        if value.text or blank["is_inferred"]:
            yield (blank["row"], blank["column"]), value
