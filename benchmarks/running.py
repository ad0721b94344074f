"""Runs `train.py` in a subprocess, and formats results."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reasoner.runs.directory import read_metrics

ROOT = Path(__file__).resolve().parent.parent


@contextmanager
def train_in_subprocess(
    overrides: Sequence[str], output_directory: Path | None = None
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the run directory, which is temporary unless given, and its metrics with `seconds.command` added."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_directory, start_time = output_directory or Path(temporary_directory), time.monotonic()
        command = [sys.executable, str(ROOT / "train.py"), *overrides, f"out={run_directory}"]
        if exit_code := subprocess.run(command, stdout=sys.stderr).returncode:
            sys.exit(f"train.py {' '.join(overrides)} exited with code {exit_code}")
        metrics = read_metrics(run_directory)
        metrics["seconds"]["command"] = round(time.monotonic() - start_time, 1)
        yield run_directory, metrics


def measure_seconds(function: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    """Return the wall-clock time of one call."""
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start_time


def format_markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
