"""Observations, from the feature sources to each output format."""

import json
from pathlib import Path

import pytest
import torch

from reasoner import Reasoner
from reasoner.cli.options import OutputFormat
from reasoner.cli.printing import print_table
from reasoner.evaluation.scorer import Observation
from reasoner.features.base import FeatureSource
from reasoner.features.feature_set import SelectedSource
from reasoner.inference.explanations import format_reason
from reasoner.report.rendering import render_template

SAVED_RUN = Path(__file__).parents[1] / "runs" / "format1" / "hybrid"
PARTS = {"paths": 1.0, "numeric": 0.5, "text": 2.0, "misleading": -1.0}
MARKUP = "<b>{0}\x1b</b>"


class StubSource(FeatureSource):
    feature_names = ()

    def __init__(self, name):
        self.name = name

    def compute_features(self, scores, pairs):
        return torch.zeros(len(pairs), 0)

    def describe_pairs(self, scores, pairs):
        return [[Observation(self.name, (f"{self.name} {MARKUP} of ", tail))] for tail in pairs.answer.tolist()]


@pytest.fixture
def model():
    model = Reasoner.load(SAVED_RUN)
    model.scorer.sources += [SelectedSource(StubSource(name), ()) for name in PARTS if name != "paths"]
    model.scorer.attribute_scores = lambda batch: {
        name: torch.full((len(batch.directed_relation),), part) for name, part in PARTS.items()
    }
    return model


def test_observations_follow_their_parts_and_omit_a_source_that_lowers_the_score(model):
    table = model.predict("person7", "lives_in", top=3, explain=True)
    assert table["observations"].tolist() == [
        [{"source": name, "text": f"{name} {MARKUP} of {tail}"} for name in ("text", "numeric")]
        for tail in table["tail"]
    ]


def test_a_fact_with_observations_and_no_path_is_supported(model):
    (row,) = (
        model.add_facts([("Island", "based_in", "Atlantis")])
        .explain("person7", "lives_in", "Atlantis")
        .to_dict("records")
    )
    assert (row["paths"], row["note"]) == ([], "")
    assert format_reason(row) == f"text {MARKUP} of Atlantis | numeric {MARKUP} of Atlantis"


def test_each_format_shows_observations_as_text_around_the_paths(model, capsys):
    def print_explanation(output_format):
        print_table(model.explain("person7", "lives_in", "city3"), output_format)
        return capsys.readouterr().out

    assert json.loads(print_explanation(OutputFormat.json))[0]["observations"][0]["text"] == f"text {MARKUP} of city3"
    assert f"\ttext {MARKUP} of city3 | numeric {MARKUP} of city3\t" in print_explanation(OutputFormat.tsv)
    text = print_explanation(OutputFormat.table)
    assert text.index("Text: text <b>") < text.index("Path 1: effect") < text.index("Numeric: numeric <b>")
    assert "\x1b" not in text
    (row,) = model.explain("person7", "lives_in", "city3").to_dict("records")
    html = render_template("evidence.html", row=row, labels=model.dataset.labels, max_drawn_paths=3)
    assert html.index("text &lt;b&gt;") < html.index("<svg") < html.index("numeric &lt;b&gt;")
