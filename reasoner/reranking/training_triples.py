"""The triples that a model was fitted on, and rule statistics that leave one of them out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Triples
from reasoner.paths.rules import Rules, RuleTrie, compute_rule_score


@dataclass(frozen=True, eq=False)
class TrainingTriples:
    triples: Triples
    sizes: Sizes

    def contains(self, triples: Triples) -> np.ndarray:
        """Return (n,). `triples` may have entities and relations that training never saw."""
        is_contained = np.maximum(triples.head, triples.tail) < self.sizes.entities
        is_contained &= triples.relation < self.sizes.relations
        if is_contained.any():
            is_contained[is_contained] = self._graph.contains(triples[is_contained])
        return is_contained

    @cached_property
    def _graph(self) -> Graph:
        return Graph.from_triples(self.triples.with_interval(None), self.sizes.entities, self.sizes.relations)


def build_leave_one_out_trie(rules: Rules) -> RuleTrie:
    """Return the trie for scoring a training triple: every rule that connects its ends has counted it once.

    A rule that was selected only because of that triple is disabled.
    """
    support, body_support = (np.maximum(counts - 1, 0) for counts in (rules.trie.support, rules.trie.body_support))
    is_selected = compute_rule_score(support, body_support) >= rules.min_rule_score[rules.head]
    return rules.trie._replace(support=support * is_selected, body_support=body_support)
