"""Every input of the reranker for a query with a masked edge, against the same query on the graph without that edge.

The six estimate features are the one exception. They mask the entity's own edges, but use the attribute frequencies
and discounts of the whole graph. tests/features/test_structural_features.py asserts those values exactly.
"""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import torch

from reasoner.config.models import ComplExConfig
from reasoner.features.base import CandidatePairs
from reasoner.features.embedding import EmbeddingSource
from reasoner.features.feature_set import select_features
from reasoner.features.structural import MAX_NEIGHBORS, StructuralSource
from reasoner.features.temporal import TemporalSource
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Triples
from reasoner.models.kge.complex import ComplEx
from reasoner.paths.masking import build_masked_queries
from reasoner.paths.mining import mine_rules
from reasoner.paths.sampler import PathSampler
from reasoner.reranking.batch_builder import RerankerBatchBuilder

RELATION_COUNT = 2
ESTIMATE_NAMES = {
    f"{end}_{name}"
    for end in ("source", "candidate")
    for name in ("sqrt_compatibility", "log_compatibility", "log_missing_count")
}
QUERY_TYPES = "entity", "relation"


def build_graph(array, entity_count, rng, is_dated=False):
    """Return a typed graph, and its triples. If `is_dated`, each has one interval."""
    triples = Triples.from_array(np.unique(array, axis=0))
    if is_dated:
        triples = triples.with_interval(np.sort(rng.integers(2000, 2010, size=(len(triples), 2))))
    return Graph.from_triples(triples, entity_count, RELATION_COUNT, rng.integers(2, size=entity_count)), triples


def create_builder(graph):
    """Return a builder that has all built-in feature sources, with a random embedding."""
    uses_time = graph.timeline is not None
    sizes = Sizes(graph.n_entities, RELATION_COUNT, graph.triple_count, np.array([[-1], [0]]), np.empty((0, 2)))
    model, generator = ComplEx(sizes, ComplExConfig(dim=8)).eval(), torch.Generator().manual_seed(0)
    for parameter in model.requires_grad_(False).parameters():
        parameter.normal_(generator=generator)
    embedding = EmbeddingSource(uses_time)
    embedding.set_model(model, np.ones(graph.n_entities, bool))
    return RerankerBatchBuilder(
        graph,
        graph.type_set_ids,
        mine_rules(graph, 3, 100, 100, 64, 0).trie,
        PathSampler(6, 2, 3, False, 0.0),
        select_features([embedding, StructuralSource(), TemporalSource()], None),
        entity_count=graph.n_entities,
        relation_count=RELATION_COUNT,
        max_entities=graph.n_entities,
        max_relations=RELATION_COUNT,
        uses_neighborhood=True,
        uses_time=uses_time,
        includes_pathless=True,
    )


def compute_inputs(builder, edge, query_type):
    """Return every input by name, for all candidates of the query of `edge`. It is masked if the graph contains it."""
    queries, width = build_masked_queries(builder.graph, edge), builder.graph.n_entities
    if query_type == "relation":
        queries, width = replace(queries, target=edge.target), RELATION_COUNT
    pairs = CandidatePairs.from_table(queries, np.arange(width)[None])
    batch = builder.build_batch([(builder.score_queries(queries), pairs)]).batch
    names = [name for source in builder.sources for name in source.feature_names]
    inputs = dict(zip(names, torch.hstack(batch.features).T, strict=True))
    inputs |= {f"paths.{name}": values for name, values in batch.paths._asdict().items()}
    neighborhood = batch.neighborhood
    bags = [slice(*bounds) for bounds in pairwise([*neighborhood.bag_offsets.tolist(), None])]
    for name in "attribute", "attribute_weight":  # by pair, since bags are shared differently under a mask
        inputs[name] = torch.cat([getattr(neighborhood, name)[bags[bag]] for bag in neighborhood.bag_index.flatten()])
    inputs["bag_size"] = torch.tensor([len(neighborhood.attribute[bag]) for bag in bags])[neighborhood.bag_index]
    inputs |= {"link_pair": neighborhood.link_pair, "link_relation": neighborhood.link_relation}
    return {name: values.numpy() for name, values in inputs.items()}


def find_differing_inputs(graph, triples, query_type):
    """Return the names of the inputs for which masking any of `triples` differs from removing it."""
    builder, differing = create_builder(graph), set()
    edges = triples.to_bidirectional_edges() if query_type == "entity" else triples.to_edges()
    for index in range(len(edges)):
        edge = edges[[index]]
        masked = compute_inputs(builder, edge, query_type)
        removed = compute_inputs(replace(builder, graph=graph.exclude_triples(edge.to_triples())), edge, query_type)
        differing |= {name for name in masked if not np.array_equal(masked[name], removed[name])}
    return differing


@pytest.mark.parametrize("query_type", QUERY_TYPES)
@pytest.mark.parametrize(("seed", "is_dated"), [(0, False), (1, False), (2, True)])
def test_masking_equals_removal_for_every_input_but_the_estimates(seed, is_dated, query_type):
    rng = np.random.default_rng(seed)
    array = np.vstack([rng.integers([9, RELATION_COUNT, 9], size=(20, 3)), [[0, 0, 0], [1, 0, 2], [2, 0, 1]]])
    assert find_differing_inputs(*build_graph(array, 9, rng, is_dated), query_type) == ESTIMATE_NAMES


@pytest.mark.parametrize("query_type", QUERY_TYPES)
def test_masking_equals_removal_for_the_estimates_too_if_no_graph_wide_statistic_changes(query_type):
    rng = np.random.default_rng(0)
    graph, triples = build_graph(np.argwhere(rng.random((9, RELATION_COUNT, 9)) < 0.45), 9, rng)
    # Attribute frequencies count the edge groups, and discounts count those of size 1 and 2.
    edges = triples.to_edges()
    group_size = np.minimum(*(graph.count_answers(each.to_queries()) for each in (edges, edges.reverse())))
    assert (group_size > 3).sum() >= 10
    assert find_differing_inputs(graph, triples[group_size > 3][:10], query_type) == set()


def test_masking_equals_removal_at_hubs_whose_edges_are_sampled():
    rng, entity_count = np.random.default_rng(0), 5 * MAX_NEIGHBORS
    hub_triples = [[hub, hub, leaf] for hub, leaf in product(range(2), range(entity_count))]
    array = np.vstack([hub_triples, rng.integers([entity_count, RELATION_COUNT, entity_count], size=(600, 3))])
    graph, triples = build_graph(array, entity_count, rng)
    assert find_differing_inputs(graph, triples[::150], "entity") <= ESTIMATE_NAMES
