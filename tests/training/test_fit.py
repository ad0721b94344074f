"""`fit_system` and its callbacks, on a system whose weight and validation MRR follow from its step count."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch

from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.training.budget import Budget
from reasoner.training.datamodule import Batches, GraphDataModule
from reasoner.training.fit import fit_system
from reasoner.training.system import Stage, System
from reasoner.training.trainers import validate_trainer_options


@dataclass(frozen=True)
class Batch:
    rows: np.ndarray


class StepCounter(System):
    """Its one weight counts the optimizer steps, two an epoch. Its validation MRR is `compute_mrr` of that count."""

    def __init__(self, compute_mrr, stage_options):
        super().__init__()
        self.step_count = torch.nn.Parameter(torch.zeros(()))
        self.compute_mrr, self.stage_options, self.validated_steps = compute_mrr, stage_options, []

    def stages(self, data, budget):
        train = Batches.from_sequence([Batch(np.ones(1))] * 2)
        valid = Batches.from_sequence([0]) if self.compute_mrr else None
        for index, options in enumerate(self.stage_options):
            yield Stage(f"s{index}", self, train, valid, **options)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1)

    def training_step(self, batch):
        assert self.training
        return -self.step_count * batch.rows[0]

    def validation_step(self, batch):
        self.validated_steps.append(int(self.step_count))

    def on_validation_epoch_end(self):
        self.log("valid/mrr", float(self.compute_mrr(int(self.step_count))))


class ManualStepCounter(StepCounter):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.automatic_optimization = False

    def training_step(self, batch):
        self.optimizers().zero_grad()
        self.manual_backward(super().training_step(batch))
        self.optimizers().step()


@pytest.fixture
def fit_counter(ring_directory):
    dataset = load_dataset(ring_directory)

    def fit_stages(compute_mrr, *stage_options, system_class=StepCounter, checkpoint_directory=None, **options):
        system = system_class(compute_mrr, stage_options)
        fit_system(system, GraphDataModule(dataset, 0, checkpoint_directory), **options)
        return system

    return fit_stages


@pytest.mark.parametrize("system_class", [StepCounter, ManualStepCounter])
def test_a_stage_stops_early_and_restores_its_best_weights(fit_counter, system_class):
    system = fit_counter(lambda steps: -abs(steps - 6), {"epochs": 20, "patience": 2}, system_class=system_class)
    assert system.validated_steps == [2, 4, 6, 8, 10]
    assert system.step_count == 6
    assert not system.training


def test_a_gain_below_min_gain_counts_toward_early_stopping_but_its_weights_are_kept(fit_counter):
    system = fit_counter(lambda steps: steps / 1000, {"epochs": 20, "patience": 2, "min_gain": 0.1})
    assert (system.validated_steps, system.step_count) == ([2, 4, 6], 6)


def test_the_last_epoch_is_validated_regardless_of_the_interval(fit_counter):
    assert fit_counter(float, {"epochs": 5, "check_every": 3}).validated_steps == [6, 10]


def test_a_stage_that_reaches_its_step_limit_validates_its_last_weights(fit_counter):
    budget = Budget(step_limits={"s0": 9})
    system = fit_counter(float, {"epochs": 20, "check_every": 3}, budget=budget)
    assert (system.validated_steps, system.step_count, budget.step_counts) == ([6, 9], 9, {"s0": 9})


def test_an_exhausted_budget_allows_each_stage_one_step(fit_counter):
    assert fit_counter(float, {"epochs": 9}, {"epochs": 9}, budget=Budget(1e-9)).validated_steps == [1, 2]


def test_a_later_stage_continues_from_the_previous_weights_without_validation(fit_counter):
    rows = []
    assert fit_counter(None, {"epochs": 2}, {"epochs": 1}, record=rows.append).step_count == 6
    assert (rows[-1]["train/loss"], rows[-1]["epoch"]) == (-4.5, 3)


@pytest.mark.parametrize("interrupted_step", [2, 4, 6, 8, 10])
def test_a_resumed_stage_keeps_its_early_stopping_state_and_best_weights(
    fit_counter, tmp_path, monkeypatch, interrupted_step
):
    def compute_mrr(steps):
        return -abs(steps - 6)

    def compute_mrr_or_interrupt(steps):
        if steps == interrupted_step:
            raise KeyboardInterrupt
        return compute_mrr(steps)

    monkeypatch.setattr("reasoner.training.callbacks.CHECKPOINT_SECONDS", 0)
    options, rows = {"epochs": 20, "patience": 2}, []
    with pytest.raises(KeyboardInterrupt):
        fit_counter(compute_mrr_or_interrupt, options, checkpoint_directory=tmp_path)
    system = fit_counter(compute_mrr, options, checkpoint_directory=tmp_path, record=rows.append)
    assert (system.validated_steps, system.step_count) == (list(range(interrupted_step, 11, 2)), 6)
    assert [row["valid/mrr"] for row in rows] == [-4, -2, 0, -2, -4]


def test_a_stage_that_stopped_early_takes_no_step_when_resumed(fit_counter, tmp_path):
    arguments = lambda steps: -abs(steps - 6), {"epochs": 20, "patience": 2}
    fit_counter(*arguments, checkpoint_directory=tmp_path)
    system = fit_counter(*arguments, checkpoint_directory=tmp_path)
    assert (system.validated_steps, system.step_count) == ([], 6)


def test_trainer_options_reach_lightning(fit_counter):
    assert fit_counter(float, {"epochs": 9}, trainer={"max_epochs": 2, "limit_train_batches": 1}).step_count == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_epoch": 1}, 'Did you mean "max_epochs"'),
        ({"callbacks": []}, r"trainer\.callbacks is set by the run"),
        ({"precision": 7}, "precision=7"),
        ({"num_nodes": 2}, "torchrun"),
        ({"strategy": "fsdp"}, "ddp"),
        ({"accelerator": "abacus"}, r"^trainer\.accelerator=abacus: "),
    ],
)
def test_invalid_trainer_options_are_rejected(options, message):
    with pytest.raises(ReasonerError, match=message):
        validate_trainer_options(options)
