"""TransE (Bordes et al. 2013)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.config.models import TransEConfig
from reasoner.graph.sizes import Sizes
from reasoner.models.embedding import EmbeddingModel, Intervals
from reasoner.nn.l1_distance import compute_l1_distances
from reasoner.nn.translation_kernels import RowNormalization, TranslationDistance

MAX_L1_ENTITY_COUNT = 300  # L1 distances to all entities are not a matrix product, and are slow above this
MIN_L1_TRIPLES_PER_ENTITY = 20  # L1 overfits below this


class TransE(EmbeddingModel):
    """Scores a triple as -‖h + r - t‖. A relation's inverse is -r."""

    config: TransEConfig

    def __init__(self, sizes: Sizes, config: TransEConfig) -> None:
        suits_l1 = sizes.entities <= min(MAX_L1_ENTITY_COUNT, sizes.facts / MIN_L1_TRIPLES_PER_ENTITY)
        super().__init__(sizes, config.fill_defaults(norm=1 if suits_l1 else 2))
        self.norm = self.config.norm
        self.entities = create_unit_rows(sizes.entities, self.dim)
        self.relations = create_unit_rows(sizes.relations, self.dim)

    def get_translations(self, directed_relation: Tensor) -> Tensor:
        return self.relations.index_select(0, directed_relation >> 1) * (1 - 2 * (directed_relation & 1))[:, None]

    def compute_norms(self, vectors: Tensor) -> Tensor:
        return torch.linalg.vector_norm(vectors, self.norm, dim=-1)

    def compute_distances(self, points: Tensor, others: Tensor) -> Tensor:
        """Return (n, m) for (n, dim) and (m, dim)."""
        if self.norm == 1 and len(others) > MAX_L1_ENTITY_COUNT and points.is_cpu and not torch.is_grad_enabled():
            return torch.from_numpy(
                compute_l1_distances(points.detach().float().numpy(), others.detach().float().numpy())
            )
        return torch.cdist(points, others, self.norm, compute_mode="use_mm_for_euclid_dist")

    def compute_unit_normals(self) -> Tensor:
        """Return the normal of each relation's hyperplane, or no rows if the model does not project."""
        return self.relations.new_empty(0, self.dim)

    def match(self, source: Tensor, directed_relation: Tensor, target: Tensor) -> Tensor:
        return -self.compute_norms(source + self.get_translations(directed_relation) - target)

    kernel_formula = match  # the function that `TranslationDistance` implements, given `compute_unit_normals`

    def match_indexed_triples(self, vectors: Tensor, triples: np.ndarray, interval: Intervals) -> Tensor:
        cls = type(self)
        formula = cls.match, cls.match_at_time, cls.match_triples
        if vectors.is_cpu and formula == (cls.kernel_formula, TransE.match_at_time, TransE.match_triples):
            return -TranslationDistance.apply(vectors, self.relations, self.compute_unit_normals(), triples, self.norm)
        return super().match_indexed_triples(vectors, triples, interval)

    def match_all(self, source: Tensor, directed_relation: Tensor, targets: Tensor) -> Tensor:
        distances = self.compute_distances(source + self.get_translations(directed_relation), targets)
        return -distances if distances.requires_grad else distances.neg_()

    def match_triples(self, head: Tensor, relation: Tensor, tail: Tensor, interval: Intervals = None) -> Tensor:
        return self.match_at_time(head, 2 * relation, tail, interval)

    def match_relations(self, head: Tensor, tail: Tensor) -> Tensor:
        return -self.compute_distances(tail - head, self.relations)

    def constrain_entities(self, rows: Tensor) -> Tensor:
        if not self.config.unit_entities:
            return rows
        return RowNormalization.apply(rows) if rows.is_cpu and torch.is_grad_enabled() else F.normalize(rows)


def create_unit_rows(row_count: int, dim: int) -> nn.Parameter:
    return nn.Parameter(F.normalize(torch.empty(row_count, dim).uniform_(-1, 1)))
