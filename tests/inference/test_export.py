import pandas as pd
import pytest

from reasoner.evaluation.scorer import Rule


def test_export_writes_each_vector_under_its_name(model, tmp_path):
    model.export(tmp_path)
    for table_name, column, name in ("entities", "entity", "Lyon"), ("relations", "relation", "lives in"):
        table = pd.read_csv(tmp_path / f"{table_name}.tsv", sep="\t", index_col=column)
        expected = model.scorer.get_embeddings()[table_name][getattr(model.dataset, table_name).index(name)]
        assert table.loc[name].tolist() == pytest.approx(expected.tolist(), rel=1e-5)


def test_export_lists_the_rule_that_generated_the_data(model):
    rule = model.export()["rules"].set_index(["relation", "path"]).loc["lives in", "works in → based in"]
    assert rule["confidence"] == pytest.approx(rule["right"] / rule["cases"])
    assert rule["confidence"] > 0.4


def test_a_rule_with_high_support_and_confidence_precedes_those_with_only_one(model, monkeypatch):
    rules = [Rule(0, [2, 4, 5], 57, 57), Rule(0, [2], 900, 9000), Rule(0, [4], 2, 2), Rule(0, [2, 4], 814, 920)]
    monkeypatch.setattr(model.scorer, "get_rules", lambda: rules)
    assert model.export()["rules"]["right"].tolist() == [814, 900, 57, 2]
