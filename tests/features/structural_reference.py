"""A brute-force implementation of the structural features, on Python sets, with no sampling."""

from collections import Counter
from math import log, log1p, sqrt
from statistics import fmean

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples

ENTITY_COUNT, RELATION_COUNT = 10, 3


def build_random_graph(seed, triple_count):
    """Return a typed graph that has a self-loop, a pair with three links, and an entity without edges."""
    rng = np.random.default_rng(seed)
    triples = rng.integers([ENTITY_COUNT - 1, RELATION_COUNT, ENTITY_COUNT - 1], size=(triple_count, 3)).tolist()
    triples += [[0, 0, 0], [1, 0, 2], [2, 0, 1], [1, 1, 2]]
    type_set_ids = rng.integers(3, size=ENTITY_COUNT)
    return Graph.from_triples(Triples.from_array(triples), ENTITY_COUNT, RELATION_COUNT, type_set_ids)


class ReferenceGraph:
    def __init__(self, graph):
        self.entities, self.type_set_ids = range(graph.n_entities), graph.type_set_ids.tolist()
        self.edges = {entity: set() for entity in self.entities}  # pairs of a directed relation and a target
        for head, relation, tail in graph.triples.to_array().tolist():
            self.edges[head].add((2 * relation, tail))
            self.edges[tail].add((2 * relation + 1, head))

    def get_answers(self, entity, relation):
        return {target for edge_relation, target in self.edges[entity] if edge_relation == relation}

    def get_attributes(self, entity):
        """Return the entity's directed relations and, if it has one, its type set."""
        attributes = {relation for relation, _ in self.edges[entity]}
        return attributes | {f"type {self.type_set_ids[entity]}"} if self.type_set_ids[entity] else attributes

    def propagate_distribution(self, distribution):
        """Return the distribution over entities after one hop along a uniformly chosen edge."""
        result = Counter()
        for entity, probability in distribution.items():
            for _, target in self.edges[entity]:
                result[target] += probability / len(self.edges[entity])
        return result

    def find_shortest_paths(self, source, target):
        """Return the distance and the probability that a random walk of that length arrives, or (None, 0)."""
        distribution = Counter({source: 1.0})
        for distance in range(len(self.entities)):
            if distribution[target]:
                return distance, distribution[target]
            distribution = self.propagate_distribution(distribution)
        return None, 0.0


def compute_degree_features(graph, source, relation, candidate):
    counts = {
        "source_degree": len(graph.edges[source]),
        "source_answer_count": len(graph.get_answers(source, relation)),
        "source_inverse_answer_count": len(graph.get_answers(source, relation ^ 1)),
        "candidate_degree": len(graph.edges[candidate]),
        "candidate_answer_count": len(graph.get_answers(candidate, relation)),
        "candidate_inverse_answer_count": len(graph.get_answers(candidate, relation ^ 1)),
        "link_count": sum(target == candidate for _, target in graph.edges[source]),
    }
    return {name: log1p(count) / 2 for name, count in counts.items()} | {
        "source_has_no_answer": counts["source_answer_count"] == 0,
        "candidate_has_no_inverse_answer": counts["candidate_inverse_answer_count"] == 0,
        "is_linked": counts["link_count"] > 0,
        "is_self_loop": source == candidate,
    }


def compute_proximity_features(graph, source, candidate):
    """A neighbor of the candidate counts once for each edge to it, and never if it is the source."""
    neighbors = [target for _, target in graph.edges[candidate] if target != source]
    one_hop = graph.propagate_distribution({source: 1.0})
    two_hop = graph.propagate_distribution(one_hop)
    common_neighbors = [neighbor for neighbor in neighbors if neighbor in one_hop]
    distance, probability = graph.find_shortest_paths(source, candidate)
    return {
        "common_neighbor_count": log1p(len(common_neighbors)),
        "common_neighbor_fraction": 2 * sqrt(len(common_neighbors) / max(len(graph.edges[candidate]), 1)),
        "adamic_adar": log1p(sum(1 / log(2 + len(graph.edges[neighbor])) for neighbor in common_neighbors)),
        "two_hop_probability": 0 if candidate == source else log1p(1000 * two_hop[candidate]) / 3,
        "three_hop_score": log1p(1000 * sum(two_hop[neighbor] for neighbor in neighbors)) / 3,
        "inverse_distance": 0 if distance is None else 4 / (distance + 1),
        "shortest_path_probability": log1p(1e5 * probability) / 4,
    }


def compute_answer_similarity_features(graph, source, relation, candidate):
    """Each edge of the candidate, unless it leads to the source, is a rule: an entity with this edge is an answer."""
    answers, rules = graph.get_answers(source, relation), [edge for edge in graph.edges[candidate] if edge[1] != source]
    one_hop = graph.propagate_distribution({answer: 1 / len(answers) for answer in answers})
    matches = [{entity for entity in graph.entities if rule in graph.edges[entity]} for rule in rules]
    supports = [len(entities & answers) for entities in matches]
    confidences = [len(entities & answers) / (len(entities) + 4) for entities in matches]
    return {
        "answer_one_hop_probability": 0 if candidate == source else log1p(1000 * one_hop[candidate]) / 3,
        "answer_two_hop_score": log1p(1000 * sum(one_hop[neighbor] for _, neighbor in rules)) / 3,
        "answer_rule_max_confidence": 2 * sqrt(max(confidences, default=0)),
        "answer_rule_squared_confidence_sum": log1p(10 * sum(confidence**2 for confidence in confidences)),
        "max_answer_overlap": 2 * sqrt(max(supports, default=0) / (len(answers) + 1)),
        "mean_answer_overlap": 2 * sqrt(sum(supports) / max(len(answers) * len(graph.edges[candidate]), 1)),
    }


def compute_estimate_features(graph, population, entity, relation):
    """Return the Kneser-Ney estimates. The entity's own edges come from `graph`, and all else from `population`."""
    signatures = {other: population.get_attributes(other) for other in population.entities if population.edges[other]}
    probabilities = []
    for attribute in graph.get_attributes(entity) - {relation}:
        peers = [signature for other, signature in signatures.items() if other != entity and attribute in signature]
        probabilities.append(sum(relation in signature for signature in peers) / (len(peers) + 1))
    frequency = Counter(attribute for signature in signatures.values() for attribute in signature)
    compatibility = fmean(probabilities) if probabilities else 0.1 * frequency[relation] / (max(frequency.values()) + 1)
    group_sizes = Counter(len(population.get_answers(other, relation)) for other in population.entities)
    discount = (group_sizes[1] + 0.5) / (group_sizes[1] + 2 * group_sizes[2] + 0.51)
    missing_count = discount * compatibility
    if answer_count := len(graph.get_answers(entity, relation)):
        missing_count = answer_count - discount + (1.01 - discount) * missing_count
    return {
        "sqrt_compatibility": 2 * sqrt(compatibility),
        "log_compatibility": log(compatibility + 1e-4) / 4 + 1,
        "log_missing_count": log(missing_count + 1e-6) / 5 + 0.5,
    }


def compute_reference_features(graph, population, source, relation, candidate):
    """Return all features of one pair, by name. `population` supplies the graph-wide statistics of the estimates."""
    features = compute_degree_features(graph, source, relation, candidate)
    features |= compute_proximity_features(graph, source, candidate)
    features |= compute_answer_similarity_features(graph, source, relation, candidate)
    for prefix, query in ("source", (source, relation)), ("candidate", (candidate, relation ^ 1)):
        estimates = compute_estimate_features(graph, population, *query)
        features |= {f"{prefix}_{name}": value for name, value in estimates.items()}
    return features
