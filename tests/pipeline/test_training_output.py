"""What training writes to standard output, and how it reports a failed allocation."""

import numpy as np
import pytest
import torch

import reasoner
from reasoner.cli import main
from reasoner.errors import ReasonerError
from reasoner.pipeline import steps
from reasoner.pipeline.results import format_results_table
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import CONFIG_FILE, read_metrics


def test_the_library_writes_nothing_to_standard_output(ring_directory, tmp_path, capfd):
    reasoner.train(ring_directory, "complex", model__dim=8, model__epochs=1, out=tmp_path / "run")
    run_training({"resume": tmp_path / "run"})
    reasoner.evaluate(lambda graph, triples: np.zeros(len(triples)), ring_directory, protocols=["entity"])
    assert capfd.readouterr().out == ""


def test_the_command_prints_only_the_results_table(fast_overrides, tmp_path, capsys):
    assert main(["train", *fast_overrides, "test=false", f"out={tmp_path / 'run'}"]) == 0
    metrics = read_metrics(tmp_path / "run")
    output = capsys.readouterr().out
    assert output == format_results_table(metrics) + "\n"
    assert output.splitlines()[1].split()[:3] == ["valid", "entity", f"{metrics['valid']['entity']['mrr']:.4f}"]


@pytest.fixture
def train_with_error(fast_overrides, tmp_path, monkeypatch):
    def train(error):
        def raise_error(*arguments):
            raise error

        monkeypatch.setattr(steps, "fit_system", raise_error)
        run_training([*fast_overrides, f"out={tmp_path / 'run'}"])

    return train


@pytest.mark.parametrize("error_type", [MemoryError, torch.OutOfMemoryError])
def test_a_failed_allocation_is_one_line_and_keeps_the_run_resumable(train_with_error, tmp_path, error_type):
    with pytest.raises(ReasonerError, match=r"ran out of memory.*resume="):
        train_with_error(error_type())
    assert (tmp_path / "run" / CONFIG_FILE).exists()


def test_a_failed_cpu_allocation_in_torch_is_one_line(train_with_error):
    with pytest.raises(RuntimeError) as allocation:
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(ReasonerError, match=r"ran out of memory.*resume="):
        train_with_error(allocation.value)


def test_another_runtime_error_propagates_with_the_resume_instruction(train_with_error):
    with pytest.raises(RuntimeError, match=r"cannot allocate a handle\nTo continue, train with resume="):
        train_with_error(RuntimeError("cannot allocate a handle"))
