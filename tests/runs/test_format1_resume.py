"""Unfinished run directories of format 1 resume, or fail with an error that names the cause."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from released_runs import write_inputs
from test_format1 import FORMAT_1

from reasoner import Reasoner, ReasonerError
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import RUN_FORMAT
from reasoner.runs.serialization import load_run

RESTART_MESSAGE = "checkpoints are of an older format, so training restarts"


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy_config_only():
    """Create the directory of a run that was interrupted before it saved its data set."""
    Path("run/checkpoints").mkdir(parents=True)
    shutil.copy(FORMAT_1 / "unfinished/config.yaml", "run")


def assert_released_model(run_directory, run_format=RUN_FORMAT):
    """The weights and scores are those of the release. The probabilities are fitted when a run finishes."""
    expected, actual = load_run(FORMAT_1 / "hybrid-target"), Reasoner.load(run_directory).run
    graph, queries = expected.dataset.full_graph, expected.dataset.get_triples("valid").to_edges().to_queries()
    torch.testing.assert_close(actual.scorer.state_dict(), expected.scorer.state_dict(), atol=3e-4, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(
            *(run.scorer.score_targets(graph, queries) for run in (actual, expected)), atol=3e-4, rtol=0
        )
    assert json.loads((run_directory / "run.json").read_bytes())["format"] == run_format
    assert not (run_directory / "checkpoints").exists()


def test_a_run_with_format_1_checkpoints_restarts_training_on_its_saved_data(capsys):
    shutil.copytree(FORMAT_1 / "unfinished", "run")
    with pytest.raises(ReasonerError, match=r"has not finished.*resume=run"):
        Reasoner.load("run")
    run_directory = run_training(["resume=run"])
    assert RESTART_MESSAGE in capsys.readouterr().err
    assert_released_model(run_directory)
    curves, released_curves = (
        pd.read_csv(each / "curves/metrics.csv") for each in (run_directory, FORMAT_1 / "hybrid-target")
    )
    assert (len(curves), set(curves)) == (len(released_curves), set(released_curves))


def test_a_format_1_run_without_saved_data_reads_its_input_files_again(capsys):
    copy_config_only()
    with pytest.raises(ReasonerError, match=r"facts\.csv"):
        run_training(["resume=run"])
    write_inputs()
    assert_released_model(run_training(["resume=run"]))
    assert RESTART_MESSAGE not in capsys.readouterr().err


def test_a_format_1_run_interrupted_after_training_keeps_its_weights():
    shutil.copytree(
        FORMAT_1 / "hybrid-target", "run", ignore=shutil.ignore_patterns("calibration.json", "metrics.json")
    )
    run_directory = run_training(["resume=run"])
    assert_released_model(run_directory, run_format=1)
    for name in "weights.safetensors", "curves/metrics.csv":
        assert (run_directory / name).read_bytes() == (FORMAT_1 / "hybrid-target" / name).read_bytes()


def test_resuming_a_finished_format_1_run_changes_no_file_and_no_prediction():
    def read_files(directory):
        return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}

    shutil.copytree(FORMAT_1 / "early/run", "run")
    assert read_files(run_training(["resume=run"])) == read_files(FORMAT_1 / "early/run")
    expected = pd.DataFrame(json.loads((FORMAT_1 / "early/answers.json").read_bytes()))
    actual = Reasoner.load("run").predict(head=expected["head"][0], relation=expected["relation"][0], top=len(expected))
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, atol=1e-3)
