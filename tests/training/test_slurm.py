"""A run inside a SLURM job is the same as one outside it."""

import shutil
import signal

import pytest
from pytorch_lightning.utilities import rank_zero_only

from reasoner.pipeline.train import run_training
from reasoner.training.checkpoints import CHECKPOINT_SUFFIX
from reasoner.training.system import System


@pytest.fixture
def enter_slurm_job(monkeypatch, tmp_path):
    def set_environment(task_count=1, task_index=0):
        variables = {"NTASKS": task_count, "PROCID": task_index, "LOCALID": task_index, "NODEID": 0, "JOB_NAME": "job"}
        for name, value in variables.items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        monkeypatch.setattr(rank_zero_only, "rank", task_index)  # Lightning reads SLURM_PROCID on import

    monkeypatch.chdir(tmp_path)
    return set_environment


def test_an_unrelated_hpc_checkpoint_is_not_loaded(fast_overrides, tmp_path, monkeypatch, enter_slurm_job):
    def copy_checkpoint(system):
        shutil.copy(tmp_path / f"other/checkpoints/stage-0{CHECKPOINT_SUFFIX}", tmp_path / "hpc_ckpt_1.ckpt")

    expected = (run_training([*fast_overrides, "out=outside"]) / "weights.safetensors").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(System, "on_fit_end", copy_checkpoint)
        run_training([*fast_overrides, "seed=1", "out=other"])
    enter_slurm_job()
    assert (run_training([*fast_overrides, "out=inside"]) / "weights.safetensors").read_bytes() == expected


def test_each_task_of_a_job_is_an_independent_run_with_curves(fast_overrides, enter_slurm_job):
    enter_slurm_job(task_count=4, task_index=3)
    assert len((run_training([*fast_overrides, "out=run"]) / "curves/metrics.csv").read_text().splitlines()) == 1 + 4
    assert rank_zero_only.rank == 3


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="POSIX only")
def test_no_requeue_handler_is_installed(fast_overrides, monkeypatch, enter_slurm_job):
    expected, handlers = signal.getsignal(signal.SIGUSR1), set()
    monkeypatch.setattr(System, "on_train_start", lambda system: handlers.add(signal.getsignal(signal.SIGUSR1)))
    enter_slurm_job()
    run_training([*fast_overrides, "out=run"])
    assert handlers == {expected}
