"""What a run directory contains, and that it is reproducible, relocatable and verified when it is opened."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from reasoner import Reasoner
from reasoner.cli import main
from reasoner.config.composition import compose_config
from reasoner.errors import ReasonerError
from reasoner.models import hybrid
from reasoner.pipeline.evaluate import evaluate_run
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import RUN_FORMAT, create_run_directory
from reasoner.runs.serialization import load_run, save_model

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train_run(fast_overrides):
    return lambda *overrides, **options: run_training([*fast_overrides, *overrides], **options)


def read_weights(run_directory):
    return (run_directory / "weights.safetensors").read_bytes()


def test_a_moved_run_reproduces_its_metrics_without_the_input_files(train_run, ring_directory, tmp_path):
    run_directory = train_run("out=a,b/é").rename(tmp_path / "moved")
    shutil.rmtree(ring_directory)
    saved, recomputed = json.loads((run_directory / "metrics.json").read_text()), evaluate_run(run_directory)
    assert (recomputed["valid"], recomputed["test"]) == (saved["valid"], saved["test"])
    assert set(saved["test"]) == {"entity", "relation", "classification", "popularity"}
    assert {"paths", "train", "test", "total"} <= set(saved["seconds"])
    assert {path.suffix for path in run_directory.rglob("*.*")} == {".json", ".yaml", ".safetensors", ".csv"}


def test_the_command_prints_results_to_standard_output_and_progress_to_standard_error(fast_overrides, capsys):
    assert main(["train", *fast_overrides, "out=run"]) == 0
    output = capsys.readouterr()
    (row,) = [line for line in output.out.splitlines() if line.startswith("test entity  ")]
    assert f"{load_run('run').metrics['test']['entity']['mrr']:.4f}" in row
    assert "Saved the run" in output.err
    assert "Saved" not in output.out


def test_a_run_never_overwrites_another(train_run, tmp_path):
    first, second = train_run(), train_run("seed=1")
    expected = read_weights(first)
    with pytest.raises(ReasonerError, match="overwrites nothing"):
        train_run("seed=2", f"out={first}")
    assert read_weights(first) == expected != read_weights(second)
    assert {path.name for path in tmp_path.iterdir()} == {"ring", "runs"}


def test_concurrent_runs_get_distinct_directories():
    def create_directory(config):
        with create_run_directory(config) as run_directory:
            return run_directory

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(create_directory, [compose_config()] * 16))) == 16


def test_an_output_directory_that_cannot_be_created_is_named(train_run):
    Path("file").touch()
    with pytest.raises(ReasonerError, match="Cannot create the run directory file/run: Not a directory"):
        train_run("out=file/run")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data=missing.csv", r"missing\.csv"),
        ("trainer.max_epoch=1", r'"trainer\.max_epoch".*Did you mean "max_epochs"'),
        ("model.lr=1e30", "diverged"),
    ],
)
def test_a_run_that_fails_on_its_input_leaves_no_directory(train_run, tmp_path, override, message):
    with pytest.raises(ReasonerError, match=message):
        train_run(override, "out=parent/run")
    assert not (tmp_path / "parent").exists()


def test_weights_and_validation_metrics_do_not_depend_on_the_test_split(train_run, ring_directory):
    first = train_run()
    (ring_directory / "test.txt").write_text("p1\tplus1\tnew\nother\tnew relation\tp2\n")
    second = train_run()
    assert read_weights(first) == read_weights(second)
    assert load_run(first).metrics["valid"] == load_run(second).metrics["valid"]


def test_the_recorded_step_counts_reproduce_a_run_with_a_budget(train_run):
    run = load_run(train_run("budget=0.000001"))
    step_limits = [f"steps.{stage}={count}" for stage, count in run.config["steps"].items()]
    assert list(run.metrics["steps"].values()) == [1]
    assert read_weights(run.directory) == read_weights(train_run("budget=1000", *step_limits))
    assert read_weights(run.directory) != read_weights(train_run("budget=1000"))


def test_a_run_with_test_false_is_neither_tested_nor_calibrated(train_run):
    run = load_run(train_run("test=false", "protocols=relation"))
    assert (list(run.metrics["valid"]), run.metrics["test"]) == (["relation"], {})
    assert not (run.directory / "calibration.json").exists()


def test_in_memory_triples_train_without_held_out_splits(train_run):
    triples = [(f"a{index}", "likes", f"b{index % 3}") for index in range(9)]
    for data in (triples, pd.DataFrame(triples, columns=["head", "relation", "tail"])):
        run = load_run(train_run("data.valid=0", "data.test=0", data=data))
        assert (len(run.dataset.train), run.metrics["test"]) == (9, {})


def test_weights_and_non_contiguous_mined_arrays_round_trip(train_run):
    run = load_run(train_run())
    rules = np.arange(6).reshape(2, 3).T
    run.scorer.mined["rules/steps"] = rules
    save_model(run.directory, run.config, run.scorer)
    loaded = load_run(run.directory).scorer
    assert np.array_equal(loaded.mined["rules/steps"], rules)
    assert torch.equal(loaded.entities, run.scorer.entities)


def test_a_hybrid_keeps_its_saved_dimension_when_the_default_changes(ring_directory, monkeypatch):
    overrides = ["model.dim=8", "model.rounds=1", "model.embedding.epochs=2", "model.epochs=1"]
    overrides.append(f"data={ring_directory}")
    saved = Reasoner.load(run_training(overrides))
    monkeypatch.setattr(hybrid, "MAX_EMBEDDING_SIZE", 0)
    retrained = load_run(run_training([*overrides, "test=false"]))
    assert retrained.scorer.embedding_source.model.dim == 64 < saved.scorer.embedding_source.model.dim
    pd.testing.assert_frame_equal(Reasoner.load(saved.folder).predict("p1", "plus2"), saved.predict("p1", "plus2"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", json.dumps({"format": RUN_FORMAT + 1}), f"newer run format {RUN_FORMAT + 1}"),
        ("weights.safetensors", "truncated", "checksum of weights"),
        ("model.json", "{}", r"checksum of model\.json"),
        ("config.yaml", "", "damaged"),
        ("config.yaml", "model: {name: some_package.Model}", "name that class"),
    ],
)
def test_a_run_that_cannot_be_opened_reports_the_cause(train_run, name, content, message):
    run_directory = train_run("test=false")
    (run_directory / name).write_text(content)
    with pytest.raises(ReasonerError, match=message):
        load_run(run_directory)


def test_one_flipped_bit_in_the_weights_is_detected(train_run):
    path = train_run("test=false") / "weights.safetensors"
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(ReasonerError, match=r"checksum of weights\.safetensors"):
        load_run(path.parent)


def test_opening_a_run_imports_no_training_dependency(train_run):
    code = "import sys; from reasoner.runs.serialization import load_run; load_run(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, train_run().resolve()], text=True, cwd=ROOT).split()
    assert "torch" in modules
    assert not {"pytorch_lightning", "wandb", "sklearn", "pandas"} & set(modules)


def test_the_stage_benchmark_prints_a_row_for_each_run(ring_directory):
    options = ["--models", "complex", "--data", ring_directory, "--set", "model.epochs=1", "model.dim=8"]
    output = subprocess.check_output([sys.executable, "-m", "benchmarks.stages", *options], text=True, cwd=ROOT)
    header, _, row = output.splitlines()
    assert "| train s |" in header
    assert row.startswith(f"| complex | {ring_directory} |")


def test_a_reranker_reports_the_validation_mrr_that_selected_its_weights(train_run):
    run_directory = train_run("model=attconvbilstm", "model.shortlist.entities=30", "protocols=entity", "test=false")
    best_mrr = pd.read_csv(run_directory / "curves/metrics.csv")["valid/mrr"].max()
    assert best_mrr == pytest.approx(load_run(run_directory).metrics["valid"]["entity"]["mrr"], abs=1e-4)
