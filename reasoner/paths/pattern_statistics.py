"""P(relation | pattern) for PTransE: the fraction of the pairs connected by a pattern that also have the relation."""

from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency, Graph
from reasoner.graph.triples import Edges
from reasoner.paths.adjacency import EdgeMask, find_edge_range
from reasoner.paths.pcra import CHUNK_SIZE, PCRA, decode_patterns
from reasoner.runtime.arrays import compute_offsets, find_matches, iterate_groups, split_into_batches
from reasoner.runtime.kernels import kernel
from reasoner.runtime.threads import map_in_threads

BATCH_SIZE = 2048  # edges whose paths are in memory at once
MAX_COUNTED_EDGES = 20_000  # followed for one pattern, before its body support is extrapolated


class PatternStatistics(NamedTuple):
    """One rule for each pattern and directed relation that co-occur on a training pair, sorted by both."""

    pattern: np.ndarray  # (rule_count,)
    head: np.ndarray  # the directed relation
    support: np.ndarray  # pairs with the pattern and the head
    body_support: np.ndarray  # pairs with the pattern

    def lookup_support(self, patterns: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the support (patterns, heads) and the body support (patterns,), or 0. `heads` must be sorted."""
        row, rule = find_matches(self.pattern, patterns)
        support, body_support = np.zeros((len(patterns), len(heads)), np.float32), np.zeros(len(patterns), np.float32)
        body_support[row] = self.body_support[rule]
        is_requested = np.isin(self.head[rule], heads)
        row, rule = row[is_requested], rule[is_requested]
        support[row, np.searchsorted(heads, self.head[rule])] = self.support[rule]
        return support, body_support


def compute_pattern_statistics(
    graph: Graph, edges: Edges, pcra: PCRA, min_reliability: float
) -> tuple[PatternStatistics, np.ndarray]:
    """Return the statistics over `edges`, and each rule's summed reliability (rule_count,) above `min_reliability`."""
    by_head = []
    for head, rows in iterate_groups(edges.directed_relation):
        patterns, support, reliability = np.empty(0, np.int64), np.empty(0), np.empty(0)
        for batch in split_into_batches(edges[rows], BATCH_SIZE):
            paths = pcra.find_paths(graph, batch, 0.0)
            patterns, rule = np.unique(np.concatenate([patterns, paths.pattern]), return_inverse=True)
            support = np.bincount(rule, np.concatenate([support, np.ones(len(paths))]))
            added = paths.reliability * (paths.reliability > min_reliability)
            reliability = np.bincount(rule, np.concatenate([reliability, added]))
        by_head.append((patterns, np.full(len(patterns), head), support.astype(np.int64), reliability))
    columns = [np.concatenate(column) for column in zip(*by_head, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    patterns, heads, support, reliability = (column[order] for column in columns)
    distinct, index = np.unique(patterns, return_inverse=True)
    body_support = count_connected_pairs(graph, distinct)
    np.maximum.at(body_support, index, support)  # an extrapolated count may be too low
    return PatternStatistics(patterns, heads, support, body_support[index]), reliability


def count_connected_pairs(graph: Graph, patterns: np.ndarray) -> np.ndarray:
    """Return (n,): the number of pairs that each pattern connects, extrapolated from a sample if it is large."""
    groups, adjacency, bodies = graph.edge_groups, graph.adjacency, decode_patterns(patterns)
    order = np.random.default_rng(0).permutation(len(groups.source))
    sources = groups.source[order[np.argsort(groups.directed_relation[order], kind="stable")]]
    offsets = compute_offsets(np.bincount(groups.directed_relation, minlength=graph.directed_relation_count))
    chunks = split_into_batches(bodies, CHUNK_SIZE) or [bodies]
    return np.concatenate(map_in_threads(lambda chunk: _count_pairs(adjacency, offsets, sources, chunk), chunks))


@kernel
def _count_pairs(adjacency: Adjacency, offsets: np.ndarray, sources: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    size, empty_mask = len(adjacency.group_offsets), EdgeMask(-1, -1, -1, -1)
    last_visit, visit = np.zeros(size, np.int64), 0
    frontier, next_frontier = np.empty(size, np.int64), np.empty(size, np.int64)
    pair_counts = np.zeros(len(bodies), np.int64)
    for row, body in enumerate(bodies):
        starts = sources[offsets[body[0]] : offsets[body[0] + 1]]
        source_count = edge_count = 0
        while source_count < len(starts) and edge_count < MAX_COUNTED_EDGES:
            frontier[0], frontier_size = starts[source_count], 1
            for relation in body:
                if relation < 0:
                    break
                visit, next_size = visit + 1, 0
                for entity in frontier[:frontier_size]:
                    start, group_size, _ = find_edge_range(adjacency, entity, relation, empty_mask)
                    edge_count += group_size
                    for target in adjacency.target[start : start + group_size]:
                        if last_visit[target] != visit:
                            last_visit[target], next_frontier[next_size] = visit, target
                            next_size += 1
                frontier, next_frontier, frontier_size = next_frontier, frontier, next_size
            pair_counts[row] += frontier_size
            source_count += 1
        pair_counts[row] = pair_counts[row] * len(starts) // max(source_count, 1)
    return pair_counts
