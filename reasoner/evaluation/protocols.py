"""Runs the protocols that a data set allows, and records the definition of each beside its metrics."""

import logging
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import torch

from reasoner.evaluation.classification import compute_classification_metrics, select_given_negatives
from reasoner.evaluation.labelled import compute_region_metrics, compute_task_metrics
from reasoner.evaluation.popularity import PopularityScorer
from reasoner.evaluation.ranking import compute_entity_metrics, compute_relation_metrics
from reasoner.evaluation.scorer import TripleScorer
from reasoner.evaluation.split import Split, build_test_split, build_validation_split
from reasoner.evaluation.time_prediction import compute_time_metrics
from reasoner.graph.dataset import Dataset
from reasoner.graph.intervals import is_dated
from reasoner.graph.triples import get_intervals

logger = logging.getLogger(__name__)

MAX_VALID_TRIPLES = 2000
PROTOCOLS = {
    "entity": "(h, r, ?) and (?, r, t) among all entities, with other known answers filtered; for dated facts, those "
    "that overlap the query's interval",
    "relation": "(h, ?, t) among all relations, with other known answers filtered",
    "tasks": "average precision by head, averaged within each task and then over tasks; for map the graph lacks only "
    "the task relation's held-out facts, and for map_strict it is the training graph",
    "classification": "each fact against one negative, whose replaced head or tail occurs elsewhere with the "
    "relation; thresholds from validation",
    "regions": "AUC-PR over the held-out countries, each paired with every region",
    "time": "(h, r, t, ?) among the time bins: the mean rank of the best true bin; for mr_fixed, in one order of the "
    "bins that is chosen on the training facts",
    "popularity": "the same protocols, ranking by a candidate's frequency with the relation in the graph",
}
GIVEN_NEGATIVES = (
    "given negatives: the test facts against the data set's own false test facts; each relation's threshold from the "
    "true and false validation facts"
)


@torch.inference_mode()
def run_protocols(
    scorer: TripleScorer,
    dataset: Dataset,
    *,
    protocols: Collection[str] = tuple(PROTOCOLS),
    test: bool = True,
    max_valid_triples: int = MAX_VALID_TRIPLES,
    seed: int = 0,
) -> dict[str, Any]:
    """Return the "valid", "test", "protocol" and "seconds" sections of metrics.json."""
    valid = build_validation_split(dataset, max_valid_triples, seed)
    splits = {"valid": valid, "test": build_test_split(dataset)} if test else {"valid": valid}
    metrics: dict[str, Any] = {"valid": {}, "test": {}, "protocol": {}, "seconds": {"valid": 0.0, "test": 0.0}}
    for split_name, split in splits.items():
        if not len(split.triples):
            continue
        for name, run in _select_protocols(scorer, dataset, split, valid, protocols, seed).items():
            logger.info("Evaluating %s on %s", name, split_name)
            start_time = time.monotonic()
            metrics[split_name][name] = run()
            metrics["seconds"][split_name] += time.monotonic() - start_time
            metrics["protocol"][name] = PROTOCOLS[name]
        metrics["protocol"][split_name] = _describe_split(dataset, split, is_valid=split is valid)
    if "given_negatives" in metrics["test"].get("classification", {}):
        metrics["protocol"]["classification"] = GIVEN_NEGATIVES
    if dataset.targets:
        candidates = "entities of the right type" if valid.types else "all entities, since none has a type"
        names = ", ".join(dataset.relations[relation] for relation in dataset.targets)
        metrics["protocol"]["target"] = f"only facts of {names}, ranked among {candidates}"
    if scorer.protocol_note:
        metrics["protocol"]["model"] = scorer.protocol_note
    metrics["protocol"]["ties"] = "tied candidates share their mean rank; MAP and AUC-PR are expected over their orders"
    return metrics


def _select_protocols(
    scorer: TripleScorer, dataset: Dataset, split: Split, valid: Split, protocols: Collection[str], seed: int
) -> dict[str, Callable[[], dict[str, Any]]]:
    """Return a function for each of `protocols` that applies to this split."""
    tasks, regions, is_test = dataset.tasks, dataset.regions, split is not valid
    rankings: dict[str, Callable[[TripleScorer], dict[str, Any]]] = {
        "entity": lambda ranker: compute_entity_metrics(ranker, split, breakdown=ranker is scorer),
        "relation": lambda ranker: compute_relation_metrics(ranker, split),
    }
    if dataset.targets:  # the other relations were not trained
        del rankings["relation"]
    if tasks is not None and is_test:
        rankings["tasks"] = lambda ranker: compute_task_metrics(ranker, dataset, tasks)
    if regions is not None:
        rankings["regions"] = lambda ranker: compute_region_metrics(ranker, split, regions)
    rankings = {name: rank for name, rank in rankings.items() if name in protocols}
    runs: dict[str, Callable[[], dict[str, Any]]] = {name: partial(rank, scorer) for name, rank in rankings.items()}
    if "time" in protocols and scorer.uses_time and is_dated(get_intervals(split.triples)).any():
        runs["time"] = partial(compute_time_metrics, scorer, split, dataset.time_bins, dataset.intervals["train"])
    if is_test and len(valid.triples) and "classification" in protocols:
        given = select_given_negatives(dataset, valid, seed)
        runs["classification"] = partial(compute_classification_metrics, scorer, valid, split, seed, given)
    if is_test and rankings and "popularity" in protocols:
        runs["popularity"] = lambda: {name: rank(PopularityScorer()) for name, rank in rankings.items()}
    return runs


def _describe_split(dataset: Dataset, split: Split, is_valid: bool) -> str:
    count = f"{len(split.triples):,}"
    if is_valid:
        sample = f"all {count}" if len(split.triples) == len(dataset.valid) else f"a seeded sample of {count}"
        return f"{sample} validation facts, on the training graph; candidates and filter from train and valid"
    if dataset.inductive is not None:
        return f"inductive: all {count} valid and test facts of the graph of new entities, on its train file"
    return f"all {count} test facts, on the training graph; candidates and filter from train, valid and test"
