"""MINERVA (Das et al. 2018): an LSTM policy walks from the source, and beam search answers queries."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoner.config.models import MinervaConfig
from reasoner.evaluation.scorer import Evidence, Path, TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.models.path.walk_policy import Actions, Agents, WalkPolicy
from reasoner.nn.parallel import map_batches
from reasoner.paths.actions import STAY, get_action_space
from reasoner.paths.masking import build_masked_queries, get_visible_answers
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.reranking.merging import FLOOR, compute_floor_scores, merge_reranked_scores
from reasoner.runtime.arrays import compute_offsets, find_matches, iterate_groups, split_into_batches
from reasoner.runtime.top_k import select_top_k, select_top_k_in_segments

BATCH_SIZE = 64  # queries in one task of a thread
MAX_STEPS_PER_EPOCH = 400
KNOWN_ANSWER_LOGIT = np.float32(-50)  # added to a last action that ends at a known answer
MIN_PROBABILITY = 1e-300
MAX_EXPLAINED_PATHS = 10


class _Walks(NamedTuple):
    triple_index: np.ndarray  # (walk_count,)
    relations: np.ndarray  # (walk_count, steps + 1) as in `Agents`
    entities: np.ndarray
    probability: np.ndarray  # (walk_count,)


class Minerva(TripleScorer):
    """A triple's score is the log probability that the walk ends at its tail. The last hop is not pruned."""

    system_class = "reasoner.models.path.minerva_system.MinervaSystem"
    uses_graph = provides_paths = supports_new_entities = True

    def __init__(self, sizes: Sizes, config: MinervaConfig) -> None:
        super().__init__()
        self.sizes = sizes
        self.config = config.fill_defaults(batches=min(sizes.facts // config.batch + 4, MAX_STEPS_PER_EPOCH))
        self.policy = WalkPolicy(sizes, config.dim, config.entity_dim)

    def get_actions(self, graph: Graph, queries: QueryBatch, agents: Agents, hop: int) -> Actions:
        space = get_action_space(graph, self.config.actions)
        agent, edges = space.get_actions(agents.entities[:, -1], queries, agents.query_index)
        logit_offset = np.zeros(len(agent), np.float32)
        if hop + 1 == self.config.steps:
            is_known = np.zeros((len(queries), graph.n_entities), bool)
            is_known[get_visible_answers(graph, queries)] = True
            logit_offset = KNOWN_ANSWER_LOGIT * is_known[agents.query_index[agent], edges.target]
        return Actions(agent, edges.directed_relation, edges.target, logit_offset)

    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        scores = np.empty((len(queries), graph.n_entities), np.float32)
        for relation, rows in iterate_groups(queries.directed_relation):
            scores[rows] = FLOOR + get_missing_answer_estimator(graph).compute_log_prior(relation)

        def score_batch(rows: np.ndarray) -> None:
            agents, actions, probability = self._run_beam_search(graph, queries[rows])
            total = np.bincount(agents.query_index[actions.agent] * graph.n_entities + actions.target, probability)
            query_index, entity = np.divmod(np.flatnonzero(total), graph.n_entities)
            log_prob = torch.from_numpy(np.log(total[total > 0])).float()
            merge_reranked_scores(torch.from_numpy(scores), rows[query_index], entity, log_prob)

        map_batches(score_batch, self._batch_queries(graph, queries))
        return self.tensor(scores)

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        queries = build_masked_queries(graph, triples.with_interval(None).to_edges())
        probability, floor = (
            self._compute_probabilities(graph, triples),
            compute_floor_scores(graph, queries, triples.tail),
        )
        return self.tensor(np.log(probability, out=floor.astype(float), where=probability > 0).astype(np.float32))

    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        """Search for the `rerank` relations of highest prior. The others keep the prior's order, below those."""
        queries = QueryBatch(head, np.zeros_like(head), target=tail)
        log_prior = get_missing_answer_estimator(graph).compute_relation_log_prior(queries, graph.n_relations)
        table = select_top_k(log_prior, min(self.config.rerank, graph.n_relations), -np.inf)
        row, relation = np.arange(len(head)).repeat(table.shape[1]), table.ravel()
        probability = self._compute_probabilities(graph, Triples(head[row], relation, tail[row]))
        is_reached = probability > 0
        log_prob = self.tensor(np.log(probability[is_reached]).astype(np.float32))
        return merge_reranked_scores(self.tensor(FLOOR + log_prior), row[is_reached], relation[is_reached], log_prob)

    def explain_triples(self, graph: Graph, triples: Triples) -> list[Evidence]:
        # Walks that differ only in where they stay are one path.
        by_triple: list[dict[tuple[int, ...], float]] = [{} for _ in range(len(triples))]
        for index, relations, entities, probability in zip(*self._find_walks(graph, triples), strict=True):
            edges = np.column_stack([entities[:-1], relations[1:], entities[1:]])[relations[1:] != STAY]
            if key := tuple(edges.ravel().tolist()):
                by_triple[index][key] = by_triple[index].get(key, 0.0) + probability
        evidence = []
        for paths in by_triple:
            best = sorted(paths, key=lambda key: -paths[key])[:MAX_EXPLAINED_PATHS]
            total = sum(paths[key] for key in best)
            evidence.append(Evidence([Path(np.reshape(key, (-1, 3)), paths[key] / total) for key in best]))
        return evidence

    def _run_beam_search(self, graph: Graph, queries: QueryBatch) -> tuple[Agents, Actions, np.ndarray]:
        """Return the beam before the last hop, its actions, and the probability of the walk that each action ends."""
        agents, probability = Agents.from_queries(queries), np.ones(len(queries))
        for hop in range(self.config.steps):
            actions = self.get_actions(graph, queries, agents, hop)
            log_prob, state = self.policy(agents, actions)
            probability = probability[actions.agent] * log_prob.exp().cpu().numpy() + MIN_PROBABILITY
            if hop + 1 < self.config.steps:
                offsets = compute_offsets(np.bincount(agents.query_index[actions.agent]))
                best = np.sort(select_top_k_in_segments(probability, offsets, self.config.beam))
                agents, probability = agents.apply_actions(actions, best, state), probability[best]
        return agents, actions, probability

    def _compute_probabilities(self, graph: Graph, triples: Triples) -> np.ndarray:
        walks = self._find_walks(graph, triples)
        return np.bincount(walks.triple_index, walks.probability, len(triples))

    def _find_walks(self, graph: Graph, triples: Triples) -> _Walks:
        """Return the walks of the beam that connect each triple's head to its tail."""
        queries, query_index = build_masked_queries(graph, triples.with_interval(None).to_edges()).deduplicate()
        keys = query_index * graph.n_entities + triples.tail
        order = np.argsort(keys)
        keys = keys[order]

        def search_batch(rows: np.ndarray) -> _Walks:
            agents, actions, probability = self._run_beam_search(graph, queries[rows])
            ends = rows[agents.query_index[actions.agent]] * graph.n_entities + actions.target
            batch_keys = keys[slice(*np.searchsorted(keys, [ends.min(), ends.max() + 1]))]
            hits = np.flatnonzero(np.isin(ends, batch_keys, kind="table"))
            hit_index, key_index = find_matches(keys, ends[hits])
            finished = agents.apply_actions(actions, hits[hit_index], None)
            return _Walks(order[key_index], finished.relations, finished.entities, probability[hits[hit_index]])

        no_hops = np.empty((0, self.config.steps + 1), np.int64)
        empty = _Walks(np.empty(0, np.int64), no_hops, no_hops, np.empty(0))
        columns = zip(empty, *map_batches(search_batch, self._batch_queries(graph, queries)), strict=True)
        return _Walks(*map(np.concatenate, columns))

    def _batch_queries(self, graph: Graph, queries: QueryBatch) -> list[np.ndarray]:
        """Return the indices of the queries whose relation the model knows, in batches."""
        get_action_space(graph, self.config.actions)  # build it once, before the threads need it
        return split_into_batches(np.flatnonzero(queries.directed_relation < 2 * self.sizes.relations), BATCH_SIZE)
