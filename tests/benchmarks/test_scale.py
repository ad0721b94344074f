from benchmarks.scale import count_recovered_rules
from benchmarks.synthetic import generate_graph
from reasoner import train


def test_planted_rules_are_recovered_and_those_of_another_seed_are_not(tmp_path):
    (triples, rules), (_, other_rules) = generate_graph(10_000), generate_graph(10_000, seed=1)
    settings = {"model__examples": 50, "model__epochs": 1, "model__paths__max_steps": 3, "model__paths__rules": 30}
    model = train(triples, "attconvbilstm", out=tmp_path / "run", data__valid=0.005, protocols=["relation"], **settings)
    assert count_recovered_rules(model, rules) >= 18
    assert count_recovered_rules(model, other_rules) == 0
