"""The plug-in base class: a LightningModule that both trains and scores, on int64 arrays."""

import numpy as np
from torch import Tensor

from reasoner.evaluation.adapters import PluginScorer
from reasoner.evaluation.scorer import Evidence
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Edges, Triples, combine_with_relations
from reasoner.training.system import Stage, System

__all__ = ["Model", "Sizes", "Stage"]


class Model(System):
    """A model is built as `Model(sizes, **settings)`, from the `model.*` settings. It implements `Scorer`.

    A run saves `state_dict()` and `mined`, and restores both into a newly built model.
    """

    uses_graph = False  # see `TripleScorer`; implementing `evidence` implies it
    supports_new_entities = False

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.mined: dict[str, np.ndarray] = {}  # state that is counted and not learned, such as rules

    def score_facts(self, graph: Graph, facts: np.ndarray) -> Tensor:
        raise NotImplementedError

    def score_entities(self, graph: Graph, queries: np.ndarray) -> Tensor:
        raise NotImplementedError

    def score_relations(self, graph: Graph, pairs: np.ndarray) -> Tensor:
        triples = combine_with_relations(pairs[:, 0], pairs[:, 1], graph.n_relations)
        return self.score_facts(graph, triples.to_array()).view(len(pairs), -1)

    def evidence(self, graph: Graph, facts: np.ndarray) -> list[Evidence]:
        """Return the evidence for each row of `facts` (n, 3). A model without paths does not implement it."""
        raise NotImplementedError

    def get_embeddings(self) -> dict[str, Tensor]:
        """See `TripleScorer.get_embeddings`."""
        return {}

    def to_scorer(self) -> ModelScorer:
        return ModelScorer(self)

    def validation_step(self, batch: np.ndarray) -> None:
        """Rank a batch of `GraphDataModule.valid_edges`."""
        edges = Edges.from_array(batch)
        self.update_validation_ranks(self.score_entities(self.datamodule.graph, edges.to_queries().to_array()), edges)


class ModelScorer(PluginScorer):
    """Adapts a `Model`, which is its own system."""

    system_class = "reasoner.models.base.get_plugin"
    plugin: Model

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.provides_paths = type(model).evidence is not Model.evidence
        self.uses_graph = model.uses_graph or self.provides_paths
        self.supports_new_entities = model.supports_new_entities

    def explain_triples(self, graph: Graph, triples: Triples) -> list[Evidence]:
        return self.plugin.evidence(graph, triples.to_array())

    def get_embeddings(self) -> dict[str, Tensor]:
        return self.plugin.get_embeddings()


def get_plugin(scorer: ModelScorer) -> Model:
    return scorer.plugin
