"""A run on two processes terminates with the correct error when either process fails."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import reasoner

TRAIN_SCRIPT = Path(reasoner.__file__).parents[1] / "train.py"
TIMEOUT_SECONDS = 240
FAULTY_MODEL = """
import os
from reasoner.config.models import ComplExConfig
from reasoner.models.kge.complex import ComplEx
from reasoner.models.kge.system import EmbeddingSystem

class FaultyModel(ComplEx):
    system_class = "faulty.FaultySystem"

    def __init__(self, sizes):
        super().__init__(sizes, ComplExConfig(dim=8, epochs=2, batch=30))

class FaultySystem(EmbeddingSystem):
    def on_train_batch_start(self, batch, batch_index):
        if batch_index == 1 and self.global_rank == {rank}:
            {statement}
"""


def run_two_processes(directory, overrides, **variables):
    """Return the exit status and the standard error of a run, whose workers must have exited too."""
    python_path = os.pathsep.join([str(directory), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, TRAIN_SCRIPT, *overrides, "trainer.devices=2", "test=false", "out=run"]
    environment = {**os.environ, "PYTHONPATH": python_path, **variables}
    with psutil.Popen(command, cwd=directory, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            stderr = process.communicate(timeout=TIMEOUT_SECONDS)[1]  # the workers inherit the pipe
        except subprocess.TimeoutExpired:
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(), process]:
                    member.kill()
            raise
    return process.returncode, stderr


def test_a_space_in_tmpdir_does_not_block_the_rendezvous(fast_overrides, tmp_path):
    (temporary_directory := tmp_path / "temporary files é").mkdir()
    status, stderr = run_two_processes(tmp_path, fast_overrides, TMPDIR=str(temporary_directory))
    assert status == 0, stderr


def test_a_worker_that_exits_during_startup_ends_the_run(fast_overrides, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nif os.environ.get('RANK') == '1':\n    os._exit(7)\n")
    status, stderr = run_two_processes(tmp_path, fast_overrides)
    assert status == 1
    assert "exit status 7" in stderr.splitlines()[-1]
    assert "Traceback" not in stderr


@pytest.mark.parametrize(
    ("rank", "statement", "expected", "unexpected"),
    [
        (1, "os._exit(1)", "Another process of this run has exited", "Traceback"),
        (0, "raise RuntimeError('no entity igloo')", "RuntimeError: no entity igloo", "Another process"),
    ],
)
def test_a_worker_exit_is_distinguished_from_a_local_error(
    ring_directory, tmp_path, rank, statement, expected, unexpected
):
    (tmp_path / "faulty.py").write_text(FAULTY_MODEL.format(rank=rank, statement=statement))
    status, stderr = run_two_processes(tmp_path, ["model=faulty.FaultyModel", f"data={ring_directory}"])
    assert status == 1
    assert expected in stderr
    assert unexpected not in stderr
