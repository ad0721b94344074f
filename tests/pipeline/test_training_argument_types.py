"""An argument of the wrong type gets a one-line ReasonerError that names the parameter."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reasoner import ReasonerError, evaluate, train
from reasoner.pipeline.tuning import tune

FRAME = pd.DataFrame({"entity": ["p1", "p2"], "type": ["point", "point"]})


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def score_zero(graph, triples):
    return np.zeros(len(triples))


def assert_rejected(parameter, function, arguments):
    with pytest.raises(ReasonerError, match=rf"\b{parameter.replace('__', '.')}\b") as raised:
        function(**arguments)
    assert "\n" not in str(raised.value)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        *(("out", value) for value in (io.StringIO(), 5, False, {}, ["run"], b"run", "a\0b")),
        *(("data", value) for value in (5, b"kinship", io.StringIO("a,b,c"), object())),
        *(("model", value) for value in (3, 1.5, dict, ["complex"])),
        *(("data__types", value) for value in (FRAME, 5, [("p1", "point")])),
        ("data__nodes", FRAME),
        ("data__columns", 5),
        ("data__columns", [["head"]]),
        ("data__separator", 5),
        ("data__exclude", FRAME),
        ("target", object()),
        ("target", [["plus1"]]),
        ("resume", FRAME),
        ("logger", FRAME),
        ("experiment", FRAME),
        ("seed", FRAME),
        ("seed", {}),
        ("protocols", FRAME),
        ("model__rounds", "many"),
        ("model__paths__walks", 1.5),
    ],
)
def test_train_rejects_a_wrong_type(ring_directory, parameter, value):
    assert_rejected(parameter, train, {"data": ring_directory, "model__epochs": 1, parameter: value})


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("scorer", 5), ("scorer", dict), ("scorer", lambda triples: 0), ("data", 5), ("out", io.StringIO())],
)
def test_evaluate_rejects_a_wrong_type(ring_directory, parameter, value):
    assert_rejected(parameter, evaluate, {"scorer": score_zero, "data": ring_directory, parameter: value})


@pytest.mark.parametrize(
    ("parameter", "arguments"),
    [
        ("search", {"search": {"space": {}}}),
        ("overrides", {"overrides": None}),
        ("overrides", {"overrides": "data=umls"}),
        ("overrides", {"overrides": [5]}),
        ("out", {"overrides": {"out": io.StringIO()}}),
        ("data", {"overrides": {"data": FRAME}}),
        ("trials", {"trials": FRAME}),
    ],
)
def test_tune_rejects_a_wrong_type(parameter, arguments):
    assert_rejected(parameter, tune, {"search": "paper"} | arguments)


def test_evaluate_accepts_double_underscores_and_a_set_of_names(ring_directory):
    metrics = evaluate(score_zero, ring_directory, protocols=("entity",), data__exclude={"plus1", "plus2"})
    assert set(metrics["test"]["entity"]["by_relation"]) == {"plus3", "plus5"}


def test_train_rejects_a_dict_of_columns_that_has_no_triples():
    assert_rejected("expected 3 columns", train, {"data": {"head": ["a"]}})
