"""The `classification` protocol: held-out triples against the data set's false triples, or against sampled ones."""

import math
from typing import NamedTuple

import numpy as np

from reasoner.evaluation.labelled import score_distinct_triples
from reasoner.evaluation.scorer import TripleScorer
from reasoner.evaluation.split import Split
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.triples import Edges, Triples
from reasoner.runtime.arrays import compute_offsets

MIN_LABELS_PER_THRESHOLD = 10  # labelled validation triples that a relation needs for its own threshold
_MAX_ATTEMPTS = 50  # to sample a replacement from the relation's own entities, and then as many from all entities


class Negatives(NamedTuple):
    valid: Triples
    test: Triples


def select_given_negatives(dataset: Dataset, valid: Split, seed: int) -> Negatives | None:
    """Return the data set's false triples, or None unless both validation and test have some.

    Those of validation are sampled at the rate of `valid.triples`, which keeps the proportion of the labels.
    """
    valid_false, test_false = (Triples.from_array(dataset.false_triples.get(name, [])) for name in ("valid", "test"))
    is_numbered = np.maximum(valid_false.head, valid_false.tail) < valid.graph.n_entities  # not only by the test split
    valid_false = valid_false[is_numbered & (valid_false.relation < valid.graph.n_relations)]
    if dataset.inductive is not None or not (len(valid.triples) and len(valid_false) and len(test_false)):
        return None
    count = math.ceil(len(valid_false) * len(valid.triples) / len(dataset.valid))
    return Negatives(valid_false[np.random.default_rng(seed).permutation(len(valid_false))[:count]], test_false)


def compute_classification_metrics(
    scorer: TripleScorer, valid: Split, test: Split, seed: int, given: Negatives | None = None
) -> dict[str, float]:
    """Return precision, recall, F1 and accuracy on `test`, with the thresholds that are most accurate on `valid`."""
    negatives = given or Negatives(
        *(sample_false_triples(each.triples, each.filter_graph, np.random.default_rng(seed)) for each in (valid, test))
    )
    relation, score, is_true = _score_with_negatives(scorer, valid, negatives.valid)
    thresholds = np.full(max(valid.graph.n_relations, test.graph.n_relations), find_best_threshold(score, is_true))
    for index in np.flatnonzero(np.bincount(relation) >= MIN_LABELS_PER_THRESHOLD):
        thresholds[index] = find_best_threshold(score[relation == index], is_true[relation == index])
    relation, score, is_true = _score_with_negatives(scorer, test, negatives.test)
    is_accepted = score > thresholds[relation]
    true_positives = int((is_accepted & is_true).sum())
    return {
        "precision": true_positives / max(int(is_accepted.sum()), 1),
        "recall": true_positives / int(is_true.sum()),
        "f1": 2 * true_positives / int(is_accepted.sum() + is_true.sum()),
        "accuracy": float((is_accepted == is_true).mean()),
    } | ({"given_negatives": len(given.test)} if given else {})


def find_best_threshold(score: np.ndarray, is_true: np.ndarray) -> float:
    """Return the threshold that maximises the accuracy of `score > threshold`. It never separates equal scores."""
    levels, level = np.unique(score, return_inverse=True)
    rejection_gain = np.cumsum(np.bincount(level, np.where(is_true, -1, 1)))
    thresholds = np.concatenate([[-np.inf], (levels[:-1] + levels[1:]) / 2, levels[-1:]])
    return float(thresholds[np.concatenate([[0], rejection_gain]).argmax()])


def sample_false_triples(triples: Triples, known: Graph, rng: np.random.Generator) -> Triples:
    """Return at most n triples: each of `triples` with its head or tail replaced, such that `known` lacks it.

    The replacement occurs elsewhere on that side of the relation. Failing that it is any entity, and a triple for
    which that also fails gets no negative.
    """
    groups = known.edge_groups
    pool = groups.source[np.argsort(groups.directed_relation, kind="stable")]
    offsets = compute_offsets(np.bincount(groups.directed_relation, minlength=known.directed_relation_count))
    negatives, pending = [], triples.to_edges()
    for attempt in range(2 * _MAX_ATTEMPTS):
        replaces_source = rng.random(len(pending)) < 0.5
        relation = pending.directed_relation ^ ~replaces_source
        if attempt < _MAX_ATTEMPTS:
            replacement = pool[rng.integers(offsets[relation], offsets[relation + 1])]
        else:
            replacement = rng.integers(groups.source[0], known.n_entities, size=len(pending))
        edges = Edges(replacement, relation, np.where(replaces_source, pending.target, pending.source))
        is_known = known.contains(edges)
        negatives.append(edges[~is_known])
        pending = pending[is_known]
    return Edges.concatenate(negatives).to_triples()


def _score_with_negatives(
    scorer: TripleScorer, split: Split, negatives: Triples
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the relation, score and label of the split's triples and their negatives."""
    triples = Triples.concatenate([split.triples, negatives])
    is_true = np.arange(len(triples)) < len(split.triples)
    return triples.relation, score_distinct_triples(scorer, split.graph, triples), is_true
