"""Opens the run that a command names."""

import atexit
import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reasoner.cli.options import (
    AddFactsOption,
    AddNodesOption,
    ColumnsOption,
    FactsOption,
    MissingOption,
    ModelClassOption,
    RunDirectoryArgument,
)
from reasoner.errors import ReasonerError
from reasoner.runtime.garbage_collection import pause_garbage_collection
lazy from reasoner.config.composition import is_custom_model
lazy from reasoner.inference.reasoner import Reasoner
lazy from reasoner.inference.state import MissingRate
lazy from reasoner.runs.directory import CONFIG_FILE, read_config


@dataclass(frozen=True)
class RunOptions:
    """The parameters of every command that answers from a run. `commands.expand_run_options` declares them."""

    run: RunDirectoryArgument
    facts: FactsOption = None
    add_facts: AddFactsOption = None
    add_nodes: AddNodesOption = None
    columns: ColumnsOption = None
    missing: MissingOption = None
    model_class: ModelClassOption = None

    def open_run(self) -> Reasoner:
        """Return the run's `Reasoner`. Nodes are added first, so that the facts may name them by their labels."""
        model = load_reasoner(self.run, self.model_class, self.missing)
        for path in self.add_nodes or []:
            model.add_nodes(path)
        if self.facts:
            model.replace_facts(self.facts, self.columns)
        for path in self.add_facts or []:
            model.add_facts(path, self.columns)
        return model


def load_reasoner(run_directory: Path, model_class: str | None, missing: MissingRate = None) -> Reasoner:
    if not run_directory.expanduser().is_dir():  # checked first, since importing torch takes seconds
        raise ReasonerError(f"{run_directory}: there is no such run directory. Give the one that training printed.")
    with pause_garbage_collection():
        model = Reasoner.load(run_directory, model_class=model_class, missing=missing)
        gc.freeze()  # exempts the imported objects from later collections, which saves 10% of `predict`
    atexit.register(gc.unfreeze)  # or extension modules report their frozen objects as leaks
    return model


def select_model_class(run_directory: Path, model_classes: Sequence[str]) -> str | None:
    """Return the one of `model_classes` that opens this run, or None for a built-in model or if none matches.

    A single class applies to every custom model, since its module may have been renamed after training.
    """
    run_directory = run_directory.expanduser()
    if not model_classes or not (run_directory / CONFIG_FILE).is_file():
        return None
    name = read_config(run_directory)["model"]["name"]
    if not is_custom_model(name):
        return None
    if len(model_classes) == 1:
        return model_classes[0]
    return name if name in model_classes else None
