"""Trains MINERVA's policy by REINFORCE."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoner.graph.triples import Edges
from reasoner.models.path.minerva import Minerva
from reasoner.models.path.walk_policy import Agents
from reasoner.nn.parallel import compute_mean_loss
from reasoner.nn.segments import sum_segments
from reasoner.paths.masking import build_masked_queries
from reasoner.runtime.distributed import shard_rows
from reasoner.training.budget import Budget
from reasoner.training.datamodule import Batches, GraphDataModule
from reasoner.training.system import ScorerSystem, Stage

SHARD_COUNT = 2  # of one optimizer step, each for one thread
VALID_TRIPLE_COUNT = 250


class Shard(NamedTuple):
    edges: Edges
    seed: int


class MinervaSystem(ScorerSystem[Minerva]):
    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        config, edges = self.scorer.config, data.train_triples.with_interval(None).to_bidirectional_edges()
        # No walk reaches an entity whose only edge is the masked one.
        is_reachable = np.minimum(data.graph.degree[edges.source], data.graph.degree[edges.target]) > 1
        weight = np.tile(data.compute_example_weights(), 2) * (is_reachable + 1e-6)

        def generate_epoch() -> Iterator[list[Shard]]:
            shape = config.batches, SHARD_COUNT, math.ceil(config.batch / SHARD_COUNT)
            for step in data.rng.choice(len(edges), shape, p=weight / weight.sum()):
                yield [Shard(edges[shard_rows(rows)], int(data.rng.integers(2**32))) for rows in step]

        valid = Batches.from_sequence(data.batch_validation_edges(VALID_TRIPLE_COUNT))
        yield Stage("policy", self, Batches(config.batches, generate_epoch), valid, config.epochs, config.epochs)

    def configure_optimizers(self) -> Any:
        return self.add_linear_decay(torch.optim.Adam(self.parameters(), self.scorer.config.lr, fused=True))

    def training_step(self, shards: list[Shard]) -> Tensor:
        return compute_mean_loss(self.compute_loss, shards, list(self.parameters()))

    def compute_loss(self, shard: Shard) -> Tensor:
        """Rollouts that have taken the same actions share one agent.

        The last action is taken in expectation, which lowers the variance. A query's mean reward is both its baseline
        and its scale, so that hard queries contribute as much as easy ones.
        """
        config, graph, rng = self.scorer.config, self.datamodule.graph, np.random.default_rng(shard.seed)
        queries = build_masked_queries(graph, shard.edges)
        agents, rollout_agent = Agents.from_queries(queries), np.repeat(np.arange(len(queries)), config.rollouts)
        rollout_log_prob, entropy = (
            torch.zeros(len(rollout_agent), device=self.device),
            torch.zeros((), device=self.device),
        )
        for hop in range(config.steps):
            actions = self.scorer.get_actions(graph, queries, agents, hop)
            log_prob, state = self.scorer.policy(agents, actions)
            probability = log_prob.exp()
            if hop + 1 < config.steps:
                agent_entropy = -sum_segments(probability * log_prob, self.tensor(actions.agent), len(state))
                entropy = entropy + agent_entropy.index_select(0, self.tensor(rollout_agent)).mean()
                sampled = _sample_actions(probability.detach().cpu().numpy(), actions.agent, rollout_agent, rng)
                rollout_log_prob = rollout_log_prob + log_prob.index_select(0, self.tensor(sampled))
                sampled, rollout_agent = np.unique(sampled, return_inverse=True)
                agents = agents.apply_actions(actions, sampled, state)
        hits = np.flatnonzero(actions.target == shard.edges.target[agents.query_index[actions.agent]])
        reward = sum_segments(
            probability.index_select(0, self.tensor(hits)), self.tensor(actions.agent[hits]), len(state)
        )
        reward = reward.index_select(0, self.tensor(rollout_agent)).view(len(queries), -1)
        baseline, score_function = reward.detach().mean(1, keepdim=True), rollout_log_prob - rollout_log_prob.detach()
        surrogate = reward + (reward.detach() - baseline) * score_function.view_as(reward)
        return -(surrogate / (baseline + config.damping)).mean() - config.entropy * entropy


def _sample_actions(
    probability: np.ndarray, action_agent: np.ndarray, agents: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return one action index for each of `agents` (n,), sampled by `probability` from that agent's actions."""
    cumulative = np.concatenate([[0], np.cumsum(probability, dtype=np.float64)])
    start, stop = np.searchsorted(action_agent, [agents, agents + 1])
    draws = cumulative[start] + rng.random(len(agents)) * (cumulative[stop] - cumulative[start])
    return np.clip(np.searchsorted(cumulative, draws, "right") - 1, start, stop - 1)
