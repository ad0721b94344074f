"""TransE and TransH in TorchKGE, in PyKEEN and in this package, with one interface and the same settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
lazy import torchkge
lazy from pykeen.evaluation import RankBasedEvaluator
lazy from pykeen.losses import MarginRankingLoss
lazy from pykeen.models import TransE, TransH
lazy from pykeen.training import SLCWATrainingLoop
lazy from pykeen.triples import CoreTriplesFactory
lazy from torchkge.sampling import BernoulliNegativeSampler

from reasoner.config.composition import compose_config
from reasoner.evaluation.ranking import compute_entity_metrics
from reasoner.evaluation.split import build_test_split
from reasoner.graph.dataset import Dataset
from reasoner.models.embedding import EmbeddingModel
from reasoner.pipeline.steps import initialize_model
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.fit import fit_system
from reasoner.training.system import System, build_system

DIM, BATCH_SIZE, MARGIN = 100, 1024, 1.0
NORMS = {"transe": 1, "transh": 2}
LEARNING_RATES = {"adam": 0.001, "sgd": 0.01}
OPTIMIZERS: dict[str, Any] = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}


def build_embedding_model(dataset: Dataset, model_name: str, **settings: Any) -> EmbeddingModel:
    overrides = {f"model.{key}": value for key, value in settings.items()}
    scorer = initialize_model(compose_config({"model": model_name, **overrides}), dataset)
    assert isinstance(scorer, EmbeddingModel)
    return scorer


def fit_without_validation(system: System, data: GraphDataModule) -> None:
    fit_system(system, data, trainer={"limit_val_batches": 0})


class ReasonerAdapter:
    """One Bernoulli negative for each triple, and a margin loss, as in the other two libraries."""

    library_name = "reasoner"

    def __init__(self, dataset: Dataset, model_name: str, optimizer: str) -> None:
        architecture = {"dim": DIM, "norm": NORMS[model_name]} | (
            {"unit_entities": True} if model_name == "transe" else {}
        )
        training = {"batch": BATCH_SIZE, "optimizer": optimizer, "lr": LEARNING_RATES[optimizer], "lr_decay": 0}
        loss = {"loss": "margin", "margin": MARGIN, "negatives": "bernoulli", "n_negatives": 1, "relation_weight": 0}
        self.scorer = build_embedding_model(dataset, model_name, penalty=0, **architecture, **training, **loss)
        self.dataset, self.system, self.data = dataset, build_system(self.scorer), GraphDataModule(dataset, 0)

    def train_epochs(self, epochs: int) -> None:
        self.scorer.config = self.scorer.config.replace(epochs=epochs)
        fit_without_validation(self.system, self.data)

    def prepare_evaluation(self, triple_count: int) -> Callable[[], object]:
        """Return a function that computes the filtered head and tail ranks of the first test triples."""
        split = build_test_split(self.dataset)
        split = replace(split, triples=split.triples[:triple_count])
        return lambda: compute_entity_metrics(self.scorer, split, breakdown=False)


class TorchKGEAdapter:
    library_name = "TorchKGE"

    def __init__(self, dataset: Dataset, model_name: str, optimizer: str) -> None:
        self.dataset, self.model_name = dataset, model_name
        self.sizes = sizes = len(dataset.entities), len(dataset.relations)
        is_transe = model_name == "transe"
        self.model = torchkge.TransEModel(DIM, *sizes, "L1") if is_transe else torchkge.TransHModel(DIM, *sizes)
        self.sampler = BernoulliNegativeSampler(self._build_graph(dataset.train))
        self.loss_function = torchkge.MarginLoss(MARGIN)
        self.optimizer = OPTIMIZERS[optimizer](self.model.parameters(), lr=LEARNING_RATES[optimizer])

    def train_epochs(self, epochs: int) -> None:
        triples = torch.from_numpy(self.dataset.train)
        for _ in range(epochs):
            for batch in triples[torch.randperm(len(triples))].split(BATCH_SIZE):
                head, relation, tail = batch.T
                self.optimizer.zero_grad()
                negatives = self.sampler.corrupt_batch(head, tail, relation)
                self.loss_function(*self.model(head, tail, relation, *negatives)).backward()
                self.optimizer.step()
            self.model.normalize_parameters()

    def prepare_evaluation(self, triple_count: int) -> Callable[[], object]:
        full_graph = self._build_graph(self.dataset.full_graph.triples.to_array())
        filters = {name: getattr(full_graph, name) for name in ("dict_of_heads", "dict_of_tails", "dict_of_rels")}
        test_graph = self._build_graph(self.dataset.test[:triple_count], **filters)
        evaluator = torchkge.LinkPredictionEvaluator(self.model, test_graph)
        return lambda: evaluator.evaluate(b_size=4, verbose=False)

    def to_scorer(self) -> EmbeddingModel:
        """Return this package's model with the same weights, which gives the same ranks and is faster to evaluate."""
        scorer = build_embedding_model(self.dataset, self.model_name, dim=DIM, norm=NORMS[self.model_name])
        entities = self.model.ent_emb.weight[: self.dataset.trained_entity_count]
        weights = {"entities": entities, "relations": self.model.rel_emb.weight}
        if self.model_name == "transh":
            weights["normals"] = self.model.norm_vect.weight
        scorer.load_state_dict(weights)
        return scorer.eval()

    def _build_graph(self, triples: np.ndarray, **filters: Any) -> Any:
        columns = dict(zip(("heads", "relations", "tails"), torch.from_numpy(triples).T, strict=True))
        entity_ids, relation_ids = ({index: index for index in range(count)} for count in self.sizes)
        return torchkge.KnowledgeGraph(kg=columns, ent2ix=entity_ids, rel2ix=relation_ids, **filters)


class PyKEENAdapter:
    library_name = "PyKEEN"

    def __init__(self, dataset: Dataset, model_name: str, optimizer: str) -> None:
        self.dataset, self.optimizer = dataset, optimizer
        sizes = len(dataset.entities), len(dataset.relations)
        self.triples_factory = CoreTriplesFactory.create(torch.from_numpy(dataset.train), *sizes)
        settings: dict[str, Any] = {"embedding_dim": DIM, "scoring_fct_norm": NORMS[model_name], "random_seed": 0}
        model_class = TransE if model_name == "transe" else TransH
        self.model = model_class(triples_factory=self.triples_factory, loss=MarginRankingLoss(MARGIN), **settings)

    def train_epochs(self, epochs: int) -> None:
        """Restart training, since PyKEEN cannot resume with plain SGD."""
        loop = SLCWATrainingLoop(
            model=self.model,
            triples_factory=self.triples_factory,
            optimizer=OPTIMIZERS[self.optimizer](self.model.parameters(), lr=LEARNING_RATES[self.optimizer]),
            negative_sampler="bernoulli",
            automatic_memory_optimization=False,
        )
        loop.train(self.triples_factory, epochs, BATCH_SIZE, use_tqdm=False, pin_memory=False)

    def prepare_evaluation(self, triple_count: int) -> Callable[[], object]:
        test = torch.from_numpy(self.dataset.test[:triple_count])
        known = torch.from_numpy(self.dataset.full_graph.triples.to_array())
        options: dict[str, Any] = {"batch_size": 4, "use_tqdm": False, "additional_filter_triples": [known]}
        return lambda: RankBasedEvaluator().evaluate(self.model, test, **options)
