"""What the counts of a graph say about its relations: which have one answer, and which mirror each other."""

from dataclasses import dataclass, replace

import numpy as np

from reasoner.graph.csr import Graph, cache_per_graph
from reasoner.graph.redundancy import MIN_OVERLAP_FRACTION, find_redundant_relations
from reasoner.graph.triples import Columns, Triples
from reasoner.runtime.arrays import find_matches

MIN_SOURCE_COUNT = 5  # of a directed relation, for its answer counts to be evidence


@cache_per_graph
def compute_single_answer_fractions(graph: Graph) -> np.ndarray:
    """Return (directed_relation_count,): the fraction of sources with exactly one answer, or 0 if there are few."""
    _, relation, size = graph.edge_groups
    source_count, single_count = (
        np.bincount(relation, weights, graph.directed_relation_count) for weights in (None, size == 1)
    )
    return np.where(source_count >= MIN_SOURCE_COUNT, single_count / source_count.clip(1), 0)


@dataclass(frozen=True, eq=False)
class MirrorRules(Columns):
    """A triple of `relation` states the same as one of `other`. Sorted by `relation`; each pair occurs both ways."""

    relation: np.ndarray  # (n,)
    other: np.ndarray
    is_inverse: np.ndarray  # bool
    odds: np.ndarray  # the triples of `other` that have their mirror in `relation`, for each one that lacks it

    @property
    def symmetric_relations(self) -> np.ndarray:
        return self.relation[self.relation == self.other]

    def list_mirrors(self, triples: Triples) -> tuple[np.ndarray, np.ndarray, Triples]:
        """Return the index into `triples`, the index of the rule and the mirror, for each rule that applies."""
        row, rule = find_matches(self.relation, triples.relation)
        is_distinct = (triples.head != triples.tail)[row] | (self.relation != self.other)[rule]
        row, rule = row[is_distinct], rule[is_distinct]
        edges = replace(triples[row].to_edges(), directed_relation=2 * self.other[rule] + self.is_inverse[rule])
        return row, rule, edges.to_triples()

    def compute_mirror_odds(self, graph: Graph, triples: Triples) -> np.ndarray:
        """Return (n,): the highest `odds` of a rule under which `graph` has the triple's mirror, or 0."""
        row, rule, mirrors = self.list_mirrors(triples)
        odds = np.zeros(len(triples))
        np.maximum.at(odds, row, self.odds[rule] * graph.contains(mirrors))
        return odds


@cache_per_graph
def find_mirror_rules(graph: Graph, min_overlap: float = MIN_OVERLAP_FRACTION) -> MirrorRules:
    """Return the rules of the symmetric, inverse and duplicate relations."""
    pairs = find_redundant_relations(graph.triples, min_overlap).to_array()
    relation, other, is_inverse, overlap_count = np.unique(np.vstack([pairs, pairs[:, [1, 0, 2, 3]]]), axis=0).T
    unmirrored_count = np.bincount(graph.triples.relation)[other] - overlap_count
    return MirrorRules(relation, other, is_inverse == 1, overlap_count / (unmirrored_count + 1))
