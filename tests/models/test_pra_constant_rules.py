"""PRA with `keep_anchored` above 0, whose constant rules are not among the mined ones."""

from pathlib import Path

import pytest
import torch
from scorer_training import train_scorer

from reasoner.graph.loading import load_dataset
from reasoner.runs.serialization import load_run

TRIPLES = [
    (f"person{index}", relation, f"{prefix}{index % count}")
    for index in range(60)
    for relation, prefix, count in [("works_for", "firm", 8), ("lives_in", "city", 4)]
]


@pytest.mark.parametrize("max_steps", [1, 3])
def test_constant_rule_has_a_learned_weight_and_does_not_use_that_of_a_mined_rule(max_steps):
    dataset = load_dataset(TRIPLES)
    settings = {"model.dim": 4, "model.epochs": 2, "model.paths.keep_anchored": 2, "model.paths.max_steps": max_steps}
    scorer = train_scorer(dataset, {"model": "pra", **settings}).requires_grad_(False)
    network, graph, triples = scorer.network, dataset.train_graph, dataset.get_triples("valid")
    network.rule_weights.fill_(1000)
    explanations = scorer.explain_triples(graph, triples)
    assert any(path.anchored for evidence in explanations for path in evidence.paths)
    for evidence in explanations:
        if any(not path.anchored for path in evidence.paths):
            assert sum(path.weight for path in evidence.paths if path.anchored) < 0.05
    network.rule_weights.zero_()
    scores_without_mined_rules = scorer.score_triples(graph, triples)
    network.constant_rule_weights.zero_()
    assert not torch.equal(scorer.score_triples(graph, triples), scores_without_mined_rules)


def test_format_1_weights_load_into_a_model_with_constant_rules():
    scorer = load_run(Path(__file__).parents[1] / "runs/format1/pra").scorer
    config = scorer.config.replace(paths=scorer.config.paths.replace(keep_anchored=2))
    extended = type(scorer)(scorer.sizes, config)
    extended.load_state_dict(scorer.state_dict())
    assert scorer.network.rule_weights.any()
    assert torch.equal(extended.network.rule_weights, scorer.network.rule_weights)
    assert not extended.network.constant_rule_weights.any()
