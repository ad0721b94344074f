"""Converts command-line text and Python objects to the types that config.yaml can hold."""

import io
import os
from collections.abc import Iterator, Mapping, Set
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from reasoner.errors import ReasonerError


def parse_yaml_value(text: str) -> Any:
    """Return `text` parsed as YAML, or unchanged if it is not valid YAML."""
    try:
        parsed: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={text}"]))
    except OmegaConfBaseException, YAMLError:
        return text
    return parsed["value"]


def split_list(text: str) -> list[str]:
    """Return the items of "a,b" or "[a, b]" as strings. YAML would convert names such as `no` and `1e5`."""
    items = text.removeprefix("[").removesuffix("]").split(",")
    return [item.strip().strip("'\"") for item in items if item.strip()]


def convert_to_yaml_types(key: str, value: Any) -> Any:
    """Return paths, collections and NumPy values as plain YAML types. Reject any other object."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return {str(name): convert_to_yaml_types(key, item) for name, item in value.items()}
    if isinstance(value, list | tuple | range | Set | Iterator) and not isinstance(value, io.IOBase):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [convert_to_yaml_types(key, item) for item in items]
    if hasattr(type(value), "tolist"):
        return convert_to_yaml_types(key, value.tolist())
    if value is not None and type(value) not in (bool, int, float):
        raise ReasonerError(
            f"{key} cannot be of type {type(value).__name__}: a setting is a string, a path, a number, a boolean "
            "or a list of those."
        )
    return value


def iterate_leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of everything under `key` that is not itself a mapping."""
    if isinstance(value, Mapping) and key != "data.columns":  # its value may map roles to headers
        for name, child in value.items():
            yield from iterate_leaves(f"{key}.{name}" if key else str(name), child)
    else:
        yield key, value
