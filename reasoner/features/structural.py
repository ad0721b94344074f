"""Structural features of a pair: degrees, direct links, common neighbors, distance and similarity to known answers.

docs/architecture.md defines each feature.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoner.features.base import CandidatePairs, FeatureSource, QueryScores
from reasoner.graph.csr import Adjacency
from reasoner.paths.adjacency import find_edge_range, get_edge_range, sample_edge, sample_entity_edges
from reasoner.paths.candidates import PackedLists
from reasoner.paths.links import find_direct_links
from reasoner.paths.masking import locate_mask
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.paths.neighborhood import allocate_neighborhood, search_neighborhood
from reasoner.runtime.kernels import kernel

MAX_NEIGHBORS = 96  # edges sampled around a candidate or a known answer
MAX_SOURCE_NEIGHBORS = 4 * MAX_NEIGHBORS
MAX_TWO_HOP_WALKS = 32 * MAX_NEIGHBORS
MAX_KNOWN_ANSWERS = 24  # that a candidate is compared with


# Two tuples, because numba accepts at most 15 keyword arguments in a call.
class _DegreeFeatures(NamedTuple):
    source_degree: float
    source_answer_count: float
    source_inverse_answer_count: float
    candidate_degree: float
    candidate_inverse_answer_count: float
    candidate_answer_count: float
    link_count: float
    source_has_no_answer: float
    candidate_has_no_inverse_answer: float
    is_linked: float
    is_self_loop: float


class _ProximityFeatures(NamedTuple):
    common_neighbor_count: float
    adamic_adar: float
    answer_rule_squared_confidence_sum: float
    two_hop_probability: float
    three_hop_score: float
    answer_one_hop_probability: float
    answer_two_hop_score: float
    answer_rule_max_confidence: float
    max_answer_overlap: float
    mean_answer_overlap: float
    common_neighbor_fraction: float
    inverse_distance: float
    shortest_path_probability: float


_KERNEL_FEATURE_NAMES = (*_DegreeFeatures._fields, *_ProximityFeatures._fields)
_KERNEL_FEATURE_COUNT = len(_KERNEL_FEATURE_NAMES)


class StructuralSource(FeatureSource):
    name = "counts"
    feature_names = (
        *_KERNEL_FEATURE_NAMES,
        *(
            f"{end}_{name}"
            for name in ("sqrt_compatibility", "log_compatibility", "log_missing_count")
            for end in ("source", "candidate")
        ),
    )

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        graph, lists, queries = scores.graph, pairs.lists, pairs.lists.pair_queries
        link_counts = np.bincount(find_direct_links(graph, lists)[0], minlength=len(lists))
        features = _compute_pair_features(graph.adjacency, lists.packed, link_counts)
        ends = np.column_stack([queries.source, lists.candidate])
        relations = np.column_stack([queries.directed_relation, queries.directed_relation ^ 1])
        compatibility, missing_count = get_missing_answer_estimator(graph).estimate_smoothed(ends, relations, queries)
        estimates = 2 * np.sqrt(compatibility), np.log(compatibility + 1e-4) / 4 + 1, np.log(missing_count) / 5 + 0.5
        return torch.from_numpy(np.hstack([features, *estimates]))


@kernel
def _compute_pair_features(adjacency: Adjacency, lists: PackedLists, link_counts: np.ndarray) -> np.ndarray:
    """Return (pair_count, _KERNEL_FEATURE_COUNT): the degree and proximity features of each pair, scaled to about 1."""
    group_offsets, group_relation, edge_offsets, target, inverse_group = adjacency
    queries, pair_offsets, candidates = lists
    result = np.zeros((len(candidates), _KERNEL_FEATURE_COUNT), np.float32)
    # By entity, side by side for locality: the Adamic-Adar weight of a neighbor of the source, the probability of a
    # two-hop walk from the source, and that of a one-hop walk from a known answer.
    by_entity = np.zeros((len(group_offsets), 3), np.float32)
    neighbor_weight, two_hop, answer_one_hop = by_entity[:, 0], by_entity[:, 1], by_entity[:, 2]
    answers_in_group = np.zeros(len(group_relation), np.int8)  # the sampled known answers among a group's targets
    source_edges, edges = np.empty(MAX_SOURCE_NEIGHBORS, np.int64), np.empty(MAX_NEIGHBORS, np.int64)
    dirty_groups = np.empty(MAX_NEIGHBORS * MAX_KNOWN_ANSWERS, np.int64)
    dirty_entities = np.empty(MAX_SOURCE_NEIGHBORS + MAX_TWO_HOP_WALKS + len(dirty_groups), np.int64)
    neighborhood = allocate_neighborhood(len(group_offsets))
    for row in range(len(queries.source)):
        source, relation = queries.source[row], queries.directed_relation[row]
        mask = locate_mask(adjacency, queries, row)
        search_neighborhood(adjacency, neighborhood, source, mask)
        first_count, source_degree = sample_entity_edges(adjacency, source, mask, source_edges)
        dirty_entity_count = dirty_group_count = 0
        for first in range(first_count):
            middle, quota = target[source_edges[first]], max(MAX_TWO_HOP_WALKS // first_count, 1)
            second_count, middle_degree = sample_entity_edges(adjacency, middle, mask, edges[:quota])
            neighbor_weight[middle] = 1 / np.log(2 + middle_degree)
            dirty_entities[dirty_entity_count] = middle
            dirty_entity_count += 1
            for second in range(second_count):
                end = dirty_entities[dirty_entity_count] = target[edges[second]]
                two_hop[end] += (end != source) / (first_count * second_count)
                dirty_entity_count += 1
        start, known_count, masked_edge = find_edge_range(adjacency, source, relation, mask)
        sample_size = min(known_count, MAX_KNOWN_ANSWERS)
        for index in range(sample_size):
            answer = target[sample_edge(start, known_count, masked_edge, index, sample_size, 0)]
            edge_count, _ = sample_entity_edges(adjacency, answer, mask, edges)
            for edge in edges[:edge_count]:
                if target[edge] != source:
                    dirty_entities[dirty_entity_count] = target[edge]
                    dirty_groups[dirty_group_count] = inverse_group[edge]
                    answer_one_hop[target[edge]] += 1 / (sample_size * edge_count)
                    answers_in_group[inverse_group[edge]] += 1
                    dirty_entity_count, dirty_group_count = dirty_entity_count + 1, dirty_group_count + 1
        source_inverse_count = find_edge_range(adjacency, source, relation ^ 1, mask)[1]
        for pair in range(pair_offsets[row], pair_offsets[row + 1]):
            candidate = candidates[pair]
            edge_count, candidate_degree = sample_entity_edges(adjacency, candidate, mask, edges)
            common_count = adamic_adar = three_hop = answer_two_hop = 0.0
            max_confidence = squared_confidence_sum = max_overlap = overlap_sum = 0.0
            for edge in edges[:edge_count]:
                neighbor = target[edge]
                if neighbor == source:
                    continue
                common_count += neighbor_weight[neighbor] > 0
                adamic_adar += neighbor_weight[neighbor]
                three_hop += two_hop[neighbor]
                answer_two_hop += answer_one_hop[neighbor]
                overlap = answers_in_group[inverse_group[edge]]
                if overlap > 0:  # an answer rule: "an entity with this edge to this neighbor is an answer"
                    support = overlap * known_count / sample_size
                    confidence = support / (
                        max(get_edge_range(edge_offsets, inverse_group[edge], mask)[1], support) + 4
                    )
                    max_confidence = max(max_confidence, confidence)
                    squared_confidence_sum += confidence * confidence
                    max_overlap = max(max_overlap, overlap / (sample_size + 1))
                    overlap_sum += overlap / sample_size
            candidate_inverse_count = find_edge_range(adjacency, candidate, relation ^ 1, mask)[1]
            distance = neighborhood.distance[candidate]
            degrees = _DegreeFeatures(
                source_degree=np.log1p(source_degree) / 2,
                source_answer_count=np.log1p(known_count) / 2,
                source_inverse_answer_count=np.log1p(source_inverse_count) / 2,
                candidate_degree=np.log1p(candidate_degree) / 2,
                candidate_inverse_answer_count=np.log1p(candidate_inverse_count) / 2,
                candidate_answer_count=np.log1p(find_edge_range(adjacency, candidate, relation, mask)[1]) / 2,
                link_count=np.log1p(link_counts[pair]) / 2,
                source_has_no_answer=1.0 * (known_count == 0),
                candidate_has_no_inverse_answer=1.0 * (candidate_inverse_count == 0),
                is_linked=1.0 * (link_counts[pair] > 0),
                is_self_loop=1.0 * (candidate == source),
            )
            proximity = _ProximityFeatures(
                common_neighbor_count=np.log1p(common_count),
                adamic_adar=np.log1p(adamic_adar),
                answer_rule_squared_confidence_sum=np.log1p(10 * squared_confidence_sum),
                two_hop_probability=np.log1p(1000.0 * two_hop[candidate]) / 3,
                three_hop_score=np.log1p(1000 * three_hop) / 3,
                answer_one_hop_probability=np.log1p(1000.0 * answer_one_hop[candidate]) / 3,
                answer_two_hop_score=np.log1p(1000 * answer_two_hop) / 3,
                answer_rule_max_confidence=2 * np.sqrt(max_confidence),
                max_answer_overlap=2 * np.sqrt(max_overlap),
                mean_answer_overlap=2 * np.sqrt(overlap_sum / max(edge_count, 1)),
                common_neighbor_fraction=2 * np.sqrt(common_count / max(edge_count, 1)),
                inverse_distance=4 / distance if distance else 0.0,
                shortest_path_probability=np.log1p(1e5 * neighborhood.probability[candidate]) / 4,
            )
            for column, value in enumerate(degrees):
                result[pair, column] = value
            for column, value in enumerate(proximity):
                result[pair, len(degrees) + column] = value
        for entity in dirty_entities[:dirty_entity_count]:
            neighbor_weight[entity] = two_hop[entity] = answer_one_hop[entity] = 0
        answers_in_group[dirty_groups[:dirty_group_count]] = 0
    return result
