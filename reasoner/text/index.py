"""A sparse index of the terms in each entity's name and description.

A *term* is a word, a pair of adjacent words, a word's prefix, or a character n-gram of a name. An *entry* is one term
of one entity, with one weight for each *field*. Frequencies count only the training entities, so an entity that
training lacks changes no other entity's weights.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasoner.graph.attributes import EntityAttributes
from reasoner.graph.csr import cache_per_graph
from reasoner.runtime.arrays import compute_offsets, expand_ranges, index_within_segments
from reasoner.text.words import CLAUSE_BREAK, Words, get_name_texts, split_words

WORD, WORD_PAIR, PREFIX, NGRAM = range(TERM_TYPE_COUNT := 4)
(
    NAME_FRACTION,  # the term's fraction of the name's IDF
    NAME_RARITY,  # that fraction, scaled by how few names have the term
    IN_NAME,
    ENDS_NAME,
    IN_DESCRIPTION,
    EARLINESS,  # falls with the position in the description
    ENDS_PHRASE,  # it precedes a function word or punctuation; falls with the number of earlier such terms
    TF_IDF,  # of name and description together, with unit length for each type of term
) = range(FIELD_COUNT := 8)

PREFIX_LENGTH, NGRAM_LENGTH = 4, 4
MAX_POSTINGS = 400  # entities that one term retrieves, which keeps a query's cost independent of the graph's size
FUNCTION_WORD_FRACTION, STOP_TERM_FRACTION = 0.02, 0.1  # of the entities have such a term, at least
MIN_COMMON_COUNT = 20  # on a small graph, no rarer term is a function word or a stop term
EARLINESS_SCALE = 3  # words

BUILD_LOCK = threading.RLock()  # so that concurrent queries do not each build what is then cached


class Entries(NamedTuple):
    """The kernels' view of an index: entries by entity and then by term."""

    offsets: np.ndarray  # (entity_count + 1,)
    term: np.ndarray  # (entry_count,) terms are numbered by type, words first
    term_type: np.ndarray  # (entry_count,)
    weights: np.ndarray  # (entry_count, FIELD_COUNT)
    is_posted: np.ndarray  # (entry_count,) whether the term retrieves this entity


class Postings(NamedTuple):
    """The posted entries by term."""

    offsets: np.ndarray  # (term_count + 1,)
    entity: np.ndarray  # (posting_count,)
    entry: np.ndarray  # (posting_count,)


@dataclass(frozen=True, eq=False)
class TermIndex:
    entries: Entries
    term_hashes: np.ndarray  # (term_count,) uint64, which identify a term in any index
    frequency: np.ndarray  # (term_count,) the training entities that have the term

    @property
    def entity_count(self) -> int:
        return len(self.entries.offsets) - 1

    @cached_property
    def entry_entity(self) -> np.ndarray:
        return np.repeat(np.arange(self.entity_count, dtype=np.int32), np.diff(self.entries.offsets))

    @cached_property
    def postings(self) -> Postings:
        entry = np.flatnonzero(self.entries.is_posted)
        term = self.entries.term[entry]
        entry = entry[np.argsort(term, kind="stable")]
        offsets = compute_offsets(np.bincount(term, minlength=len(self.term_hashes)))
        return Postings(offsets, self.entry_entity[entry], entry.astype(np.int32))

    def select_entities(self, entities: np.ndarray) -> TermIndex:
        """Return the index of these entities, numbered in their order, with only their terms."""
        start = self.entries.offsets[entities]
        size = self.entries.offsets[entities + 1] - start
        _, entry = expand_ranges(start, size)
        terms, term = np.unique(self.entries.term[entry], return_inverse=True)
        columns = (column[entry] for column in self.entries[2:])
        entries = Entries(compute_offsets(size), term.astype(np.int32), *columns)
        return TermIndex(entries, self.term_hashes[terms], self.frequency[terms])


class _Occurrences(NamedTuple):
    """The occurrences of one type of term."""

    hashes: np.ndarray  # (term_count,)
    term: np.ndarray  # (occurrence_count,) into `hashes`
    word_index: np.ndarray  # (occurrence_count,) the word at which it ends, ascending


def get_term_index(attributes: EntityAttributes, trained_count: int) -> TermIndex:
    """Return the index of all entities of `attributes`, of which the first `trained_count` are training entities."""
    with BUILD_LOCK:
        return _build_term_index(attributes, trained_count)


@cache_per_graph
def _build_term_index(attributes: EntityAttributes, trained_count: int) -> TermIndex:
    entity_count = len(attributes.entities)
    words = split_words([*get_name_texts(attributes, trained_count), *attributes.descriptions])
    entity, is_name = words.text_index % max(entity_count, 1), words.text_index < entity_count
    is_break = np.array([word == CLAUSE_BREAK for word in words.vocabulary], bool)[words.word]
    word_fields = _compute_word_fields(words, is_name, is_break, entity < trained_count, trained_count)

    parts, hashes, frequencies, term_count = [], [], [], 0
    for term_type, occurrences in enumerate(_find_terms(words, is_name, is_break)):
        keys = entity[occurrences.word_index] * max(len(occurrences.hashes), 1) + occurrences.term
        order = np.argsort(keys, kind="stable")
        first = np.flatnonzero(np.diff(keys[order], prepend=-1))
        entry_entity, term = np.divmod(keys[order[first]], max(len(occurrences.hashes), 1))
        weights = np.maximum.reduceat(word_fields[occurrences.word_index[order]], first)
        frequency = np.bincount(term[entry_entity < trained_count], minlength=len(occurrences.hashes))
        _fill_frequency_fields(weights, entry_entity, term, frequency, trained_count)
        is_shared = np.bincount(term, minlength=len(frequency)) > 1  # no other term can match
        is_kept = is_shared[term]
        entry_entity, term, weights = entry_entity[is_kept], (np.cumsum(is_shared) - 1)[term[is_kept]], weights[is_kept]
        is_posted = _select_postings(term, weights, entry_entity >= trained_count)
        is_posted &= frequency[is_shared][term] <= max(STOP_TERM_FRACTION * trained_count, MIN_COMMON_COUNT)
        term = (term_count + term).astype(np.int32)
        parts.append((entry_entity, term, np.full(len(term), term_type, np.int8), weights, is_posted))
        hashes.append(occurrences.hashes[is_shared])
        frequencies.append(frequency[is_shared])
        term_count += len(hashes[-1])
    entry_entity, *columns = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    order, offsets = np.argsort(entry_entity, kind="stable"), np.bincount(entry_entity, minlength=entity_count)
    entries = Entries(compute_offsets(offsets), *(column[order] for column in columns))
    return TermIndex(entries, np.concatenate(hashes), np.concatenate(frequencies))


def normalize_word(word: str) -> str:
    """Return a word without a final "s", the plural of many languages."""
    return word.removesuffix("s") if len(word) > 3 else word


def hash_words(words: list[str]) -> np.ndarray:
    """Return the `term_hashes` of these words."""
    return hash_texts([normalize_word(word) for word in words])


def hash_texts(texts: list[str]) -> np.ndarray:
    """Return uint64 (n,), the same in every process. A run saves these hashes."""
    return pd.util.hash_array(np.array(texts, object), categorize=False)


def _compute_word_fields(
    words: Words, is_name: np.ndarray, is_break: np.ndarray, is_trained: np.ndarray, trained_count: int
) -> np.ndarray:
    """Return (word_count, FIELD_COUNT), with the fields that depend only on where a word stands."""
    counts = np.bincount(words.word[is_trained & ~is_name], minlength=len(words.vocabulary))
    is_function = is_break | (counts > max(FUNCTION_WORD_FRACTION * trained_count, MIN_COMMON_COUNT))[words.word]
    is_last = np.diff(words.text_index, append=-1) != 0
    ends_phrase = np.flatnonzero(~is_name & ~is_function & (is_last | np.roll(is_function, -1)))
    fields = np.zeros((len(is_name), FIELD_COUNT), np.float32)
    fields[:, IN_NAME], fields[:, ENDS_NAME], fields[:, IN_DESCRIPTION] = is_name, is_name & is_last, ~is_name
    fields[:, EARLINESS] = ~is_name / (1 + words.position / EARLINESS_SCALE)
    fields[ends_phrase, ENDS_PHRASE] = 1 / (1 + index_within_segments(words.text_index[ends_phrase]))
    return fields


def _find_terms(words: Words, is_name: np.ndarray, is_break: np.ndarray) -> list[_Occurrences]:
    """Return the occurrences of each type of term, in the order of the types."""
    vocabulary, index = words.vocabulary, np.flatnonzero(~is_break)

    def map_words(terms: list[str], marker: str) -> tuple[np.ndarray, np.ndarray]:
        term, hashes = pd.factorize(hash_texts([marker + text for text in terms]))
        return hashes, term

    word_term, word_hashes = pd.factorize(hash_words(vocabulary))
    prefix_hashes, prefix_term = map_words([word[:PREFIX_LENGTH] for word in vocabulary], "^")

    second = index[(words.position[index] > 0) & ~is_break[index - 1]]
    first_hash, second_hash = (word_hashes[word_term[words.word[each]]] for each in (second - 1, second))
    pair_term, pair_hashes = pd.factorize(pd.util.hash_array(first_hash) ^ second_hash)

    name_index = index[is_name[index]]
    name_words, name_word = np.unique(words.word[name_index], return_inverse=True)
    padded = [f"<{vocabulary[word]}>" for word in name_words.tolist()]
    ngram_count = np.array([max(len(word) - NGRAM_LENGTH + 1, 0) for word in padded], np.int64)
    ngrams = [word[start : start + NGRAM_LENGTH] for word in padded for start in range(len(word) - NGRAM_LENGTH + 1)]
    ngram_hashes, ngram_term = map_words(ngrams, "#")
    row, ngram = expand_ranges(compute_offsets(ngram_count)[name_word], ngram_count[name_word])
    return [
        _Occurrences(word_hashes, word_term[words.word[index]], index),
        _Occurrences(pair_hashes, pair_term, second),
        _Occurrences(prefix_hashes, prefix_term[words.word[index]], index),
        _Occurrences(ngram_hashes, ngram_term[ngram], name_index[row]),
    ]


def _fill_frequency_fields(
    weights: np.ndarray, entity: np.ndarray, term: np.ndarray, frequency: np.ndarray, trained_count: int
) -> None:
    def compute_idf(counts: np.ndarray) -> np.ndarray:
        return np.log((trained_count + 2) / (np.maximum(counts, 1) + 1))[term] / np.log(trained_count + 2)

    def sum_by_entity(values: np.ndarray) -> np.ndarray:
        return np.maximum(np.bincount(entity, values), 1e-12)[entity]

    idf, in_name = compute_idf(frequency), weights[:, IN_NAME]
    name_frequency = np.bincount(term, in_name * (entity < trained_count), minlength=len(frequency))
    weights[:, NAME_FRACTION] = idf * in_name / sum_by_entity(idf * in_name)
    weights[:, NAME_RARITY] = weights[:, NAME_FRACTION] * idf * compute_idf(name_frequency)
    tf_idf = idf * (1 + in_name + weights[:, EARLINESS])
    weights[:, TF_IDF] = tf_idf / np.sqrt(sum_by_entity(tf_idf**2))


def _select_postings(term: np.ndarray, weights: np.ndarray, is_unseen: np.ndarray) -> np.ndarray:
    """Return (entry_count,): the `MAX_POSTINGS` heaviest entries of a term, among training and among other entities."""
    group = 2 * term + is_unseen
    is_posted = np.bincount(group)[group] <= MAX_POSTINGS
    crowded = np.flatnonzero(~is_posted)
    crowded = crowded[np.lexsort([-weights[crowded, NAME_FRACTION] - weights[crowded, TF_IDF], group[crowded]])]
    is_posted[crowded] = index_within_segments(group[crowded]) < MAX_POSTINGS
    return is_posted
