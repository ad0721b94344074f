"""Finds a model's class by its name, and builds its scorer. It does not import Lightning."""

import importlib
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from reasoner.config.composition import is_custom_model, read_group
from reasoner.config.validation import restore_section, validate_section
from reasoner.config.values import iterate_leaves
from reasoner.errors import ReasonerError, format_suggestion
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.dataset import Dataset
from reasoner.graph.sizes import Sizes
from reasoner.models.settings import get_config_schema, validate_class_settings

type ModelClass = type[nn.Module]  # a subclass of `TripleScorer` or of `Model`


def find_model_class(name: str) -> ModelClass:
    """Return the class of a built-in model, or import the custom one that `name` gives as my_package.MyModel."""
    if not is_custom_model(name):
        return pkgutil.resolve_name(":".join(read_group("model", name)["class"].rsplit(".", 1)))
    module, _, attribute = name.rpartition(".")
    if str(Path.cwd()) not in sys.path:  # an installed command, unlike a script, does not search there
        sys.path.append(str(Path.cwd()))
    try:
        members = vars(importlib.import_module(module))
    except (ImportError, ValueError, TypeError) as error:
        raise ReasonerError(f"model={name}: cannot import {module} ({error}).") from error
    model_classes = {key: member for key, member in members.items() if is_model_class(member)}
    if attribute not in model_classes:
        suggestion = format_suggestion(attribute, model_classes) if model_classes else ""
        raise ReasonerError(f"model={name}: {module} has no such subclass of Model or TripleScorer.{suggestion}")
    return model_classes[attribute]


def is_model_class(value: object) -> bool:
    return isinstance(value, type) and (issubclass(value, TripleScorer) or hasattr(value, "to_scorer"))


def resolve_model_settings(section: Mapping[str, Any]) -> dict[str, Any]:
    """Import the class that a `model` section names, and return the section validated and with its defaults."""
    name = section["name"]
    overrides = {key: value for key, value in iterate_leaves("", section) if key != "name"}
    return {"name": name, **validate_class_settings(find_model_class(name), overrides, f"model={name}")}


def build_scorer(
    model_class: ModelClass, section: Mapping[str, Any], dataset: Dataset, is_saved: bool = False
) -> TripleScorer:
    """Return an untrained scorer from the `model` section of a config or, if `is_saved`, of a trained run."""
    sizes, settings = Sizes.from_dataset(dataset), {key: value for key, value in section.items() if key != "name"}
    model: Any
    try:
        if schema := get_config_schema(model_class):
            parse_section = restore_section if is_saved else validate_section
            model = model_class(sizes, parse_section(schema, settings, "model."))
        else:
            model = model_class(sizes, **settings)
    except ValueError as error:
        raise ReasonerError(f"model={section['name']}: {error}") from error
    return model if isinstance(model, TripleScorer) else model.to_scorer()


def get_resolved_settings(scorer: TripleScorer, section: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `model` section that rebuilds a trained scorer, with the resolved value of each `null` setting."""
    if get_config_schema(type(scorer)) is None or (config := getattr(scorer, "config", None)) is None:
        return dict(section)
    return {"name": section["name"], **config.model_dump(mode="json")}
