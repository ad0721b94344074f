"""A run that is interrupted, killed or out of disk space resumes to the result of an uninterrupted run."""

import errno
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from reasoner.errors import ReasonerError
from reasoner.models.kge.system import EmbeddingSystem
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import lock_run_directory, read_metrics
from reasoner.runs.serialization import load_run
from reasoner.training import callbacks

TRAIN_SCRIPT = Path(__file__).parents[2] / "train.py"
MODEL_OVERRIDES = {
    "hybrid": ["model.rounds=2", "model.embedding.epochs=2", "model.epochs=2"],
    "conve": ["model.epochs=3"],
    "ptranse": ["model.epochs=3"],
    "minerva": ["model.epochs=2", "model.batches=2"],
}
INITIAL_WRITE_COUNT = 3  # the config, and the two files of the data set
MODEL_WRITE_COUNT = 5  # the config, the resolved settings, the weights, the mined arrays and the manifest
# Runs the script in its first argument, and waits for a signal in the middle of the third epoch.
PAUSING_SCRIPT = """
import runpy, signal, sys, time
from reasoner.models.kge.system import EmbeddingSystem
from reasoner.training import callbacks

def pause_in_third_epoch(system, batch, index):
    if (system.current_epoch, index) == (2, 1):
        print("paused", flush=True)
        time.sleep(120)

callbacks.CHECKPOINT_SECONDS, EmbeddingSystem.on_train_batch_start = 0, pause_in_third_epoch
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it, as do its children
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(autouse=True)
def checkpoint_every_epoch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(callbacks, "CHECKPOINT_SECONDS", 0)


def read_results(run_directory):
    """Return the outputs of a run that do not depend on the clock."""
    metrics, curves = read_metrics(run_directory), pd.read_csv(run_directory / "curves/metrics.csv")
    files = [(run_directory / name).read_bytes() for name in ("weights.safetensors", "calibration.json")]
    return metrics["valid"], metrics["test"], files, curves.filter(regex="^(?!.*elapsed)").to_csv()


def patch_write_to_raise(monkeypatch, write_index, error):
    """Make the atomic write with the 0-based `write_index` raise `error` before it replaces its file."""
    write_indices, fsync = itertools.count(), os.fsync

    def flush_or_raise(descriptor):
        if next(write_indices) == write_index:
            raise error
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", flush_or_raise)


@pytest.mark.parametrize("model", MODEL_OVERRIDES)
def test_a_repeatedly_interrupted_run_equals_an_uninterrupted_one(model, ring_directory, monkeypatch):
    overrides = [f"model={model}", "model.dim=16", *MODEL_OVERRIDES[model], f"data={ring_directory}"]
    expected, arguments, interruption_count = read_results(run_training(overrides)), [*overrides, "out=run"], 0
    # Each invocation completes this many writes. The last ones save the model, the calibration and the metrics.
    for write_count in [1, 3, *[1] * 9, MODEL_WRITE_COUNT, 1, None]:
        with monkeypatch.context() as patch:
            patch_write_to_raise(patch, write_count, KeyboardInterrupt)
            try:
                run_training(arguments)
            except KeyboardInterrupt:
                arguments, interruption_count = ["resume=run"], interruption_count + 1
    assert interruption_count > 10
    assert read_results(Path("run")) == expected
    assert not Path("run/checkpoints").exists()


def test_a_resumed_run_repeats_no_finished_epoch_and_needs_no_input_file(fast_overrides, ring_directory, monkeypatch):
    batches = []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch_write_to_raise(patch, INITIAL_WRITE_COUNT + 2, KeyboardInterrupt)  # after two of the four epochs
        run_training([*fast_overrides, "out=run"])
    ring_directory.rename("elsewhere")
    monkeypatch.setattr(EmbeddingSystem, "on_train_batch_start", lambda system, batch, index: batches.append(index))
    run_training([*fast_overrides, "resume=run"])
    assert batches == [0, 1, 2] * 2


def test_a_run_on_two_processes_resumes_to_the_same_results(ring_directory, monkeypatch, capsys):
    overrides = ["model=conve", "model.dim=16", "model.epochs=4", f"data={ring_directory}", "trainer.devices=2"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch_write_to_raise(patch, INITIAL_WRITE_COUNT + 2, KeyboardInterrupt)
        run_training([*overrides, "out=run"])
    assert read_results(run_training(["resume=run"])) == read_results(run_training(overrides))
    assert "resumed after epoch 2" in capsys.readouterr().err


def test_a_resumed_run_with_a_budget_keeps_its_step_counts(ring_directory, monkeypatch):
    overrides = ["model=convkb", "model.dim=8", "model.guide.epochs=2", "model.epochs=2", f"data={ring_directory}"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch_write_to_raise(patch, 7, KeyboardInterrupt)
        run_training([*overrides, "budget=1000", "steps.guide=7", "out=run"])
    assert read_metrics(run_training(["resume=run"]))["steps"] == {"guide": 7, "embeddings": 12}


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["SIGKILL", "SIGINT"])
def test_a_killed_process_resumes(fast_overrides, signal_number):
    command = [sys.executable, "-c", PAUSING_SCRIPT, TRAIN_SCRIPT, *fast_overrides, "out=run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal_number)
        stderr = process.communicate()[1]
    assert list(Path("run").glob("checkpoints/stage-*")), stderr
    assert process.returncode == (130 if signal_number == signal.SIGINT else -signal_number), stderr
    assert ("resume=run" in stderr, "Traceback" in stderr) == (signal_number == signal.SIGINT, False)
    with pytest.raises(ReasonerError, match="resume=run"):
        load_run("run")
    assert read_results(run_training(["resume=run"])) == read_results(run_training(fast_overrides))


def test_a_full_disk_is_reported_and_the_run_resumes(fast_overrides, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ReasonerError, match=r"stage-0.*No space left.*resume=run"):
        patch_write_to_raise(patch, INITIAL_WRITE_COUNT + 2, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
        run_training([*fast_overrides, "out=run"])
    assert read_results(run_training(["resume=run"])) == read_results(run_training(fast_overrides))


def test_a_damaged_checkpoint_is_named_and_the_run_resumes_without_it(fast_overrides, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch_write_to_raise(patch, INITIAL_WRITE_COUNT + 2, KeyboardInterrupt)
        run_training([*fast_overrides, "out=run"])
    (checkpoint,) = Path("run/checkpoints").glob("stage-*")
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    with pytest.raises(ReasonerError, match=rf"{checkpoint.name} is damaged.*Delete that file"):
        run_training(["resume=run"])
    checkpoint.unlink()
    assert read_results(run_training(["resume=run"])) == read_results(run_training(fast_overrides))


def test_resume_rejects_changed_settings_and_a_locked_run_and_keeps_a_finished_one(fast_overrides):
    expected = read_metrics(run_training([*fast_overrides, "out=run"]))
    with pytest.raises(ReasonerError, match=r"started with model\.dim=8"):
        run_training(["resume=run", "model.dim=16"])
    with pytest.raises(ReasonerError, match=r"^resume=nowhere: "):
        run_training(["resume=nowhere"])
    with lock_run_directory(Path("run")), pytest.raises(ReasonerError, match="still in progress"):
        run_training(["resume=run"])
    assert read_metrics(run_training(["resume=run"])) == expected
