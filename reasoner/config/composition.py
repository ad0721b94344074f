"""Composes a run's config from the built-in YAML files and the user's overrides, and validates it."""

import pkgutil
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from reasoner.config.values import convert_to_yaml_types, iterate_leaves, parse_yaml_value
from reasoner.errors import ReasonerError, format_suggestion
from reasoner.resources import CONFIG_DIRECTORY
lazy from reasoner.config.run import RunConfig
lazy from reasoner.config.validation import apply_overrides, get_field_annotation, validate_value

__all__ = [
    "Config",
    "GroupOption",
    "Overrides",
    "compose_config",
    "flatten_overrides",
    "format_settings_help",
    "is_custom_model",
    "iterate_leaves",
    "list_group_options",
    "needs_model_class",
    "pop_setting",
    "read_group",
    "read_group_option",
    "read_yaml",
]

type Config = dict[str, Any]
type Overrides = Sequence[str] | Mapping[str, Any]

_KEY_ALIASES = {"model": "model.name", "logger": "logger.name", "data": "data.source"}
_OPEN_SECTIONS = ("steps", "trainer")  # their keys are not listed in any file


class GroupOption(NamedTuple):
    """One file of the `model` or the `logger` group."""

    class_path: str | None
    schema_path: str | None  # without it, only the class can validate the settings
    defaults: Config  # including those of the file that it `extends`


def compose_config(overrides: Overrides = ()) -> Config:
    """Return the validated config as plain dicts. `overrides` are "key=value" strings, or a mapping.

    If `needs_model_class`, the `model` section is returned unvalidated, for `registry.resolve_model_settings`.
    """
    config, values = read_yaml(CONFIG_DIRECTORY / "train.yaml"), flatten_overrides(overrides)
    if (experiment := pop_setting(values, "experiment")) is not None:
        config["experiment"] = experiment
        values = flatten_overrides(read_group("experiment", experiment)) | values
    for group in "model", "logger":
        config[group] = _compose_group(group, values.pop(f"{group}.name", config[group]), _pop_section(values, group))
    config["data"] = read_yaml(CONFIG_DIRECTORY / "data" / "default.yaml")
    return apply_overrides(RunConfig, config, values)


def flatten_overrides(overrides: Overrides) -> dict[str, Any]:
    """Return the overrides by their full dotted keys. The last value of a repeated key wins."""
    if isinstance(overrides, str | bytes) or not isinstance(overrides, Iterable):
        raise ReasonerError(f'overrides must be a list of "key=value" or a mapping, got {reprlib.repr(overrides)}.')
    flattened = {}
    for name, content in overrides.items() if isinstance(overrides, Mapping) else map(_split_override, overrides):
        # An empty mapping has no leaves, so it would bypass validation.
        is_leaf = isinstance(content, Mapping) and not content and name not in (*_KEY_ALIASES, *_OPEN_SECTIONS)
        for key, value in [(str(name), content)] if is_leaf else iterate_leaves(str(name), content):
            flattened[_KEY_ALIASES.get(key, key)] = convert_to_yaml_types(key, value)
    for group in "model", "logger":
        if not isinstance(option := flattened.get(f"{group}.name", ""), str):
            raise ReasonerError(f"{group} must be a name, got {reprlib.repr(option)}.")
    return flattened


def pop_setting(overrides: dict[str, Any], key: str) -> Any:
    """Remove a top-level setting that defaults to null from flattened overrides, and return its validated value."""
    return validate_value(key, overrides.pop(key, None), get_field_annotation(RunConfig, key))


def read_yaml(path: Path) -> Config:
    content: Any = OmegaConf.to_container(OmegaConf.load(path), resolve=True)
    return content


def list_group_options(group: str) -> list[str]:
    """Return the names of the files of a group, such as "model"."""
    return sorted(path.stem for path in (CONFIG_DIRECTORY / group).glob("*.yaml"))


def read_group(group: str, name: str) -> Config:
    if name not in (options := list_group_options(group)):
        raise ReasonerError(f'No {group} "{name}".{format_suggestion(name, options)}')
    return read_yaml(CONFIG_DIRECTORY / group / f"{name}.yaml")


def read_group_option(group: str, name: str) -> GroupOption:
    content = read_group(group, name)
    class_path, schema_path, parent = (content.pop(key, None) for key in ("class", "schema", "extends"))
    inherited = {} if parent is None else read_group_option(group, parent).defaults
    return GroupOption(class_path, schema_path, inherited | content)


def format_settings_help() -> str:
    """Return the commented defaults of a run, and the options of each group."""
    groups = [f"{group}: {', '.join(list_group_options(group))}" for group in ("model", "logger", "experiment")]
    return "\n".join([(CONFIG_DIRECTORY / "train.yaml").read_text(encoding="utf-8"), *groups])


def is_custom_model(name: str) -> bool:
    """Return whether a model's name is the import path of a class, such as my_package.MyModel."""
    return "." in name


def needs_model_class(name: str) -> bool:
    """Return whether validating a model's settings requires importing its class, and therefore torch."""
    return is_custom_model(name) or "schema" not in read_group("model", name)


def _compose_group(group: str, name: str, overrides: dict[str, Any]) -> Config:
    if group == "model" and is_custom_model(name):
        return {"name": name, **overrides}
    _, schema_path, defaults = read_group_option(group, name)
    if schema_path is None:
        return {"name": name, **defaults, **overrides}
    schema = pkgutil.resolve_name(":".join(schema_path.rsplit(".", 1)))
    return {"name": name, **apply_overrides(schema, defaults, overrides, f"{group}.", f"{group}={name}")}


def _pop_section(overrides: dict[str, Any], section: str) -> dict[str, Any]:
    """Remove the overrides of `section`, and return them without its prefix."""
    keys = [key for key in overrides if key.startswith(f"{section}.")]
    return {key.partition(".")[2]: overrides.pop(key) for key in keys}


def _split_override(override: str) -> tuple[str, Any]:
    if not isinstance(override, str):
        raise ReasonerError(f'Each item of overrides must be a "key=value" string, got {reprlib.repr(override)}.')
    key, separator, text = override.partition("=")
    if not separator or not key:
        raise ReasonerError(f'"{override}" is not a setting. Write key=value, such as model=transe or data=facts.csv.')
    return key, parse_yaml_value(text) if key in _OPEN_SECTIONS else text
