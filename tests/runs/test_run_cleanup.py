"""Cleanup removes only the run's own files, and never a trained model."""

from pathlib import Path

import pytest
import yaml

from reasoner import Reasoner, ReasonerError
from reasoner.pipeline import steps
from reasoner.pipeline.train import run_training
from reasoner.pipeline.tuning import tune

USER_FILES = ["notes.txt", "sheet.csv", "mine/model.safetensors", "checkpoints/best.safetensors", "curves/plot.png"]


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def add_user_files_during_training(monkeypatch, run_directory):
    fit_system = steps.fit_system

    def write_files_and_fit(*arguments, **options):
        for name in USER_FILES:
            (run_directory / name).parent.mkdir(exist_ok=True)
            (run_directory / name).write_text("user content")
        return fit_system(*arguments, **options)

    monkeypatch.setattr(steps, "fit_system", write_files_and_fit)


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()}


def test_a_failed_run_removes_only_its_own_files(fast_overrides, monkeypatch):
    add_user_files_during_training(monkeypatch, Path("run"))
    with pytest.raises(ReasonerError, match="diverged"):
        run_training([*fast_overrides, "model.lr=1e30", "out=run"])
    assert list_files(Path("run")) == set(USER_FILES)


def test_a_failed_run_removes_its_copy_of_a_record_sheet():
    Path("staff.csv").write_text("id,team,city\n" + "".join(f"p{i},t{i % 3},c{i % 4}\n" for i in range(40)))
    with pytest.raises(ReasonerError, match="diverged"):
        run_training(["model=complex", "data=staff.csv", "data.key=id", "model.lr=1e30", "out=run"])
    assert not Path("run").exists()


def test_a_finished_run_removes_only_its_own_checkpoints(fast_overrides, monkeypatch):
    add_user_files_during_training(monkeypatch, Path("run"))
    run_training([*fast_overrides, "out=run"])
    assert list_files(Path("run/checkpoints")) == {"best.safetensors"}


def test_a_tuning_trial_drops_only_its_own_arrays(fast_overrides, monkeypatch):
    add_user_files_during_training(monkeypatch, Path("search/trial-0"))
    Path("search.yaml").write_text(yaml.safe_dump({"sampler": "grid", "space": {"model.lr": [0.1]}}))
    tune("search.yaml", [*fast_overrides, "out=search"])
    remaining = list_files(Path("search/trial-0"))
    assert remaining == {*USER_FILES, "config.yaml", "model.json", "names.json", "metrics.json", "curves/metrics.csv"}


def test_an_error_after_training_keeps_a_resumable_run(fast_overrides, monkeypatch):
    def raise_error(*arguments):
        raise ReasonerError("Calibration failed.")

    with monkeypatch.context() as patch, pytest.raises(ReasonerError, match="Calibration failed") as raised:
        patch.setattr(steps, "fit_calibration", raise_error)
        run_training([*fast_overrides, "out=run"])
    weights = Path("run/weights.safetensors").read_bytes()
    assert "resume=run" in str(raised.value)
    assert Reasoner.load(run_training(["resume=run"])).metrics["test"]
    assert Path("run/weights.safetensors").read_bytes() == weights
