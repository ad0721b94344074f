"""Trains ConvKB, after its pretrained model."""

from collections.abc import Iterator

from reasoner.models.kge.convkb import ConvKB
from reasoner.models.kge.system import EmbeddingSystem
from reasoner.training.budget import Budget
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.system import Stage, build_system

PRETRAINING_BUDGET_FRACTION = 0.35


class ConvKBSystem[Scorer: ConvKB](EmbeddingSystem[Scorer]):
    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        yield build_system(self.scorer.pretrained).build_stage(
            data, "guide", budget_fraction=PRETRAINING_BUDGET_FRACTION
        )
        self.scorer.copy_pretrained_weights()
        yield from super().stages(data, budget)
