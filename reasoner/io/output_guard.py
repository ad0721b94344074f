"""The overwrite guard: an output file replaces only an unmodified earlier output that is not an input.

An earlier output is recognized by the SHA-256 of the last write to its path. That is stored in the user's state
directory, so that output files need no marker and run directories may be read-only.
"""

import hashlib
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from platformdirs import user_state_path

from reasoner.errors import ReasonerError
from reasoner.io.graph_writers import GRAPH_SUFFIXES
from reasoner.io.rdf_files import find_rdf_files, is_rdf_file
from reasoner.io.writers import READABLE_SUFFIXES, WRITABLE_SUFFIXES, check_suffix, encode_table
from reasoner.runtime.files import PRIVATE_MODE, write_bytes

logger = logging.getLogger(__name__)

FACT_SUFFIXES = (*WRITABLE_SUFFIXES, *GRAPH_SUFFIXES)

_DATASET_FILE = re.compile(r"(?i)(train(ing)?|valid(ation)?|val|dev|test(ing)?|entity|relation)(2id)?(\..*)?")


def check_writable(path: Path) -> None:
    """Raise unless `path`, or its target if it is a symlink, can be created or atomically replaced."""
    directory = next(parent for parent in path.resolve().parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK):
        raise ReasonerError(f"{path}: cannot write in {directory}. Choose another directory.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ReasonerError(f"{path} is read-only. Choose another name, or make it writable.")


def check_output(path: Path, inputs: Iterable[Path], suffixes: tuple[str, ...] = WRITABLE_SUFFIXES) -> None:
    """Raise unless `path` is new, empty or an unmodified earlier output, and is none of `inputs`."""
    check_suffix(path, suffixes)
    _check_replaceable(path, inputs)


def check_completion_files(out: Path | None, merged: Path | None, fill: Path | None, inputs: list[Path]) -> None:
    """Raise unless the suggestions, the merged graph and the filled sheet that are requested can be written."""
    if fill:
        _check_absent(fill)
    resolved_paths = set()
    for path, suffixes in (out, FACT_SUFFIXES), (merged, READABLE_SUFFIXES), (fill, READABLE_SUFFIXES):
        if path:
            check_output(path, inputs, suffixes)
            if path.resolve() in resolved_paths:
                raise ReasonerError(f"{path} is the path of two outputs. Use a different name for each.")
            resolved_paths.add(path.resolve())


def write_output(content: pd.DataFrame | bytes, path: Path, inputs: Iterable[Path]) -> None:
    """Write a table or bytes, and record the digest. The guard runs again: `path` may have changed during a search."""
    encoded = content if isinstance(content, bytes) else encode_table(content, path)
    _check_replaceable(path, inputs)
    write_bytes(encoded, path)
    try:
        write_bytes(hashlib.sha256(encoded).digest(), _get_digest_path(path), mode=PRIVATE_MODE)
    except OSError as error:
        logger.warning(
            f"Cannot record {path} as an output ({error}), so no later command will replace it. Set XDG_STATE_HOME."
        )


def write_filled_sheet(content: pd.DataFrame | bytes, path: Path, mode: int | None = None) -> None:
    """Write a table or bytes to a new file with `mode`. No digest is recorded, so no later output replaces it."""
    encoded = content if isinstance(content, bytes) else encode_table(content, path)
    _check_absent(path)
    write_bytes(encoded, path, mode=mode)


def _check_absent(path: Path) -> None:
    if path.exists():
        raise ReasonerError(f"{path} exists, and a filled sheet replaces no file. Choose another name, or remove it.")


def _check_replaceable(path: Path, inputs: Iterable[Path]) -> None:
    inputs, directory = list(inputs), path.resolve().parent
    if is_rdf_file(path) and any(each.resolve() == directory and find_rdf_files(each) for each in inputs):
        raise ReasonerError(
            f"{path} is in an input directory, whose RDF files are all read as facts. Choose another directory."
        )
    if path.exists():
        if any(_matches_input(path, input_path) for input_path in inputs):
            raise ReasonerError(f"{path} is an input, and is never changed. Choose another name.")
        if not path.is_file() or (path.stat().st_size and not _matches_recorded_digest(path)):
            raise ReasonerError(
                f"{path} exists and is not an earlier output, or was modified since it was written. "
                "Choose another name, or remove it."
            )
    check_writable(path)


def _matches_input(path: Path, input_path: Path) -> bool:
    """Return whether `path` is `input_path`, or a file that is read from the dataset directory `input_path`."""
    members = input_path.iterdir() if input_path.is_dir() else []
    files = [input_path, *(member for member in members if _DATASET_FILE.fullmatch(member.name))]
    if any(file.exists() and path.samefile(file) for file in files):
        return True
    if input_path.is_absolute():
        return False
    # A format-1 run saved its paths relative to an unknown working directory, so only trailing parts are comparable.
    parts = tuple(part for part in Path(os.path.normpath(input_path)).parts if part != os.pardir)
    suffixes = [parts, (*parts, path.name)] if _DATASET_FILE.fullmatch(path.name) else [parts]
    return any(
        full.parts[-len(suffix) :] == suffix for full in (path.absolute(), path.resolve()) for suffix in suffixes
    )


def _matches_recorded_digest(path: Path) -> bool:
    try:
        recorded_digest = _get_digest_path(path).read_bytes()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest() == recorded_digest
    except OSError:
        return False


def _get_digest_path(path: Path) -> Path:
    """One file per output path, so that concurrent commands need no lock."""
    return user_state_path("reasoner") / "outputs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
