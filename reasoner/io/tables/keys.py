"""Infers primary keys, foreign keys and link tables from the names of columns and from their values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from reasoner.io.tables.column_names import (
    get_column_stem,
    get_table_stem,
    has_final_stem,
    is_key_name,
    normalize_identifier,
    split_name,
)
from reasoner.io.tables.raw_table import RawTable, normalize_integers
from reasoner.io.tables.schema import ForeignKey, TableSchema

MIN_KEY_FRACTION = 0.95  # of the rows with a distinct value, in a column that is named as the key
MIN_NAMED_CONTAINMENT, MIN_CONTAINMENT = 0.5, 0.9  # the fraction of a column's values that are the other table's keys
# Any small integers are contained in the keys 1 to N. With no evidence from names, they must also span the keys.
MIN_RANGE_FRACTION, MIN_RANGE_KEY_COUNT = 0.9, 50
MAX_DENSE_KEY_GAP = 10  # the mean difference between consecutive integer keys, above which containment is no accident
MAX_SAMPLE_SIZE = 2000  # of a column's values

_MEASURE_WORDS = set(
    split_name(
        "quantity qty count amount total price cost age year month day week hour minute rating score level rank size "
        "weight height length width duration unit stock percent discount salary floor point priority position line"
    )
)
_PERSON_TABLE_WORDS = set(split_name("employees staff users people persons members workers agents personnel"))
_PERSON_ROLE_WORDS = set(
    split_name(
        "manager mgr boss supervisor reports mentor lead leader head rep representative owner author assignee "
        "assigned approver reviewer salesperson seller by father mother spouse partner friend buddy"
    )
)
_HIERARCHY_WORDS = set(split_name("parent predecessor successor previous next replaces duplicate prerequisite"))
_INTEGER, _NON_KEY_VALUE = r"-?\d{1,18}", r"-?\d*\.\d+|\d{4}-\d\d-\d\d.*|.{100,}"


class NameEvidence(IntEnum):
    """How strongly a column's name points to a table."""

    NONE = 0
    OWN_ROLE = 1  # `manager`, to its own table
    ABBREVIATION = 2  # `dept_no` or `shipVia`
    ROLE = 3  # `manager`, to a table of people
    KEY_NAME = 4  # `sku`, to the table whose key is `sku`
    TABLE_SUFFIX = 5  # `billing_customer_id`
    TABLE_NAME = 6


@dataclass(frozen=True, eq=False)
class _Target:
    """A unique column that a foreign key may reference."""

    table: RawTable
    column: str
    is_key: bool

    @cached_property
    def keys(self) -> pd.Index:
        return pd.Index(normalize_integers(self.table.get_values(self.column)).unique())

    @cached_property
    def dense_integers(self) -> np.ndarray | None:
        """The sorted keys, if they are integers so close together that unrelated numbers would match them."""
        if not len(self.keys) or self.keys.str.fullmatch(_INTEGER).mean() < MIN_CONTAINMENT:
            return None
        integers = np.sort(self.keys[self.keys.str.fullmatch(_INTEGER)].astype(np.int64))
        return integers if np.median(np.diff(integers, append=integers[-1])) <= MAX_DENSE_KEY_GAP else None

    @cached_property
    def stems(self) -> tuple[list[str], list[str]]:
        return get_table_stem(self.table.name), get_column_stem(self.column)


@dataclass(frozen=True, eq=False)
class _Match:
    table: str
    column: str
    target: _Target
    evidence: NameEvidence
    coverage: float  # the fraction of the target's keys that the column has
    is_tentative: bool  # only a few small integers match


def infer_primary_key(table: RawTable) -> list[str]:
    """Return the key's columns, or none if no plausible columns identify the rows."""
    if table.declared is not None and table.declared.key:
        return table.declared.key
    stem = get_table_stem(table.name)
    named = [
        column
        for column in table.columns
        if has_final_stem(stem, get_column_stem(column)) or (is_key_name(column) and not get_column_stem(column))
    ]
    for column in sorted(named, key=lambda column: not is_key_name(column)):
        if _compute_distinct_fraction(table, [column]) >= (MIN_KEY_FRACTION if is_key_name(column) else 1):
            return [column]
    key_columns = list(filter(is_key_name, table.columns))
    candidates = [table.columns[:1], *([column] for column in key_columns[:1]), table.columns[:2], key_columns[:3]]
    for columns in filter(None, [*candidates, table.columns[:3]]):
        is_plausible = not any(table.get_cells(column).str.fullmatch(_NON_KEY_VALUE).any() for column in columns)
        if is_plausible and _compute_distinct_fraction(table, columns) == 1:
            return columns
    return []


def infer_foreign_keys(
    tables: Mapping[str, RawTable], keys: Mapping[str, list[str]], columns: Mapping[str, list[str]]
) -> dict[str, list[ForeignKey]]:
    """Return each table's foreign keys: those that it declares, or else those that are inferred among its `columns`."""
    foreign_keys = {name: _resolve_declared_keys(table, tables, keys) for name, table in tables.items()}
    is_declared = any(foreign_keys.values())
    targets = [target for name, table in tables.items() for target in _list_targets(table, keys[name], len(tables) > 1)]
    undeclared = [table for name, table in tables.items() if not foreign_keys[name]]
    matches = [
        match
        for table in undeclared
        for column in columns[table.name]
        if (match := _find_best_match(table, column, keys[table.name] == [column], targets))
    ]
    named_targets = {match.target.table.name for match in matches if not match.is_tentative}
    for match in matches:
        target = match.target
        if (is_declared and match.evidence < NameEvidence.KEY_NAME) or (
            match.is_tentative and target.table.name in named_targets
        ):
            continue
        references = [] if target.is_key else [target.column]
        foreign_keys[match.table].append(
            ForeignKey(columns=[match.column], table=target.table.name, references=references)
        )
    for table in undeclared:
        foreign_keys[table.name] += _iterate_composite_keys(table, tables, keys)
    return foreign_keys


def is_link_table(table: RawTable, schema: TableSchema) -> bool:
    """Return whether the table only pairs the rows of two others, with at most a surrogate key and timestamps."""
    if len(schema.foreign_keys) != 2 or any((table.get_cells(name) == "").any() for name in schema.foreign_columns):
        return False
    if any(role not in ("ignore", "date") for role in schema.columns.values()):
        return False
    name = "".join(get_table_stem(table.name))
    names_both_tables = all("".join(get_table_stem(foreign_key.table)) in name for foreign_key in schema.foreign_keys)
    return names_both_tables or set(schema.key) <= set(schema.foreign_columns)


def _compute_distinct_fraction(table: RawTable, columns: list[str]) -> float:
    keys = table.join_keys(columns)
    return keys[keys != ""].nunique() / len(keys) if len(keys) else 1


def _resolve_declared_keys(
    table: RawTable, tables: Mapping[str, RawTable], keys: Mapping[str, list[str]]
) -> list[ForeignKey]:
    """SQLite accepts a reference in another letter case, and one to a table or a column that does not exist."""
    table_by_name, resolved = {normalize_identifier(name): other for name, other in tables.items()}, []
    for declared in table.declared.foreign_keys if table.declared else []:
        target = table_by_name.get(normalize_identifier(declared.table))
        if target is None or not all(map(table.find_indices, declared.columns)):
            continue
        references = declared.references or keys[target.name]
        if len(references) == len(declared.columns) and all(map(target.find_indices, references)):
            references = [target.require_column(column, "a foreign key") for column in references]
            resolved.append(
                declared.replace(table=target.name, references=[] if references == keys[target.name] else references)
            )
    return list({tuple(foreign_key.columns): foreign_key for foreign_key in resolved}.values())


def _list_targets(table: RawTable, key: list[str], includes_alternatives: bool) -> list[_Target]:
    """Return the table's single key, and its unique columns of names or codes."""
    alternatives = [
        _Target(table, column, False)
        for column in table.columns
        if includes_alternatives
        and [column] != key
        and (not (stem := get_column_stem(column)) or has_final_stem(get_table_stem(table.name), stem))
        and _compute_distinct_fraction(table, [column]) == 1
    ]
    return [*([_Target(table, key[0], True)] if len(key) == 1 else []), *alternatives]


def _find_best_match(table: RawTable, column: str, is_own_key: bool, targets: list[_Target]) -> _Match | None:
    values = table.get_values(column)
    sample = normalize_integers(values.iloc[:: len(values) // MAX_SAMPLE_SIZE + 1])
    stem, words, matches = get_column_stem(column), set(split_name(column)), []
    distinct, is_measure = sample.unique(), not is_key_name(column) and bool(words & _MEASURE_WORDS)
    if not len(sample) or (is_own_key and has_final_stem(stem, get_table_stem(table.name))):
        return None
    for target in targets:
        evidence = _compute_name_evidence(stem, words, target, target.table is table)
        is_named = evidence >= NameEvidence.KEY_NAME
        if (target.table is table and (is_own_key or target.column == column)) or not (evidence or target.is_key):
            continue
        if is_own_key and evidence < NameEvidence.TABLE_NAME:
            continue
        is_contained = target.keys.get_indexer(pd.Index(sample)) >= 0
        is_role = evidence in (NameEvidence.OWN_ROLE, NameEvidence.ROLE) and target.table is table
        if is_contained.mean() < (MIN_NAMED_CONTAINMENT if is_named or is_role else MIN_CONTAINMENT):
            continue
        coverage, is_tentative = min(len(distinct) / len(target.keys), 1), False
        if (integers := target.dense_integers) is not None and not is_named:
            if is_measure or not target.is_key:
                continue
            if not evidence:
                is_tentative = len(integers) < MIN_RANGE_KEY_COUNT
                if not _is_spanning_keys(sample[is_contained], integers) or (
                    is_tentative and (target.table is table or not is_key_name(column))
                ):
                    continue
        matches.append(_Match(table.name, column, target, evidence, coverage, is_tentative))
    return max(
        matches,
        key=lambda match: (match.evidence, match.target.is_key, match.target.table is table, match.coverage),
        default=None,
    )


def _compute_name_evidence(stem: list[str], words: set[str], target: _Target, is_own_table: bool) -> NameEvidence:
    table_stem, key_stem = target.stems
    if stem and "".join(stem) == "".join(table_stem):
        return NameEvidence.TABLE_NAME
    if has_final_stem(stem, table_stem):
        return NameEvidence.TABLE_SUFFIX
    if target.is_key and has_final_stem(stem, key_stem):
        return NameEvidence.KEY_NAME
    is_person_role = bool(words & _PERSON_ROLE_WORDS)
    if (is_person_role and _PERSON_TABLE_WORDS.intersection(table_stem)) or (is_own_table and words & _HIERARCHY_WORDS):
        return NameEvidence.ROLE
    if is_own_table:
        return NameEvidence.OWN_ROLE if is_person_role else NameEvidence.NONE
    abbreviations = (".?.?.?".join(map(re.escape, word)) for word in stem if len(word) > 2)
    is_abbreviated = any(re.match(pattern, word) for pattern in abbreviations for word in table_stem[-1:])
    return NameEvidence.ABBREVIATION if is_abbreviated else NameEvidence.NONE


def _is_spanning_keys(values: pd.Series, sorted_keys: np.ndarray) -> bool:
    ranks = np.searchsorted(sorted_keys, values[values.str.fullmatch(_INTEGER)].to_numpy(np.int64))
    return bool(len(ranks) and np.ptp(ranks) + 1 >= MIN_RANGE_FRACTION * len(sorted_keys))


def _iterate_composite_keys(
    table: RawTable, tables: Mapping[str, RawTable], keys: Mapping[str, list[str]]
) -> Iterator[ForeignKey]:
    """Yield a reference to each composite key whose column names and values the table has too."""
    own_key = set(map(normalize_identifier, keys[table.name]))
    for name, key in keys.items():
        if len(key) > 1 and all(map(table.find_indices, key)) and set(map(normalize_identifier, key)) != own_key:
            values = table.join_keys(key)
            if (values != "").any() and values[values != ""].isin(
                tables[name].join_keys(key)
            ).mean() >= MIN_CONTAINMENT:
                yield ForeignKey(columns=[table.require_column(column, "a foreign key") for column in key], table=name)
