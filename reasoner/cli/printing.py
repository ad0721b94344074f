"""Writes results to standard output, and logs their notes. A name is never truncated or parsed as markup."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import Any

lazy import pandas as pd
lazy from rich.cells import cell_len

from reasoner.cli.options import OutputFormat
from reasoner.runtime.notes import InfoNote, log_notes
from reasoner.terminal import escape_control_characters
lazy from reasoner.inference.explanations import (
    DecodedPath,
    flatten_explanations,
    format_path_statistics,
    format_path_triples,
    format_score_parts,
    format_triple,
    split_into_groups,
    split_observations,
)
lazy from reasoner.io.writers import format_delimited_lines, format_json

DEFAULT_DECIMALS = 2
_DECIMALS_BY_COLUMN = {"probability": 3}
_LOCATION_COLUMNS = "table", "row", "column"  # of the cell that states an audited fact


def write_stdout(texts: Iterable[str]) -> None:
    """Write to standard output. Control characters are escaped for a terminal, and exact for a pipe or a file."""
    if sys.stdout.isatty():
        texts = (escape_control_characters(text, keep="\t\n") for text in texts)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    sys.stdout.writelines(texts)
    sys.stdout.flush()


def print_line(text: str) -> None:
    write_stdout([text, "\n"])


def print_table(table: pd.DataFrame, output_format: OutputFormat | None) -> None:
    """Print a `Reasoner`'s table, unless `output_format` is None, and log its notes."""
    notes = table.attrs.pop("notes")
    if output_format is OutputFormat.json:
        write_stdout([format_json(table)])
    elif output_format is OutputFormat.tsv:
        write_stdout(format_delimited_lines(flatten_explanations(table)))
    elif output_format is OutputFormat.table:
        if table.empty:
            notes.append(InfoNote("Nothing found."))
        elif "paths" in table:
            write_stdout(_format_explanations(table, notes))
        else:
            write_stdout(format_aligned_table(_drop_empty_columns(table)))
    log_notes(notes)


def format_aligned_table(table: pd.DataFrame) -> Iterator[str]:
    """Return the lines of a table, with text left-aligned and numbers right-aligned."""
    columns = []
    for name, column in table.items():
        decimals = _DECIMALS_BY_COLUMN.get(str(name), DEFAULT_DECIMALS)
        cells = [str(name), *(_format_cell(value, decimals) for value in column.tolist())]
        width, is_numeric = max(map(cell_len, cells)), column.dtype.kind in "if"
        columns.append([_pad_cell(cell, width, is_numeric) for cell in cells])
    return ("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _format_cell(value: Any, decimals: int) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if value is None or value is pd.NA or value != value:
        return ""
    return f"{value:.{decimals}f}" if isinstance(value, float) else escape_control_characters(str(value))


def _pad_cell(cell: str, width: int, is_right_aligned: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if is_right_aligned else cell + padding


def _drop_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=[name for name in ("known", "error") if name in table and not table[name].any()])


def _format_explanations(table: pd.DataFrame, table_notes: list[str]) -> Iterator[str]:
    """Yield the lines of each triple, followed by its evidence."""
    for index, row in enumerate(table.to_dict("records")):
        head, relation, tail = (_format_name(row, role) for role in ("head", "relation", "tail"))
        details = list(_format_evidence(row, table_notes))
        if isinstance(row.get("rival"), str):
            details.append(f"Scores higher: {format_triple([head, relation, _format_name(row, 'rival')])}")
            details += _add_indent(_format_groups(row["rival_paths"]))
        if index > 0 and details:
            yield "\n"
        lines = [f"{format_triple([head, relation, tail])}{_format_outcome(row)}", *_add_indent(details)]
        yield from (escape_control_characters(line) + "\n" for line in lines)


def _format_outcome(row: dict[Any, Any]) -> str:
    if isinstance(row.get("error"), str):
        return f"    {row['error']}"
    if pd.isna(row["score"]):  # an audited attribute is not a triple
        return ""
    remark = " (mirrors a known fact)" if row.get("mirror") else ""
    return f"    probability {row['probability']:.3f}, score {row['score']:.2f}{remark}"


def _format_evidence(row: dict[Any, Any], table_notes: list[str]) -> Iterator[str]:
    if reason := _format_cell(row.get("reason"), 0):
        yield f"Reason: {reason}"
    if location := [f"{name} {text}" for name in _LOCATION_COLUMNS if (text := _format_cell(row.get(name), 0))]:
        yield f"Location: {', '.join(location)}"
    if row.get("known"):
        yield "The graph states this fact. It was hidden while it was scored."
    if row["parts"]:
        base = row["score"] - sum(row["parts"].values())
        yield f"The score comes from: {format_score_parts(row['parts'] | {'base': base})}"
    if row["note"] and row["note"] not in table_notes:
        yield row["note"]
    leading, trailing = split_observations(row)
    yield from map(_format_observation, leading)
    yield from _format_groups(row["paths"])
    yield from map(_format_observation, trailing)
    for path in row["against"]:
        yield from _format_path("Against", path)


def _format_name(row: dict[Any, Any], column: str) -> str:
    name, label = row[column], row.get(f"{column}_label")
    return f"{label} [{name}]" if isinstance(label, str) and label != name else name


def _format_observation(observation: dict[str, str]) -> str:
    return f"{observation['source'].capitalize()}: {observation['text']}"


def _format_groups(paths: list[DecodedPath]) -> Iterator[str]:
    for number, (representative, *others) in enumerate(split_into_groups(paths), 1):
        yield from _format_path(f"Path {number}", representative)
        for path in others:
            yield from _add_indent(_format_path("Shares a fact with it", path))


def _format_path(title: str, path: DecodedPath) -> list[str]:
    return [f"{title}: {format_path_statistics(path)}", *_add_indent(format_path_triples(path))]


def _add_indent(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
