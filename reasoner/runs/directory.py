"""Creates, locks and cleans a run directory. It imports no torch, so a run is on disk as soon as it starts."""

import itertools
import json
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from reasoner.config.composition import Config
from reasoner.errors import ReasonerError
from reasoner.runs.dataset_storage import (
    ARRAYS_FILE,
    INDUCTIVE_DIRECTORY,
    NAMES_FILE,
    get_sheet_path,
    load_saved_dataset,
)
from reasoner.runs.input_paths import get_input_paths, get_source_paths, resolve_input_paths, restrict_access
from reasoner.runtime.files import write_bytes

RUN_FORMAT = 2

# In the order of their creation.
CHECKPOINT_DIRECTORY = "checkpoints"  # removed when the run succeeds
CONFIG_FILE = "config.yaml"
WANDB_DIRECTORY = "wandb"
CURVES_FILE = Path("curves", "metrics.csv")
MANIFEST_FILE = "run.json"  # exists once the trained model is saved
METRICS_FILE = "metrics.json"  # exists once the run has finished

_LOCK_FILE = "lock"
_MAX_NAME_LENGTH, _MAX_CAUSE_LENGTH = 80, 200

# Globs of what a run writes. Cleanup removes nothing else, since the user may add files while the run is in progress.
_CHECKPOINT_GLOBS = [_LOCK_FILE, "steps.json", "stage-[0-9]*.safetensors", "mined-*.safetensors"]
_CHECKPOINT_GLOBS += [f".{pattern}.[0-9]*" for pattern in _CHECKPOINT_GLOBS]  # temporary files of a killed write
_WANDB_GLOBS = ["offline-run-*", "run-*", "latest-run", "debug*.log", "cache", "data"]


@contextmanager
def create_run_directory(config: Config, in_memory: bool = False) -> Iterator[Path]:
    """Yield a new, locked run directory that contains `config` with absolute input paths, and is as private as they.

    A `ReasonerError` before the model is saved removes the run's own files. `in_memory`: `data.source` is not a path.
    """
    directory, created_directories = _allocate_run_directory(config)
    config = resolve_input_paths(config, in_memory)
    try:
        with lock_run_directory(directory):
            restrict_access(directory, [Path(path) for path in get_input_paths(config, in_memory).values()])
            save_config(directory, config)
            yield directory
    except ReasonerError:
        if not (directory / MANIFEST_FILE).exists():
            _remove_untrained_run(directory, created_directories)
        raise


@contextmanager
def lock_run_directory(directory: Path) -> Iterator[Path]:
    """Hold an exclusive lock on `directory`. If the block raises no exception, remove the run's checkpoints."""
    try:
        with FileLock(directory / CHECKPOINT_DIRECTORY / _LOCK_FILE, blocking=False):
            yield directory
    except Timeout as error:
        raise ReasonerError(f"The run in {directory} is still in progress. Wait for it, or stop it first.") from error
    _remove_matches(directory / CHECKPOINT_DIRECTORY, _CHECKPOINT_GLOBS)


def save_config(directory: Path, config: Config) -> None:
    write_bytes(yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode(), directory / CONFIG_FILE)


def read_config(directory: Path) -> Config:
    with translate_read_errors(directory):
        config = yaml.safe_load((directory / CONFIG_FILE).read_bytes())
        return {**config, "model": {**config["model"], "name": str(config["model"]["name"])}}


def read_metrics(directory: Path) -> dict[str, Any]:
    """Return the content of metrics.json, or an empty dict if the run has not finished."""
    with translate_read_errors(directory):
        return json.loads((directory / METRICS_FILE).read_bytes()) if (directory / METRICS_FILE).exists() else {}


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_bytes((json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode(), path)


@contextmanager
def translate_read_errors(directory: Path) -> Iterator[None]:
    """Convert the exceptions that a missing or corrupt file of the run causes into a `ReasonerError`."""
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, yaml.YAMLError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:_MAX_CAUSE_LENGTH]
        raise ReasonerError(
            f"{directory} is damaged ({cause}). Copy the whole run directory, or train again."
        ) from error


def _allocate_run_directory(config: Config) -> tuple[Path, list[Path]]:
    """Return `out` or else a new default directory, and the directories that were created for it, innermost first."""
    directory = Path(config["out"]).expanduser() if config["out"] else _build_default_path(config)
    try:
        missing_parents = [parent for parent in directory.parents if not parent.exists()]
        if config["out"] is None:
            numbered = (directory.with_name(f"{directory.name}-{number}") for number in itertools.count(2))
            directory = next(filter(_acquire_empty_directory, itertools.chain([directory], numbered)))
            return directory, [directory, *missing_parents]
        created_directories = [] if directory.exists() else [directory, *missing_parents]
        if _acquire_empty_directory(directory):
            return directory, created_directories
        alternative = f", or continue with resume={directory}" if (directory / CHECKPOINT_DIRECTORY).exists() else ""
    except OSError as error:
        raise ReasonerError(
            f"Cannot create the run directory {directory}: {error.strerror}. Choose another out=."
        ) from error
    raise ReasonerError(
        f"{directory} is not an empty directory, and a run overwrites nothing. Choose another out={alternative}."
    )


def _build_default_path(config: Config) -> Path:
    label = f"{config['model']['name']}-{get_source_paths(config)[0].stem}"
    name = re.sub(r"[^\w.-]+", "_", label)[:_MAX_NAME_LENGTH]
    return Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")


def _acquire_empty_directory(directory: Path) -> bool:
    """Return whether `directory` was new or empty. Of concurrent runs, only one creates the checkpoint directory."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if any(directory.iterdir()):
            return False
        (directory / CHECKPOINT_DIRECTORY).mkdir()
    except FileExistsError:
        return False
    return True


def _remove_untrained_run(directory: Path, created_directories: list[Path]) -> None:
    """Remove the run's own files, and then each of `created_directories` that is empty."""
    with suppress(OSError, ReasonerError):
        if sheet := load_saved_dataset(directory).sheet:
            get_sheet_path(directory, sheet.suffix).unlink()
    _remove_matches(directory / CHECKPOINT_DIRECTORY, _CHECKPOINT_GLOBS)
    _remove_matches(directory / WANDB_DIRECTORY, _WANDB_GLOBS)
    _remove_matches(directory / CURVES_FILE.parent, [CURVES_FILE.name])
    _remove_matches(directory / INDUCTIVE_DIRECTORY, [NAMES_FILE, ARRAYS_FILE])
    with suppress(OSError):
        for name in CONFIG_FILE, NAMES_FILE, ARRAYS_FILE:
            (directory / name).unlink(missing_ok=True)
        for path in created_directories:
            path.rmdir()


def _remove_matches(directory: Path, patterns: list[str]) -> None:
    """Remove the entries that match a glob in `patterns`, and then `directory` if it is empty."""
    with suppress(OSError):
        for entry in [entry for pattern in patterns for entry in directory.glob(pattern)]:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        directory.rmdir()
