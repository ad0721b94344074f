"""Assigns ids to names and type sets. An id depends only on the names that precede it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reasoner.graph.dataset import EntityTypes
from reasoner.graph.triples import Triples
from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.dates import get_frame_intervals


def assign_ids(
    frames: Sequence[pd.DataFrame], entities: Sequence[str] = (), relations: Sequence[str] = ()
) -> tuple[list[str], list[str], list[Triples]]:
    """Return the entities and relations, extended by the frames' new ones, and the triples of each frame."""
    all_entities, entity_ids = _encode_names(entities, [frame[role] for frame in frames for role in ("head", "tail")])
    all_relations, relation_ids = _encode_names(relations, [frame["relation"] for frame in frames])
    columns = zip(entity_ids[::2], relation_ids, entity_ids[1::2], map(get_frame_intervals, frames), strict=True)
    return all_entities, all_relations, [Triples(*frame_columns) for frame_columns in columns]


def is_among(names: pd.Series | pd.Index, others: pd.Series | pd.Index | list[str]) -> np.ndarray:
    """Return (n,): whether each name is one of `others`. pandas' `isin` converts those to Arrow one at a time."""
    values, value_set = (pa.array(pd.Series(each, dtype=TEXT_DTYPE)) for each in (names, others))
    return pc.is_in(values, value_set).to_numpy(zero_copy_only=False)


def build_type_sets(entities: list[str], pairs: pd.DataFrame, pattern: str | None) -> EntityTypes:
    """Return the types of the training `entities`, which alone determine the types and type sets that exist."""
    distinct_sets = sorted({type_set for type_set in _collect_types(entities, pairs, pattern) if type_set})
    names = sorted({name for type_set in distinct_sets for name in type_set})
    type_ids = {name: index for index, name in enumerate(names)}
    type_sets = np.full((len(distinct_sets) + 1, max(map(len, distinct_sets), default=1)), -1, np.int64)
    for type_set_id, type_set in enumerate(distinct_sets, 1):
        type_sets[type_set_id, : len(type_set)] = [type_ids[name] for name in type_set]
    return extend_type_sets(EntityTypes(names, type_sets, np.empty(0, np.int32), pattern), entities, pairs)


def extend_type_sets(types: EntityTypes, new_entities: list[str], pairs: pd.DataFrame) -> EntityTypes:
    """Return `types` with `new_entities` appended. Each gets the largest existing subset of its declared types."""
    id_by_type_set = {
        tuple(types.names[type_id] for type_id in row if type_id >= 0): type_set_id
        for type_set_id, row in enumerate(types.type_sets.tolist())
    }
    largest_first = sorted(id_by_type_set, key=len, reverse=True)
    declared_sets = _collect_types(new_entities, pairs, types.pattern)
    for type_set in set(declared_sets) - set(id_by_type_set):
        id_by_type_set[type_set] = id_by_type_set[next(filter(set(type_set).issuperset, largest_first))]
    new_ids = [
        id_by_type_set[type_set] or types.unused_type_set_ids.get(name, 0)
        for name, type_set in zip(new_entities, declared_sets, strict=True)
    ]
    return replace(types, type_set_ids=np.concatenate([types.type_set_ids, np.array(new_ids, np.int32)]))


def add_unseen_entity_types(types: EntityTypes, names: list[str], pairs: pd.DataFrame) -> EntityTypes:
    """Return `types` with the type sets of `names`, which are in no triple yet but may occur in added facts."""
    ids = extend_type_sets(types, names, pairs).type_set_ids[len(types.type_set_ids) :].tolist() if names else []
    id_by_name = {name: type_set_id for name, type_set_id in zip(names, ids, strict=True) if type_set_id}
    return replace(types, unused_type_set_ids=id_by_name)


def _encode_names(known_names: Sequence[str], columns: list[pd.Series]) -> tuple[list[str], list[np.ndarray]]:
    """Return `known_names` extended in order of first occurrence, and the ids of each column."""
    parts = [pd.Series(list(known_names), dtype=TEXT_DTYPE), *(column.astype(TEXT_DTYPE) for column in columns)]
    ids, names = pd.factorize(pd.concat(parts, ignore_index=True))
    part_ends = np.cumsum([len(part) for part in parts])
    return names.to_numpy(object).tolist(), np.split(ids.astype(np.int64), part_ends)[1:-1]


def _collect_types(entities: list[str], pairs: pd.DataFrame, pattern: str | None) -> list[tuple[str, ...]]:
    """Return each entity's sorted type names, from `pairs` (entity, type) and from the first group of `pattern`."""
    types_by_entity: dict[str, set[str]] = {}
    for entity, name in zip(pairs["entity"].tolist(), pairs["type"].tolist(), strict=True):
        types_by_entity.setdefault(entity, set()).add(name)
    if pattern is not None:
        for match in filter(None, map(re.compile(pattern).search, entities)):
            types_by_entity.setdefault(match.string, set()).add(match[1])
    return [tuple(sorted(types_by_entity[entity])) if entity in types_by_entity else () for entity in entities]
