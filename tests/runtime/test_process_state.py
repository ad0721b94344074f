"""The Python API leaves the caller's process-wide state unchanged."""

import os
import random
import signal
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
import torch

from reasoner import Reasoner, ReasonerError, evaluate, train
from reasoner.pipeline.tuning import tune

SAVED_RUN = Path(__file__).parents[1] / "runs/format1/early/run"
SETTINGS = {"model__dim": 8, "model__epochs": 1}


def get_process_state():
    return {
        "random": random.getstate(),
        "numpy": np.random.get_state()[1].tobytes(),
        "torch": torch.get_rng_state().numpy().tobytes(),
        "environment": {key: value for key, value in os.environ.items() if key.startswith(("PL_", "CUBLAS", "WANDB"))},
        "thread_count": torch.get_num_threads(),
        "flushes_denormals": sys.float_info.min / 2 == 0,
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "cudnn_benchmark": torch.backends.cudnn.benchmark,
        "grad_enabled": torch.is_grad_enabled(),
        "signal_handlers": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "optuna_verbosity": optuna.logging.get_verbosity(),
    }


def train_until_divergence(data):
    with pytest.raises(ReasonerError, match="diverged"):
        train(data, "complex", model__lr=1e30)


def run_search(data):
    Path("search.yaml").write_text("{sampler: grid, space: {model.lr: [0.1]}}")
    tune("search.yaml", {"data": data, "model": "complex", "model.dim": 8, "model.epochs": 1})


CALLS = {
    "train": lambda data: train(data, "complex", trainer__deterministic=True, **SETTINGS),
    "train_paths": lambda data: train(data, "attconvbilstm", test=False, protocols=["entity"], **SETTINGS),
    "failed_train": train_until_divergence,
    "tune": run_search,
    "evaluate": lambda data: evaluate(lambda graph, triples: np.zeros(len(triples)), data),
    "load": lambda data: Reasoner.load(SAVED_RUN),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_leaves_the_process_state_unchanged(name, ring_directory, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PL_GLOBAL_SEED", raising=False)
    request.addfinalizer(lambda: torch.set_flush_denormal(False))
    torch.set_flush_denormal(True)
    expected = get_process_state()
    CALLS[name](ring_directory)
    assert [key for key, value in get_process_state().items() if value != expected[key]] == []
