"""The input paths of a config: absolute in config.yaml, and as given in reports and uploads."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from reasoner.errors import ReasonerError
from reasoner.io.benchmarks import load_benchmark_registry

GIVEN_PATHS = "given_paths"  # config section: the original text of each `data` key that was made absolute
INFERRED_SCHEMA = "auto"  # a `data.schema` that is not a path


def get_input_paths(config: Mapping[str, Any], in_memory: bool = False) -> dict[str, str]:
    """Return the `data` values that name a file or a directory, by key. An item of a list has the key KEY.INDEX."""
    data = config["data"]
    keys = ["types", "nodes", "relations"]
    if data.get("schema") != INFERRED_SCHEMA:
        keys.append("schema")
    if not in_memory and str(data["source"]) not in load_benchmark_registry():
        keys.append("source")
    paths: dict[str, str] = {}
    for key in keys:
        if isinstance(value := data.get(key), list):
            paths |= {f"{key}.{index}": path for index, path in enumerate(value)}
        elif value is not None:
            paths[key] = value
    return paths


def get_source_paths(config: Mapping[str, Any]) -> list[Path]:
    """Return `data.source`, or each of its items, as a path."""
    source = config["data"]["source"]
    return [Path(item) for item in source] if isinstance(source, list) else [Path(source)]


def resolve_input_paths(config: Mapping[str, Any], in_memory: bool = False) -> dict[str, Any]:
    """Return the config with absolute input paths, and the replaced values under `given_paths`."""
    relative = {key: path for key, path in get_input_paths(config, in_memory).items() if not Path(path).is_absolute()}
    # Path.expanduser raises on an unknown user.
    absolute = {key: os.path.realpath(os.path.expanduser(path)) for key, path in relative.items()}  # noqa: PTH111
    return {**config, "data": _replace_paths(config["data"], absolute), **({GIVEN_PATHS: relative} if relative else {})}


def restore_given_paths(config: Mapping[str, Any]) -> dict[str, Any]:
    """Invert `resolve_input_paths`, so that a report or an upload shows no directory that the user did not type."""
    restored = {key: value for key, value in config.items() if key != GIVEN_PATHS}
    return restored | {"data": _replace_paths(config["data"], config.get(GIVEN_PATHS, {}))}


def restrict_access(directory: Path, input_paths: list[Path]) -> None:
    """Remove the directory's group and other permissions where that class of users cannot read every input."""
    status = directory.stat()
    mode = stat.S_IMODE(status.st_mode)
    for input_path in input_paths:
        with suppress(OSError):  # the reader reports a missing or unreadable input
            for path, group_bit, other_bit in _list_required_permissions(input_path):
                input_status = path.stat()
                is_public = input_status.st_mode & group_bit and input_status.st_mode & other_bit
                is_shared_with_group = input_status.st_mode & group_bit and input_status.st_gid == status.st_gid
                if not is_public:
                    mode &= ~(stat.S_IRWXO if is_shared_with_group else stat.S_IRWXG | stat.S_IRWXO)
    if mode != stat.S_IMODE(status.st_mode):
        try:
            directory.chmod(mode)
        except OSError as error:
            raise ReasonerError(
                f"Cannot restrict {directory} to mode {mode:o}, as its inputs require: {error.strerror}. "
                "Choose an out= that you own."
            ) from error


def _replace_paths(data: Mapping[str, Any], paths: Mapping[str, str]) -> dict[str, Any]:
    """Return the `data` section with `paths`, whose keys are those of `get_input_paths`."""
    return {
        key: [paths.get(f"{key}.{index}", item) for index, item in enumerate(value)]
        if isinstance(value, list)
        else paths.get(key, value)
        for key, value in data.items()
    }


def _list_required_permissions(input_path: Path) -> Iterator[tuple[Path, int, int]]:
    """Yield each path that reading `input_path` traverses or opens, with the group and other bits that it needs."""
    files = [path for path in input_path.iterdir() if path.is_file()] if input_path.is_dir() else [input_path]
    for file in map(Path.resolve, files):
        yield file, stat.S_IRGRP, stat.S_IROTH
        for parent in file.parents:
            yield parent, stat.S_IXGRP, stat.S_IXOTH
