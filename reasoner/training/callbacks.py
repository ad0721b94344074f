"""The callbacks of one stage. Each has one job, and saves its own state in the stage's checkpoint."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from reasoner.errors import DivergenceError
from reasoner.runtime.distributed import broadcast_object
from reasoner.runtime.progress import track_progress
from reasoner.training.budget import Budget
from reasoner.training.system import Stage

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 1.0  # an epoch that ends sooner after the last checkpoint is faster to repeat than to save
LOSS_CHECK_STEPS = 32  # reading the loss synchronises with the accelerator


class EpochSeeder(Callback):
    """Calls `seed_epoch` with each epoch's number, from 1, so that a resumed run needs no saved random state."""

    def __init__(self, seed_epoch: Callable[[int], None]) -> None:
        self.seed_epoch = seed_epoch

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.seed_epoch(trainer.current_epoch + 1)


class StepLimiter(Callback):
    """Ends the stage when its part of the budget, or its step limit, is reached."""

    def __init__(self, stage: Stage, budget: Budget) -> None:
        self.name, self.budget = stage.name, budget
        self.count_step = budget.create_step_counter(stage.name, stage.budget_fraction)

    def state_dict(self) -> dict[str, Any]:
        return {"step_count": self.budget.step_counts[self.name], "elapsed_seconds": self.budget.elapsed_seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.budget.restore_state(self.name, **state_dict)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if not self.count_step() or 0 <= trainer.max_steps <= trainer.global_step:
            trainer.should_stop = True
        if _is_last_epoch(trainer):
            trainer.check_val_every_n_epoch = 1  # the last weights are always validated


class EarlyStopping(Callback):
    """Unlike Lightning's, it measures a gain from the best value so far, and not from the last sufficient gain."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.best, self.wait_count = stage, -math.inf, 0

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "wait_count": self.wait_count}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best, self.wait_count = state_dict["best"], state_dict["wait_count"]

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.sanity_checking:
            value = _get_monitored_value(trainer, self.stage)
            self.wait_count = 0 if value > self.best + self.stage.min_gain else self.wait_count + 1
            self.best = max(self.best, value)
            trainer.should_stop |= self.wait_count >= max(self.stage.patience, 1)


class BestWeights(Callback):
    """Keeps the weights of the best validation in memory, and restores them when the stage ends."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.value, self.epoch = stage, -math.inf, 0
        self.weights: dict[str, Tensor] | None = None

    def state_dict(self) -> dict[str, Any]:
        return {"value": self.value, "epoch": self.epoch, "weights": self.weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.value, self.epoch, self.weights = state_dict["value"], state_dict["epoch"], state_dict["weights"]

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        # Later weights win a tie: a small validation split is ranked perfectly long before training is done.
        if not trainer.sanity_checking and (value := _get_monitored_value(trainer, self.stage)) >= self.value:
            self.value, self.epoch = value, trainer.current_epoch + 1
            self.weights = {name: tensor.detach().clone() for name, tensor in module.state_dict().items()}

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.weights is not None:
            module.load_state_dict(self.weights)
            logger.info("%s: best %s %.4f at epoch %d", self.stage.name, self.stage.monitor, self.value, self.epoch)


class CurveRecorder(Callback):
    """Passes each epoch's metrics to `record`, and raises `DivergenceError` if the loss is not finite."""

    def __init__(self, stage: Stage, budget: Budget, record: Callable[[dict[str, float]], None]) -> None:
        self.name, self.budget, self.record = stage.name, budget, record
        self.rows: list[dict[str, float]] = []
        self.loss_sum: Tensor | float = 0.0
        self.loss_count, self.is_validated = 0, False

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]
        for row in self.rows:
            self.record(row)
        logger.info("%s: resumed after epoch %d", self.name, len(self.rows))

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.loss_sum, self.loss_count, self.is_validated = 0.0, 0, False

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any) -> None:
        if isinstance(outputs, Mapping) and "loss" in outputs:
            self.loss_sum += outputs["loss"].detach()
            self.loss_count += 1
            if self.loss_count % LOSS_CHECK_STEPS == 0:
                self._compute_mean_loss()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.is_validated = True

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        row = {"elapsed": round(self.budget.elapsed_seconds, 3)}
        for name, value in trainer.callback_metrics.items():
            if self.is_validated or not name.startswith("valid/"):
                row[name] = float(value)
        if self.loss_count:
            row["train/loss"] = self._compute_mean_loss()
        self.record(row)
        self.rows.append(row)

    def _compute_mean_loss(self) -> float:
        if not math.isfinite(loss := float(self.loss_sum) / self.loss_count):
            raise DivergenceError(f"Training diverged in stage {self.name}. Lower the model's learning rate.")
        return loss


class StageProgress(Callback):
    """Reports the completed steps of the stage."""

    def __init__(self, stage: Stage) -> None:
        self.name, self.exit_stack = stage.name, ExitStack()

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.report_progress = self.exit_stack.enter_context(track_progress(self.name))
        self.step_count, self.start_time = trainer.estimated_stepping_batches, time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.report_progress(trainer.global_step, int(self.step_count))

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.exit_stack.close()
        logger.info(
            f"{self.name}: done after {trainer.global_step:,} steps ({time.monotonic() - self.start_time:.0f} s)"
        )

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        self.exit_stack.close()


class EpochCheckpoint(Callback):
    """Saves a checkpoint after an epoch. It must be the last callback, so that the others' state is complete."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_finished, self.save_time = path, False, time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"is_finished": self.is_finished}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.is_finished = state_dict["is_finished"]

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self.is_finished

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.is_finished = _is_last_epoch(trainer)
        if self.is_finished or broadcast_object(time.monotonic() - self.save_time >= CHECKPOINT_SECONDS):
            trainer.save_checkpoint(self.path, weights_only=False)
            self.save_time = time.monotonic()


def _is_last_epoch(trainer: Trainer) -> bool:
    return trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs


def _get_monitored_value(trainer: Trainer, stage: Stage) -> float:
    """Return rank zero's value, so that all processes decide alike."""
    return broadcast_object(float(trainer.callback_metrics[stage.monitor]))
