"""Data-parallel training in several processes, with gloo on the loopback interface."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from reasoner.config.composition import iterate_leaves
from reasoner.pipeline.evaluate import evaluate_run
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import read_metrics

TRAIN_SCRIPT = Path(__file__).parents[2] / "train.py"


def assert_metrics_match_single_process_evaluation(run_directory):
    saved, recomputed = read_metrics(run_directory), evaluate_run(run_directory)
    for split in "valid", "test":
        assert dict(iterate_leaves("", saved[split])) == pytest.approx(dict(iterate_leaves("", recomputed[split])))
    assert saved["test"]["entity"]["queries"] == 2 * 15


def test_two_devices_give_the_metrics_of_one_process_with_the_same_weights(ring_directory, tmp_path):
    overrides = [
        "model=hybrid",
        "model.rounds=1",
        "model.embedding.epochs=2",
        "model.epochs=8",
        f"data={ring_directory}",
    ]
    run_directory = run_training([*overrides, "trainer.devices=2", f"out={tmp_path / 'run'}"])
    assert_metrics_match_single_process_evaluation(run_directory)
    assert read_metrics(run_directory)["test"]["entity"]["mrr"] > 0.6  # a random ranking has 0.13
    assert "RANK" not in os.environ


def test_two_torchrun_nodes_train_one_run_and_only_rank_zero_writes(ring_directory, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    overrides = ["model=conve", "model.dim=16", "model.epochs=3", f"data={ring_directory}", "out=run"]
    nodes = []
    for rank in 0, 1:
        (tmp_path / str(rank)).mkdir()
        command = [*torchrun, f"--master-port={port}", f"--node-rank={rank}", TRAIN_SCRIPT, *overrides]
        environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        nodes.append(subprocess.Popen(command, cwd=tmp_path / str(rank), env=environment, **pipes))
    try:
        outputs = [node.communicate(timeout=300) for node in nodes]
    finally:
        for node in nodes:
            node.terminate()
    assert [node.returncode for node in nodes] == [0, 0], outputs
    assert ("test entity" in outputs[0][0], outputs[1][0], list((tmp_path / "1").iterdir())) == (True, "", [])
    assert_metrics_match_single_process_evaluation(tmp_path / "0/run")
    best_mrr = pd.read_csv(tmp_path / "0/run/curves/metrics.csv")["valid/mrr"].max()
    assert best_mrr == pytest.approx(read_metrics(tmp_path / "0/run")["valid"]["entity"]["mrr"], abs=1e-5)
