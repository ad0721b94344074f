"""Reads JSON and JSON Lines records into a `CellTable` with a column for each field."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.io.cell_table import CellTable
from reasoner.io.limits import MAX_COLUMNS, MAX_ROWS, MAX_SPARSE_CELLS, MIN_CELL_DENSITY, check_limit
from reasoner.io.sources import get_format_suffix, read_bytes, read_cell_table

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
LIST_SEPARATOR = "; "

_PROPERTY_FIELDS = {"properties", "attributes", "data"}  # objects whose fields count as the record's own
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)  # ids keep their spelling
_EXPECTED = "Write an array of objects, an object of objects by id, or one object per line."


def read_json_table(path: Path) -> CellTable:
    """Return the records of an array, of an object keyed by id, or of JSON Lines. An array may be under `nodes`."""
    try:
        documents = _decode_documents(read_bytes(path), is_lines=get_format_suffix(path) != ".json")
        records = _list_records(documents[0]) if len(documents) == 1 else documents
        check_limit(MAX_ROWS, len(records), "records", str(path))
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise ReasonerError(f"{path}, record {number}: not a JSON object. {_EXPECTED}")
        rows = [_flatten_record(record) for record in records if record.get("type") != "relationship"]  # as in APOC
        _check_size(rows, str(path))
        return replace(read_cell_table(pd.DataFrame(rows)), location=str(path))
    except json.JSONDecodeError as error:
        raise ReasonerError(f"{path}, line {error.lineno}: invalid JSON ({error.msg}). {_EXPECTED}") from error
    except UnicodeError as error:
        raise ReasonerError(f"{path}: not valid Unicode ({error}). Save it as UTF-8.") from error
    except RecursionError as error:
        raise ReasonerError(f"{path}: the JSON is nested too deeply. {_EXPECTED}") from error


def _decode_documents(data: bytes, is_lines: bool) -> list[Any]:
    """Return the consecutive JSON values. One line of JSON Lines is wrapped in an array, since it is a record."""
    text = data.decode(json.detect_encoding(data)).rstrip()
    documents, end = [], 0
    while end < len(text):
        if text[end].isspace():
            end += 1
        else:
            document, end = _DECODER.raw_decode(text, end)
            documents.append(document)
    return [documents] if is_lines else documents


def _list_records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(nodes := document.get("nodes"), list):
        return nodes
    if isinstance(document.get("id"), str):
        return [document]
    return [{"~id": key} | (value if isinstance(value, dict) else {"label": value}) for key, value in document.items()]


def _flatten_record(record: dict[str, Any]) -> dict[str, str]:
    """Return the text of each field. A field of a nested object is named OBJECT.FIELD."""
    cells: dict[str, str] = {}
    for name, value in record.items():
        if isinstance(value, dict) and "en" in value:  # by language
            cells[name] = _format_value(value["en"])
        elif isinstance(value, dict):
            prefix = "" if name in _PROPERTY_FIELDS else f"{name}."
            cells = {prefix + field: text for field, text in _flatten_record(value).items()} | cells
        elif (name, value) != ("type", "node"):
            cells[name] = _format_value(value)
    return cells


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return LIST_SEPARATOR.join(item for item in value if isinstance(item, str))
    return "" if value is None or isinstance(value, dict) else str(value)


def _check_size(rows: Iterable[dict[str, str]], location: str) -> None:
    """Raise if the records have so few fields in common that their table would be mostly empty cells."""
    widths, names = [], set[str]()
    for row in rows:
        widths.append(len(row))
        names.update(row)
    check_limit(MAX_COLUMNS, len(names), "distinct fields", location)
    if sum(widths) < MIN_CELL_DENSITY * len(widths) * len(names):
        check_limit(MAX_SPARSE_CELLS, len(widths) * len(names), "records times distinct fields", location)
