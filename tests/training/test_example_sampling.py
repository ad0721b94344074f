import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.training.example_sampling import compute_importance_weights, sample_by_weight


def test_triples_of_linked_pairs_are_rarely_sampled_when_no_validation_pair_is_linked():
    single = [[head, 0, head + 1000] for head in range(500)]
    linked = [[head, relation, head + 1000] for head in range(500, 750) for relation in (0, 1)]
    train = Triples.from_array(single + linked)
    valid = Triples.from_array([[head, head % 2, head + 1001] for head in range(700)])
    weight = compute_importance_weights(Graph.from_triples(train, 2000, 2), train, valid)
    sampled = sample_by_weight(weight, 1000, np.random.default_rng(0))
    assert (sampled < 500).sum() == 500
    assert (sampled >= 500).sum() < 60
