import pandas as pd

from benchmarks.synthetic import generate_graph


def test_the_graph_depends_only_on_the_seed():
    first, repeated, other = (generate_graph(5000, seed=seed, hub_degree=400)[0] for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, repeated)
    assert not first.equals(other)


def test_the_graph_has_the_requested_size_and_hub_and_follows_its_rules():
    triples, rules = generate_graph(20_000, seed=1, hub_degree=1500)
    assert len(triples.drop_duplicates()) == 20_000
    assert triples.query("relation == 'member of'")["tail"].tolist() == ["e0"] * 1500
    pairs = {name: set(zip(group["head"], group["tail"], strict=True)) for name, group in triples.groupby("relation")}
    (first, _), (second, _) = rules["rule0"]
    assert pairs["rule0"] <= {
        (head, tail) for head, via in pairs[first] for other, tail in pairs[second] if via == other
    }
