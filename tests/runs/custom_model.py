"""A custom model on the plug-in API, with weights and mined state. It runs unchanged on every release."""

import numpy as np
import torch
import torch.nn.functional as F

from reasoner.graph.csr import as_steps, both_ways
from reasoner.models.base import Model, Stage


class BiasedDiagonal(Model):
    def __init__(self, sizes, dim=4):
        super().__init__(sizes)
        self.entities = torch.nn.Parameter(0.3 * torch.randn(sizes.entities, dim))
        self.relations = torch.nn.Parameter(0.3 * torch.randn(2 * sizes.relations, dim))

    def score_entities(self, graph, queries):
        encoded = self.entities[self.tensor(queries[:, 0])] * self.relations[self.tensor(queries[:, 1])]
        return encoded @ self.entities.T + self.tensor(self.mined["bias"])

    def score_facts(self, graph, facts):
        return self.score_entities(graph, as_steps(facts)[:, :2])[np.arange(len(facts)), facts[:, 2]]

    def stages(self, data, budget):
        self.mined["bias"] = np.log1p(np.bincount(data.train[:, 2], minlength=len(self.entities)), dtype=np.float32)
        yield Stage("diagonal", self, data.shuffled(data.train, 32, both_ways), data.valid_edges(), 3)

    def training_step(self, edges):
        return F.cross_entropy(self.score_entities(None, edges[:, :2]), self.tensor(edges[:, 2]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.05)
