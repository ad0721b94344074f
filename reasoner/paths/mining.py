"""Rule mining: find the relation sequences that connect each relation's pairs, measure them, and keep the best."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency, Graph
from reasoner.graph.triples import Triples
from reasoner.paths.adjacency import EdgeMask, get_edge_range, locate_edge, sample_edge
from reasoner.paths.folds import FOLD_COUNT
from reasoner.paths.rules import Rules, build_trie, compute_rule_score
from reasoner.paths.walks import measure_rules
from reasoner.runtime.arrays import compute_offsets
from reasoner.runtime.hashing import EMPTY_SLOT, create_hash_table, find_slot, hash_pair
from reasoner.runtime.kernels import inline_kernel, kernel
from reasoner.runtime.threads import map_in_threads

LEVEL_SIZE = 1024  # walks at each depth, from each end of a sampled triple
MAX_JOINS = 8  # walks from the other end that one walk is joined with
BODIES_PER_RULE = 4  # bodies that are measured for each rule that is kept
BODIES_PER_TRIPLE, MAX_BODIES = 4096, 1 << 19  # capacity for the distinct bodies of one relation
CODE_BITS = 62  # a body is encoded in one int64


class WalkTree(NamedTuple):
    """Walks along any relations from one entity. Row 0 is the root."""

    entity: np.ndarray
    parent: np.ndarray
    depth: np.ndarray
    code: np.ndarray  # (walk_count, 2) the encoded body: from the root, and towards the root
    probability: np.ndarray  # (walk_count, 2) of the walk in those two directions


class HeadRules(NamedTuple):
    body: np.ndarray
    fold_support: np.ndarray
    body_support: np.ndarray
    min_rule_score: np.ndarray  # (1,)


def mine_rules(
    graph: Graph,
    max_length: int,
    max_rules: int,
    sample_size: int,
    max_walks: int,
    seed: int,
    relations: Collection[int] = (),
    map_relations: Callable[..., list[Any]] = map_in_threads,
) -> Rules:
    """Return up to `max_rules` rules for each direction of each of `relations`, or of all relations if it is empty.

    Bodies come from `sample_size` triples of a relation, and are measured from as many sources.
    """
    base = graph.directed_relation_count + 1
    max_length = min(max_length, int(CODE_BITS / np.log2(base)))
    adjacency, groups = graph.adjacency, graph.edge_groups
    by_relation = graph.triples[np.argsort(graph.triples.relation, kind="stable")]
    offsets = compute_offsets(np.bincount(by_relation.relation, minlength=graph.n_relations))

    def select_rules(head: int, codes: np.ndarray, priority: np.ndarray, rng: np.random.Generator) -> HeadRules:
        body = _decode_bodies(
            codes[np.argsort(-priority, kind="stable")[: BODIES_PER_RULE * max_rules]], base, max_length
        )
        body = body[(body[:, 0] != head) | (body[:, 1:] >= 0).any(axis=1)]
        body = body[np.lexsort(body.T[::-1])]
        sources = rng.permutation(groups.source[groups.directed_relation == head])[:sample_size]
        trie = build_trie(np.array([0, len(body)]), body, np.ones(len(body)), np.ones(len(body)))
        fold_support, body_support = measure_rules(adjacency, trie, head, sources, max_walks)
        score = compute_rule_score(fold_support.sum(axis=1), body_support)
        kept = np.sort(np.argsort(-score, kind="stable")[: min(max_rules, np.count_nonzero(score))])
        min_score = score[kept].min() if 0 < len(kept) == max_rules else 0
        return HeadRules(body[kept], fold_support[kept], body_support[kept], np.array([min_score]))

    def mine_relation(relation: int) -> list[HeadRules]:
        rng = np.random.default_rng([seed, relation])
        triples = by_relation[offsets[relation] : offsets[relation + 1]]
        size = sample_size if not relations or relation in relations else 0
        sample = triples[rng.permutation(len(triples))[:size]]
        codes, priority, _ = _find_bodies(adjacency, sample.to_array(), max_length, base)
        return [select_rules(2 * relation + side, codes[:, side], priority[:, side], rng) for side in (0, 1)]

    by_head = [rules for both in map_relations(mine_relation, range(graph.n_relations)) for rules in both]
    body, fold_support, body_support, min_score = map(np.concatenate, zip(*by_head, strict=True))
    head_offsets = compute_offsets(np.array([len(rules.body) for rules in by_head]))
    return Rules(head_offsets, body, fold_support.reshape(-1, FOLD_COUNT), body_support, min_score)


def compute_connected_fraction(graph: Graph, triples: Triples, max_length: int) -> float:
    """Return the fraction of `triples` whose ends another path of at most `max_length` hops connects."""
    base = graph.directed_relation_count + 1
    return _find_bodies(graph.adjacency, triples.to_array(), max_length, base)[2] / len(triples)


def _decode_bodies(codes: np.ndarray, base: int, max_length: int) -> np.ndarray:
    """Return (n, max_length), padded with -1. A code's lowest digit is its first directed relation plus 1."""
    return (codes[:, None] // base ** np.arange(max_length) % base - 1).astype(np.int32)


@kernel
def _allocate_tree(max_depth: int) -> WalkTree:
    size = 1 + max_depth * LEVEL_SIZE
    zeros = np.zeros(size, np.int64)
    return WalkTree(zeros, zeros - 1, zeros.copy(), np.zeros((size, 2), np.int64), np.ones((size, 2)))


@inline_kernel
def _has_visited(entity: np.ndarray, parent: np.ndarray, walk: int, target: int) -> bool:
    while walk >= 0 and entity[walk] != target:
        walk = parent[walk]
    return walk >= 0


@inline_kernel
def _fill_tree(adjacency: Adjacency, tree: WalkTree, root: int, max_depth: int, mask: EdgeMask, base: int) -> int:
    """Fill `tree` with walks that visit no entity twice, and return their count."""
    group_offsets, group_relation, edge_offsets, target, inverse_group = adjacency
    entity, parent, depth, code, probability = tree
    entity[0], level_start, count = root, 0, 1
    for level in range(max_depth):
        level_stop, group_count, edge_count, digit_weight = count, 0, 0, base**level
        for walk in range(level_start, level_stop):
            low, high = group_offsets[entity[walk]], group_offsets[entity[walk] + 1]
            group_count += high - low
            edge_count += edge_offsets[high] - edge_offsets[low]
        quota = LEVEL_SIZE if edge_count <= LEVEL_SIZE else max(LEVEL_SIZE // group_count, 1)
        stride = group_count // LEVEL_SIZE + 1
        for walk in range(level_start, level_stop):
            seed = hash_pair(root + mask.edge, walk)
            for group in range(group_offsets[entity[walk]] + seed % stride, group_offsets[entity[walk] + 1], stride):
                start, size, masked_edge = get_edge_range(edge_offsets, group, mask)
                sample_size = min(size, quota, level_stop + LEVEL_SIZE - count)
                for index in range(sample_size):
                    edge = sample_edge(start, size, masked_edge, index, sample_size, seed)
                    if not _has_visited(entity, parent, walk, target[edge]):
                        inverse_size = get_edge_range(edge_offsets, inverse_group[edge], mask)[1]
                        entity[count], parent[count], depth[count] = target[edge], walk, level + 1
                        code[count, 0] = code[walk, 0] + (group_relation[group] + 1) * digit_weight
                        code[count, 1] = code[walk, 1] * base + (group_relation[group] ^ 1) + 1
                        probability[count, 0] = probability[walk, 0] / sample_size
                        probability[count, 1] = probability[walk, 1] * size / sample_size / inverse_size
                        count += 1
        level_start = level_stop
    return count


@kernel
def _find_bodies(
    adjacency: Adjacency, triples: np.ndarray, max_length: int, base: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Run a bidirectional search between the ends of each of `triples` (n, 3).

    Return the codes (body_count, 2) of the bodies, from head to tail and inverted; their priorities (body_count, 2),
    which are walk probability times support; and the number of connected triples.
    """
    near, far = _allocate_tree((max_length + 1) // 2), _allocate_tree(max_length // 2)
    near_entity, near_parent, near_depth, near_code, near_probability = near
    far_entity, far_parent, far_depth, far_code, far_probability = far
    group_offsets, edge_offsets = adjacency.group_offsets, adjacency.edge_offsets
    digit_weight = base ** np.arange(max_length + 1)
    # For each entity, a linked list of the far walks that end there.
    first_far_walk, next_far_walk = np.full(len(group_offsets), -1), np.empty(len(far_entity), np.int64)
    capacity = min(len(triples) * BODIES_PER_TRIPLE, MAX_BODIES)
    codes, probability = np.empty((capacity + 1, 2), np.int64), np.zeros((capacity, 2))
    support, last_triple = np.zeros(capacity), np.full(capacity, -1)
    table, body_count, connected_count = create_hash_table(capacity), 0, 0
    for triple in range(len(triples)):
        head, relation, tail = triples[triple]
        mask = locate_edge(adjacency, head, 2 * relation, tail)
        # The deeper tree starts from the end of lower degree.
        degrees = [edge_offsets[group_offsets[end + 1]] - edge_offsets[group_offsets[end]] for end in (head, tail)]
        side = np.int64(degrees[0] > degrees[1])
        near_count = _fill_tree(adjacency, near, tail if side else head, (max_length + 1) // 2, mask, base)
        far_count = _fill_tree(adjacency, far, head if side else tail, max_length // 2, mask, base)
        for other in range(far_count - 1, -1, -1):
            next_far_walk[other], first_far_walk[far_entity[other]] = first_far_walk[far_entity[other]], other
        is_connected = False
        for walk in range(1, near_count):
            other, join_count = first_far_walk[near_entity[walk]], 0
            while other >= 0 and join_count < MAX_JOINS:
                # A path is split only at its middle, so it is counted once.
                is_simple = 0 <= near_depth[walk] - far_depth[other] <= 1
                ancestor = far_parent[other]
                while is_simple and ancestor >= 0:
                    is_simple = not _has_visited(near_entity, near_parent, walk, far_entity[ancestor])
                    ancestor = far_parent[ancestor]
                if is_simple:
                    join_count, is_connected = join_count + 1, True
                    codes[body_count, side] = near_code[walk, 0] + far_code[other, 1] * digit_weight[near_depth[walk]]
                    codes[body_count, 1 - side] = (
                        far_code[other, 0] + near_code[walk, 1] * digit_weight[far_depth[other]]
                    )
                    slot = find_slot(table, codes, body_count, 1)
                    if table[slot] == EMPTY_SLOT and body_count < capacity:
                        table[slot] = body_count
                        body_count += 1
                    row = table[slot]
                    if row != EMPTY_SLOT:
                        probability[row, side] += near_probability[walk, 0] * far_probability[other, 1]
                        probability[row, 1 - side] += near_probability[walk, 1] * far_probability[other, 0]
                        support[row] += last_triple[row] != triple
                        last_triple[row] = triple
                other = next_far_walk[other]
        first_far_walk[far_entity[:far_count]] = -1
        connected_count += is_connected
    return codes[:body_count], probability[:body_count] * support[:body_count].reshape(-1, 1), connected_count
