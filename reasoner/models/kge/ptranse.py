"""PTransE (Lin et al. 2015)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.config.models import PTransEConfig
from reasoner.evaluation.scorer import Evidence, Path, Rule
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Edges, QueryBatch, Triples
from reasoner.models.kge.transe import TransE
from reasoner.paths.pattern_statistics import PatternStatistics
from reasoner.paths.pcra import PCRA, ReliablePaths, decode_patterns
from reasoner.reranking.merging import merge_reranked_scores, select_candidates

BATCH_SIZE = 1 << 15  # triples whose paths are in memory at once
# Keys of `mined`: the reward and the cost (2,) for triples and entity queries, and those for relation queries.
ENTITY_COEFFICIENTS, RELATION_COEFFICIENTS = "entity_coefficients", "relation_coefficients"


class PTransE(TransE):
    """Scores a triple as -‖h + r - t‖ + Σ weight · (reward - cost · ‖p - r‖), averaged over its two directions.

    The sum is over the pair's paths p, and weight = reliability · (0.99 P(r | p) + 0.01) ^ sharpness. Until reward and
    cost are chosen, as in validation during training, the model scores as TransE does.
    """

    system_class = "reasoner.models.kge.ptranse_system.PTransESystem"
    config: PTransEConfig

    def __init__(self, sizes: Sizes, config: PTransEConfig) -> None:
        super().__init__(sizes, config)
        self.uses_graph = self.provides_paths = config.predict_with_paths
        if config.predict_with_paths:
            self.protocol_note = f"entity queries rerank the best {config.rerank} of its embeddings"
        self.pcra = PCRA(config.steps, config.inverses, config.revisits, config.work)
        if config.composition == "rnn":
            self.recurrence = nn.Parameter(torch.eye(self.dim).repeat(1, 2))  # initially close to `add`

    @property
    def statistics(self) -> PatternStatistics:
        return PatternStatistics(*(self.mined[name] for name in PatternStatistics._fields))

    def compose_patterns(self, patterns: np.ndarray) -> Tensor:
        """Return (n, dim): the vector of each pattern."""
        first, *others = self.tensor(decode_patterns(patterns)).T[: self.pcra.max_length]
        path = self.get_translations(first)
        for relation in others:
            vector = self.get_translations(relation.clamp(min=0))
            if self.config.composition == "rnn":
                extended = torch.tanh(torch.cat([path, vector], dim=1) @ self.recurrence.T)
            else:
                extended = path + vector if self.config.composition == "add" else path * vector
            path = torch.where(relation[:, None] >= 0, extended, path)
        return path

    def get_directions(self, edges: Edges) -> list[Edges]:
        return [edges, edges.reverse()] if self.pcra.inverses else [edges]

    @torch.no_grad()
    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        scores = super().score_triples(graph, triples)
        return scores + self._score_paths(graph, triples) if ENTITY_COEFFICIENTS in self.mined else scores

    @torch.no_grad()
    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        scores = super().score_pair_relations(graph, head, tail)
        if RELATION_COEFFICIENTS not in self.mined:
            return scores
        return scores + combine_terms(self.compute_relation_terms(graph, head, tail), self.mined[RELATION_COEFFICIENTS])

    @torch.no_grad()
    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        scores = super().score_targets(graph, queries)
        if ENTITY_COEFFICIENTS not in self.mined:
            return scores
        lists = select_candidates(graph, queries.with_interval(None), scores, self.config.rerank, self.sizes.entities)
        reranked = scores[lists.query_index, lists.candidate] + self._score_paths(graph, lists.edges.to_triples())
        return merge_reranked_scores(scores, lists.query_index, lists.candidate, reranked)

    @torch.no_grad()
    def explain_triples(self, graph: Graph, triples: Triples) -> list[Evidence]:
        edges = triples.to_edges()
        paths = self._find_paths(graph, edges)
        weight = self._compute_path_terms(paths, edges.directed_relation[paths.pair_index])[:, 0].cpu().double().numpy()
        embedding_scores, path_scores = super().score_triples(graph, triples), self._score_paths(graph, triples)
        evidence = []
        for row, (embedding, path) in enumerate(zip(embedding_scores.tolist(), path_scores.tolist(), strict=True)):
            index, edge = np.arange(*np.searchsorted(paths.pair_index, [row, row + 1])), edges[row : row + 1]
            index = index[np.argsort(-weight[index], kind="stable")]
            walks = self.pcra.find_best_walks(graph, edge, paths.pattern[index])
            supports, body_supports = self.statistics.lookup_support(paths.pattern[index], edge.directed_relation)
            columns = walks, weight[index] / weight[index].sum(), supports[:, 0], body_supports
            explained = [
                Path(walk.to_array(), float(fraction), *((int(support), int(total)) if total else (None, None)))
                for walk, fraction, support, total in zip(*columns, strict=True)
            ]
            evidence.append(Evidence(explained, {"embedding": embedding, "paths": path}))
        return evidence

    def get_rules(self) -> list[Rule]:
        pattern, head, support, body_support = self.statistics
        body, rules = decode_patterns(pattern), np.flatnonzero((head % 2 == 0) & (support > 1))
        return [
            Rule(int(head[rule]), body[rule][body[rule] >= 0].tolist(), int(support[rule]), int(body_support[rule]))
            for rule in rules[np.lexsort((-support[rules] / body_support[rules], head[rules]))]
        ]

    def compute_triple_terms(self, graph: Graph, triples: Triples) -> Tensor:
        """Return (n, 2): Σ weight and Σ weight · ‖p - r‖ over each triple's paths, averaged over the directions."""
        terms, directions = torch.zeros(len(triples), 2, device=self.device), self.get_directions(triples.to_edges())
        for start in range(0, len(triples), BATCH_SIZE):
            for edges in directions:
                paths = self._find_paths(graph, edges[start : start + BATCH_SIZE])
                row = start + paths.pair_index
                terms.index_add_(0, self.tensor(row), self._compute_path_terms(paths, edges.directed_relation[row]))
        return terms / len(directions)

    def compute_relation_terms(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        """Return (n, graph.n_relations, 2): `compute_triple_terms` of each pair with every relation."""
        terms = torch.zeros(len(head), self.sizes.relations, 2, device=self.device)
        directions = self.get_directions(Edges(head, np.full_like(head, -1), tail))
        for direction, edges in enumerate(directions):
            paths = self._find_paths(graph, edges)
            patterns, row = np.unique(paths.pattern, return_inverse=True)
            table = self._compute_term_table(patterns, 2 * np.arange(self.sizes.relations) + direction)
            terms.index_add_(
                0, self.tensor(paths.pair_index), table[row] * self.tensor(paths.reliability)[:, None, None]
            )
        return F.pad(terms / len(directions), (0, 0, 0, graph.n_relations - self.sizes.relations))

    def _score_paths(self, graph: Graph, triples: Triples) -> Tensor:
        return combine_terms(self.compute_triple_terms(graph, triples), self.mined[ENTITY_COEFFICIENTS])

    def _find_paths(self, graph: Graph, edges: Edges) -> ReliablePaths:
        """Return the reliable paths of `edges`, other than those that involve an unseen relation."""
        paths = self.pcra.find_paths(graph, edges, self.config.min_reliability)
        if graph.n_relations == self.sizes.relations:
            return paths
        max_relation = np.maximum(decode_patterns(paths.pattern).max(axis=1), edges.directed_relation[paths.pair_index])
        return paths[max_relation < 2 * self.sizes.relations]

    def _compute_term_table(self, patterns: np.ndarray, heads: np.ndarray) -> Tensor:
        """Return (patterns, heads, 2): the sharpened confidence, and its product with ‖p - r‖."""
        support, body_support = self.statistics.lookup_support(patterns, heads)
        confidence = self.tensor(compute_pattern_confidence(support, body_support[:, None]) ** self.config.sharpness)
        distances = self.compute_distances(self.compose_patterns(patterns), self.get_translations(self.tensor(heads)))
        return torch.stack([confidence, confidence * distances], dim=2)

    def _compute_path_terms(self, paths: ReliablePaths, head: np.ndarray) -> Tensor:
        """Return (path_count, 2): the weight of each path for its `head`, and weight · ‖p - r‖."""
        patterns, row = np.unique(paths.pattern, return_inverse=True)
        heads, column = np.unique(head, return_inverse=True)
        return self._compute_term_table(patterns, heads)[row, column] * self.tensor(paths.reliability)[:, None]


def compute_pattern_confidence(support: np.ndarray, body_support: np.ndarray) -> np.ndarray:
    return 0.99 * support / np.maximum(body_support, 1) + 0.01


def combine_terms(terms: Tensor, coefficients: np.ndarray) -> Tensor:
    """Return Σ weight · (reward - cost · ‖p - r‖) from the two sums (..., 2)."""
    reward, cost = coefficients.tolist()
    return reward * terms[..., 0] - cost * terms[..., 1]
