"""Runs AnyBURL's jar: 100 seconds of learning, the test queries, and its own evaluator."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reasoner.graph.dataset import Dataset
from reasoner.runtime.threads import get_thread_count

LEARNING_SECONDS = 100


@dataclass(frozen=True)
class AnyBURLResult:
    mrr: float
    learning_seconds: float
    prediction_seconds: float


def run_anyburl(jar: Path, dataset: Dataset, max_rule_length: int) -> AnyBURLResult:
    with tempfile.TemporaryDirectory() as directory:
        for split in "train", "valid", "test":
            np.savetxt(Path(directory, split), getattr(dataset, split), "e%d\tr%d\te%d")
        common_settings = {
            "PATH_TRAINING": "train",
            "PATH_VALID": "valid",
            "PATH_TEST": "test",
            "WORKER_THREADS": get_thread_count(),
        }

        def run_program(program: str, **settings: object) -> tuple[float, str]:
            """Return the seconds and the standard output of one of the jar's main classes."""
            lines = [f"{key} = {value}\n" for key, value in (common_settings | settings).items()]
            Path(directory, "settings").write_text("".join(lines))
            command = ["java", "-Xmx8g", "-cp", str(jar.resolve()), f"de.unima.ki.anyburl.{program}", "settings"]
            start_time = time.monotonic()
            # Learn exits with 1 even when it succeeds. If it wrote no rules, Apply fails.
            result = subprocess.run(command, cwd=directory, check=program != "Learn", stdout=subprocess.PIPE, text=True)
            return time.monotonic() - start_time, result.stdout

        learning_seconds, _ = run_program(
            "Learn", PATH_OUTPUT="rules", SNAPSHOTS_AT=LEARNING_SECONDS, MAX_LENGTH_CYCLIC=max_rule_length
        )
        prediction_seconds, _ = run_program(
            "Apply", PATH_RULES=f"rules-{LEARNING_SECONDS}", PATH_OUTPUT="predictions", TOP_K_OUTPUT=100
        )
        _, output = run_program("Eval", PATH_PREDICTIONS="predictions", TOP_K=100)
    return AnyBURLResult(float(output.split()[-1]), learning_seconds, prediction_seconds)
