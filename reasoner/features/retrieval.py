"""Features and candidates from the text retriever. docs/text.md defines them."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.config.models import TextConfig
from reasoner.features.base import CandidatePairs, QueryScores
from reasoner.features.embedding import MIN_LOG_PROB
from reasoner.features.neighbor_samples import CANDIDATE_GROUPS, GROUP_COUNT, SAMPLE_SIZE, sample_neighbors
from reasoner.features.text_observations import TEXT_PART
from reasoner.features.vector_similarity import compare_vectors, name_similarity_features
from reasoner.graph.attributes import EntityAttributes
from reasoner.graph.csr import Adjacency, Graph, cache_per_graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Edges, QueryBatch
from reasoner.paths.candidates import PackedLists
from reasoner.paths.masking import get_visible_answers, is_visible, locate_mask, pack_queries
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.runtime.arrays import iterate_groups, split_into_batches
from reasoner.runtime.kernels import kernel
from reasoner.runtime.top_k import select_top_k
from reasoner.text.index import WORD_PAIR, TermIndex, get_term_index
from reasoner.text.matching import add_term_scores, score_term_pairs
from reasoner.text.pretrained import PretrainedVectors
from reasoner.text.retriever import TextBatch, TextRetriever, build_text_batch

ENTITIES_PER_BATCH = 8192
EXCLUDED_SCORE = -1e4
NEGLIGIBLE_LOG_RATIO = 10.0  # to a query's best entity; the normalizer omits those below
# The retriever does not know which entities already have such an edge. The expected missing count does.
PRIOR_EXPONENT = 0.7


@dataclass(frozen=True, eq=False)
class RetrievalScores(QueryScores):
    max_log_prob: np.ndarray | None = None  # (query_count,) among the training entities
    log_normalizer: np.ndarray | None = None  # (query_count,)


class _EncodedEntities(NamedTuple):
    term_index: TermIndex
    vectors: Tensor  # (entity_count, dim), on the CPU
    forms: Tensor


class RetrievalSource(nn.Module):
    """A cross-fitted `FeatureSource` and `CandidateGenerator`. Unlike an embedding, it scores unseen entities too."""

    name = TEXT_PART
    feature_names: tuple[str, ...] = (
        "has_retriever",
        *(f"retriever_{direction}_{part}_score" for direction in ("forward", "inverse") for part in ("dense", "term")),
        *(f"retriever_{name}" for name in ("log_prob", "sqrt_prob", "max_log_prob", "log_normalizer")),
        *(f"retriever_{group}_log_prob" for group in CANDIDATE_GROUPS),
        *name_similarity_features("retriever"),
    )
    requires_cross_fitting = True

    def __init__(self, sizes: Sizes, config: TextConfig, pretrained: PretrainedVectors | None) -> None:
        super().__init__()
        self.sizes, self.config = sizes, config
        self._embed_pretrained = pretrained and pretrained.embed_entities  # its own source saves it
        self.mined: dict[str, np.ndarray] = {}
        self.reset_retriever()

    def reset_retriever(self) -> None:
        pretrained_dim = 2 * self.config.encoder_dim if self._embed_pretrained else 0
        self.retriever = TextRetriever(self.sizes, self.config, pretrained_dim).eval()
        self.clear_cache()

    def clear_cache(self) -> None:
        """Call this after the retriever's weights change."""
        self._encoded: WeakKeyDictionary[EntityAttributes, _EncodedEntities] = WeakKeyDictionary()

    def choose_terms(self, attributes: EntityAttributes) -> None:
        """Give vectors to the terms that the most training entities share."""
        self.mined["term_hashes"] = np.sort(list_learnable_terms(attributes, self.sizes.entities)[: self.config.terms])

    def build_batch(self, attributes: EntityAttributes, entities: np.ndarray) -> tuple[TermIndex, TextBatch]:
        index = get_term_index(attributes, self.sizes.entities).select_entities(entities)
        hashes = np.append(self.mined["term_hashes"], np.uint64(0))
        rows = np.searchsorted(hashes[:-1], index.term_hashes)
        pretrained = np.empty((len(entities), 0))
        if self._embed_pretrained:
            pretrained = np.hstack([vectors[entities] for vectors in self._embed_pretrained(attributes)])
        return index, build_text_batch(index, np.where(hashes[rows] == index.term_hashes, rows, -1), pretrained)

    def score_queries(self, graph: Graph, queries: QueryBatch) -> QueryScores:
        """Return a softmax over the entities other than the visible answers. Only training entities normalise it."""
        if queries.target is not None:
            return QueryScores(graph, queries)
        index, vectors, forms = self._encode_entities(graph.attributes)
        scores = np.empty((len(queries), graph.n_entities), np.float32)
        query_vectors, tensor = self._embed_queries(vectors, queries), torch.from_numpy(scores)
        torch.mm(query_vectors, vectors[: graph.n_entities].T, out=tensor)
        add_term_scores(tensor, index, queries.source, forms[queries.directed_relation])
        scores[get_visible_answers(graph, queries)] = scores[np.arange(len(queries)), queries.source] = EXCLUDED_SCORE
        normalized_count = self.sizes.entities
        if graph.n_entities > normalized_count:  # a graph of other entities may lack the training entities
            absent = np.flatnonzero(graph.degree[:normalized_count] == 0)
            scores[:, absent] = EXCLUDED_SCORE
            normalized_count = graph.n_entities if len(absent) == normalized_count else normalized_count
        max_log_prob, log_normalizer = _normalize_with_prior(graph, queries, scores, normalized_count)
        return RetrievalScores(graph, queries, np.ones(len(queries), bool), scores, max_log_prob, log_normalizer)

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        """The unseen entities without a triple that rank in the better half follow the `width` others."""
        assert scores.log_prob is not None
        log_prob, trained_count = scores.log_prob, self.sizes.entities
        isolated = trained_count + np.flatnonzero(scores.graph.degree[trained_count:] == 0)
        isolated_log_prob = np.ascontiguousarray(log_prob[:, isolated])
        log_prob[:, isolated] = MIN_LOG_PROB
        table = select_top_k(log_prob, width, MIN_LOG_PROB)
        middle = table[:, [width // 2]]
        threshold = np.where(middle < 0, MIN_LOG_PROB, np.take_along_axis(log_prob, middle, 1))
        log_prob[:, isolated] = isolated_log_prob
        isolated_log_prob[isolated_log_prob < threshold] = MIN_LOG_PROB
        best = select_top_k(isolated_log_prob, min(width // 2, len(isolated)), MIN_LOG_PROB)
        table = np.hstack([table, np.append(isolated, -1)[best]])
        table[_find_detached_entities(scores.graph, trained_count)[scores.queries.source]] = -1
        return table

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        graph, lists, edges = scores.graph, pairs.lists, pairs.lists.edges
        index, vectors, forms = self._encode_entities(graph.attributes)
        columns = [np.ones(len(pairs))]
        for each in edges, edges.reverse():
            terms = score_term_pairs(index.entries, forms.numpy(), each.source, each.directed_relation, each.target)
            columns += [self._score_edges(vectors, each) / 5, np.arcsinh(terms / 3)]
        if isinstance(scores, RetrievalScores):
            assert scores.log_prob is not None
            assert scores.max_log_prob is not None
            assert scores.log_normalizer is not None
            row = pairs.query_index
            log_prob = np.minimum(scores.log_prob[row, pairs.answer], 2)
            nearby = _find_neighbor_maxima(graph.adjacency, lists.packed, scores.log_prob)
            columns += [np.maximum(log_prob, -20) / 3 + 2, 3 * np.exp(log_prob / 2), scores.max_log_prob[row] / 3 + 1]
            columns += [np.maximum(scores.log_normalizer[row], -20) / 5, *(nearby.T / 5 + 3)]
        else:
            columns += [np.zeros(len(pairs))] * (4 + GROUP_COUNT)
        features = np.column_stack([*columns, compare_vectors(graph, lists, vectors.numpy())]).astype(np.float32)
        features[_find_detached_entities(graph, self.sizes.entities)[edges.source]] = 0
        # The retriever memorises a known triple, which says nothing about other intervals.
        if graph.timeline is not None:
            features[is_visible(graph, lists.queries, lists.query_index, edges)] = 0
        return torch.from_numpy(features)

    @torch.no_grad()
    def _encode_entities(self, attributes: EntityAttributes) -> _EncodedEntities:
        if attributes not in self._encoded:
            retriever, index = self.retriever, get_term_index(attributes, self.sizes.entities)
            batches = split_into_batches(np.arange(index.entity_count), ENTITIES_PER_BATCH)
            vectors = [retriever.embed_entities(self.build_batch(attributes, each)[1]).cpu() for each in batches]
            self._encoded[attributes] = _EncodedEntities(index, torch.cat(vectors), retriever.forms.cpu())
        return self._encoded[attributes]

    def _embed_queries(self, vectors: Tensor, queries: QueryBatch | Edges) -> Tensor:
        device = self.retriever.gate.device
        relation = torch.as_tensor(queries.directed_relation, device=device)
        return self.retriever.embed_queries(vectors[queries.source].to(device), relation).cpu()

    def _score_edges(self, vectors: Tensor, edges: Edges) -> np.ndarray:
        keys = edges.source * 2 * self.sizes.relations + edges.directed_relation
        _, first, query = np.unique(keys, return_index=True, return_inverse=True)
        queries = self._embed_queries(vectors, edges[first])
        return torch.linalg.vecdot(queries[query], vectors[edges.target]).numpy()


def list_learnable_terms(attributes: EntityAttributes, trained_count: int) -> np.ndarray:
    """Return the hashes of the terms that several training entities share, the most frequent first."""
    index = get_term_index(attributes, trained_count)
    is_learnable = index.frequency > 1
    is_learnable[index.entries.term[index.entries.term_type == WORD_PAIR]] = False
    hashes = index.term_hashes[is_learnable]
    return hashes[np.lexsort([hashes, -index.frequency[is_learnable]])]


@cache_per_graph
def _find_detached_entities(graph: Graph, trained_count: int) -> np.ndarray:
    """Return (entity_count,): whether an entity is unseen, and has neighbors that all are.

    The retriever is disabled for its queries: no training example is in a region that it was not fitted on.
    """
    is_detached = (np.arange(graph.n_entities) >= trained_count) & (graph.degree > 0)
    if is_detached.any():
        is_detached[np.repeat(np.arange(graph.n_entities), graph.degree)[graph.adjacency.target < trained_count]] = (
            False
        )
    return is_detached


def _normalize_with_prior(graph: Graph, queries: QueryBatch, scores: np.ndarray, normalized_count: int) -> np.ndarray:
    """Add the prior to `scores`, and turn them into log probabilities that sum to 1 over the first entities.

    Return (2, query_count): the highest log probability among those entities, and the log of the normalizer.
    """
    estimator, masked = get_missing_answer_estimator(graph), pack_queries(queries).masked_target
    masked_estimate = estimator.estimate_smoothed(np.maximum(masked, 0), queries.directed_relation ^ 1, queries)
    masked_log_prior, result = np.log(masked_estimate.missing_count), np.empty((2, len(queries)), np.float32)
    for relation, rows in iterate_groups(queries.directed_relation):
        log_prior = estimator.compute_log_prior(relation)
        _normalize_rows(scores, rows, log_prior, masked, masked_log_prior, normalized_count, result)
    return result


@partial(kernel, fastmath=True)
def _normalize_rows(
    scores: np.ndarray,
    rows: np.ndarray,
    log_prior: np.ndarray,
    masked: np.ndarray,
    masked_log_prior: np.ndarray,
    normalized_count: int,
    result: np.ndarray,
) -> None:
    """One row at a time, which stays in the CPU cache."""
    exponent = np.float32(PRIOR_EXPONENT)
    for row in rows:
        values = scores[row]
        unadjusted = values[masked[row]]
        for entity in range(len(values)):
            values[entity] += exponent * log_prior[entity]
        if masked[row] >= 0:
            values[masked[row]] = unadjusted + exponent * masked_log_prior[row]
        maximum, total = np.float32(MIN_LOG_PROB), 0.0
        for entity in range(normalized_count):
            maximum = values[entity] if values[entity] > maximum else maximum
        for entity in range(normalized_count):
            if values[entity] > maximum - NEGLIGIBLE_LOG_RATIO:
                total += np.exp(values[entity] - maximum)
        log_normalizer = np.float32(maximum + np.log(max(total, 1.0)))
        for entity in range(len(values)):
            values[entity] = max(values[entity] - log_normalizer, np.float32(MIN_LOG_PROB))
        result[0, row], result[1, row] = maximum - log_normalizer, log_normalizer


@kernel
def _find_neighbor_maxima(adjacency: Adjacency, lists: PackedLists, log_prob: np.ndarray) -> np.ndarray:
    """Return (pair_count, GROUP_COUNT): the query's highest `log_prob` in each group of the candidate's neighbors."""
    queries, pair_offsets, candidates = lists
    result, neighbors = np.full((len(candidates), GROUP_COUNT), -15, np.float32), np.empty(SAMPLE_SIZE, np.int64)
    for row in range(len(queries.source)):
        source, relation, mask = (
            queries.source[row],
            queries.directed_relation[row],
            locate_mask(adjacency, queries, row),
        )
        for pair in range(pair_offsets[row], pair_offsets[row + 1]):
            for group in range(GROUP_COUNT):
                count = sample_neighbors(adjacency, candidates[pair], relation ^ 1, group, mask, source, neighbors)
                for neighbor in neighbors[:count]:
                    result[pair, group] = max(result[pair, group], log_prob[row, neighbor])
    return result
