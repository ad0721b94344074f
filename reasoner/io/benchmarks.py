"""The registry of named data sets, and the download of their files."""

import csv
import hashlib
import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

lazy import pooch

from reasoner.errors import ReasonerError
from reasoner.resources import DATA_DIRECTORY

MANIFEST_PATH = DATA_DIRECTORY / "manifest.tsv"


@dataclass(frozen=True)
class Benchmark:
    """One entry of `data/benchmarks.toml`, which documents the fields."""

    bundled: bool = False
    directory: str | None = None
    file: str = ""
    types: str | None = None
    type_pattern: str | None = None
    tasks: dict[str, str] | None = None
    regions: list[str] | None = None
    inductive: str | None = None
    labels: str | None = None
    description_separator: str | None = None
    descriptions: str | None = None
    relation_labels: str | None = None
    numbers: str | None = None
    date_pattern: str | None = None
    false_triples: dict[str, str] = field(default_factory=dict)

    @property
    def attribute_files(self) -> set[str]:
        return {file for file in (self.labels, self.descriptions, self.numbers) if file}


def load_benchmark_registry() -> dict[str, Benchmark]:
    """Return the benchmarks by name."""
    table = tomllib.loads((DATA_DIRECTORY / "benchmarks.toml").read_text(encoding="utf-8"))
    return {name: Benchmark(**entry) for name, entry in table.items()}


def fetch_benchmark(name: str) -> Path:
    """Return the directory of `name` under REASONER_DATA or the user's cache, with each file downloaded and verified.

    The attribute files of another benchmark that shares the directory are not required.
    """
    registry = load_benchmark_registry()
    benchmark = registry.get(name, Benchmark())
    directory = benchmark.directory or name
    optional = {file for other in registry.values() if other.directory == directory for file in other.attribute_files}
    skipped = {f"{directory}/{file}" for file in optional - benchmark.attribute_files}
    root = Path(os.environ.get("REASONER_DATA") or pooch.os_cache("reasoner")).expanduser()
    with MANIFEST_PATH.open(encoding="utf-8", newline="") as manifest:
        entries = [row for row in csv.DictReader(manifest, delimiter="\t") if row["file"] not in skipped]
    for entry in (entry for entry in entries if entry["file"].startswith(f"{directory}/")):
        path, url, sha256 = root / entry["file"], entry["url"], entry["sha256"]
        if not path.is_file():
            _download_file(url, sha256, path)
        elif hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
            raise ReasonerError(f"{path}: not the published file (its checksum differs). Replace it with {url}")
    return root / directory


def _download_file(url: str, sha256: str, path: Path) -> None:
    remedy = f"Put that file at {path}, or set REASONER_DATA to a directory that contains the benchmarks."
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent)
    except OSError as error:  # includes the exceptions of requests
        raise ReasonerError(f"Could not download {url} ({type(error).__name__}). {remedy}") from error
    except ValueError as error:
        raise ReasonerError(f"Could not download {url} (its checksum differs). {remedy}") from error
