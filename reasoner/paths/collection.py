"""Kernels that collect the highest-confidence paths between a query's source and each of its candidates.

A pair's paths never depend on the other candidates, because the last hop of a rule is never sampled.
"""

from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency
from reasoner.paths.adjacency import find_group, get_edge_range, match_candidates, sample_edge
from reasoner.paths.candidates import PackedLists
from reasoner.paths.masking import locate_mask
from reasoner.paths.rules import RuleTrie, compute_confidence
from reasoner.paths.walks import allocate_walks, can_extend_walk, walk_body
from reasoner.runtime.hashing import hash_pair
from reasoner.runtime.kernels import inline_kernel, kernel

# The columns of `PathSlots.statistics`.
SUPPORT, BODY_SUPPORT, PROBABILITY, WALK_COUNT = range(STATISTIC_COUNT := 4)
# The columns of `PathSlots.totals`: sums over all rules that connect a pair, whether or not their path is kept.
RULE_COUNT, CONFIDENCE_SUM, SQUARED_CONFIDENCE_SUM, WEIGHTED_PROBABILITY_SUM, PROBABILITY_SUM = range(TOTAL_COUNT := 5)
CONSTANT_RULE = -1  # in place of a rule index
CONSTANT_RULE_LENGTH = 3
# A constant rule is counted on at most this many edges of the source, peers on each edge, and answers of each peer.
MAX_CONSTANTS, MAX_PEERS, MAX_PEER_ANSWERS = 48, 32, 64


class PathSlots(NamedTuple):
    """A fixed number of slots for each pair. A path is one typed sequence, represented by its most probable walk."""

    confidence: np.ndarray  # (pair_count, slot_count) 0 marks an empty slot
    rule: np.ndarray  # (pair_count, slot_count) the rule index, or `CONSTANT_RULE`
    body: np.ndarray  # (pair_count, slot_count, max_length) padded with -1
    entities: np.ndarray  # (pair_count, slot_count, max_length) the target of each hop
    statistics: np.ndarray  # (pair_count, slot_count, STATISTIC_COUNT)
    totals: np.ndarray  # (pair_count, TOTAL_COUNT)


@kernel
def _allocate_slots(pair_count: int, slot_count: int, max_length: int) -> PathSlots:
    return PathSlots(
        np.zeros((pair_count, slot_count), np.float32),
        np.full((pair_count, slot_count), CONSTANT_RULE, np.int32),
        np.empty((pair_count, slot_count, max_length), np.int32),
        np.empty((pair_count, slot_count, max_length), np.int32),
        np.zeros((pair_count, slot_count, STATISTIC_COUNT), np.float32),
        np.zeros((pair_count, TOTAL_COUNT), np.float32),
    )


@inline_kernel
def _find_weakest_slot(confidence: np.ndarray, pair: int) -> int:
    weakest = 0
    for slot in range(1, confidence.shape[1]):
        if confidence[pair, slot] < confidence[pair, weakest]:
            weakest = slot
    return weakest


@kernel
def collect_rule_paths(
    adjacency: Adjacency,
    entity_tokens: np.ndarray,
    trie: RuleTrie,
    lists: PackedLists,
    slot_count: int,
    revisit: bool,
    max_walks: int,
) -> PathSlots:
    """Return the paths of mined rules."""
    group_offsets, group_relation, edge_offsets, target, _ = adjacency
    head_offsets, rule_body, length, prefix_length, support, body_support = trie
    queries, pair_offsets, candidates = lists
    pair_count = len(candidates)
    slots = _allocate_slots(pair_count, slot_count, rule_body.shape[1])
    slot_confidence, slot_rule, slot_body, slot_entities, statistics, totals = slots
    slot_key = np.zeros((pair_count, slot_count), np.int64)  # a hash of the rule and the entity tokens on the walk
    best_probability = np.zeros((pair_count, slot_count), np.float32)
    walks = allocate_walks(rule_body.shape[1], max_walks)
    entity, parent, probability, walk_count, _, _ = walks
    pair_by_entity, matches = np.full(len(group_offsets), -1, np.int32), np.empty(pair_count + 1, np.int64)
    # For each directed relation, the last query that has a candidate with such an incoming edge.
    incoming_query = np.full(len(head_offsets) + 1, -1)
    last_rule, min_confidence = np.full(pair_count, -1), np.zeros(pair_count, np.float32)
    for row in range(len(queries.source)):
        relation, low, high = queries.directed_relation[row], pair_offsets[row], pair_offsets[row + 1]
        if low == high or relation + 1 >= len(head_offsets):
            continue
        mask = locate_mask(adjacency, queries, row)
        for pair in range(low, high):
            pair_by_entity[candidates[pair]] = pair
            for group in range(group_offsets[candidates[pair]], group_offsets[candidates[pair] + 1]):
                incoming_query[min(group_relation[group] ^ 1, len(head_offsets))] = row
        entity[0, 0], reached_level = queries.source[row], 0
        for rule in range(head_offsets[relation], head_offsets[relation + 1]):
            reached_level = min(reached_level, prefix_length[rule])
            level = length[rule] - 1
            last_relation = rule_body[rule, level]
            if walk_count[reached_level] == 0 or support[rule] == 0 or incoming_query[last_relation] != row:
                continue
            reached_level = walk_body(adjacency, walks, rule_body[rule], reached_level, level, mask, revisit, max_walks)
            if reached_level < level:
                continue
            confidence = np.float32(compute_confidence(support[rule], body_support[rule]))
            is_inverse_hop = level > 0 and rule_body[rule, level - 1] == last_relation ^ 1
            for walk in range(walk_count[level]):
                group = find_group(group_offsets, group_relation, entity[level, walk], last_relation)
                edge_range, key = get_edge_range(edge_offsets, group, mask), -1
                for match in range(
                    match_candidates(target, edge_range, candidates, (low, high), pair_by_entity, matches)
                ):
                    pair = matches[match]
                    if not can_extend_walk(entity, parent, level, walk, candidates[pair], is_inverse_hop, revisit):
                        continue
                    walk_probability = probability[level, walk] / edge_range[1]
                    if last_rule[pair] != rule:
                        last_rule[pair] = rule
                        totals[pair, RULE_COUNT] += 1
                        totals[pair, CONFIDENCE_SUM] += confidence
                        totals[pair, SQUARED_CONFIDENCE_SUM] += confidence * confidence
                    totals[pair, WEIGHTED_PROBABILITY_SUM] += confidence * walk_probability
                    totals[pair, PROBABILITY_SUM] += walk_probability
                    if confidence < min_confidence[pair]:
                        continue
                    if key < 0:
                        key, ancestor = hash_pair(0, rule), walk
                        for previous_level in range(level, 0, -1):
                            key = hash_pair(key, entity_tokens[entity[previous_level, ancestor]])
                            ancestor = parent[previous_level, ancestor]
                    slot = 0
                    while slot < slot_count and slot_key[pair, slot] != key:
                        slot += 1
                    if slot == slot_count:
                        if confidence == min_confidence[pair]:
                            continue
                        slot = _find_weakest_slot(slot_confidence, pair)
                        slot_key[pair, slot], slot_confidence[pair, slot], slot_rule[pair, slot] = key, confidence, rule
                        statistics[pair, slot, SUPPORT] = support[rule]
                        statistics[pair, slot, BODY_SUPPORT] = body_support[rule]
                        statistics[pair, slot, PROBABILITY] = statistics[pair, slot, WALK_COUNT] = 0
                        best_probability[pair, slot] = 0
                        min_confidence[pair] = slot_confidence[pair, _find_weakest_slot(slot_confidence, pair)]
                    statistics[pair, slot, PROBABILITY] += walk_probability
                    statistics[pair, slot, WALK_COUNT] += 1
                    if walk_probability > best_probability[pair, slot]:
                        best_probability[pair, slot] = walk_probability
                        slot_entities[pair, slot, level], ancestor = candidates[pair], walk
                        for previous_level in range(level, 0, -1):
                            slot_entities[pair, slot, previous_level - 1] = entity[previous_level, ancestor]
                            ancestor = parent[previous_level, ancestor]
                        for hop in range(rule_body.shape[1]):
                            slot_body[pair, slot, hop] = rule_body[rule, hop]
        for pair in range(low, high):
            pair_by_entity[candidates[pair]] = -1
    return slots


@kernel
def collect_constant_rule_paths(adjacency: Adjacency, lists: PackedLists, slot_count: int) -> PathSlots:
    """Return the paths of constant rules: r(X, c) implies query(X, answer), for constants c and answer.

    Such a path leads from the source to c, back to a *peer* of the source, and on to the peer's answer. The rules are
    counted here on the peers, so they need no mining and include added triples immediately.
    """
    group_offsets, group_relation, edge_offsets, target, inverse_group = adjacency
    queries, pair_offsets, candidates = lists
    slots = _allocate_slots(len(candidates), slot_count, CONSTANT_RULE_LENGTH)
    slot_confidence, _, slot_body, slot_entities, statistics, totals = slots
    pair_by_entity = np.full(len(group_offsets), -1, np.int32)
    support, example_peer = np.zeros(len(candidates), np.int64), np.empty(len(candidates), np.int64)
    matches = np.empty(len(candidates) + 1, np.int64)
    for row in range(len(queries.source)):
        source, relation = queries.source[row], queries.directed_relation[row]
        low, high, mask = pair_offsets[row], pair_offsets[row + 1], locate_mask(adjacency, queries, row)
        can_match, group_count = False, 0
        for pair in range(low, high):
            pair_by_entity[candidates[pair]] = pair
            can_match |= find_group(group_offsets, group_relation, candidates[pair], relation ^ 1) >= 0
        for group in range(group_offsets[source], group_offsets[source + 1]):
            group_count += get_edge_range(edge_offsets, group, mask)[1] > 0
        for group in range(group_offsets[source], group_offsets[source + 1] if can_match else 0):
            start, size, masked_edge = get_edge_range(edge_offsets, group, mask)
            quota = max(MAX_CONSTANTS // max(group_count, 1), 2) * (4 if group_relation[group] == relation else 1)
            constant_count = min(size, quota)
            for index in range(constant_count):
                edge = sample_edge(start, size, masked_edge, index, constant_count, source)
                constant = target[edge]
                peer_start, peer_size, peer_masked = get_edge_range(edge_offsets, inverse_group[edge], mask)
                peer_count, body_support, match_count = min(peer_size, MAX_PEERS) * (constant != source), 0, 0
                for peer_index in range(peer_count):
                    peer = target[sample_edge(peer_start, peer_size, peer_masked, peer_index, peer_count, source)]
                    if peer == source or peer == constant:  # noqa: SIM109
                        continue
                    peer_group = find_group(group_offsets, group_relation, peer, relation)
                    if peer_group < 0:
                        continue
                    body_support += 1
                    answer_start, answer_size, answer_masked = get_edge_range(edge_offsets, peer_group, mask)
                    answer_count = min(answer_size, MAX_PEER_ANSWERS)
                    for number in range(answer_count):
                        end = target[
                            sample_edge(answer_start, answer_size, answer_masked, number, answer_count, source)
                        ]
                        pair = pair_by_entity[end]
                        if pair >= 0 and end != constant and end != peer and end != source:
                            matches[match_count] = pair
                            match_count += support[pair] == 0
                            support[pair] += 1
                            example_peer[pair] = peer
                for pair in matches[:match_count]:
                    confidence = compute_confidence(support[pair], body_support)
                    probability = support[pair] / body_support / size
                    totals[pair, RULE_COUNT] += 1.0
                    totals[pair, CONFIDENCE_SUM] += confidence
                    totals[pair, SQUARED_CONFIDENCE_SUM] += confidence * confidence
                    totals[pair, WEIGHTED_PROBABILITY_SUM] += confidence * probability
                    totals[pair, PROBABILITY_SUM] += probability
                    slot = _find_weakest_slot(slot_confidence, pair)
                    if confidence > slot_confidence[pair, slot]:
                        slot_confidence[pair, slot] = confidence
                        slot_body[pair, slot, 0], slot_entities[pair, slot, 0] = group_relation[group], constant
                        slot_body[pair, slot, 1] = group_relation[group] ^ 1
                        slot_entities[pair, slot, 1] = example_peer[pair]
                        slot_body[pair, slot, 2], slot_entities[pair, slot, 2] = relation, candidates[pair]
                        statistics[pair, slot, SUPPORT] = support[pair]
                        statistics[pair, slot, BODY_SUPPORT] = body_support
                        statistics[pair, slot, PROBABILITY] = probability
                        statistics[pair, slot, WALK_COUNT] = peer_size
                    support[pair] = 0
        for pair in range(low, high):
            pair_by_entity[candidates[pair]] = -1
    return slots
