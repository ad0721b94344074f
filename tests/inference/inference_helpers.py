"""Constants and assertions that the inference tests share."""

from pathlib import Path

import pytest

from reasoner.io.columns import ROLES

SAVED_RUNS = Path(__file__).parents[1] / "runs" / "format1"
SMALL_HYBRID = {
    "model__dim": 8,
    "model__filters": 4,
    "model__lstm": 4,
    "model__hidden": 16,
    "model__epochs": 2,
    "model__batches": 40,
    "model__rounds": 2,
    "model__embedding__dim": 8,
    "model__embedding__epochs": 5,
}


def list_triples(table):
    return list(table[ROLES].itertuples(index=False, name=None))


def assert_valid_paths(triple, paths, known_triples):
    """Assert that each path is a walk over `known_triples` from the head to the tail, which excludes `triple`."""
    for path in paths:
        entity = triple[0]
        for head, relation, tail in path["facts"]:
            assert (head, relation, tail) in known_triples
            assert (head, relation, tail) != triple
            assert entity in (head, tail)
            entity = tail if entity == head else head
        assert entity == triple[2]


def assert_consistent_probabilities(model):
    """Assert that `score`, `explain` and the three forms of `predict` agree with `complete`."""
    suggestions = model.complete(top=5)
    assert len(suggestions) == 5
    assert model.score(suggestions)["probability"].tolist() == pytest.approx(suggestions["probability"], abs=1e-4)
    for triple, expected in zip(list_triples(suggestions), suggestions["probability"], strict=True):
        tables = [model.explain(*triple)]
        tables += [model.predict(*triple[:index], None, *triple[index + 1 :], top=0) for index in range(3)]
        actual = [table["probability"][list_triples(table).index(triple)] for table in tables]
        assert actual == pytest.approx([expected] * 4, abs=1e-4)
