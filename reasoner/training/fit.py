"""Fits a system's stages in order, with one Trainer each.

Every epoch, and the work between two stages, has its own seed. So a resumed run needs no saved random state: it goes
through the same stages, and each restores from its checkpoint what it had done.
"""

import itertools
import json
import logging
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback

from reasoner.nn.precision import override_bfloat16
from reasoner.runtime.distributed import broadcast_object, get_world_size
from reasoner.runtime.files import write_bytes
from reasoner.runtime.process_state import flush_denormals
from reasoner.training.budget import Budget
from reasoner.training.callbacks import (
    BestWeights,
    CurveRecorder,
    EarlyStopping,
    EpochCheckpoint,
    EpochSeeder,
    StageProgress,
    StepLimiter,
)
from reasoner.training.checkpoints import CHECKPOINT_SUFFIX
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.system import Stage, System
from reasoner.training.trainers import (
    build_trainer,
    disable_slurm_detection,
    resolve_bfloat16,
    suppress_lightning_output,
)

logger = logging.getLogger(__name__)

type RecordFunction = Callable[[dict[str, float]], None]

_STEP_COUNTS_FILE = "steps.json"  # the steps that the budget allowed the finished stages


def fit_system(
    system: System,
    data: GraphDataModule,
    budget: Budget | None = None,
    trainer: Mapping[str, Any] | None = None,
    record: RecordFunction = lambda metrics: None,
) -> dict[str, float]:
    """Train `system` and leave it in eval mode. Return the seconds between stages ("paths") and in them ("train").

    `trainer` holds arguments for each stage's Trainer. `record` receives each epoch's metrics, prefixed by the stage's
    name if the stage trains an inner system. Training resumes from the checkpoints in `data.checkpoint_directory`.
    """
    budget, options, directory = budget or Budget(), trainer or {}, data.checkpoint_directory
    start_time, train_seconds, own_epochs = time.monotonic(), 0.0, itertools.count(1)
    budget.step_limits |= broadcast_object(_read_step_counts(directory))
    checkpoint_names = [path.name for path in directory.glob("stage-*")] if directory else []
    if checkpoint_names and not any(name.endswith(CHECKPOINT_SUFFIX) for name in checkpoint_names):
        logger.info("The checkpoints are of an older format, so training restarts with the saved data and settings.")
    # A budget counts the batches that are built before training, so it rules out prefetching.
    data.prefetches = options.get("accelerator", "cpu") != "cpu" and budget.seconds is None and not budget.step_limits
    with flush_denormals(), suppress_lightning_output():
        for index, stage in enumerate(system.stages(data, budget)):
            stage_start_time = time.monotonic()
            if directory and budget.seconds is not None:
                write_bytes(json.dumps(budget.step_limits | budget.step_counts).encode(), directory / _STEP_COUNTS_FILE)
            if stage.epochs and len(stage.train):
                prefix, epochs = ("", own_epochs) if stage.model is system else (f"{stage.name}/", itertools.count(1))
                callbacks = [
                    EpochSeeder(partial(data.seed_generators, index)),
                    StepLimiter(stage, budget),
                    EarlyStopping(stage),
                    BestWeights(stage),
                    CurveRecorder(stage, budget, partial(_record_epoch, record, prefix, epochs)),
                    StageProgress(stage),
                ]
                checkpoint_path = broadcast_object(directory and directory / f"stage-{index}{CHECKPOINT_SUFFIX}")
                _fit_stage(stage, data, callbacks, checkpoint_path, options)
            data.seed_generators(index, 0)
            stage.model.eval().zero_grad()
            train_seconds += time.monotonic() - stage_start_time
    system.eval()
    return {"paths": time.monotonic() - start_time - train_seconds, "train": train_seconds}


def _read_step_counts(directory: Path | None) -> dict[str, int]:
    path = directory and directory / _STEP_COUNTS_FILE
    return json.loads(path.read_bytes()) if path and path.exists() else {}


def _record_epoch(record: RecordFunction, prefix: str, epochs: Iterator[int], metrics: dict[str, float]) -> None:
    record({prefix + name: value for name, value in {"epoch": next(epochs), **metrics}.items()})


def _fit_stage(
    stage: Stage, data: GraphDataModule, callbacks: list[Callback], path: Path | None, options: Mapping[str, Any]
) -> None:
    interrupt_handler, saved_path = (
        signal.getsignal(signal.SIGINT),
        broadcast_object(path if path and path.exists() else None),
    )
    data.set_stage_batches(stage.train, stage.valid)
    try:
        with disable_slurm_detection(), override_bfloat16(resolve_bfloat16(options)):
            trainer = build_trainer(stage, [*callbacks, EpochCheckpoint(path)] if path else callbacks, options)
            trainer.fit(stage.model.train(), datamodule=data, ckpt_path=saved_path)
    except SystemExit as error:  # Lightning's response to a signal, after which it would ignore Ctrl-C
        signal.signal(signal.SIGINT, interrupt_handler)
        raise KeyboardInterrupt from error
    if get_world_size() > 1:  # running statistics, as of batch normalisation, differ between processes
        for buffer in stage.model.buffers():
            buffer.data.copy_(broadcast_object(buffer))
