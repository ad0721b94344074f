"""What a run logs to W&B, read from the files of an offline run."""

import json

import pandas as pd
import pytest
from wandb_records import parse_items, read_history, read_records

from reasoner import Reasoner, train
from reasoner.cli import main
from reasoner.tracking.workspace import COST_METRICS, CURVE_METRICS, RESULT_METRICS, build_workspace

LIVES_IN = "lives <b>in</b>"
CITIES = ["北京市", "<img src=x onerror=alert(2)>", "Lyon", "=1+1"]
FIRMS = ["A & B", 'Say "hi", Ltd', "Café Noël", "Silk House"]


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """People live in the city of their firm. The graph lacks that triple for the first eight."""
    triples = [(firm, "based in", city) for firm, city in zip(FIRMS, CITIES, strict=True)]
    triples += [(f"Person {index}", "works for", FIRMS[index % 4]) for index in range(80)]
    triples += [(f"Person {index}", LIVES_IN, CITIES[index % 4]) for index in range(8, 80)]
    directory = tmp_path_factory.mktemp("data")
    for split, rows in ("train", triples[:-30]), ("valid", triples[-30:-15]), ("test", triples[-15:]):
        pd.DataFrame(rows, columns=["head", "relation", "tail"]).to_csv(directory / f"{split}.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def model(data_directory, tmp_path_factory):
    settings = {"model__dim": 16, "model__epochs": 6, "model__hops": 2}
    settings |= {"logger": "wandb", "logger__predictions": 8, "logger__artifact": True}
    run_directory = tmp_path_factory.mktemp("runs") / "a <i>run"
    return Reasoner.load(train(data_directory, "attconvbilstm", out=run_directory, **settings).folder)


def read_summary(run_directory):
    updates = [parse_items(summary.update) for summary in read_records(run_directory, "summary")]
    return {key: value for update in read_history(run_directory) + updates for key, value in update.items()}


def read_tables(run_directory):
    summary, tables = read_summary(run_directory), {}
    for path in run_directory.glob("wandb/offline-run-*/files/**/*.table.json"):
        content = json.loads(path.read_bytes())
        key = next(key for key, value in summary.items() if str(value).endswith(path.name))
        tables[key.removesuffix(".path")] = pd.DataFrame(content["data"], columns=content["columns"])
    return tables


def test_the_config_curves_and_best_values_are_logged(model):
    assert parse_items(read_records(model.folder, "run")[0].config.update)["model"] == model.run.config["model"]
    columns = ["epoch", "train/loss", "valid/mrr"]
    curves = pd.read_csv(model.folder / "curves/metrics.csv")[columns]
    history = pd.DataFrame(read_history(model.folder))[columns].dropna(how="all")
    assert history.to_numpy() == pytest.approx(curves.to_numpy())
    assert {metric.name: metric.step_metric for metric in read_records(model.folder, "metric")}["valid/mrr"] == "epoch"
    summary = read_summary(model.folder)
    assert summary["best/valid/mrr"] == pytest.approx(curves["valid/mrr"].max())
    assert summary["test/entity/mrr"] == model.metrics["test"]["entity"]["mrr"]


def test_the_tables_match_the_metrics_and_explanations_of_the_run(model):
    tables = read_tables(model.folder)
    (row,) = tables["tables/by_relation"].to_dict("records")
    assert row == {"relation": LIVES_IN, **model.metrics["test"]["entity"]["by_relation"][LIVES_IN]}
    predictions, attention = tables["tables/predictions"], tables["tables/attention"]
    assert len(predictions) == 8
    for index, row in enumerate(predictions.to_dict("records")):
        (explanation,) = model.explain(row["head"], row["relation"], row["tail"], paths=5).to_dict("records")
        weights = [path["weight"] for path in explanation["paths"]]
        assert row["probability"] == pytest.approx(explanation["probability"], abs=1e-4)
        assert all(f"weight {weight:.2f}" in row["paths"] for weight in weights)
        attention_rows = attention[attention["prediction"] == index]
        assert attention_rows.groupby("path")["weight"].mean().tolist() == pytest.approx(weights, abs=1e-4)
    assert set(attention["step"]) == {1, 2}


def test_the_artifact_loads_as_a_run(model, tmp_path):
    (artifact,) = (artifact for artifact in read_records(model.folder, "artifact") if artifact.type == "model")
    for entry in artifact.manifest.contents:
        (tmp_path / entry.path).parent.mkdir(exist_ok=True)
        (tmp_path / entry.path).symlink_to(entry.local_path)
    assert not (tmp_path / "wandb").exists()
    assert Reasoner.load(tmp_path).metrics == model.metrics


def test_another_model_logs_the_same_keys_and_no_entity_name_without_predictions(model, data_directory, tmp_path):
    settings = {"model__dim": 8, "model__epochs": 2, "logger": "wandb", "logger__predictions": 0}
    run_directory = train(data_directory, "transe", out=tmp_path / "run", **settings).folder
    plotted_keys = {"epoch", "elapsed", *CURVE_METRICS.values(), *RESULT_METRICS.values(), *COST_METRICS.values()}
    assert plotted_keys <= read_summary(model.folder).keys() & read_summary(run_directory).keys()
    assert list(read_tables(run_directory)) == ["tables/by_relation"]
    assert "model" not in [artifact.type for artifact in read_records(run_directory, "artifact")]
    logged_bytes = b"".join(path.read_bytes() for path in (run_directory / "wandb").rglob("*") if path.is_file())
    assert b"Person " not in logged_bytes


def test_the_workspace_plots_the_keys_that_runs_log(model):
    spec = build_workspace("entity", "project")._to_model().spec.model_dump_json(by_alias=True)
    keys = [*read_tables(model.folder), *CURVE_METRICS.values(), *RESULT_METRICS.values()]
    assert [key for key in keys if f'"{key}"' not in spec] == []
    grouping = json.loads(spec)["section"]["runSets"][0]["grouping"]
    expected = ["data.value.source", "model.value.name", "model.value.text.enabled", "model.value.text.encoder"]
    assert [key["name"] for key in grouping] == expected


def test_saving_the_workspace_without_credentials_explains_how_to_log_in(monkeypatch, capsys):
    monkeypatch.setattr("reasoner.tracking.workspace.can_log_online", lambda: False)
    assert main(["workspace", "--entity", "entity"]) == 1
    assert "wandb login" in capsys.readouterr().err
