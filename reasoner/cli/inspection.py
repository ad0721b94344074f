"""`reasoner inspect`: reads data exactly as training does, without importing torch."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import numpy as np
lazy import pandas as pd

from reasoner.cli.options import ColumnsOption, FormatOption, OutputFormat
from reasoner.cli.printing import format_aligned_table, print_line, write_stdout
from reasoner.errors import ReasonerError
from reasoner.runtime.notes import log_notes
from reasoner.terminal import escape_control_characters
lazy from reasoner.config.composition import compose_config
lazy from reasoner.graph.dataset import Dataset
lazy from reasoner.graph.summary import summarize_dataset
lazy from reasoner.inference.vocabulary import GraphVocabulary
lazy from reasoner.io.tables.schema import format_schema
lazy from reasoner.io.tables.storage import is_database_copy, load_saved_schema
lazy from reasoner.io.writers import format_delimited_lines, format_json
lazy from reasoner.pipeline.source import load_configured_dataset

MAX_TABLE_RELATIONS = 20


def inspect(
    data: Annotated[str, Argument(metavar="DATA", help="A file, a directory or a benchmark's name.")],
    settings: Annotated[list[str] | None, Argument(metavar="[data.KEY=VALUE]...", help="As for train.")] = None,
    facts: Annotated[bool, Option("--facts", help="Print the facts, as TSV without a header.")] = False,
    schema: Annotated[bool, Option("--schema", help="Print the schema of the tables, for data.schema=.")] = False,
    columns: ColumnsOption = None,
    types: Annotated[Path | None, Option(metavar="FILE", help="A file of entities and their types.")] = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Show what is read from a data source, and what is skipped."""
    if schema and (facts or output_format is not OutputFormat.table):
        raise ReasonerError("--schema prints only YAML. Omit --facts and --format.")
    options = {"data.columns": columns, "data.types": types}
    overrides = [*(settings or []), *(f"{key}={value}" for key, value in options.items() if value), f"data={data}"]
    dataset = load_configured_dataset(compose_config(overrides))
    if facts:
        _print_triples(dataset, output_format)
    elif schema:
        log_notes(summarize_dataset(dataset))
        write_stdout([_format_saved_schema(dataset)])
    else:
        _print_summary(dataset, output_format)


def _format_saved_schema(dataset: Dataset) -> str:
    if (schema := load_saved_schema(dataset)) is None:
        raise ReasonerError("--schema needs related tables, or a sheet with data.key=COLUMN. This source has facts.")
    return format_schema(schema)


def _print_triples(dataset: Dataset, output_format: OutputFormat) -> None:
    log_notes(summarize_dataset(dataset))
    table = pd.DataFrame(GraphVocabulary(dataset).decode_columns(dataset.get_triples())).drop_duplicates()
    is_json = output_format is OutputFormat.json
    write_stdout([format_json(table)] if is_json else format_delimited_lines(table, header=False))


def _print_summary(dataset: Dataset, output_format: OutputFormat) -> None:
    table = _build_relation_table(dataset)
    schema = _format_saved_schema(dataset) if is_database_copy(dataset.sheet) else None
    if output_format is OutputFormat.json:
        sizes = {name: len(getattr(dataset, name)) for name in ("entities", "relations", "train", "valid", "test")}
        document = sizes | {"notes": summarize_dataset(dataset), "by_relation": table.to_dict("records")}
        if schema:
            document["schema"] = schema
        print_line(json.dumps(document, indent=2, ensure_ascii=False))
    elif output_format is OutputFormat.tsv:
        log_notes(summarize_dataset(dataset))
        write_stdout(format_delimited_lines(table))
    else:
        summary = [f"{escape_control_characters(line)}\n" for line in summarize_dataset(dataset)]
        write_stdout([*summary, "\n", *format_aligned_table(table[:MAX_TABLE_RELATIONS])])
        if len(table) > MAX_TABLE_RELATIONS:
            print_line(f"… and {len(table) - MAX_TABLE_RELATIONS:,} more; --format tsv lists all.")
        if schema:
            write_stdout(["\n", escape_control_characters(schema, keep="\n")])


def _build_relation_table(dataset: Dataset) -> pd.DataFrame:
    """Return each relation with its triple count and its first triple, by descending count."""
    triples, vocabulary = dataset.get_triples(), GraphVocabulary(dataset)
    relations, first_index, counts = np.unique(triples.relation, return_index=True, return_counts=True)
    table = pd.DataFrame({"relation": vocabulary.relations.names[relations], "facts": counts})
    if dataset.labels.relations:
        table.insert(1, "label", vocabulary.relations.labels[relations])
    table["example head"] = vocabulary.entities.labels[triples.head[first_index]]
    table["example tail"] = vocabulary.entities.labels[triples.tail[first_index]]
    return table.sort_values("facts", ascending=False, kind="stable")
