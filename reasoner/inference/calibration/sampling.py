"""Draws the labelled triples that calibration is fitted on. Of the test split, only its size is used."""

import math
from dataclasses import dataclass

import numpy as np

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.triples import Columns, Edges, Triples
from reasoner.inference.calibration.features import QueryCounts
from reasoner.inference.calibration.model import find_blank_sides
from reasoner.inference.calibration.structure import find_mirror_rules
from reasoner.inference.candidates import MIN_EXPECTED_MISSING_COUNT, CandidateSearch, compute_scores
from reasoner.runtime.arrays import iterate_groups, split_evenly

MIN_LABEL_COUNT = 20
MAX_BORROWED_COUNT, BORROWED_DIVISOR = 1000, 8  # of training triples, where validation has too few
MAX_POSITIVE_COUNT, QUERY_COUNT, BLANK_QUERY_COUNT, QUERY_POOL_SIZE = 1500, 2800, 300, 500_000
RECORD_QUERY_COUNT, RECORD_BLANK_QUERY_COUNT = 1500, 700  # the suggestions for records are mostly blanks
MAX_PRIORITY, PRIORITY_EXPONENT = 8.0, 0.75  # of a query's expected missing count
MAX_FOLD_FRACTION = 0.01  # of the graph's triples
CUTOFF_PRIOR_COUNT = 5  # queries' worth of the graph's cutoffs in those of a relation


@dataclass(frozen=True, eq=False)
class LabelledRows(Columns):
    triples: Triples
    score: np.ndarray  # (n,)
    counts: QueryCounts
    is_positive: np.ndarray  # (n,) bool


@dataclass(frozen=True, eq=False)
class CalibrationSample:
    graph: Graph  # of the training and validation triples
    rows: LabelledRows  # masked validation triples, which are positive, and unknown candidates
    log_rate_ratio: np.ndarray  # (n,) of sampling an unknown triple, to sampling a known one, with the row's features
    blank_rows: LabelledRows  # the candidates of queries whose only answers were removed
    test_ratios: np.ndarray  # (relation_count,) the expected test triples for each triple of `graph`
    warning: str


def draw_sample(scorer: TripleScorer, dataset: Dataset, rng: np.random.Generator) -> CalibrationSample:
    """A masked validation triple has the features that it would have if the graph lacked it."""
    shape = dataset.trained_entity_count, dataset.trained_relation_count
    train, valid, warning = _select_labels(dataset, rng)
    known, has_records = Triples.concatenate([train, valid]), dataset.sheet is not None
    graph = Graph.from_triples(known, *shape, dataset.types.type_set_ids[: shape[0]], dataset.entity_attributes)
    relations = np.array(dataset.targets) if dataset.targets else _find_covered_relations(train, valid, shape[1])
    positives = valid[rng.permutation(len(valid))[:MAX_POSITIVE_COUNT]]
    known_count = np.bincount(graph.triples.relation, minlength=shape[1])

    # The split may hold a triple out with its mirrors, and a graph may lack them together. So a positive loses its
    # mirrors, and a candidate whose mirror is known is not sampled.
    mirror_rules, valid_graph = find_mirror_rules(graph), Graph.from_triples(valid, *shape)
    mirrored_rows, _, mirrors = mirror_rules.list_mirrors(positives)
    blank_edges = _select_blank_edges(graph, valid_graph, positives, has_records)
    blank_queries = blank_edges.to_queries().deduplicate()[0]
    query_index, answers = graph.get_answers(blank_queries)
    removed = Triples.concatenate([blank_queries[query_index].to_edges(answers).to_triples(), positives[mirrored_rows]])
    reduced_graph = graph
    if len(removed):
        reduced_graph = graph.exclude_triples(Triples.concatenate([removed, mirror_rules.list_mirrors(removed)[2]]))
    is_mirrored = np.isin(np.arange(len(positives)), mirrored_rows[graph.contains(mirrors)])
    _, candidates, scores = CandidateSearch(reduced_graph, dataset.types).score_candidates(scorer, blank_queries)
    counts = QueryCounts.from_triples(reduced_graph, candidates)
    blank_rows = LabelledRows(candidates, scores, counts, graph.contains(candidates))
    positive_parts = [
        _score_positives(scorer, graph, positives[~is_mirrored]),
        _score_positives(scorer, reduced_graph, positives[is_mirrored]),
    ]

    search = CandidateSearch(graph, dataset.types)
    queries, missing_count, dropped_count = search.select_queries(relations.tolist(), QUERY_POOL_SIZE)
    rate_scale = _solve_rate_scale(missing_count, RECORD_QUERY_COUNT if has_records else QUERY_COUNT)
    queries = queries[rng.random(len(queries)) < _compute_query_rate(missing_count, rate_scale)]
    query_index, candidates, scores = search.score_candidates(scorer, queries)
    unknown = LabelledRows(candidates, scores, QueryCounts.from_triples(graph, candidates), np.zeros(len(scores), bool))
    cutoffs = np.full(len(queries), np.inf)
    np.minimum.at(cutoffs, query_index, unknown.score)
    rows = LabelledRows.concatenate(
        [*positive_parts, unknown[mirror_rules.compute_mirror_odds(graph, candidates) == 0]]
    )

    row_relations = rows.triples.relation
    sides = np.array([search.choose_directed_relation(relation) & 1 for relation in range(shape[1])])[row_relations]
    row_missing_count = rows.counts.missing_count[np.arange(len(rows)), sides]
    is_in_pool = row_missing_count >= (missing_count.min() if dropped_count else MIN_EXPECTED_MISSING_COUNT)
    unknown_rate = _compute_query_rate(row_missing_count, rate_scale) * is_in_pool
    unknown_rate *= _compute_listing_rate(rows, queries.directed_relation >> 1, cutoffs)
    overall_rate = len(positives) / known_count[relations].sum()
    positive_rate = (np.bincount(positives.relation, minlength=shape[1]) + 2 * overall_rate) / (known_count + 2)
    is_comparable = unknown_rate * positive_rate[row_relations] > 0
    rows = rows[is_comparable]
    log_rate_ratio = np.log(unknown_rate[is_comparable] / positive_rate[rows.triples.relation])

    # The test split is taken to resemble validation in its new triples, and in those whose mirror stayed in training.
    new_fraction = 1 if warning else len(valid) / len(dataset.valid)
    test_ratios = np.zeros(shape[1])
    test_ratios[relations] = new_fraction * len(dataset.test) / known_count[relations].sum()
    row, _, mirrors = mirror_rules.list_mirrors(valid)
    row = np.unique(row[graph.contains(mirrors) & ~valid_graph.contains(mirrors)])
    leaked_count, valid_count = (np.bincount(each.relation, minlength=shape[1]) for each in (valid[row], valid))
    test_ratios *= 1 - leaked_count / valid_count.clip(1)
    return CalibrationSample(graph, rows, log_rate_ratio, blank_rows, test_ratios, warning)


def _select_labels(dataset: Dataset, rng: np.random.Generator) -> tuple[Triples, Triples, str]:
    """Return the training triples, the distinct labels that they lack, and a warning."""
    train, valid = Triples.from_array(dataset.train), Triples.from_array(np.unique(dataset.valid, axis=0))
    valid = valid[dataset.is_seen_in_training(valid) & ~dataset.train_graph.contains(valid)]
    if len(valid) >= MIN_LABEL_COUNT:
        return train, valid, ""
    warning = (
        f"Probabilities are rough and may be too high: with {len(valid)} validation facts, "
        "they were fitted on facts that the model was trained on."
    )
    rows = rng.permutation(np.flatnonzero(dataset.is_target(train)))
    rows = rows[: min(len(rows) // BORROWED_DIVISOR, MAX_BORROWED_COUNT)]
    return train[np.delete(np.arange(len(train)), rows)], Triples.concatenate([valid, train[rows]]), warning


def _find_covered_relations(train: Triples, labels: Triples, relation_count: int) -> np.ndarray:
    """Return all relations except those that the split excluded from validation."""
    expected = np.bincount(train.relation, minlength=relation_count) * len(labels) / len(train)
    has_labels = np.bincount(labels.relation, minlength=relation_count) > 0
    # A random split leaves a relation without labels with Poisson probability exp(-expected).
    is_deliberate = expected[~has_labels].sum() > 10 + 2 * (expected * np.exp(-expected)).sum()
    return np.flatnonzero(has_labels) if is_deliberate else np.arange(relation_count)


def _select_blank_edges(graph: Graph, valid_graph: Graph, positives: Triples, has_records: bool) -> Edges:
    """Return an edge of each positive whose query is a blank without the validation triples, up to a limit."""
    edges = positives.to_bidirectional_edges()
    train_count = graph.count_answers(edges.to_queries()) - valid_graph.count_answers(edges.to_queries())
    is_blank = find_blank_sides(graph, positives.relation, train_count.reshape(2, -1).T, has_records)
    rows = np.flatnonzero(is_blank.any(axis=1))[: RECORD_BLANK_QUERY_COUNT if has_records else BLANK_QUERY_COUNT]
    return edges[rows + len(positives) * is_blank[rows].argmax(axis=1)]


def _score_positives(scorer: TripleScorer, graph: Graph, triples: Triples) -> LabelledRows:
    scores = compute_scores(scorer, graph, triples)
    return LabelledRows(triples, scores, _count_out_of_fold(graph, triples), np.ones(len(triples), bool))


def _count_out_of_fold(graph: Graph, triples: Triples) -> QueryCounts:
    """A known triple raises the expected missing count of its own query, which would reveal its label."""
    if not graph.contains(triples).any():
        return QueryCounts.from_triples(graph, triples)
    folds = split_evenly(triples, math.ceil(MAX_FOLD_FRACTION * graph.triple_count))
    return QueryCounts.concatenate(
        [QueryCounts.from_triples(graph, fold, graph.exclude_triples(fold)) for fold in folds]
    )


def _compute_query_rate(missing_count: np.ndarray, scale: float) -> np.ndarray:
    return np.minimum(1, scale * missing_count.clip(max=MAX_PRIORITY) ** PRIORITY_EXPONENT)


def _solve_rate_scale(missing_count: np.ndarray, query_count: int) -> float:
    """Return the scale at which about `query_count` queries are sampled, or all if there are fewer."""
    scale = query_count / max(len(missing_count), 1)
    for _ in range(10):
        scale *= query_count / max(_compute_query_rate(missing_count, scale).sum(), 1)
    return scale


def _compute_listing_rate(rows: LabelledRows, query_relations: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Return (n,): the fraction of the relation's candidate lists whose lowest score each row reaches."""
    is_listed = np.isfinite(cutoffs)
    query_relations, cutoffs = query_relations[is_listed], cutoffs[is_listed]
    rate = np.searchsorted(np.sort(cutoffs), rows.score, "right") / max(len(cutoffs), 1)
    for relation, index in iterate_groups(rows.triples.relation):
        own_cutoffs = np.sort(cutoffs[query_relations == relation])
        reached_count = np.searchsorted(own_cutoffs, rows.score[index], "right")
        rate[index] = (reached_count + CUTOFF_PRIOR_COUNT * rate[index]) / (len(own_cutoffs) + CUTOFF_PRIOR_COUNT)
    return rate
