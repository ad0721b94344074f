"""Redundant relations: duplicates, inverses and symmetric relations. A triple of one reveals a triple of the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from reasoner.graph.triples import Columns, Triples

MIN_OVERLAP_FRACTION = 0.8  # of each relation's triples
MIN_OVERLAP_COUNT = 10
MAX_LISTED_PAIRS = 20


@dataclass(frozen=True, eq=False)
class RedundantRelations(Columns):
    """Pairs of redundant relations. A symmetric relation is paired with itself, as its own inverse."""

    relation: np.ndarray  # (n,)
    other: np.ndarray
    is_inverse: np.ndarray  # 0 or 1
    overlap_count: np.ndarray  # triples in common

    @classmethod
    def from_array(cls, array: Any) -> RedundantRelations:
        return cls(*np.asarray(array, np.int64).reshape(-1, 4).T)

    def to_array(self) -> np.ndarray:
        return np.column_stack([self.relation, self.other, self.is_inverse, self.overlap_count])


def find_redundant_relations(triples: Triples, min_fraction: float = MIN_OVERLAP_FRACTION) -> RedundantRelations:
    """Return the pairs that share `min_fraction` of each one's triples. A triple with several intervals counts once."""
    if triples.interval is not None:
        triples = Triples.from_array(np.unique(triples.to_array(), axis=0))
    pair, directed_relation = _index_entity_pairs(triples)
    size = np.bincount(triples.relation)
    rows = (np.bincount(pair)[pair] > 1) & (triples.head != triples.tail)
    shape = len(triples), 2 * len(size)
    incidence = sparse.csr_array((np.ones(rows.sum()), (pair[rows], directed_relation[rows])), shape)
    overlap = (incidence.T @ incidence).tocoo()
    by_relation = sparse.coo_array((overlap.data, (overlap.row >> 1, overlap.col ^ (overlap.row & 1))), overlap.shape)
    by_relation.sum_duplicates()
    pairs = RedundantRelations.from_array(np.c_[by_relation.row, *np.divmod(by_relation.col, 2), by_relation.data])
    threshold = np.maximum(min_fraction * np.maximum(size[pairs.relation], size[pairs.other]), MIN_OVERLAP_COUNT)
    return pairs[(pairs.overlap_count >= threshold) & (pairs.relation < pairs.other + pairs.is_inverse)]


def group_redundant_triples(triples: Triples, redundant: RedundantRelations) -> np.ndarray:
    """Return (n,): a group id below n for each triple, which it shares only with its redundant copies."""
    if not len(redundant):
        return np.arange(len(triples))
    count = 2 * max(triples.relation.max(), redundant.relation.max(), redundant.other.max()) + 2
    first, second = 2 * redundant.relation, 2 * redundant.other + redundant.is_inverse
    equivalences = np.ones(2 * len(redundant)), (np.append(first, first ^ 1), np.append(second, second ^ 1))
    component = connected_components(sparse.coo_array(equivalences, (count, count)), directed=False)[1]
    pair, directed_relation = _index_entity_pairs(triples)
    return np.unique(pair * count + component[directed_relation], return_inverse=True)[1]


def build_redundancy_notes(redundant: RedundantRelations, names: list[str], is_held_out_together: bool) -> list[str]:
    """Return one line for each pair, and one on what they mean for the metrics."""
    largest = redundant[np.argsort(-redundant.overlap_count, kind="stable")[:MAX_LISTED_PAIRS]]
    lines = [
        f'Redundant: "{names[relation]}" is symmetric ({count:,} facts).'
        if relation == other
        else f'Redundant: "{names[relation]}" and "{names[other]}" are '
        f"{'inverses' if is_inverse else 'near-duplicates'} ({count:,} facts in common)."
        for relation, other, is_inverse, count in largest.to_array().tolist()
    ]
    if len(redundant) > MAX_LISTED_PAIRS:
        lines.append(f"Redundant: {len(redundant) - MAX_LISTED_PAIRS:,} more pairs of relations.")
    if lines and is_held_out_together:
        lines.append("A fact is held out together with its redundant copies, so that they cannot leak it.")
    elif lines:
        lines.append("The given splits are unchanged, so a redundant copy in training may inflate the metrics.")
    return lines


def _index_entity_pairs(triples: Triples) -> tuple[np.ndarray, np.ndarray]:
    """Return an id (n,) for each unordered entity pair, and the directed relation (n,) from its lower entity."""
    low, high = np.minimum(triples.head, triples.tail), np.maximum(triples.head, triples.tail)
    pair = np.unique(low * (high.max() + 1) + high, return_inverse=True)[1]
    return pair, 2 * triples.relation + (triples.head > triples.tail)
