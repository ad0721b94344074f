"""A custom model trains by its import path, and `--model-class` opens its run."""

import asyncio
import json
import sys

import httpx
import pytest
import uvicorn

from reasoner import Reasoner
from reasoner.cli import main
from reasoner.cli.loading import select_model_class

MODEL_CLASS = "cli_plugin.Diagonal"
MODULE_SOURCE = """
import torch
import torch.nn.functional as F

from reasoner.graph.csr import as_steps, both_ways
from reasoner.models.base import Model, Stage


class Diagonal(Model):
    def __init__(self, sizes, dim=8):
        super().__init__(sizes)
        self.entities = torch.nn.Parameter(torch.randn(sizes.entities, dim))
        self.relations = torch.nn.Parameter(torch.randn(2 * sizes.relations, dim))

    def score_entities(self, graph, queries):
        queries = self.tensor(queries)
        return (self.entities[queries[:, 0]] * self.relations[queries[:, 1]]) @ self.entities.T

    def score_facts(self, graph, facts):
        return self.score_entities(graph, as_steps(facts))[range(len(facts)), facts[:, 2]]

    def stages(self, data, budget):
        yield Stage("diagonal", self, data.shuffled(data.train, 64, both_ways), data.valid_edges(), 2)

    def training_step(self, edges):
        return F.cross_entropy(self.score_entities(None, edges), self.tensor(edges[:, 2]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.02)
"""
QUERY_OPTIONS = ["--head", "p0", "--relation", "plus1", "--top", "3"]


@pytest.fixture
def custom_run(ring_directory, tmp_path, monkeypatch):
    """The name of a custom model's run. It and the model's module are in the working directory."""
    (tmp_path / "cli_plugin.py").write_text(MODULE_SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert main(["train", f"model={MODEL_CLASS}", f"data={ring_directory}", "out=custom"]) == 0
    del sys.modules["cli_plugin"]
    yield "custom"
    sys.modules.pop("cli_plugin", None)


def test_a_custom_run_names_the_option_and_imports_nothing_without_it(custom_run, capsys):
    for arguments in ["predict", *QUERY_OPTIONS], ["evaluate"], ["report", "--out=report.html"], ["serve", "--port=0"]:
        assert main([*arguments, custom_run]) == 1
        assert f"--model-class {MODEL_CLASS}" in capsys.readouterr().err
    assert "cli_plugin" not in sys.modules


def test_predict_evaluate_and_serve_use_the_custom_model(custom_run, capsys, monkeypatch):
    def run_command(*arguments):
        capsys.readouterr()
        assert main([*arguments, custom_run, "--model-class", MODEL_CLASS]) == 0
        return capsys.readouterr().out

    predictions = json.loads(run_command("predict", *QUERY_OPTIONS, "--format", "json"))
    model = Reasoner.load(custom_run, model_class=MODEL_CLASS)
    assert len(predictions) == 3
    assert predictions == model.predict("p0", "plus1", top=3).to_dict("records")

    metrics = json.loads(run_command("evaluate", "--format", "json"))
    assert metrics["test"]["entity"]["mrr"] == pytest.approx(model.metrics["test"]["entity"]["mrr"])

    apps = []
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, sockets: apps.append(server.config.app))
    assert run_command("serve", "--port", "0").startswith("http://127.0.0.1:")
    client = httpx.AsyncClient(transport=httpx.ASGITransport(apps[0]), base_url="http://127.0.0.1")
    rows = asyncio.run(client.get("/api/predict", params={"head": "p0", "relation": "plus1", "top": 3})).json()["rows"]
    assert [{column: row[column] for column in predictions[0]} for row in rows] == predictions


def test_a_report_compares_a_custom_run_with_a_built_in_one(custom_run, fast_overrides, tmp_path):
    assert main(["train", *fast_overrides, "out=built-in"]) == 0
    assert main(["report", custom_run, "built-in", "--model-class", MODEL_CLASS, "--top=2", "--out=report.html"]) == 0
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f'<td class="number">{name}</td>' in html for name in (MODEL_CLASS, "complex"))
    assert html.count('<article class="evidence">') == 4
    assert select_model_class(tmp_path / custom_run, ["other.First", MODEL_CLASS]) == MODEL_CLASS
    assert select_model_class(tmp_path / custom_run, ["other.First", "other.Second"]) is None
