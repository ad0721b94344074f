"""Lexical features of a pair: the terms that the texts of its entities, and of their neighbors, have in common.

Nothing is fitted, so they serve every training example. docs/text.md defines each feature.
"""

import numpy as np
import torch
from torch import Tensor

from reasoner.evaluation.scorer import Observation
from reasoner.features.base import CandidatePairs, FeatureSource, QueryScores
from reasoner.features.neighbor_samples import (
    CANDIDATE_GROUPS,
    GROUP_COUNT,
    SAMPLE_SIZE,
    SOURCE_GROUPS,
    sample_neighbors,
)
from reasoner.features.text_observations import TEXT_PART, describe_shared_words
from reasoner.graph.csr import Adjacency
from reasoner.paths.candidates import PackedLists
from reasoner.paths.masking import locate_mask
from reasoner.runtime.kernels import kernel
from reasoner.text.index import (
    EARLINESS,
    ENDS_NAME,
    ENDS_PHRASE,
    IN_DESCRIPTION,
    IN_NAME,
    NAME_FRACTION,
    NAME_RARITY,
    NGRAM,
    PREFIX,
    TF_IDF,
    WORD,
    WORD_PAIR,
    Entries,
    get_term_index,
)
from reasoner.text.words import MAX_WORDS

# A match sums, over the shared terms of one type, the product of a field of one entity and a field of the other.
_DIRECTED_MATCHES = {
    "mention": (WORD, IN_DESCRIPTION, NAME_FRACTION),
    "phrase_mention": (WORD_PAIR, IN_DESCRIPTION, NAME_FRACTION),
    "prefix_mention": (PREFIX, IN_DESCRIPTION, NAME_FRACTION),
    "rare_mention": (WORD, IN_DESCRIPTION, NAME_RARITY),
    "early_mention": (WORD, EARLINESS, NAME_FRACTION),
    "head_mention": (WORD, ENDS_PHRASE, ENDS_NAME),
    "name_containment": (WORD, IN_NAME, NAME_FRACTION),
    "name_ending": (WORD, ENDS_NAME, NAME_FRACTION),
    "ngram_containment": (NGRAM, IN_NAME, NAME_FRACTION),
}
_MATCHES = {
    **{f"source_{name}": match for name, match in _DIRECTED_MATCHES.items()},
    **{f"candidate_{name}": (term_type, b, a) for name, (term_type, a, b) in _DIRECTED_MATCHES.items()},
    "word_cosine": (WORD, TF_IDF, TF_IDF),
    "word_pair_cosine": (WORD_PAIR, TF_IDF, TF_IDF),
    "prefix_cosine": (PREFIX, TF_IDF, TF_IDF),
    "ngram_cosine": (NGRAM, TF_IDF, TF_IDF),
    "name_prefix_overlap": (PREFIX, NAME_RARITY, NAME_FRACTION),
    "phrase_end_overlap": (WORD, ENDS_PHRASE, ENDS_PHRASE),
}
_MATCH_TABLE = np.array(list(_MATCHES.values()))
_MATCH_COUNT = len(_MATCHES)
# Between the words of one entity of the pair and those of the other's neighbors.
_NEIGHBOR_MATCHES = "cosine", "mention", "mentioned"
_NEIGHBOR_FEATURE_COUNT = GROUP_COUNT * len(_NEIGHBOR_MATCHES)


class LexicalSource(FeatureSource):
    name = TEXT_PART
    feature_names = (
        *_MATCHES,
        *(f"{group}_{match}" for group in (*CANDIDATE_GROUPS, *SOURCE_GROUPS) for match in _NEIGHBOR_MATCHES),
    )

    def __init__(self, trained_count: int) -> None:
        self.trained_count = trained_count

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        graph = scores.graph
        index = get_term_index(graph.attributes, self.trained_count)
        features = _match_pairs(graph.adjacency, index.entries, len(index.frequency), pairs.lists.packed, _MATCH_TABLE)
        return torch.from_numpy(features).sqrt_().mul_(2)

    def describe_pairs(self, scores: QueryScores, pairs: CandidatePairs) -> list[list[Observation]]:
        return describe_shared_words(scores.graph, pairs.lists, self.trained_count)


@kernel
def _match_pairs(
    adjacency: Adjacency, entries: Entries, term_count: int, lists: PackedLists, match_table: np.ndarray
) -> np.ndarray:
    """Return (pair_count, feature_count), before scaling."""
    offsets, term, term_type, weights, _ = entries
    queries, pair_offsets, candidates = lists
    result = np.zeros((len(candidates), _MATCH_COUNT + 2 * _NEIGHBOR_FEATURE_COUNT), np.float32)
    source_entry = np.zeros(term_count, np.int32)  # 1 more than the source's entry for each term
    # For each word of the source's neighbors: 1 more than its row of `pooled`, which has their largest weights.
    pooled_row, neighbors = np.zeros(term_count, np.int32), np.empty(SAMPLE_SIZE, np.int64)
    pooled_terms = np.empty(GROUP_COUNT * SAMPLE_SIZE * 2 * MAX_WORDS, np.int64)
    pooled = np.zeros((len(pooled_terms), GROUP_COUNT, 3), np.float32)
    for row in range(len(queries.source)):
        source, relation, mask = (
            queries.source[row],
            queries.directed_relation[row],
            locate_mask(adjacency, queries, row),
        )
        for entry in range(offsets[source], offsets[source + 1]):
            source_entry[term[entry]] = entry + 1
        pooled_count = 0
        for group in range(GROUP_COUNT):
            count = sample_neighbors(adjacency, source, relation, group, mask, source, neighbors)
            for neighbor in neighbors[:count]:
                for entry in range(offsets[neighbor], offsets[neighbor + 1]):
                    if term_type[entry] != WORD:
                        break
                    if not pooled_row[term[entry]]:
                        pooled_terms[pooled_count] = term[entry]
                        pooled_count += 1
                        pooled_row[term[entry]] = pooled_count
                    values = pooled[pooled_row[term[entry]] - 1, group]
                    values[0] += weights[entry, TF_IDF] / np.sqrt(count)
                    values[1] = max(values[1], weights[entry, NAME_FRACTION])
                    values[2] = max(values[2], weights[entry, EARLINESS])
        for pair in range(pair_offsets[row], pair_offsets[row + 1]):
            candidate, features = candidates[pair], result[pair]
            for entry in range(offsets[candidate], offsets[candidate + 1]):
                own = source_entry[term[entry]] - 1
                if own >= 0:
                    for column in range(_MATCH_COUNT):
                        if match_table[column, 0] == term_type[entry]:
                            features[column] += (
                                weights[own, match_table[column, 1]] * weights[entry, match_table[column, 2]]
                            )
                word = pooled_row[term[entry]] - 1
                if word >= 0:
                    for group in range(GROUP_COUNT):
                        column = _MATCH_COUNT + _NEIGHBOR_FEATURE_COUNT + 3 * group
                        features[column] += weights[entry, TF_IDF] * pooled[word, group, 0]
                        features[column + 1] += weights[entry, EARLINESS] * pooled[word, group, 1]
                        features[column + 2] += weights[entry, NAME_FRACTION] * pooled[word, group, 2]
            for group in range(GROUP_COUNT):
                count = sample_neighbors(adjacency, candidate, relation ^ 1, group, mask, source, neighbors)
                for neighbor in neighbors[:count]:
                    cosine = mention = mentioned = np.float32(0)
                    for entry in range(offsets[neighbor], offsets[neighbor + 1]):
                        if term_type[entry] != WORD:
                            break
                        own = source_entry[term[entry]] - 1
                        if own >= 0:
                            cosine += weights[own, TF_IDF] * weights[entry, TF_IDF]
                            mention += weights[own, EARLINESS] * weights[entry, NAME_FRACTION]
                            mentioned += weights[own, NAME_FRACTION] * weights[entry, EARLINESS]
                    column = _MATCH_COUNT + 3 * group
                    features[column] = max(features[column], cosine)
                    features[column + 1] = max(features[column + 1], mention)
                    features[column + 2] = max(features[column + 2], mentioned)
        source_entry[term[offsets[source] : offsets[source + 1]]] = 0
        pooled_row[pooled_terms[:pooled_count]] = 0
        pooled[:pooled_count] = 0
    return result
