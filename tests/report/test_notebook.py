"""A run and an explanation display themselves in a notebook, and names stay text."""

import shutil
from pathlib import Path

import pytest

from reasoner import Reasoner

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def model(tmp_path):
    return Reasoner.load(shutil.copytree(Path(__file__).parents[1] / "runs/format1/hybrid", tmp_path / "run"))


def test_a_run_shows_its_size_metrics_and_relations(model):
    model.add_facts([("a", MARKUP, "b")], columns="hrt")
    html = model._repr_html_()
    assert f"{model.graph.triple_count} facts" in html
    assert f"test MRR <b>{model.metrics['test']['entity']['mrr']:.3f}" in html
    assert "&lt;img" in html and "<img" not in html


def test_a_drawing_has_escaped_names_and_no_global_style(model):
    ((head, relation, _),) = model.vocabulary.decode_triples(model.graph.triples[:1])
    model.add_facts([(head, relation, MARKUP)], columns="hrt")
    html = model.draw(head, relation, MARKUP)._repr_html_()
    assert "<svg" in html and "&lt;img" in html
    assert not any(text in html for text in ("<img", "<script", ":root", "body {"))
    assert "&amp;" not in html.partition("</style>")[0]  # an escaped nesting selector loses the colors
