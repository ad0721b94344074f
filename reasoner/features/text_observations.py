"""What the texts of a pair have in common, as sentences that a person can check.

Unrelated entities share words too, so a shared word is reported only if the known triples show that it matters.
"""

from collections.abc import Iterator

import numpy as np

from reasoner.evaluation.scorer import Observation
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, QueryBatch
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.runtime.arrays import expand_ranges
from reasoner.text.index import (
    FIELD_COUNT,
    TERM_TYPE_COUNT,
    TF_IDF,
    WORD,
    TermIndex,
    get_term_index,
    hash_words,
    normalize_word,
)
from reasoner.text.matching import score_term_pairs
from reasoner.text.words import read_entity_words

TEXT_PART = "text"
MIN_COSINE = 0.15  # of two TF-IDF vectors, for the texts to count as sharing words
MIN_SHARING_FRACTION, SAMPLED_SOURCE_COUNT = 0.2, 200  # of the relation's known pairs share words
# Of a rule "an entity with this word has this link": its support, and its confidence, also relative to no word.
MIN_SUPPORT, MIN_CONFIDENCE, MIN_LIFT = 2, 0.5, 2.0
MAX_LISTED_WORDS = 4

type Segments = tuple[str | int, ...]


def describe_shared_words(graph: Graph, lists: CandidateLists, trained_count: int) -> list[list[Observation]]:
    """Return each pair's mentions or else its shared words, and the source's word that best predicts the link."""
    index, edges = get_term_index(graph.attributes, trained_count), lists.edges
    entities = np.unique([edges.source, edges.target])
    words = dict(zip(entities.tolist(), read_entity_words(graph.attributes, entities, trained_count), strict=True))
    relations = np.unique(edges.directed_relation).tolist()
    sharing_fractions = {relation: _compute_sharing_fraction(graph, index, relation) for relation in relations}

    def describe_pair(source: int, relation: int, candidate: int, shares_words: bool) -> Iterator[Segments]:
        if source == candidate:
            return
        own = [word for text in words[source] for word in text]
        word_by_hash = dict(zip(hash_words(own).tolist(), own, strict=True))
        terms = _list_words(index, source)
        mentions = [*_find_mentions(source, candidate, words), *_find_mentions(candidate, source, words)]
        yield from mentions
        if not mentions and shares_words and sharing_fractions[relation] >= MIN_SHARING_FRACTION:
            shared = index.term_hashes[terms[np.isin(terms, _list_words(index, candidate))][:MAX_LISTED_WORDS]]
            listed = ", ".join(f'"{word_by_hash[each]}"' for each in shared.tolist())
            others = f"those of {sharing_fractions[relation]:.0%} of this relation's pairs share words"
            yield "the texts of ", source, " and ", candidate, f" share {listed}; {others}"
        if rule := _find_word_rule(graph, index, terms, source, relation, candidate):
            term, support, body_support = rule
            word = word_by_hash[int(index.term_hashes[term])]
            others = f"{support} of the {body_support} other entities with that word and this relation"
            yield "the text of ", source, f' has "{word}"; {others} are linked to ', candidate

    rows = zip(edges.to_array().tolist(), _has_common_words(index, edges).tolist(), strict=True)
    return [
        [Observation(TEXT_PART, segments) for segments in describe_pair(source, relation, candidate, shares_words)]
        for (source, relation, candidate), shares_words in rows
    ]


def _find_mentions(entity: int, other: int, words: dict[int, list[list[str]]]) -> Iterator[Segments]:
    texts = *words[entity], words[other][0]
    name, description, other_name = (f" {' '.join(map(normalize_word, each))} " for each in texts)
    if other_name.strip() and other_name in description:
        yield "the description of ", entity, " mentions ", other
    elif other_name.strip() and other_name in name and other_name != name:
        yield "the name of ", entity, " contains that of ", other


def _list_words(index: TermIndex, entity: int) -> np.ndarray:
    """Return the terms of an entity's words, the heaviest first."""
    entries = index.entries
    rows = np.arange(*entries.offsets[entity : entity + 2])
    rows = rows[entries.term_type[rows] == WORD]
    return entries.term[rows[np.argsort(-entries.weights[rows, TF_IDF], kind="stable")]]


def _has_common_words(index: TermIndex, edges: Edges) -> np.ndarray:
    form = np.zeros((1, TERM_TYPE_COUNT, FIELD_COUNT, FIELD_COUNT), np.float32)
    form[0, WORD, TF_IDF, TF_IDF] = 1
    return score_term_pairs(index.entries, form, edges.source, 0 * edges.source, edges.target) >= MIN_COSINE


def _compute_sharing_fraction(graph: Graph, index: TermIndex, directed_relation: int) -> float:
    sources = get_missing_answer_estimator(graph).get_sources(directed_relation)[0]
    sources = sources[:: max(len(sources) // SAMPLED_SOURCE_COUNT, 1)]
    queries = QueryBatch(sources, np.full_like(sources, directed_relation))
    row, answer = graph.get_answers(queries)
    return float(_has_common_words(index, queries[row].to_edges(answer)).sum() / max(len(row), 1))


def _find_word_rule(
    graph: Graph, index: TermIndex, terms: np.ndarray, source: int, directed_relation: int, candidate: int
) -> tuple[int, int, int] | None:
    """Return the term, the support and the body support of the best rule "an entity with this word has this link"."""
    offsets = index.postings.offsets
    row, posting = expand_ranges(offsets[terms], offsets[terms + 1] - offsets[terms])
    entity = index.postings.entity[posting].astype(np.int64)
    is_other = (entity != source) & (entity < graph.n_entities)
    row, queries = row[is_other], QueryBatch(entity[is_other], np.full(is_other.sum(), directed_relation))
    body_support = np.bincount(row[graph.count_answers(queries) > 0], minlength=len(terms))
    has_link = graph.contains(queries.to_edges(np.full(len(row), candidate)))
    support = np.bincount(row[has_link], minlength=len(terms))
    link_count = graph.count_answers(QueryBatch(np.array([candidate]), np.array([directed_relation ^ 1])))[0]
    base_rate = link_count / max(len(get_missing_answer_estimator(graph).get_sources(directed_relation)[0]), 1)
    confidence = np.where(support >= MIN_SUPPORT, support / (body_support + 1), 0)
    if confidence.max(initial=0) < max(MIN_CONFIDENCE, MIN_LIFT * base_rate):
        return None
    best = confidence.argmax()
    return int(terms[best]), int(support[best]), int(body_support[best])
