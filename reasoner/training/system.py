"""The base classes of the LightningModules. A *system* trains a scorer, in one or more stages."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torchmetrics import MeanMetric, Metric

from reasoner.evaluation.ranks import compute_filtered_ranks
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.triples import Edges
from reasoner.training.budget import Budget
from reasoner.training.datamodule import Batches, GraphDataModule

VALID_MRR = "valid/mrr"


@dataclass(frozen=True, eq=False)
class Stage:
    """One `Trainer.fit`. It leaves `model` with its best weights on `valid` or, if that is empty, its last weights."""

    name: str
    model: System
    train: Batches
    valid: Batches | None
    epochs: int
    patience: int = 3  # early stopping: consecutive validations without an improvement
    check_every: int = 1  # epochs between validations
    budget_fraction: float = 0.8  # under a budget, the stage ends when this fraction of it has elapsed
    min_gain: float = 0.0  # a smaller increase of `monitor` is not an improvement
    monitor: str = VALID_MRR


class System(LightningModule):
    def __init__(self) -> None:
        super().__init__()
        # In a dict, so that the float64 state is not a submodule and stays on the CPU: MPS has no float64.
        self._validation_means: dict[str, Metric] = {}

    @property
    def datamodule(self) -> GraphDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        """Yield the stages of training. Each is fitted before the next is requested."""
        raise NotImplementedError

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def update_validation_mean(self, name: str, values: Tensor) -> None:
        """Add `values` to a mean over all processes, which is logged as `name` at the end of the validation."""
        if name not in self._validation_means:
            self._validation_means[name] = MeanMetric().set_dtype(torch.float64)
        self._validation_means[name].update(values.detach().cpu().double())

    def update_validation_ranks(self, scores: Tensor, edges: Edges) -> None:
        """Add the filtered ranks of the targets of `edges`, given the scores (n, entity_count) of their queries."""
        known = self.datamodule.filter_graph.get_answers_at_time(edges.to_queries())
        self.update_validation_mean(VALID_MRR, 1 / compute_filtered_ranks(scores, edges.target, known))

    def on_validation_epoch_end(self) -> None:
        for name, mean in self._validation_means.items():
            self.log(name, mean.compute().nan_to_num().float())
        self._validation_means.clear()

    def add_linear_decay(self, optimizer: torch.optim.Optimizer, decay: float = 1.0) -> Any:
        """Return a `configure_optimizers` result whose learning rate falls by the fraction `decay` over the stage."""
        step_count = max(self.trainer.estimated_stepping_batches, 1)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - decay * min(step / step_count, 1))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


class ScorerSystem[Scorer: TripleScorer](System):
    """A system that contains its scorer. The scorer names its system in `system_class`, so it need not import it."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.scorer = scorer

    def validation_step(self, edges: Any) -> None:
        """Rank a batch of `GraphDataModule.batch_validation_edges`."""
        self.update_validation_ranks(self.scorer.score_targets(self.datamodule.graph, edges.to_queries()), edges)


def build_system(scorer: TripleScorer) -> Any:
    """Return the system that trains `scorer`."""
    return pkgutil.resolve_name(scorer.system_class)(scorer)
