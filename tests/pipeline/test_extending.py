import re
import shlex
from pathlib import Path

import pytest

from reasoner.errors import ReasonerError
from reasoner.evaluation.popularity import PopularityScorer
from reasoner.pipeline.evaluate import evaluate
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import read_metrics
from reasoner.runs.serialization import load_run

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
FUNCTION, MODEL, LOADING, *_ = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(ARGUMENTS,) = re.findall(r"^python train\.py (.*)", PAGE, re.MULTILINE)


@pytest.fixture
def custom_module(write_module):
    write_module("my_models", MODEL)


def test_the_documented_function_ranks_tails_as_popularity_does():
    namespace = {}
    exec(FUNCTION, namespace)
    popularity = evaluate(PopularityScorer(), "kinship", protocols=["entity"])["test"]["entity"]
    assert namespace["metrics"]["test"]["entity"]["by_side"]["tail"] == popularity["by_side"]["tail"]


def test_the_documented_model_learns_and_loads_only_with_its_class(custom_module):
    run_directory = run_training(shlex.split(ARGUMENTS))
    metrics = read_metrics(run_directory)["test"]
    assert metrics["entity"]["mrr"] > 3 * metrics["popularity"]["entity"]["mrr"]
    with pytest.raises(ReasonerError, match="name that class"):
        load_run(run_directory)
    namespace = {}
    exec(LOADING, namespace)
    assert len(namespace["model"].predict(head="person1", relation="term0", top=3)) == 3


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=my_models.Diagnal"], 'Did you mean "Diagonal"'),
        (["model=my_modles.Diagonal"], "cannot import my_modles"),
        (["model=my_models.Diagonal", "model.epoch=1"], 'Did you mean "model.epochs"'),
        (["model=my_models.Diagonal", "model.dim=wide"], "model.dim must be an integer"),
    ],
)
def test_a_misspelt_custom_model_is_rejected(custom_module, overrides, message):
    with pytest.raises(ReasonerError, match=message):
        run_training(overrides)


def test_a_function_that_returns_too_few_scores_is_rejected(ring_directory):
    with pytest.raises(ReasonerError, match="must return"):
        evaluate(lambda graph, triples: [0.0], ring_directory)
