from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from inference_helpers import SAVED_RUNS, assert_valid_paths, list_triples

from reasoner import Reasoner
from reasoner.io.columns import ROLES


def test_every_path_is_a_walk_in_the_graph_that_excludes_the_explained_triple(model, known_triples):
    positives = [known_triples[index] for index in np.random.default_rng(0).integers(len(known_triples), size=40)]
    corrupted = [(*triple[:2], other[2]) for triple, other in pairwise(positives)]
    audit = model.audit(top=40)
    explained = [model.explain(*triple) for triple in positives + corrupted]
    table = pd.concat([model.complete(top=100, paths=0), audit, *explained])
    assert table["paths"].map(len).sum() > 200
    for triple, paths in zip(list_triples(table), table["paths"] + table["against"], strict=True):
        assert_valid_paths(triple, paths, set(known_triples))
    assert audit["rival_paths"].map(len).sum() > 0
    for row in audit.itertuples():
        assert_valid_paths((row.head, row.relation, row.rival), row.rival_paths, set(known_triples))


def test_paths_limits_the_result_to_the_group_of_the_largest_effect(model):
    all_paths, top_paths = (model.explain("Ada Moreau", "lives in", "Lyon", paths=k)["paths"][0] for k in (0, 1))
    groups = [path["group"] for path in all_paths if path["group"]]
    assert groups == sorted(groups)
    assert groups[-1] > 1
    assert max(all_paths, key=lambda path: path["effect"])["group"] == 1
    assert sum(path["weight"] for path in all_paths) == pytest.approx(1, abs=1e-4)
    assert top_paths == all_paths[:1]


def test_a_pattern_has_the_same_counts_in_every_explanation_and_in_the_export(model, known_triples):
    rules = model.export()["rules"]
    counts = {(rule.relation, rule.path): (rule.right, rule.cases) for rule in rules.itertuples()}
    table = pd.concat([model.score(known_triples[::3], explain=True, paths=0), model.complete(top=50, paths=0)])
    for relation, paths in zip(table["relation"], table["paths"], strict=True):
        for path in paths:
            key = relation, " → ".join(path["pattern"]), *path["fixed"]
            assert path["fixed"] or key in counts
            assert counts.setdefault(key, (path["right"], path["cases"])) == (path["right"], path["cases"])
    assert len(counts) > len(rules)


def test_a_disconnected_pair_gets_a_note_instead_of_paths(model):
    table = model.add_facts([("Island", "based in", "Atlantis")]).explain("Ada Moreau", "lives in", "Atlantis")
    assert table["paths"][0] == []
    assert "No path" in table["note"][0]


def test_an_embedding_model_gets_a_note_instead_of_paths():
    table = Reasoner.load(SAVED_RUNS / "complex").explain("person7", "lives_in", "city3")
    assert table["paths"][0] == []
    assert "embedding model" in table["note"][0]


def test_the_planted_rule_is_the_first_evidence_for_the_facts_that_it_made(markup_model, markup_graph):
    residences = [triple for triple in markup_graph.known if triple[1] == markup_graph.lives_in]
    table = markup_model.score(markup_graph.missing + residences, ROLES, explain=True)
    assert table["paths"].map(len).min() > 1  # those through colleagues compete with it
    assert np.mean([paths[0]["pattern"] == ["works for", "based in"] for paths in table["paths"]]) >= 0.95
