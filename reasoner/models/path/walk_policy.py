"""MINERVA's policy network, and the state of the agents that it moves."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import QueryBatch
from reasoner.nn.segments import compute_segment_log_softmax
from reasoner.paths.actions import STAY

MAX_DENSE_ROWS = 500  # up to this table size, one product with all rows is faster than a lookup for each action


class Actions(NamedTuple):
    agent: np.ndarray  # (action_count,) ascending
    directed_relation: np.ndarray
    target: np.ndarray
    logit_offset: np.ndarray


class Agents(NamedTuple):
    query_index: np.ndarray  # (n,) ascending
    query_relation: np.ndarray  # (n,)
    relations: np.ndarray  # (n, hop_count + 1) `STAY`, then the directed relation of each hop
    entities: np.ndarray  # (n, hop_count + 1) the source, then the target of each hop
    state: Tensor | None  # (n, 2 * dim) the LSTM's hidden and cell states

    @classmethod
    def from_queries(cls, queries: QueryBatch) -> Agents:
        relations = np.full((len(queries), 1), STAY)
        return cls(np.arange(len(queries)), queries.directed_relation.copy(), relations, queries.source[:, None], None)

    def apply_actions(self, actions: Actions, selected: np.ndarray, state: Tensor | None) -> Agents:
        """Return one agent for each `selected` action. `state` (n, 2 * dim) is that of the present agents."""
        agent = actions.agent[selected]
        return Agents(
            self.query_index[agent],
            self.query_relation[agent],
            np.column_stack([self.relations[agent], actions.directed_relation[selected]]),
            np.column_stack([self.entities[agent], actions.target[selected]]),
            None if state is None else state.index_select(0, torch.as_tensor(agent, device=state.device)),
        )


class WalkPolicy(nn.Module):
    def __init__(self, sizes: Sizes, dim: int, entity_dim: int) -> None:
        super().__init__()
        # Row 0 of `relations` is `STAY`. The last row of both tables represents unseen ids.
        self.relations = nn.Parameter(0.3 * torch.randn(2 * sizes.relations + 2, dim))
        self.entities = nn.Parameter(0.1 * torch.randn(sizes.entities + 1, entity_dim))
        self.queries = nn.Parameter(0.3 * torch.randn(2 * sizes.relations, dim))
        self.lstm = nn.LSTMCell(dim + entity_dim, dim)
        self.mlp = nn.Sequential(nn.Linear(2 * dim + entity_dim, 4 * dim), nn.ReLU())
        self.relation_head, self.entity_head = nn.Linear(4 * dim, dim), nn.Linear(4 * dim, max(entity_dim, 1))

    def forward(self, agents: Agents, actions: Actions) -> tuple[Tensor, Tensor]:
        """Return the log probability (action_count,) of each agent's actions, and the agents' next LSTM state."""
        entity = self.entities.index_select(0, self._to_rows(self.entities, agents.entities[:, -1]))
        last_relation = self.relations.index_select(0, self._to_rows(self.relations, agents.relations[:, -1] + 1))
        state = None if agents.state is None else agents.state.chunk(2, dim=1)
        hidden, cell = self.lstm(torch.cat([last_relation, entity], dim=1), state)
        query = self.queries.index_select(0, self._to_rows(self.queries, agents.query_relation))
        features = self.mlp(torch.cat([hidden, entity, query], dim=1))
        agent, offset = (torch.as_tensor(each, device=hidden.device) for each in (actions.agent, actions.logit_offset))
        logits = self._score_rows(self.relation_head(features), agent, self.relations, actions.directed_relation + 1)
        if self.entities.shape[1]:
            logits = logits + self._score_rows(self.entity_head(features), agent, self.entities, actions.target)
        return compute_segment_log_softmax(logits + offset, agent, len(features)), torch.cat([hidden, cell], dim=1)

    def _to_rows(self, table: Tensor, ids: np.ndarray) -> Tensor:
        return torch.as_tensor(np.minimum(ids, len(table) - 1), device=table.device)

    def _score_rows(self, vectors: Tensor, agent: Tensor, table: Tensor, ids: np.ndarray) -> Tensor:
        """Return (action_count,): the dot product of each action's `vectors[agent]` and its row of `table`."""
        rows = self._to_rows(table, ids)
        if len(table) <= MAX_DENSE_ROWS:
            return (vectors @ table.T).flatten().index_select(0, agent * len(table) + rows)
        return (vectors.index_select(0, agent) * table.index_select(0, rows)).sum(1)
