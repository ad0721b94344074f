"""The input of a protocol: held-out triples, the graph to reason over, and the filter."""

from dataclasses import dataclass

import numpy as np

from reasoner.graph.attributes import EntityAttributes
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset, EntityTypes
from reasoner.graph.triples import Triples


@dataclass(frozen=True, eq=False)
class Split:
    triples: Triples  # held out
    graph: Graph  # what the scorer receives; its entities and relations are the candidates
    filter_graph: Graph  # the triples that never count as wrong answers
    relation_names: list[str]
    first_entity: int = 0  # entities with lower ids are not candidates
    types: EntityTypes | None = None  # if set, only entities of a compatible type are candidates

    def get_candidate_mask(self, directed_relation: int) -> np.ndarray:
        """Return (entity_count,): whether each entity is a candidate. Only `graph` decides the compatible types."""
        is_candidate = np.arange(self.graph.n_entities) >= self.first_entity
        if self.types is None:
            return is_candidate
        groups = self.graph.edge_groups
        known_answers = groups.source[groups.directed_relation == directed_relation ^ 1]
        return is_candidate & self.types.compute_compatibility_mask(self.graph, known_answers)


def build_validation_split(dataset: Dataset, max_triples: int, seed: int) -> Split:
    """Return at most `max_triples` validation triples. Nothing in the result depends on the test split."""
    known = dataset.get_triples("train", "valid")
    counts = int(max(known.head.max(), known.tail.max())) + 1, int(known.relation.max()) + 1
    graph = Graph.from_triples(
        dataset.get_triples("train"), *counts, dataset.types.type_set_ids[: counts[0]], dataset.entity_attributes
    )
    sample = dataset.get_triples("valid")[np.random.default_rng(seed).permutation(len(dataset.valid))[:max_triples]]
    return Split(sample, graph, Graph.from_triples(known, *counts), dataset.relations, types=_get_type_filter(dataset))


def build_test_split(dataset: Dataset) -> Split:
    """Return the test triples. For an inductive data set, those are its valid and test files, on its own graph."""
    inductive, types = dataset.inductive, _get_type_filter(dataset)
    if inductive is None:
        return Split(dataset.get_triples("test"), dataset.train_graph, dataset.full_graph, dataset.relations, 0, types)
    # As with added triples, new entities are numbered after the trained ones, so no model confuses the two.
    offset = dataset.trained_entity_count
    type_set_ids = np.concatenate([np.zeros(offset, np.int32), inductive.types.type_set_ids])
    attributes = EntityAttributes(
        dataset.entities[:offset] + inductive.entities,
        dataset.labels.entities | inductive.labels.entities,
        dataset.attributes.merge(inductive.attributes),
    )

    def get_shifted(*splits: str) -> Triples:
        triples = inductive.get_triples(*splits)
        return Triples(triples.head + offset, triples.relation, triples.tail + offset)

    graph, filter_graph = (
        Graph.from_triples(get_shifted(*splits), len(type_set_ids), len(inductive.relations), type_set_ids, attributes)
        for splits in (["train"], ["train", "valid", "test"])
    )
    return Split(get_shifted("valid", "test"), graph, filter_graph, inductive.relations, offset, types)


def _get_type_filter(dataset: Dataset) -> EntityTypes | None:
    return dataset.types if dataset.targets and dataset.types.names else None
