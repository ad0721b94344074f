"""A range is sampled in its setting's type, and a truncated journal resumes."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from reasoner import ReasonerError
from reasoner.pipeline import tuning

CUSTOM_MODEL = """
from reasoner.models.base import Model

class Custom(Model):
    def __init__(self, sizes, scale: float = 1, mix: float | None = None, layers: int | None = None): ...
"""
GRID = {"sampler": "grid", "space": {"model.lr": [0.1, 0.2, 0.3]}, "settings": {"model": "complex"}}


@pytest.fixture
def trials(tmp_path, monkeypatch):
    """The overrides of each trial. Training is replaced by a stub whose metric is the learning rate."""
    calls = []

    def record_trial(overrides):
        calls.append(overrides)
        overrides["out"].mkdir()
        (overrides["out"] / "run.json").touch()
        metrics = {"valid": {"entity": {"mrr": overrides.get("model.lr", 0.5)}}}
        (overrides["out"] / "metrics.json").write_text(json.dumps(metrics))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tuning, "run_training", record_trial)
    return calls


def run_search(content, output_directory="out", **options):
    Path("search.yaml").write_text(yaml.safe_dump(content))
    return tuning.tune("search.yaml", [f"out={output_directory}"], **options)


@pytest.mark.parametrize(
    ("model", "key", "low", "high", "expected"),
    [
        ("transe", "model.lr_decay", 0, 1, float),
        ("complex", "model.penalty", 0, 1, float),
        ("ptranse", "model.reward", 0, 1, float),
        ("hybrid", "model.embedding.relation_weight", 0, 1, float),
        ("complex", "trainer.gradient_clip_val", 0, 1, float),
        ("complex", "model.dim", 8.0, 64.0, int),
        ("hybrid", "model.paths.walks", 1e2, 1e3, int),
        ("tuned_models.Custom", "model.scale", 0, 1, float),
        ("tuned_models.Custom", "model.mix", 0, 1, float),
        ("tuned_models.Custom", "model.layers", 1, 9, int),
    ],
)
def test_a_range_is_sampled_in_the_type_of_its_setting(trials, monkeypatch, model, key, low, high, expected):
    Path("tuned_models.py").write_text(CUSTOM_MODEL)
    monkeypatch.setattr(sys, "path", list(sys.path))
    run_search({"space": {key: {"low": low, "high": high}}, "settings": {"model": model}}, trials=5)
    values = [trial[key] for trial in trials]
    assert {type(value) for value in values} == {expected}
    assert len(set(values)) > 2
    assert all(low <= value <= high for value in values)


def test_a_journal_truncated_in_any_record_resumes_and_covers_the_grid(trials):
    run_search(GRID)
    records = Path("out/study.log").read_bytes().splitlines(keepends=True)
    for index, record in enumerate(records):
        for length in 5, len(record) - 1:
            directory = Path(f"truncated-{index}-{length}")
            directory.mkdir()
            (directory / "study.log").write_bytes(b"".join(records[:index]) + record[:length])
            completed = [json.loads(line)["values"][0] for line in records[:index] if b'"values":[' in line]
            del trials[:]
            assert run_search(GRID, directory).figure == 0.3
            assert sorted(completed + [trial["model.lr"] for trial in trials]) == [0.1, 0.2, 0.3]


def test_an_unrelated_file_with_the_name_of_the_journal_is_unchanged(trials):
    Path("out").mkdir()
    Path("out/study.log").write_text("my notes")
    with pytest.raises(ReasonerError, match="not the journal"):
        run_search(GRID)
    assert Path("out/study.log").read_text() == "my notes"
