"""Temporal features: how the intervals of the triples around a pair, and on its paths, relate to the query's interval.

A *summary* compares one set of dated triples with the query. docs/architecture.md defines each feature.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoner.features.base import CandidatePairs, FeatureSource, QueryScores
from reasoner.graph.csr import Graph, Timeline, cache_per_graph
from reasoner.graph.intervals import OPEN_END, OPEN_START, is_dated
from reasoner.graph.triples import Edges, QueryBatch, get_intervals
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.sampler import Paths
from reasoner.runtime.arrays import compute_offsets
from reasoner.runtime.kernels import inline_kernel, kernel

MAX_SUMMARY_TRIPLES = 256  # an evenly spaced sample represents a larger set


class _Summary(NamedTuple):
    log_count: float
    has_same_interval: float
    start_proximity: float
    possible_overlap_fraction: float
    overlap_fraction: float
    before_fraction: float
    after_fraction: float
    open_ended_fraction: float
    nearest_start_to_start: float
    nearest_end_to_end: float
    nearest_end_to_start: float
    nearest_start_to_end: float
    years_since_earliest: float
    years_since_latest: float


_SUMMARY_SIZE = len(_Summary._fields)
_TRIPLE_SETS = "same_triple", "source_relation", "candidate_relation", "source_all", "candidate_all", "pair_links"
_QUERY_FEATURES = "query_has_start", "query_has_end", "query_log_duration", "query_start_year", "query_end_year"
PAIR_TIME_FEATURE_NAMES = (*(f"{each}_{name}" for each in _TRIPLE_SETS for name in _Summary._fields), *_QUERY_FEATURES)
PATH_TIME_FEATURE_NAMES = tuple(f"{each}_{name}" for each in ("mean", "last_hop") for name in _Summary._fields)


class IntervalMask(NamedTuple):
    """For each row, a triple whose intervals are excluded if they cover `interval`."""

    key: np.ndarray  # (n,) as in `Graph.keys`, or -1
    inverse_key: np.ndarray
    interval: np.ndarray  # (n, 2)

    @classmethod
    def from_queries(cls, graph: Graph, queries: QueryBatch) -> IntervalMask:
        mask, interval = queries.masked_edge, np.ascontiguousarray(get_intervals(queries))
        if mask is None:
            return cls(np.full(len(queries), -1), np.full(len(queries), -1), interval)
        edges = Edges(queries.source, mask.directed_relation, mask.target)
        key, inverse_key = (
            np.where(mask.target >= 0, graph.encode_edges(each), -1) for each in (edges, edges.reverse())
        )
        return cls(key, inverse_key, interval)


class TemporalSource(FeatureSource):
    name = "counts"
    feature_names = PAIR_TIME_FEATURE_NAMES

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        mask = IntervalMask.from_queries(scores.graph, pairs.lists.pair_queries)
        return torch.from_numpy(compute_pair_time_features(scores.graph, pairs.lists.edges, mask))


def compute_pair_time_features(graph: Graph, edges: Edges, mask: IntervalMask) -> np.ndarray:
    """Return (n, len(PAIR_TIME_FEATURE_NAMES)), with zeros for an undated edge."""
    timeline = graph.timeline
    if timeline is None or edges.interval is None:
        return np.zeros((len(edges), len(PAIR_TIME_FEATURE_NAMES)), np.float32)
    interval = np.ascontiguousarray(edges.interval)
    key, inverse_key = graph.encode_edges(edges), graph.encode_edges(edges.reverse())
    widths = graph.n_entities, graph.n_entities * graph.directed_relation_count  # of a group's keys, and an entity's
    key_ranges = [(key, 1), *((each // width * width, width) for width in widths for each in (key, inverse_key))]
    summaries = [
        _summarize_intervals(timeline, np.searchsorted(timeline.keys, [low, low + width]), interval, mask)
        for low, width in key_ranges
    ]
    pair_keys, pair_timeline = _get_pair_timeline(graph)
    pair_key = edges.source * graph.n_entities + edges.target
    bounds = np.searchsorted(pair_keys, [pair_key, pair_key + 1])
    summaries.append(_summarize_intervals(pair_timeline, bounds, interval, mask))
    is_known = np.abs(interval) != OPEN_END
    years = np.sort(np.where(is_known, interval, interval[:, ::-1]))
    query_features = np.column_stack([is_known, np.log1p(np.diff(years)) / 2, np.arcsinh((years - 2000) / 20) / 2])
    return np.column_stack([*summaries, query_features * is_dated(interval)[:, None]]).astype(np.float32)


def compute_path_time_features(graph: Graph, lists: CandidateLists, paths: Paths) -> np.ndarray:
    """Return (path_count, len(PATH_TIME_FEATURE_NAMES)): the mean summary of a path's triples, and that of its last."""
    if graph.timeline is None or lists.queries.interval is None or not len(paths.pair_index):
        return np.zeros((len(paths.pair_index), len(PATH_TIME_FEATURE_NAMES)), np.float32)
    body = paths.body
    path, hop = np.nonzero(body >= 0)
    queries = lists.pair_queries[paths.pair_index[path]]
    source = np.where(hop > 0, paths.entities[path, hop - 1], queries.source)
    key = graph.encode_edges(Edges(source, body[path, hop], paths.entities[path, hop]))
    bounds, mask = np.searchsorted(graph.timeline.keys, [key, key + 1]), IntervalMask.from_queries(graph, queries)
    summaries = _summarize_intervals(graph.timeline, bounds, mask.interval, mask)
    offsets = compute_offsets(np.bincount(path))
    mean = np.add.reduceat(summaries, offsets[:-1]) / np.diff(offsets)[:, None]
    return np.hstack([mean, summaries[offsets[1:] - 1]], dtype=np.float32)


@cache_per_graph
def _get_pair_timeline(graph: Graph) -> tuple[np.ndarray, Timeline]:
    """Return the sorted keys source * entity_count + target of the timeline's rows, and the timeline in that order."""
    assert graph.timeline is not None
    keys, intervals = graph.timeline
    pair_keys = keys // (graph.n_entities * graph.directed_relation_count) * graph.n_entities + keys % graph.n_entities
    order = np.argsort(pair_keys, kind="stable")
    return pair_keys[order], Timeline(keys[order], intervals[order])


@inline_kernel
def _close_interval(start: int, end: int) -> tuple[int, int]:
    """Replace an unknown bound with the other bound."""
    return end if start == OPEN_START else start, start if end == OPEN_END else end


@kernel
def _summarize_intervals(timeline: Timeline, bounds: np.ndarray, queried: np.ndarray, mask: IntervalMask) -> np.ndarray:
    """Return (n, _SUMMARY_SIZE): a `_Summary` of each range `bounds` (2, n) of the timeline, scaled to about 1."""
    keys, intervals = timeline
    result = np.zeros((len(queried), _SUMMARY_SIZE), np.float32)
    for row in range(len(queried)):
        if queried[row, 0] == OPEN_START and queried[row, 1] == OPEN_END:
            continue
        start, end = _close_interval(queried[row, 0], queried[row, 1])
        count = possible_count = overlap_count = before_count = after_count = open_count = has_same = 0
        earliest, latest, proximity = OPEN_END, OPEN_START, 0.0
        start_to_start = end_to_end = end_to_start = start_to_end = OPEN_END
        for index in range(
            bounds[0, row], bounds[1, row], (bounds[1, row] - bounds[0, row]) // MAX_SUMMARY_TRIPLES + 1
        ):
            low, high = intervals[index, 0], intervals[index, 1]
            is_masked_triple = keys[index] == mask.key[row] or keys[index] == mask.inverse_key[row]
            is_masked = is_masked_triple and low <= mask.interval[row, 0] and high >= mask.interval[row, 1]
            if is_masked or (low == OPEN_START and high == OPEN_END):
                continue
            first, last = _close_interval(low, high)
            count += 1
            possible_count += low <= queried[row, 1] and high >= queried[row, 0]
            overlap_count += first <= end and last >= start
            before_count += last < start
            after_count += first > end
            has_same |= low == queried[row, 0] and high == queried[row, 1]
            open_count += high == OPEN_END
            proximity += 3 / (3 + abs(start - first))
            earliest, latest = min(earliest, first), max(latest, last)
            start_to_start, end_to_end = min(start_to_start, abs(start - first)), min(end_to_end, abs(end - last))
            end_to_start, start_to_end = min(end_to_start, abs(start - last)), min(start_to_end, abs(end - first))
        if count:
            summary = _Summary(
                log_count=np.log1p(count) / 2,
                has_same_interval=float(has_same),
                start_proximity=proximity / count,
                possible_overlap_fraction=possible_count / count,
                overlap_fraction=overlap_count / count,
                before_fraction=before_count / count,
                after_fraction=after_count / count,
                open_ended_fraction=open_count / count,
                nearest_start_to_start=2 / np.sqrt(1 + start_to_start),
                nearest_end_to_end=2 / np.sqrt(1 + end_to_end),
                nearest_end_to_start=2 / np.sqrt(1 + end_to_start),
                nearest_start_to_end=2 / np.sqrt(1 + start_to_end),
                years_since_earliest=np.arcsinh((start - earliest) / 4) / 2,
                years_since_latest=np.arcsinh((end - latest) / 4) / 2,
            )
            for column, value in enumerate(summary):
                result[row, column] = value
    return result
