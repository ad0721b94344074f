"""The base class of scorers that score a triple from the vectors of its entities and its relation."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.config.models import EmbeddingConfig
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Edges, QueryBatch, Triples

__all__ = ["EmbeddingConfig", "EmbeddingModel"]

type Intervals = np.ndarray | None  # (n, 2), for a model that `uses_time`

UNSEEN_RELATION_SCORE = -1e3
BATCH_SIZE = 4096  # edges scored at once
MIN_EPOCHS, MAX_EPOCHS = 3, 60
MIN_BATCH, MAX_BATCH, MIN_STEPS_PER_EPOCH = 16, 512, 16


class EmbeddingModel(TripleScorer):
    """A subclass initialises `entities`, creates `relations`, and implements `match` and `match_all`.

    An unseen entity gets the mean embedding.
    """

    system_class = "reasoner.models.kge.system.EmbeddingSystem"
    relations: nn.Parameter  # one row for each relation, or for each directed relation

    def __init__(self, sizes: Sizes, config: EmbeddingConfig) -> None:
        super().__init__()
        self.sizes, self.dim = sizes, config.dim
        self.config = config.fill_defaults(
            epochs=min(max(config.visits // sizes.facts, MIN_EPOCHS), MAX_EPOCHS),
            batch=min(max(sizes.facts // MIN_STEPS_PER_EPOCH, MIN_BATCH), MAX_BATCH),
        )
        self.entities = nn.Parameter(torch.empty(sizes.entities, config.dim))

    @property
    def device(self) -> torch.device:
        return self.entities.device

    # The interaction function, on vectors.

    def match(self, source: Tensor, directed_relation: Tensor, target: Tensor) -> Tensor:
        """Return (n,) for entity vectors (n, dim) and directed relation ids (n,)."""
        raise NotImplementedError

    def match_all(self, source: Tensor, directed_relation: Tensor, targets: Tensor) -> Tensor:
        """Return (n, m): `match` of every query with each of `targets` (m, dim)."""
        raise NotImplementedError

    def match_at_time(self, source: Tensor, directed_relation: Tensor, target: Tensor, interval: Intervals) -> Tensor:
        return self.match(source, directed_relation, target)

    def match_all_at_time(
        self, source: Tensor, directed_relation: Tensor, targets: Tensor, interval: Intervals
    ) -> Tensor:
        return self.match_all(source, directed_relation, targets)

    def match_triples(self, head: Tensor, relation: Tensor, tail: Tensor, interval: Intervals = None) -> Tensor:
        """Return (n,): the mean of `match` in the two directions."""
        forward = self.match_at_time(head, 2 * relation, tail, interval)
        return (forward + self.match_at_time(tail, 2 * relation + 1, head, interval)) / 2

    def match_indexed_triples(self, vectors: Tensor, triples: np.ndarray, interval: Intervals) -> Tensor:
        """Return (n,): `match_triples` in training, for an array (n, 3) whose heads and tails index `vectors`."""
        head, relation, tail = self.tensor(triples).T
        return self.match_triples(vectors.index_select(0, head), relation, vectors.index_select(0, tail), interval)

    def match_relations(self, head: Tensor, tail: Tensor) -> Tensor:
        """Return (n, relation_count): `match_triples` of every pair with every relation."""
        relations = torch.arange(self.sizes.relations, device=self.device)
        return torch.stack(
            [self.match_triples(head, relation.expand(len(head)), tail) for relation in relations], dim=1
        )

    def constrain_entities(self, rows: Tensor) -> Tensor:
        """Return the entity vectors that these rows of `entities` parameterise."""
        return rows

    def compute_penalty(self, vectors: Tensor, triples: Tensor) -> Tensor:
        """Return the mean regularisation of `triples` (n, 3), whose heads and tails index `vectors`: by default L2."""
        return vectors.square().sum(1)[triples[:, ::2]].sum(1).mean()

    # Scoring, on ids.

    def get_embeddings(self) -> dict[str, Tensor]:
        relations = self.relations.detach().view(self.sizes.relations, -1)
        return {"entities": self.constrain_entities(self.entities.detach()), "relations": relations}

    def embed_entities(self, entities: np.ndarray) -> Tensor:
        """Return (n, dim) for any entity ids."""
        rows = F.embedding(self.tensor(np.minimum(entities, self.sizes.entities - 1)), self.entities)
        vectors, is_unseen = self.constrain_entities(rows), entities >= self.sizes.entities
        if is_unseen.any():
            vectors[self.tensor(is_unseen)] = self.constrain_entities(self.entities).mean(0)
        return vectors

    def score_edges(self, edges: Edges) -> Tensor:
        """Return (n,): the scores that `score_targets` gives these edges."""
        return self._score_in_batches(edges, self.match_at_time)

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        def match_forward_edges(head: Tensor, directed_relation: Tensor, tail: Tensor, interval: Intervals) -> Tensor:
            return self.match_triples(head, directed_relation >> 1, tail, interval)

        return self._score_in_batches(triples.to_edges(), match_forward_edges)

    @torch.no_grad()
    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        relation, is_unseen = self._replace_unseen_relations(queries.directed_relation)
        targets, seen_count = self.constrain_entities(self.entities), self.sizes.entities
        if graph.n_entities > seen_count:
            targets = torch.cat([targets, targets.mean(0).expand(graph.n_entities - seen_count, -1)])
        interval = self.drop_unused_intervals(queries).interval
        scores = self.match_all_at_time(self.embed_entities(queries.source), relation, targets, interval)
        scores[:, seen_count:] = scores[:, seen_count : seen_count + 1].clone()  # an exact tie, despite rounding
        scores[is_unseen.nonzero()[:, 0]] = UNSEEN_RELATION_SCORE
        return scores[:, : graph.n_entities]

    @torch.no_grad()
    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        scores = self.match_relations(self.embed_entities(head), self.embed_entities(tail))
        return F.pad(scores, (0, graph.n_relations - self.sizes.relations), value=UNSEEN_RELATION_SCORE)

    @torch.no_grad()
    def _score_in_batches(self, edges: Edges, match: Callable[[Tensor, Tensor, Tensor, Intervals], Tensor]) -> Tensor:
        edges = self.drop_unused_intervals(edges)
        relation, is_unseen = self._replace_unseen_relations(edges.directed_relation)
        scores = torch.empty(len(edges), device=self.device)
        for start in range(0, len(edges), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            source, target = self.embed_entities(edges.source[rows]), self.embed_entities(edges.target[rows])
            scores[rows] = match(source, relation[rows], target, edges[rows].interval)
        return scores.masked_fill_(is_unseen, UNSEEN_RELATION_SCORE)

    def _replace_unseen_relations(self, directed_relation: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the directed relations (n,) with 0 in place of unseen ones, and which those are."""
        relation = self.tensor(directed_relation.astype(np.int64))
        is_unseen = relation >= 2 * self.sizes.relations
        return relation.masked_fill(is_unseen, 0), is_unseen
