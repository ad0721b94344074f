"""TransH (Wang et al. 2014)."""

import torch.nn.functional as F
from torch import Tensor

from reasoner.config.models import TransHConfig
from reasoner.graph.sizes import Sizes
from reasoner.models.embedding import EmbeddingModel
from reasoner.models.kge.transe import TransE, create_unit_rows


class TransH(TransE):
    """Scores a triple as -‖h⊥ + d - t⊥‖, where x⊥ = x - (wᵀx) w for the relation's unit normal w."""

    config: TransHConfig

    def __init__(self, sizes: Sizes, config: TransHConfig) -> None:
        super().__init__(sizes, config)
        self.normals = create_unit_rows(sizes.relations, self.dim)

    def compute_unit_normals(self) -> Tensor:
        return F.normalize(self.normals)

    def match(self, source: Tensor, directed_relation: Tensor, target: Tensor) -> Tensor:
        normal = self.compute_unit_normals().index_select(0, directed_relation >> 1)
        return -self.compute_norms(project_vectors(source - target, normal) + self.get_translations(directed_relation))

    kernel_formula = match

    def match_all(self, source: Tensor, directed_relation: Tensor, targets: Tensor) -> Tensor:
        normals, relation = self.compute_unit_normals(), directed_relation >> 1
        normal = normals.index_select(0, relation)
        point = project_vectors(source, normal) + self.get_translations(directed_relation)
        if self.norm == 2:
            # ‖q - t⊥‖² = ‖q‖² - 2 q⊥ᵀt + ‖t⊥‖², and the last term depends only on the relation and the target.
            distinct, row = relation.unique(return_inverse=True)
            projected = targets.square().sum(1) - (normals[distinct] @ targets.T).square()
            squares = projected.index_select(0, row).add_(point.square().sum(1, keepdim=True))
            return -squares.addmm_(project_vectors(point, normal), targets.T, alpha=-2).clamp(min=1e-12).sqrt()
        scores = source.new_empty(len(source), len(targets))
        for index in relation.unique():
            rows = relation == index
            scores[rows] = -self.compute_distances(point[rows], project_vectors(targets, normals[index]))
        return scores

    def match_relations(self, head: Tensor, tail: Tensor) -> Tensor:
        if self.norm == 1:
            return EmbeddingModel.match_relations(self, head, tail)
        normals, offset = self.compute_unit_normals(), head - tail
        squares = offset.square().sum(1, keepdim=True) - (offset @ normals.T).square() + self.relations.square().sum(1)
        return -(squares + 2 * offset @ project_vectors(self.relations, normals).T).clamp(min=1e-12).sqrt()

    def compute_penalty(self, vectors: Tensor, triples: Tensor) -> Tensor:
        """Soft constraints: entities lie within `radius`, and each translation lies in its hyperplane."""
        excess = F.relu(vectors.square().sum(1) - self.config.radius**2)
        alignment = F.cosine_similarity(self.normals, self.relations).square()
        return (excess[triples[:, ::2]].sum(1) + alignment[triples[:, 1]]).mean()


def project_vectors(vectors: Tensor, normal: Tensor) -> Tensor:
    """Return the projections onto the hyperplanes of unit `normal`."""
    return vectors - (vectors * normal).sum(-1, keepdim=True) * normal
