"""The PRA sampler: from candidate lists to padded type/relation sequences with their rule statistics."""

from dataclasses import dataclass

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.collection import (
    CONSTANT_RULE,
    PROBABILITY,
    STATISTIC_COUNT,
    PathSlots,
    collect_constant_rule_paths,
    collect_rule_paths,
)
from reasoner.paths.rules import RuleTrie, compute_confidence
from reasoner.runtime.hashing import create_hash_table, insert_row
from reasoner.runtime.kernels import kernel

PATH_FEATURE_NAMES = (
    "confidence",
    "confidence_logit",
    "log_support",
    "log_probability",
    "sqrt_probability",
    "log_walk_count",
    "sqrt_weighted_probability",
    "is_constant_rule",
)
# The scale of each column of `PathSlots.totals`, before the logarithm.
_TOTAL_SCALES = {
    "rule_count": 1,
    "confidence_sum": 10,
    "squared_confidence_sum": 30,
    "weighted_probability_sum": 300,
    "probability_sum": 30,
}
RULE_SUMMARY_NAMES = tuple(
    f"{family}_{name}" for family in ("mined", "constant") for name in (*_TOTAL_SCALES, "max_confidence")
)


@dataclass(frozen=True, eq=False)
class Paths:
    """The paths of some pairs, sorted by pair."""

    pair_index: np.ndarray  # (path_count,)
    sequence_index: np.ndarray  # (path_count,) a row of `sequences`
    sequences: np.ndarray  # (sequence_count, 2 * max_length + 1) entity token, directed relation, ...; padded with -1
    entities: np.ndarray  # (path_count, max_length) the target of each hop of the most probable walk
    rule_index: np.ndarray  # (path_count,) or `CONSTANT_RULE`
    support: np.ndarray  # (path_count,)
    body_support: np.ndarray  # (path_count,)
    probability: np.ndarray  # (path_count,) summed over the path's walks
    walk_count: np.ndarray  # (path_count,)
    rule_summary: np.ndarray  # (pair_count, len(RULE_SUMMARY_NAMES)) scaled to about 1

    @property
    def body(self) -> np.ndarray:
        """(path_count, max_length) directed relations, padded with -1."""
        return self.sequences[self.sequence_index, 1::2]

    def compute_features(self) -> np.ndarray:
        """Return (path_count, len(PATH_FEATURE_NAMES)), scaled to about 1."""
        confidence = compute_confidence(self.support, self.body_support).astype(np.float32)
        features = {
            "confidence": 2 * confidence,
            "confidence_logit": np.log(confidence / (1 - confidence)) / 2 + 1,
            "log_support": np.log(self.support) / 3,
            "log_probability": np.log(self.probability) / 4 + 1,
            "sqrt_probability": 2 * np.sqrt(self.probability),
            "log_walk_count": np.log(self.walk_count) / 2,
            "sqrt_weighted_probability": 3 * np.sqrt(confidence * self.probability),
            "is_constant_rule": self.rule_index == CONSTANT_RULE,
        }
        return np.stack([features[name] for name in PATH_FEATURE_NAMES], axis=1)

    def get_walk(self, path: int, source: int) -> Edges:
        """Return the edges of a path's most probable walk."""
        body = self.sequences[self.sequence_index[path], 1::2]
        body = body[body >= 0].astype(np.int64)
        entities = np.concatenate([[source], self.entities[path, : len(body)]]).astype(np.int64)
        return Edges(entities[:-1], body, entities[1:])


@dataclass(frozen=True)
class PathSampler:
    max_paths: int  # of mined rules for each pair, by confidence
    max_constant_paths: int  # of constant rules for each pair
    max_walks: int  # followed at each hop of a rule; above it they are sampled
    revisit: bool  # whether a walk may return to an entity
    min_probability: float  # of a path

    def sample_paths(self, graph: Graph, entity_tokens: np.ndarray, trie: RuleTrie, lists: CandidateLists) -> Paths:
        """Return the paths of each pair. `entity_tokens` (entity_count,) represents each entity in a sequence."""
        adjacency, packed = graph.adjacency, lists.packed
        families = [
            collect_rule_paths(adjacency, entity_tokens, trie, packed, self.max_paths, self.revisit, self.max_walks)
        ]
        if self.max_constant_paths:
            families.append(collect_constant_rule_paths(adjacency, packed, self.max_constant_paths))
        max_length = max(slots.body.shape[2] for slots in families)
        sources = packed.queries.source[lists.query_index]
        *columns, statistics = _flatten_slots(tuple(families), entity_tokens, sources, max_length, self.min_probability)
        summary = np.zeros((len(lists), 2, len(RULE_SUMMARY_NAMES) // 2), np.float32)
        for family, slots in enumerate(families):
            summary[:, family, :-1] = np.log1p(slots.totals * np.array([*_TOTAL_SCALES.values()], np.float32)) / 2
            summary[:, family, -1] = 2 * np.sqrt(slots.confidence.max(axis=1))
        return Paths(*columns, *statistics.copy(), summary.reshape(-1, len(RULE_SUMMARY_NAMES)))  # type: ignore[call-arg]


@kernel
def _flatten_slots(
    families: tuple[PathSlots, ...], entity_tokens: np.ndarray, sources: np.ndarray, max_length: int, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the first five fields of `Paths`, and the next four as one array (STATISTIC_COUNT, path_count)."""
    capacity = 0
    for slots in families:
        capacity += int(np.count_nonzero(slots.confidence))
    pair_index, sequence_index = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    rule_index, statistics = np.empty(capacity, np.int64), np.empty((STATISTIC_COUNT, capacity), np.float32)
    sequences = np.empty((capacity, 2 * max_length + 1), np.int32)
    entities, table = np.zeros((capacity, max_length), np.int32), create_hash_table(capacity)
    count = sequence_count = 0
    for pair in range(len(sources)):
        for confidence, slot_rule, slot_body, slot_entities, slot_statistics, _ in families:
            for slot in range(confidence.shape[1]):
                if confidence[pair, slot] == 0 or slot_statistics[pair, slot, PROBABILITY] <= threshold:
                    continue
                sequences[sequence_count, 0] = entity_tokens[sources[pair]]
                for hop in range(max_length):
                    relation, token = -1, -1
                    if hop < slot_body.shape[2] and slot_body[pair, slot, hop] >= 0:
                        entities[count, hop] = slot_entities[pair, slot, hop]
                        relation, token = slot_body[pair, slot, hop], entity_tokens[entities[count, hop]]
                    sequences[sequence_count, 2 * hop + 1], sequences[sequence_count, 2 * hop + 2] = relation, token
                sequence_index[count] = insert_row(table, sequences, sequence_count, sequences.shape[1])
                sequence_count += sequence_index[count] == sequence_count
                pair_index[count], rule_index[count] = pair, slot_rule[pair, slot]
                for column in range(STATISTIC_COUNT):
                    statistics[column, count] = slot_statistics[pair, slot, column]
                count += 1
    return (
        pair_index[:count],
        sequence_index[:count],
        sequences[:sequence_count].copy(),
        entities[:count],
        rule_index[:count],
        statistics[:, :count],
    )
