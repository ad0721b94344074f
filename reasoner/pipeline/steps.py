"""The steps of a run that need torch: fit, save, evaluate, calibrate and log."""

import gc
import logging
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import resource  # absent on Windows

import torch
from pytorch_lightning import seed_everything
from pytorch_lightning.utilities.memory import is_oom_error

from reasoner.config.composition import Config
from reasoner.errors import format_suggestion
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.dataset import Dataset
from reasoner.inference.calibration.fitting import fit_calibration
from reasoner.models.registry import build_scorer, find_model_class
from reasoner.nn.memory_guard import ParameterMemoryGuard
from reasoner.pipeline.evaluate import evaluate_scorer
from reasoner.runs.directory import CHECKPOINT_DIRECTORY, MANIFEST_FILE, METRICS_FILE, read_metrics, write_json
from reasoner.runs.serialization import Run, load_run, save_model
from reasoner.runtime import distributed
from reasoner.runtime.process_state import flush_denormals, preserve_process_state, preserve_random_state
from reasoner.tracking.loggers import open_log
from reasoner.tracking.tables import log_run
from reasoner.training.budget import Budget
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.fit import RecordFunction, fit_system
from reasoner.training.launcher import launch_workers
from reasoner.training.system import build_system
from reasoner.training.trainers import validate_trainer_options

logger = logging.getLogger(__name__)

WORKER_MODULE = "reasoner.pipeline.worker"
MIN_TRIPLES_FOR_GARBAGE_COLLECTION = 100_000  # below it, a full collection costs more time than its memory is worth


@contextmanager
def _translate_memory_errors() -> Iterator[None]:
    """Raise the built-in `MemoryError`, which the caller can catch without importing torch."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or is_oom_error(error):  # the CPU allocator has no error type
            raise MemoryError from error
        raise


@preserve_random_state()
@preserve_process_state()
@_translate_memory_errors()
def train_and_test(config: Config, dataset: Dataset, run_directory: Path, start_time: float, is_resumed: bool) -> None:
    """Run the steps that `run_directory` has no result of yet. `start_time` is a `time.monotonic()` value."""
    if is_trained := (run_directory / MANIFEST_FILE).exists():
        with launch_workers(1, WORKER_MODULE):
            distributed.broadcast_object(None)  # torchrun's other processes have no job
    if read_metrics(run_directory):
        logger.info(f"The run in {run_directory} had finished.")
        return

    name = config["model"]["name"]
    scorer = load_run(run_directory, name).scorer if is_trained else initialize_model(config, dataset)
    device_count = validate_trainer_options(config["trainer"])
    with open_log(config, run_directory) as log:
        seconds = {"load": time.monotonic() - start_time, "paths": 0.0, "train": 0.0}
        if is_trained:
            metrics = evaluate_scorer(scorer, dataset, config)
        else:
            with launch_workers(device_count, WORKER_MODULE):
                distributed.broadcast_object((config, dataset))
                config, fit_seconds = fit_from_config(
                    scorer, config, dataset, start_time, log.log_epoch_metrics, run_directory / CHECKPOINT_DIRECTORY
                )
                seconds |= fit_seconds
                save_model(run_directory, config, scorer)
                metrics = evaluate_scorer(scorer, dataset, config)

        if config["test"]:
            logger.info("Calibrating probabilities")
            calibration_start_time = time.monotonic()
            with flush_denormals():
                fit_calibration(scorer, dataset, config["data"]["missing"], config["seed"]).save(run_directory)
            seconds["calibrate"] = time.monotonic() - calibration_start_time

        seconds |= metrics["seconds"] | {"total": time.monotonic() - start_time}
        metrics["seconds"] = {key: round(value, 2) for key, value in seconds.items()}
        metrics["peak_memory_mb"] = _get_peak_memory_mb()
        if is_resumed:
            metrics["resumed"] = True
        if config["budget"] is not None:
            metrics["steps"] = config["steps"]
        write_json(run_directory / METRICS_FILE, metrics)
        log.log_results(metrics)
        log_run(log, Run(run_directory, config, dataset, scorer, metrics))

    if "steps" in metrics:
        step_overrides = shlex.join(f"steps.{stage}={count}" for stage, count in metrics["steps"].items())
        logger.info(f"To repeat this run on any machine, add: {step_overrides}")
    logger.info(f"Saved the run in {run_directory} ({seconds['total']:.0f} s)")


def initialize_model(config: Config, dataset: Dataset) -> TripleScorer:
    model_class = find_model_class(config["model"]["name"])
    seed_everything(config["seed"], verbose=False)
    with ParameterMemoryGuard():
        return build_scorer(model_class, config["model"], dataset)


def fit_from_config(
    scorer: TripleScorer,
    config: Config,
    dataset: Dataset,
    start_time: float,
    record: RecordFunction = lambda metrics: None,
    checkpoint_directory: Path | None = None,
) -> tuple[Config, dict[str, float]]:
    """Train `scorer`. Return the config, with the step counts that a budget allowed, and `fit_system`'s seconds."""
    budget = Budget(config["budget"], config["steps"], start_time)
    system = build_system(scorer)
    seconds = fit_system(
        system, GraphDataModule(dataset, config["seed"], checkpoint_directory), budget, config["trainer"], record
    )
    if len(dataset.train) > MIN_TRIPLES_FOR_GARBAGE_COLLECTION:
        # The last Trainer references the training batches. It is in reference cycles, so only the collector frees it.
        system.trainer = None  # a plug-in `Model` is its own system, and stays alive
        del system
        gc.collect()
    for stage in budget.step_limits.keys() - budget.step_counts.keys():
        suggestion = format_suggestion(stage, budget.step_counts)
        logger.warning(f"steps.{stage} had no effect: the run has no such stage.{suggestion}")
    return config if budget.seconds is None else config | {"steps": budget.step_counts}, seconds


def _get_peak_memory_mb() -> int | None:
    """Return this process's peak resident set size, or None where the system does not report it."""
    if sys.platform == "win32":
        return None
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
