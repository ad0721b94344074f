"""Infers what each column is read as. A column has one role, so no attribute can reveal a held-out or audited fact."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.cell_values import parse_attribute
from reasoner.io.tables.column_names import (
    KEY_WORDS,
    get_column_stem,
    get_table_stem,
    has_final_stem,
    is_key_name,
    normalize_identifier,
    split_name,
)
from reasoner.io.tables.raw_table import RawTable, format_prefix, normalize_integers
from reasoner.io.tables.schema import ColumnRole, TableSchema

MAX_CATEGORY_COUNT, MIN_CATEGORY_SIZE = 30, 1.5  # distinct numbers that are read as categories, and their mean count
MIN_DETERMINATION = 0.8  # the fraction of the errors of guessing a column's mode that another column removes
MAX_DETERMINANT_COUNT, MAX_SAMPLE_SIZE = 20, 5000  # the columns and rows that are tested for that
MIN_DISTINCT_FRACTION, MIN_UNIQUE_FRACTION, MIN_UNIQUE_COUNT = 0.5, 0.9, 20
MIN_SHARED_FRACTION = 0.5  # of a column's distinct values that other columns have too
MIN_TEXT_WORDS, CHARACTERS_PER_WORD = 5, 3  # in a cell of free text; the second is for scripts without spaces
MIN_NUMERIC_FRACTION = 0.8

_NAME_HEADERS = {"name", "fullname", "displayname", "companyname", "名称", "姓名"}
_AMBIGUOUS_NAME_HEADERS = {"title", "label"}  # also a job title, or a class
_NAME_PARTS = [{"firstname", "givenname", "forename"}, {"lastname", "familyname", "surname"}]
_TEXT_WORDS = {"description", "desc", "definition", "comment", "note", "remark", "summary", "abstract", "text", "bio"}
_BINARY = r"(0x|\\x)[0-9A-Fa-f]{80,}"
_SMALL_INTEGER, _NUMBER = r"-?\d\d?(\.0+)?", r"[+-]?\d+([.,]\d+)?"

type ColumnId = tuple[str, str]  # a table and a column


def infer_roles(
    tables: Mapping[str, RawTable], schemas: Mapping[str, TableSchema], columns: Mapping[str, list[str]]
) -> dict[str, dict[str, ColumnRole]]:
    """Return, by table, the role of each of `columns`. A role in `schemas` is kept."""
    values = {(name, column): tables[name].get_values(column) for name in tables for column in columns[name]}
    shared, roles = _find_shared_columns(values), {}
    for name, table in tables.items():
        schema, is_sheet = schemas[name], table.options.key is not None
        labels = _find_label_columns(table, schema.key, columns[name])
        # In a sheet, equal text is the only link from a column of managers' names to their rows.
        if is_sheet and any((name, column) in shared for column in labels):
            labels = []
        inferred: dict[str, ColumnRole] = {
            column: schema.columns.get(column)
            or ("label" if column in labels else _infer_role(table, column, (name, column) in shared))
            for column in columns[name]
        }
        determinants = [*schema.foreign_columns, *(column for column, role in inferred.items() if role == "relation")]
        for column, role in inferred.items():
            is_measure = role in ("number", "date") and column not in schema.columns
            if is_measure and any(
                _is_determined(table, column, other) for other in determinants[:MAX_DETERMINANT_COUNT]
            ):
                inferred[column] = "relation"
        roles[name] = inferred
    return roles


def infer_prefixes(tables: Mapping[str, RawTable], schemas: Mapping[str, TableSchema]) -> dict[ColumnId, str]:
    """Return a prefix for each relation column of numbers, so that floor 1 and supplier 1 are different entities.

    Columns of the same kind, such as `postalCode` and `shipPostalCode`, share one. A sheet's column gets a prefix only
    if one of its numbers also occurs in the key or in another kind of column.
    """
    is_sheet = any(table.options.key is not None for table in tables.values())
    groups: dict[object, dict[ColumnId, pd.Series]] = {}
    for name, table in tables.items():
        for column in (column for column, role in schemas[name].columns.items() if role == "relation"):
            if len(values := normalize_integers(table.get_values(column)).drop_duplicates()):
                is_local = not is_sheet and not is_key_name(column) and values.str.fullmatch(_SMALL_INTEGER).all()
                groups.setdefault((name, column) if is_local else _get_value_domain(column), {})[name, column] = values
    group_values = [pd.concat(group.values()).drop_duplicates() for group in groups.values()]
    keys = [tables[name].join_keys(schema.key).drop_duplicates() for name, schema in schemas.items() if is_sheet]
    all_values = pd.concat([pd.Series([], dtype=TEXT_DTYPE), *group_values, *keys])
    repeated, prefixes = set(all_values[all_values.duplicated()]), dict[ColumnId, str]()
    for group, values in zip(groups.values(), group_values, strict=True):
        is_numeric = all(each.str.fullmatch(_NUMBER).mean() >= MIN_NUMERIC_FRACTION for each in group.values())
        if is_numeric and not (is_sheet and repeated.isdisjoint(values)):
            name, column = next(iter(group))
            prefixes |= dict.fromkeys(group, format_prefix(column if is_sheet else f"{name}.{column}"))
    return prefixes


def _get_value_domain(column: str) -> tuple[str, ...]:
    """Return the last words of a name: ("postal", "code") for shipPostalCode, and ("price",) for unitPrice."""
    words = split_name(column) or [column]
    return tuple(words[-2:] if words[-1] in KEY_WORDS or words[-1].isdecimal() else words[-1:])


def _find_shared_columns(values: Mapping[ColumnId, pd.Series]) -> set[ColumnId]:
    """Return the columns that have most of their values in common with others, or that contain most of another's."""
    distinct = [each.drop_duplicates() for each in values.values()]
    if not distinct:
        return set()
    sizes = np.array(list(map(len, distinct)))
    column_index, codes = np.repeat(np.arange(len(sizes)), sizes), pd.factorize(pd.concat(distinct))[0]
    shared_counts = np.bincount(column_index, np.bincount(codes)[codes] > 1, len(sizes))
    is_contained = shared_counts >= np.maximum(MIN_SHARED_FRACTION * sizes, 1)
    is_reference = is_contained[column_index] & (np.bincount(codes)[codes] > 1)
    reference_counts = np.bincount(column_index, np.isin(codes, codes[is_reference]), len(sizes))
    is_shared = is_contained | (reference_counts > 1)
    return {column for column, is_selected in zip(values, is_shared, strict=True) if is_selected}


def _find_label_columns(table: RawTable, key: list[str], columns: Collection[str]) -> list[str]:
    """Return the column that names a row, or the two columns of a person's name."""
    stems = [get_table_stem(table.name), *map(get_column_stem, key)]

    def is_own(column: str, headers: Collection[str]) -> bool:
        *owner, last = split_name(column) or [""]
        return normalize_identifier(column) in headers or (
            last in headers and any(has_final_stem(s, owner) for s in stems)
        )

    parts = [next((column for column in columns if normalize_identifier(column) in part), "") for part in _NAME_PARTS]
    candidates = [([column], MIN_DISTINCT_FRACTION) for column in columns if is_own(column, _NAME_HEADERS)]
    candidates += [(parts, MIN_DISTINCT_FRACTION)] if all(parts) else []
    candidates += [([column], MIN_UNIQUE_FRACTION) for column in columns if is_own(column, _AMBIGUOUS_NAME_HEADERS)]
    candidates += [
        ([column], MIN_UNIQUE_FRACTION)
        for column in columns
        if is_own(column, {"description"}) and _count_words(table.get_values(column)) < MIN_TEXT_WORDS / 2
    ]
    for names, min_fraction in candidates:
        labels = table.join_keys(names)
        if len(labels := labels[labels != ""]) and labels.nunique() > min_fraction * len(labels):
            return names
    return []


def _count_words(values: pd.Series) -> float:
    """Return the mean number of words in a value."""
    sample = values[:MAX_SAMPLE_SIZE]
    counts = sample.str.count(r"\S+") + sample.str.count("[\u3040-\u30ff\u4e00-\u9fff]") // CHARACTERS_PER_WORD
    return float(counts.mean()) if len(sample) else 0


def _infer_role(table: RawTable, column: str, is_shared: bool) -> ColumnRole:
    values, is_sheet = table.get_values(column), table.options.key is not None
    count, distinct_count = len(values), values.nunique()
    if not count:
        return "relation" if is_sheet else "ignore"
    is_constant = distinct_count == 1 and count == len(table.get_cells(column)) > 1
    if values[:MAX_SAMPLE_SIZE].str.fullmatch(_BINARY).all() or (is_constant and not is_sheet):
        return "ignore"
    is_categorical = distinct_count <= MAX_CATEGORY_COUNT and (
        count >= MIN_CATEGORY_SIZE * distinct_count
        or values.str.fullmatch(_SMALL_INTEGER).mean() >= MIN_NUMERIC_FRACTION
    )
    if is_categorical:
        return "relation"
    if parsed := parse_attribute(column, values.iloc[:: count // MAX_SAMPLE_SIZE + 1]):
        return "date" if parsed.is_date else "number"
    if is_shared or distinct_count < MIN_DISTINCT_FRACTION * count:
        return "relation"
    if _count_words(values) >= (2 if _TEXT_WORDS.intersection(split_name(column)) else MIN_TEXT_WORDS):
        return "description"
    is_unique = count >= MIN_UNIQUE_COUNT and distinct_count >= MIN_UNIQUE_FRACTION * count
    return "ignore" if is_unique and not is_sheet else "relation"


def _is_determined(table: RawTable, column: str, determinant: str) -> bool:
    """Return whether most rows share their `determinant` with another row, and then their `column` too."""
    frame = pd.DataFrame({"group": table.get_cells(determinant), "value": table.get_cells(column)})
    frame = frame[(frame != "").all(axis=1)][:MAX_SAMPLE_SIZE]
    mode_counts = frame.value_counts().groupby("group").max()
    repeat_count = len(frame) - len(mode_counts)
    if repeat_count < max(len(frame) / 2, MIN_UNIQUE_COUNT):
        return False
    error, base_error = (
        (len(frame) - mode_counts.sum()) / repeat_count,
        1 - frame["value"].value_counts().max() / len(frame),
    )
    return bool(error <= (1 - MIN_DETERMINATION) * base_error)
