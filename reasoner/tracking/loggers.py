"""Logs a run's learning curves and results: always to a CSV file, and with `logger=wandb` to Weights & Biases too."""

import logging
import math
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import CSVLogger
lazy import pandas as pd
lazy import wandb

from reasoner.config.composition import iterate_leaves
from reasoner.errors import ReasonerError
from reasoner.runs.directory import CONFIG_FILE, CURVES_FILE, WANDB_DIRECTORY, read_config, save_config
from reasoner.runs.input_paths import restore_given_paths
from reasoner.tracking.wandb_settings import set_wandb_environment, should_force_offline
from reasoner.training.system import VALID_MRR

logger = logging.getLogger(__name__)

# The keys under these sections of metrics.json are relation names, so runs on different data sets cannot share them.
_PER_RELATION_SECTIONS = ".by_relation.", ".by_task."


class CsvLog:
    def __init__(self, run_directory: Path) -> None:
        self._csv_logger = CSVLogger(run_directory, name="", version=CURVES_FILE.parent.name)

    def log_epoch_metrics(self, metrics: dict[str, float]) -> None:
        """Append one row. The first key of `metrics` is the epoch number of the stage."""
        self._csv_logger.log_metrics({**metrics})
        self._csv_logger.save()

    def log_results(self, metrics: Mapping[str, Any]) -> None:
        """Do nothing: metrics.json contains the results."""

    def close(self, failed: bool) -> None:
        """Do nothing: each row is flushed when it is logged."""


class WandbLog(CsvLog):
    """Not Lightning's `WandbLogger`, which plots all metrics against one global step, whatever their stage."""

    def __init__(self, run_directory: Path, config: Mapping[str, Any]) -> None:
        super().__init__(run_directory)
        config, run_id, caller_run = restore_given_paths(config), _find_wandb_run_id(run_directory), wandb.run
        # A resumed run replays its curves from the first epoch, and the W&B run already has those rows.
        self._rows_to_skip = _count_curve_rows(run_directory) if run_id else 0
        self._run = _start_wandb_run(run_directory, config, run_id)
        self._owns_run = self._run is not caller_run
        self._run_directory, self._best_mrr = run_directory, -math.inf
        self._defined_metrics: set[str] = set()
        self._log_sections_replaced_by_sweep(config)
        self._log_destination()

    def log_epoch_metrics(self, metrics: dict[str, float]) -> None:
        super().log_epoch_metrics(metrics)
        epoch_key, *names = metrics
        for name in set(names) - self._defined_metrics:
            self._defined_metrics.add(name)
            self._run.define_metric(name, step_metric=epoch_key)  # W&B's own step counts the epochs of all stages
        if self._rows_to_skip:
            self._rows_to_skip -= 1
        else:
            self._run.log(metrics)
        if VALID_MRR in metrics and metrics[VALID_MRR] >= self._best_mrr:
            self._best_mrr = metrics[VALID_MRR]
            self._run.summary.update({f"best/{name}": value for name, value in metrics.items()})

    def log_results(self, metrics: Mapping[str, Any]) -> None:
        results = {
            key.replace(".", "/"): value
            for key, value in iterate_leaves("", {key: value for key, value in metrics.items() if key != "protocol"})
            if not any(section in key for section in _PER_RELATION_SECTIONS)
        }
        self._run.log(results)

    def log_tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self._run.log({name: wandb.Table(dataframe=table) for name, table in tables.items()})

    def log_artifact(self) -> None:
        """Log the run directory, without W&B's own files, and with the input paths as the user gave them."""
        artifact = wandb.Artifact(f"reasoner-{self._run.id}", type="model")
        staging_directory = self._run_directory / WANDB_DIRECTORY
        save_config(staging_directory, restore_given_paths(read_config(self._run_directory)))
        artifact.add_file(str(staging_directory / CONFIG_FILE), CONFIG_FILE)
        for path in sorted(self._run_directory.rglob("*")):
            relative_path = path.relative_to(self._run_directory)
            if path.is_file() and relative_path.parts[0] not in (WANDB_DIRECTORY, CONFIG_FILE):
                artifact.add_file(str(path), relative_path.as_posix())
        self._run.log_artifact(artifact)

    def close(self, failed: bool) -> None:
        if self._owns_run:
            self._run.finish(exit_code=int(failed))

    def _log_sections_replaced_by_sweep(self, config: Mapping[str, Any]) -> None:
        """A sweep parameter such as `model` replaces that whole section, so log its settings under dotted keys."""
        for section, settings in config.items():
            if isinstance(settings, dict) and not isinstance(self._run.config.get(section, {}), dict):
                leaves = iterate_leaves(section, settings)
                self._run.config.update({key: value for key, value in leaves if key not in self._run.config})

    def _log_destination(self) -> None:
        if self._run.offline:
            earlier_directories = self._run_directory.resolve().glob(f"{WANDB_DIRECTORY}/offline-run-*")
            arguments = shlex.join(map(str, sorted({*earlier_directories, Path(self._run.dir).parent})))
            logger.info(f"Logging to W&B offline. To upload the run: wandb login && wandb sync {arguments}")
        elif not self._run.disabled:
            logger.info(f"Logging to {self._run.url}")


@contextmanager
def open_log(config: Mapping[str, Any], run_directory: Path) -> Iterator[CsvLog]:
    """Yield the log that `logger.name` selects. It writes its files in `run_directory`."""
    with set_wandb_environment(run_directory):
        log = WandbLog(run_directory, config) if config["logger"]["name"] == "wandb" else CsvLog(run_directory)
        try:
            yield log
        except BaseException:
            log.close(failed=True)
            raise
        log.close(failed=False)


def _start_wandb_run(run_directory: Path, config: Mapping[str, Any], run_id: str | None) -> wandb.Run:
    """Start a W&B run, or resume the one with `run_id`."""
    settings = config["logger"]
    try:
        return wandb.init(
            project=settings["project"],
            entity=settings["entity"] or None,
            group=settings["group"] or None,
            name=run_directory.name,
            dir=run_directory.resolve(),
            config=dict(config),
            id=run_id,
            resume="allow" if run_id else None,
            mode="offline" if should_force_offline(settings["offline"]) else None,
            settings=wandb.Settings(silent=True, console="off", save_code=False, disable_git=True),
        )
    except (wandb.Error, ValueError) as error:
        cause = " ".join(str(error).split())
        raise ReasonerError(f"logger=wandb: {cause} To log without the server, add logger.offline=true.") from error


def _find_wandb_run_id(run_directory: Path) -> str | None:
    """Return the id of the latest W&B run that logged into `run_directory`."""
    paths = run_directory.glob(f"{WANDB_DIRECTORY}/*run-*/run-*.wandb")
    latest = max(paths, key=lambda path: path.parent.name.removeprefix("offline-"), default=None)
    return latest.stem.removeprefix("run-") if latest else None


def _count_curve_rows(run_directory: Path) -> int:
    path = run_directory / CURVES_FILE
    return len(path.read_bytes().splitlines()[1:]) if path.exists() else 0
