"""metrics.json and the results table say whether a model read text or numbers."""

from types import SimpleNamespace

import numpy as np
import pytest

from reasoner import evaluate
from reasoner.pipeline.results import format_results_table
from reasoner.runs.model_inputs import describe_inputs, detect_inputs


def build_scorer(source_names, encoder):
    sources = [SimpleNamespace(source=SimpleNamespace(name=name)) for name in source_names]
    return SimpleNamespace(sources=sources, config=SimpleNamespace(text=SimpleNamespace(encoder=encoder)))


@pytest.mark.parametrize(
    ("source_names", "encoder", "expected"),
    [
        (["embedding", "counts"], "unused/encoder", "structure"),
        (["counts", "text"], None, "structure + text"),
        (["numeric"], None, "structure + numbers"),
        (["text", "numeric"], "owner/encoder", "structure + text (owner/encoder) + numbers"),
    ],
)
def test_the_label_follows_the_feature_sources(source_names, encoder, expected):
    assert describe_inputs({"inputs": detect_inputs(build_scorer(source_names, encoder))}) == expected


def test_metrics_without_inputs_are_structure_only():
    assert describe_inputs({}) == "structure"


def test_the_results_table_labels_only_metrics_that_are_not_structure_only(ring_directory):
    metrics = evaluate(lambda graph, triples: np.zeros(len(triples)), ring_directory, protocols=["entity"])
    assert metrics["inputs"] == {"text": False, "text_encoder": None, "numbers": False}
    assert "inputs:" not in format_results_table(metrics)
    metrics["inputs"] = detect_inputs(build_scorer(["text"], None))
    assert "\ninputs: structure + text\n" in format_results_table(metrics)
