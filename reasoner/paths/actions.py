"""The action space of a walking agent: staying at its entity, or following one of a bounded number of edges."""

from dataclasses import dataclass

import numpy as np

from reasoner.graph.csr import Graph, cache_per_graph
from reasoner.graph.triples import Edges, QueryBatch
from reasoner.paths.masking import is_masked
from reasoner.runtime.arrays import compute_offsets, expand_ranges

STAY = -1  # the directed relation of the action that stays


@dataclass(frozen=True, eq=False)
class ActionSpace:
    offsets: np.ndarray  # (entity_count + 1,) the start of each entity's actions; its first action is `STAY`
    directed_relation: np.ndarray  # (action_count,)
    target: np.ndarray  # (action_count,)

    def get_actions(self, entity: np.ndarray, queries: QueryBatch, query_index: np.ndarray) -> tuple[np.ndarray, Edges]:
        """Return the agent index (action_count,) and the edge of each unmasked action of agents at `entity` (n,)."""
        agent, action = expand_ranges(self.offsets[entity], self.offsets[entity + 1] - self.offsets[entity])
        edges = Edges(entity[agent], self.directed_relation[action], self.target[action])
        if queries.masked_edge is None:
            return agent, edges
        is_allowed = ~is_masked(queries, query_index[agent], edges)
        return agent[is_allowed], edges[is_allowed]


@cache_per_graph
def get_action_space(graph: Graph, max_actions: int) -> ActionSpace:
    """A hub keeps the first edge of each of its groups, then the second, and so on, so it loses no relation."""
    groups, entities = graph.edge_groups, np.arange(graph.n_entities)
    group, position = expand_ranges(np.zeros_like(groups.size), groups.size)
    source = np.concatenate([entities, groups.source[group]])
    position = np.concatenate([np.full_like(entities, -1), position])
    relation = np.concatenate([np.full_like(entities, STAY), groups.directed_relation[group]])
    target = np.concatenate([entities, graph.adjacency.target])
    count = np.minimum(graph.degree + 1, max_actions)
    kept = np.lexsort([position, source])[expand_ranges(compute_offsets(graph.degree + 1)[:-1], count)[1]]
    return ActionSpace(compute_offsets(count), relation[kept], target[kept])
