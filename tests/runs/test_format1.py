"""Run directories saved by the release 836d995 open, and give the outputs and metrics that they gave then."""

import json
from pathlib import Path

import pytest
import yaml
from custom_model import BiasedDiagonal
from released_runs import RUN_SETTINGS, compute_outputs

from reasoner import Reasoner
from reasoner.pipeline.evaluate import evaluate_run

FORMAT_1 = Path(__file__).with_name("format1")


def flatten_json(value, prefix=""):
    if not isinstance(value, dict | list):
        return {prefix: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, child in children for key, leaf in flatten_json(child, f"{prefix}/{name}").items()}


def drop_notes(flat):
    return {key: value for key, value in flat.items() if not key.endswith("/note")}


def restore_format_1_explanation(model, outputs):
    """Return `outputs` with the two paths of highest attention weight, and without the keys that format 1 lacks."""
    (row,) = outputs["explain"]
    (paths,) = model.explain(row["head"], row["relation"], row["tail"])["paths"]
    paths = sorted(paths, key=lambda path: -path["weight"])[:2]
    row["paths"] = [{key: value for key, value in path.items() if key not in ("effect", "group")} for path in paths]
    del row["against"], row["observations"]
    return outputs


@pytest.mark.parametrize("name", RUN_SETTINGS)
def test_a_format_1_run_gives_its_saved_scores_probabilities_and_paths(name):
    expected = flatten_json(json.loads((FORMAT_1 / f"{name}.json").read_bytes()))
    model = Reasoner.load(FORMAT_1 / name)
    actual = flatten_json(restore_format_1_explanation(model, compute_outputs(model)))
    assert drop_notes(actual) == pytest.approx(drop_notes(expected), abs=3e-4)


@pytest.mark.parametrize("name", RUN_SETTINGS)
def test_a_format_1_run_gives_its_saved_metrics(name):
    saved, recomputed = json.loads((FORMAT_1 / name / "metrics.json").read_bytes()), evaluate_run(FORMAT_1 / name)
    for split in "valid", "test":
        assert flatten_json(recomputed[split]) == pytest.approx(flatten_json(saved[split]), abs=1e-4)


@pytest.mark.parametrize("name", ["complex", "hybrid"])
def test_a_run_opens_with_a_setting_that_the_schema_now_rejects(name, tmp_path):
    config_path = (FORMAT_1 / name).copy(tmp_path / name) / "config.yaml"
    config = yaml.safe_load(config_path.read_bytes())
    config["model"]["lr_decay"] = 1.5
    config_path.write_text(yaml.safe_dump(config))
    assert compute_outputs(Reasoner.load(tmp_path / name)) == compute_outputs(Reasoner.load(FORMAT_1 / name))


def test_a_format_1_run_of_a_custom_model_gives_its_saved_outputs():
    expected = flatten_json(json.loads((FORMAT_1 / "custom.json").read_bytes()))
    model = Reasoner.load(FORMAT_1 / "custom", model_class=BiasedDiagonal)
    actual = flatten_json(restore_format_1_explanation(model, compute_outputs(model)))
    assert drop_notes(actual) == pytest.approx(drop_notes(expected), abs=3e-4)
