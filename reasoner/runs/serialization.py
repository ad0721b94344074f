"""Saves and loads a trained model. A run directory is self-contained, and opening it executes no stored code."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
from torch import nn

from reasoner.config.composition import Config, is_custom_model
from reasoner.errors import ReasonerError
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.dataset import Dataset
from reasoner.models.registry import ModelClass, build_scorer, find_model_class, get_resolved_settings
from reasoner.nn.state import copy_for_saving
from reasoner.runs.dataset_storage import ARRAYS_FILE, INDUCTIVE_DIRECTORY, NAMES_FILE, load_saved_dataset
from reasoner.runs.directory import (
    CHECKPOINT_DIRECTORY,
    MANIFEST_FILE,
    RUN_FORMAT,
    read_config,
    read_metrics,
    save_config,
    translate_read_errors,
    write_json,
)
from reasoner.runs.migrations import SavedModel, migrate_format_1
from reasoner.runtime.files import write_bytes
from reasoner.runtime.process_state import preserve_random_state

SETTINGS_FILE, WEIGHTS_FILE, MINED_FILE = "model.json", "weights.safetensors", "mined.safetensors"
# By format, the files in which a changed byte could alter the answers without any other error.
_CHECKSUMMED_FILES = {
    1: [NAMES_FILE, ARRAYS_FILE, WEIGHTS_FILE, MINED_FILE],
    2: [NAMES_FILE, ARRAYS_FILE, WEIGHTS_FILE, MINED_FILE, SETTINGS_FILE],
}


@dataclass(frozen=True, eq=False)
class Run:
    directory: Path
    config: Config
    dataset: Dataset
    scorer: TripleScorer  # in eval mode
    metrics: dict[str, Any]  # empty if the run was interrupted between training and evaluation


def save_model(directory: Path, config: Config, scorer: TripleScorer) -> None:
    """Add the scorer to a directory that has its data set. The manifest is written last, and marks it complete."""
    save_config(directory, config)
    write_json(directory / SETTINGS_FILE, get_resolved_settings(scorer, config["model"]))
    weights = {name: copy_for_saving(value) for name, value in scorer.state_dict().items()}
    write_bytes(safetensors.torch.save(weights), directory / WEIGHTS_FILE)
    mined = {
        f"{path}/{name}": np.asarray(array, order="C")
        for path, arrays in _collect_mined_state(scorer).items()
        for name, array in arrays.items()
    }
    write_bytes(safetensors.numpy.save(mined), directory / MINED_FILE)
    checksums = {name: _compute_checksum(directory / name) for name in _CHECKSUMMED_FILES[RUN_FORMAT]}
    write_json(directory / MANIFEST_FILE, {"format": RUN_FORMAT, "crc32": checksums})


def delete_model_arrays(directory: Path) -> None:
    """Delete a run's arrays, which take nearly all of its space. Its config, curves and metrics remain."""
    for name in MANIFEST_FILE, WEIGHTS_FILE, MINED_FILE, ARRAYS_FILE, f"{INDUCTIVE_DIRECTORY}/{ARRAYS_FILE}":
        (directory / name).unlink(missing_ok=True)


def load_run(directory: str | os.PathLike[str], model_class: ModelClass | str | None = None) -> Run:
    """Open a run of any released format. A custom model needs its class: a run never selects code to import."""
    directory = Path(directory).expanduser()
    version = _verify_run(directory)
    config, dataset, metrics = read_config(directory), load_saved_dataset(directory), read_metrics(directory)
    name = config["model"]["name"]
    if model_class is None and is_custom_model(name):
        raise ReasonerError(
            f"{directory} contains the custom model {name}. To open it, name that class: --model-class {name}, "
            "or model_class= in Python."
        )
    if not isinstance(model_class, type):
        model_class = find_model_class(model_class or name)
    with translate_read_errors(directory), preserve_random_state():
        saved = SavedModel(
            config["model"] if version == 1 else json.loads((directory / SETTINGS_FILE).read_bytes()),
            safetensors.torch.load_file(directory / WEIGHTS_FILE),
            safetensors.numpy.load_file(directory / MINED_FILE),
        )
        if version == 1:
            saved = migrate_format_1(saved, dataset, is_plugin=not issubclass(model_class, TripleScorer))
        scorer = build_scorer(model_class, saved.settings, dataset, is_saved=True)
        mined = _collect_mined_state(scorer)
        for key, array in saved.mined.items():
            path, _, array_name = key.partition("/")
            mined[path][array_name] = array
        scorer.load_state_dict(saved.weights)
    return Run(directory, config, dataset, scorer.eval(), metrics)


def _verify_run(directory: Path) -> int:
    """Return the format version of a complete, undamaged run."""
    if not (directory / MANIFEST_FILE).is_file():
        if (directory / CHECKPOINT_DIRECTORY).is_dir():
            raise ReasonerError(f"The run in {directory} has not finished. To continue, train with resume={directory}.")
        cause = f"it has no {MANIFEST_FILE}" if directory.is_dir() else "there is no such directory"
        raise ReasonerError(f"{directory} is not a finished run: {cause}. Give the directory that training printed.")
    with translate_read_errors(directory):
        manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
        if (version := manifest["format"]) > RUN_FORMAT:
            raise ReasonerError(
                f"{directory} has the newer run format {version}; this version reads up to {RUN_FORMAT}. Upgrade."
            )
        for name in _CHECKSUMMED_FILES[version]:
            if _compute_checksum(directory / name) != manifest["crc32"][name]:
                raise ValueError(f"the checksum of {name} differs")
    return version


def _compute_checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _collect_mined_state(scorer: nn.Module) -> dict[str, dict[str, np.ndarray]]:
    """Return the `mined` dict of each module that has one, by module path."""
    return {path: vars(module)["mined"] for path, module in scorer.named_modules() if "mined" in vars(module)}
