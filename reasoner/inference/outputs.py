"""Builds and writes what leaves a run as files: suggestions, the merged graph, accepted facts and model tables."""

from pathlib import Path

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count
from reasoner.inference.export import build_export_tables
from reasoner.inference.fact_export import FactWriter
from reasoner.inference.state import RunState
from reasoner.io.columns import ROLES
from reasoner.io.graph_writers import GRAPH_SUFFIXES, GraphOptions
from reasoner.io.output_guard import check_completion_files, check_output, write_output
from reasoner.io.sources import Source
from reasoner.io.tables.storage import is_database_copy
from reasoner.io.verdicts import ACCEPTED, read_verdicts


def check_completion_outputs(state: RunState, out: Path | None, merged: Path | None, fill: Path | None) -> None:
    sheet = state.knowledge.dataset.sheet
    is_file = sheet is not None and not is_database_copy(sheet)  # otherwise filling reports the error, if any
    check_completion_files(out, merged, fill if is_file else None, state.inputs.paths)


def create_fact_writer(state: RunState, path: Path | None, options: GraphOptions) -> FactWriter | None:
    """Return a writer that has checked `path` and `options`, or None if there is no path."""
    if path is None:
        if options != GraphOptions():
            raise ReasonerError("annotate, node_property and base_iri need out, a .ttl, .nt or .cypher file.")
        return None
    run_name = state.run.directory.resolve().name
    writer = FactWriter(path, state.knowledge.dataset, run_name, state.inputs.paths, options)
    writer.check_path()
    return writer


def merge_suggestions(state: RunState, suggestions: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in (*ROLES, "probability") if name not in suggestions]:
        raise ReasonerError(f'suggestions has no column "{missing[0]}". Pass a table that complete() returned.')
    known = pd.DataFrame(state.knowledge.vocabulary.decode_all_columns(state.knowledge.triples))
    inferred = suggestions.filter(list(known)).assign(inferred=True, probability=suggestions["probability"])
    return pd.concat([known.drop_duplicates().assign(inferred=False), inferred], ignore_index=True)


def export_accepted_facts(state: RunState, verdicts: Source, path: Path | None, options: GraphOptions) -> pd.DataFrame:
    """Return the accepted rows with their labels resolved. An unknown name is kept: it may be of an added entity."""
    vocabulary = state.knowledge.vocabulary
    rows = vocabulary.resolve_labels(read_verdicts(state.inputs.register_source(verdicts)))
    rows = rows.drop_duplicates(ROLES, keep="last")  # a label and a name may spell one fact
    table = rows[rows["verdict"] == ACCEPTED].reset_index(drop=True)
    errors = vocabulary.encode_rows(table.assign(problem=""), allow_placeholders=False)[1]
    errors = errors[errors != ""]
    notes = []
    if len(errors):
        notes.append(f"Kept {format_count(len(errors), 'fact')} with a name that the run lacks. The first: {errors[0]}")
    if writer := create_fact_writer(state, path, options):
        notes += writer.write_table(table)
    table.attrs["notes"] = notes
    return table


def export_model_tables(state: RunState, directory: Path | None) -> dict[str, pd.DataFrame]:
    if directory and directory.suffix.lower() in GRAPH_SUFFIXES and not directory.is_dir():
        raise ReasonerError(
            f"{directory}: export writes a directory of tables. For accepted facts, add --verdicts FILE."
        )
    tables = build_export_tables(state.run.scorer, state.knowledge.vocabulary)
    if not tables:
        raise ReasonerError(f"{state.run.directory}: this model has no embeddings and no rules to export.")
    if directory:
        for name in tables:
            check_output(directory / f"{name}.tsv", state.inputs.paths)
        for name, table in tables.items():
            write_output(table, directory / f"{name}.tsv", state.inputs.paths)
    return tables
