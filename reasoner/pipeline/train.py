"""Runs training from overrides. For a built-in model, torch is imported only after the settings and the data load."""

import logging
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from reasoner.config.composition import (
    Config,
    Overrides,
    compose_config,
    is_custom_model,
    needs_model_class,
    pop_setting,
)
from reasoner.config.values import iterate_leaves
from reasoner.errors import ReasonerError
from reasoner.graph.dataset import Dataset
from reasoner.graph.summary import summarize_dataset
from reasoner.pipeline.source import load_configured_dataset, merge_data_argument
from reasoner.runs.dataset_storage import NAMES_FILE, load_saved_dataset, save_dataset
from reasoner.runs.directory import (
    CONFIG_FILE,
    MANIFEST_FILE,
    create_run_directory,
    lock_run_directory,
    read_config,
)
from reasoner.runs.input_paths import GIVEN_PATHS, get_input_paths, resolve_input_paths, restore_given_paths
from reasoner.runtime.garbage_collection import pause_garbage_collection
from reasoner.runtime.logs import is_worker_process
from reasoner.runtime.notes import InfoNote, log_notes
lazy from reasoner.models.registry import resolve_model_settings
lazy from reasoner.pipeline.steps import train_and_test
lazy from reasoner.pipeline.worker import main as run_worker

logger = logging.getLogger(__name__)


def run_training(overrides: Overrides = (), data: Any = None) -> Path:
    """Load, fit, test, calibrate, log and save. Return the run directory.

    `overrides` are "key=value" strings or a mapping. `data` is a name, a path, a DataFrame or a list of triples.
    """
    if is_worker_process():
        sys.exit(run_worker())
    start_time = time.monotonic()
    overrides, table = merge_data_argument(overrides, data)
    if (resume := pop_setting(overrides, "resume")) is None:
        config = compose_run_config(overrides)
        directory_context = create_run_directory(config, in_memory=table is not None)
    else:
        resumed_directory = Path(resume).expanduser()
        config = _read_resumed_config(resumed_directory, overrides)
        directory_context = lock_run_directory(resumed_directory)
    with _add_resume_instruction(directory_context) as run_directory:
        is_dataset_saved = (run_directory / NAMES_FILE).exists()
        dataset = load_saved_dataset(run_directory) if is_dataset_saved else load_configured_dataset(config, table)
        if resume is None:
            config = read_config(run_directory)  # has the absolute input paths
        dataset = _restore_paths_in_notes(dataset, config)
        summary = summarize_dataset(dataset)
        log_notes(map(InfoNote, summary) if is_dataset_saved else summary)  # the first invocation logged the warnings
        if not is_dataset_saved:
            save_dataset(dataset, run_directory)
        with pause_garbage_collection():
            run_steps = train_and_test  # resolves the lazy import
        run_steps(config, dataset, run_directory, start_time, is_resumed=resume is not None)
    return run_directory


def compose_run_config(overrides: Overrides) -> Config:
    """Return `compose_config(overrides)`, in which the settings of a custom model are validated too."""
    return _resolve_model_section(compose_config(overrides))


def _resolve_model_section(config: Config) -> Config:
    if not needs_model_class(config["model"]["name"]):
        return config
    return config | {"model": resolve_model_settings(config["model"])}


def _restore_paths_in_notes(dataset: Dataset, config: Config) -> Dataset:
    """A report shows the notes, so they must not contain the absolute paths that a resumed run reads from."""
    for key, given_path in config.get(GIVEN_PATHS, {}).items():
        notes = [type(note)(note.replace(get_input_paths(config)[key], given_path)) for note in dataset.notes]
        dataset = replace(dataset, notes=notes)
    return dataset


def _read_resumed_config(run_directory: Path, overrides: dict[str, Any]) -> Config:
    """Return the config of an interrupted run. `overrides` may repeat its settings, and change only `trainer.*`."""
    if not (run_directory / CONFIG_FILE).is_file():
        raise ReasonerError(
            f"resume={run_directory}: no run has saved its settings there. Start it again, without resume=."
        )
    config = read_config(run_directory)
    name = config["model"]["name"]
    if is_custom_model(name) and "model.name" not in overrides:  # a run directory never selects code to import
        raise ReasonerError(
            f"{run_directory} contains the custom model {name}. To resume it, name that class again: model={name}."
        )
    if overrides.get("model.name", name) != name:
        raise _build_changed_setting_error(run_directory, "model.name", name)
    config = _resolve_model_section(config)
    # A custom model's saved settings include those that have no default.
    saved_model = dict(iterate_leaves("model", config["model"])) if is_custom_model(name) else {"model.name": name}
    requested = compose_run_config(saved_model | {"logger.name": config["logger"]["name"]} | overrides)

    saved_values = dict(iterate_leaves("", config))
    # An input path may be repeated as it was given, or in any form that resolves to the saved path.
    given_values = dict(iterate_leaves("", restore_given_paths(config)))
    resolved_values = dict(iterate_leaves("", resolve_input_paths(requested)))
    for key, value in iterate_leaves("", requested):
        is_unchanged = value == given_values.get(key) or resolved_values[key] == saved_values.get(key)
        if key in overrides and key != "out" and not key.startswith("trainer.") and not is_unchanged:
            raise _build_changed_setting_error(run_directory, key, saved_values.get(key))
    trainer_changes = {key: value for key, value in requested["trainer"].items() if f"trainer.{key}" in overrides}
    return config | {"trainer": config["trainer"] | trainer_changes}


def _build_changed_setting_error(run_directory: Path, key: str, saved_value: Any) -> ReasonerError:
    return ReasonerError(f"{run_directory} was started with {key}={saved_value}. A resumed run keeps its settings.")


@contextmanager
def _add_resume_instruction(directory_context: AbstractContextManager[Path]) -> Iterator[Path]:
    """Enter `directory_context`, and add the `resume=` argument to the message of a failure that can be resumed."""
    remedy, run_directory = "", None
    try:
        with directory_context as run_directory:
            remedy = f" To continue, train with {shlex.quote(f'resume={run_directory}')}"
            yield run_directory
    except KeyboardInterrupt:
        logger.warning(f"Interrupted.{remedy}")
        raise
    except ReasonerError as error:
        if run_directory is None or not (run_directory / MANIFEST_FILE).exists():
            raise
        raise type(error)(f"{error} The trained model is saved.{remedy}") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        raise ReasonerError(f"{cause}.{remedy}") from error
    except MemoryError as error:
        raise ReasonerError(
            "The run ran out of memory. Lower the model's sizes, such as model.dim or model.batch, or free some memory "
            f"and resume it.{remedy}"
        ) from error
    except RuntimeError as error:
        if remedy:
            error.add_note(remedy.strip())
        raise
