"""PRA's random walks along rule bodies: exhaustive up to `max_walks` at each hop, and evenly sampled above that.

A walk chooses uniformly among the edges of each directed relation. A walk that would backtrack over its last edge, or
(unless `revisit`) return to an entity, is dropped together with its probability.
"""

from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency
from reasoner.paths.adjacency import EdgeMask, find_edge_range, find_group, get_edge_range, sample_edge
from reasoner.paths.folds import FOLD_COUNT, compute_fold
from reasoner.paths.masking import PackedQueries, locate_mask
from reasoner.paths.neighborhood import allocate_neighborhood, search_neighborhood
from reasoner.paths.rules import RuleTrie, compute_confidence
from reasoner.runtime.hashing import hash_pair
from reasoner.runtime.kernels import inline_kernel, kernel

MAX_REACHED = 768  # entities kept for one query
PROXIMITY_WEIGHT = 0.01  # of an unconstrained walk's probability, relative to a rule's squared confidence


class Walks(NamedTuple):
    """The walks from one source along a prefix of one rule's body. Level k contains the walks of k hops."""

    entity: np.ndarray  # (level_count, max_walks) the end of each walk
    parent: np.ndarray  # (level_count, max_walks) the walk of the previous level that it extends
    probability: np.ndarray  # (level_count, max_walks)
    size: np.ndarray  # (level_count,) the number of walks in each level
    directed_relation: np.ndarray  # (level_count,) of the hop into each level
    group_buffer: np.ndarray  # (max_walks,)


@kernel
def allocate_walks(max_length: int, max_walks: int) -> Walks:
    shape = (max_length + 1, max_walks)
    size = np.zeros(max_length + 1, np.int64)
    size[0] = 1
    entity, parent, probability = np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.ones(shape, np.float32)
    return Walks(entity, parent, probability, size, np.full(max_length + 1, -2), np.zeros(max_walks, np.int64))


@inline_kernel
def can_extend_walk(
    entity: np.ndarray, parent: np.ndarray, level: int, walk: int, target: int, is_inverse_hop: bool, revisit: bool
) -> bool:
    """Return whether a walk may continue to `target`. `is_inverse_hop`: the hop inverts the previous relation."""
    if revisit:
        return not (is_inverse_hop and entity[level - 1, parent[level, walk]] == target)
    for previous_level in range(level, -1, -1):
        if entity[previous_level, walk] == target:
            return False
        walk = parent[previous_level, walk]
    return True


@inline_kernel
def _extend_walks(
    adjacency: Adjacency, walks: Walks, level: int, relation: int, mask: EdgeMask, revisit: bool, max_walks: int
) -> None:
    """Fill the next level. Above `max_walks`, each walk gets an equal quota of edges, so no hub displaces others."""
    group_offsets, group_relation, edge_offsets, target, _ = adjacency
    entity, parent, probability, walk_count, level_relation, groups = walks
    edge_count = active_count = 0
    for walk in range(walk_count[level]):
        groups[walk] = find_group(group_offsets, group_relation, entity[level, walk], relation)
        size = get_edge_range(edge_offsets, groups[walk], mask)[1]
        edge_count += size
        active_count += size > 0
    quota = max_walks if edge_count <= max_walks else max_walks // active_count
    is_inverse_hop, new_count = level_relation[level] == relation ^ 1, 0
    for walk in range(walk_count[level] if active_count else 0):
        start, size, masked_edge = get_edge_range(edge_offsets, groups[walk], mask)
        sample_size = min(size, quota)
        seed = hash_pair(hash_pair(entity[0, 0], entity[level, walk]), relation) if sample_size < size else 0
        for index in range(sample_size):
            end = target[sample_edge(start, size, masked_edge, index, sample_size, seed)]
            if can_extend_walk(entity, parent, level, walk, end, is_inverse_hop, revisit):
                entity[level + 1, new_count], parent[level + 1, new_count] = end, walk
                probability[level + 1, new_count] = probability[level, walk] / sample_size
                new_count += 1
    walk_count[level + 1], level_relation[level + 1] = new_count, relation


@inline_kernel
def walk_body(
    adjacency: Adjacency,
    walks: Walks,
    body: np.ndarray,
    level: int,
    length: int,
    mask: EdgeMask,
    revisit: bool,
    max_walks: int,
) -> int:
    """Extend `walks`, which follow `body[:level]`, to `length` hops or until none remains. Return the level reached."""
    while level < length and walks.size[level]:
        _extend_walks(adjacency, walks, level, body[level], mask, revisit, max_walks)
        level += 1
    return level


@kernel
def find_reachable_entities(
    adjacency: Adjacency, trie: RuleTrie, queries: PackedQueries, include_neighbors: bool, revisit: bool, max_walks: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the entities (n, at most MAX_REACHED) that each query's rules reach, padded with -1, and their scores.

    A score is the sum of squared confidences, plus a proximity term under `include_neighbors`. Known answers are
    excluded.
    """
    head_offsets, body, length, prefix_length, support, body_support = trie
    walks = allocate_walks(body.shape[1], max_walks)
    entity, walk_count = walks.entity, walks.size
    entity_count, query_count = len(adjacency.group_offsets) - 1, len(queries.source)
    score, last_rule = np.zeros(entity_count, np.float32), np.full(entity_count, -1, np.int32)
    reached, neighborhood = np.empty(entity_count, np.int32), allocate_neighborhood(entity_count)
    shape = query_count, min(entity_count, MAX_REACHED)
    result_entities, result_scores = np.full(shape, -1), np.zeros(shape, np.float32)
    for row in range(query_count):
        source, relation = queries.source[row], queries.directed_relation[row]
        mask = locate_mask(adjacency, queries, row)
        entity[0, 0], level, reached_count = source, 0, 0
        for rule in range(
            head_offsets[relation], head_offsets[relation + 1] if relation + 1 < len(head_offsets) else 0
        ):
            level = min(level, prefix_length[rule])
            if support[rule] == 0 or walk_count[level] == 0:
                continue
            level = walk_body(adjacency, walks, body[rule], level, length[rule], mask, revisit, max_walks)
            increment = compute_confidence(support[rule], body_support[rule]) ** 2
            for walk in range(walk_count[level]):
                end = entity[level, walk]
                if last_rule[end] != rule:
                    if last_rule[end] < 0:
                        reached[reached_count] = end
                        reached_count += 1
                    last_rule[end] = rule
                    score[end] += increment
        neighbor_count = search_neighborhood(adjacency, neighborhood, source, mask) if include_neighbors else 0
        for end in neighborhood.entity[1:neighbor_count]:
            if last_rule[end] < 0:
                reached[reached_count] = end
                reached_count += 1
            score[end] += PROXIMITY_WEIGHT * neighborhood.probability[end]
        start, known_count, masked_edge = find_edge_range(adjacency, source, relation, mask)
        for index in range(known_count):
            score[adjacency.target[sample_edge(start, known_count, masked_edge, index, known_count, 0)]] = 0
        threshold, passing_count, column = np.float32(0), reached_count, 0
        while passing_count > MAX_REACHED:
            threshold, passing_count = max(2 * threshold, np.float32(1e-7)), 0
            for end in reached[:reached_count]:
                passing_count += score[end] > threshold
        for end in reached[:reached_count]:
            if score[end] > threshold:
                result_entities[row, column], result_scores[row, column] = end, score[end]
                column += 1
            score[end], last_rule[end] = 0, -1
    return result_entities, result_scores


@kernel
def measure_rules(
    adjacency: Adjacency, trie: RuleTrie, head: int, sources: np.ndarray, max_walks: int
) -> tuple[np.ndarray, np.ndarray]:
    """Walk every rule from `sources`. Return the support by fold (rule_count, FOLD_COUNT) and the body support.

    No walk revisits an entity, so none uses the triple that it is checked against.
    """
    _, body, length, prefix_length, _, _ = trie
    walks = allocate_walks(body.shape[1], max_walks)
    entity, walk_count = walks.entity, walks.size
    entity_count = len(adjacency.group_offsets) - 1
    answer_fold, last_visit = np.full(entity_count, -1, np.int8), np.full(entity_count, -1)
    support, body_support = np.zeros((len(body), FOLD_COUNT), np.int32), np.zeros(len(body), np.int32)
    empty_mask, visit = EdgeMask(-1, -1, -1, -1), 0
    for source in sources:
        start, size, _ = find_edge_range(adjacency, source, head, empty_mask)
        answers = adjacency.target[start : start + size]
        for answer in answers:
            answer_fold[answer] = compute_fold(source, head, answer)
        entity[0, 0], level = source, 0
        for rule in range(len(body)):
            level = min(level, prefix_length[rule])
            if walk_count[level] == 0:
                continue
            level = walk_body(adjacency, walks, body[rule], level, length[rule], empty_mask, False, max_walks)
            visit += 1
            for walk in range(walk_count[level]):
                end = entity[level, walk]
                if last_visit[end] != visit:
                    last_visit[end] = visit
                    body_support[rule] += 1
                    if answer_fold[end] >= 0:
                        support[rule, answer_fold[end]] += 1
        answer_fold[answers] = -1
    return support, body_support
