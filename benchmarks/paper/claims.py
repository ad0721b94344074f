"""The paper's claims as comparisons between experiments, tested against the variance over seeds."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.paper.experiments import BASELINES, COUNTRIES, PUBLISHED, STUDIES, Experiment, build_experiment
from benchmarks.paper.records import RecordStore

MIN_SINGLE_SEED_STD = 0.005  # assumed for a metric that has one seed


class Comparison(NamedTuple):
    """The hypothesis that `metric` is greater for `higher` than for `lower`."""

    label: str
    higher: Experiment
    lower: Experiment
    metric: str


class Difference(NamedTuple):
    mean: float
    margin: float  # twice the standard error


class ClaimResult(NamedTuple):
    verdict: str
    weakest_comparison: str


def _compare_with_baselines(dataset_name: str, metric: str, baselines: Iterable[str] = BASELINES) -> list[Comparison]:
    published = build_experiment(PUBLISHED, dataset_name)
    return [
        Comparison(f"{baseline} on {dataset_name}", published, build_experiment(baseline, dataset_name), metric)
        for baseline in baselines
    ]


def _compare_variants(study: str, pairs: Iterable[tuple[str, str]]) -> list[Comparison]:
    experiments = STUDIES[study].experiments
    return [Comparison(f"{high} over {low}", experiments[high], experiments[low], "tasks.map") for high, low in pairs]


def _compare_with_other_variants(study: str, variant: str) -> list[Comparison]:
    return _compare_variants(study, [(variant, other) for other in STUDIES[study].experiments if other != variant])


CLAIMS = {
    "It outperforms MINERVA on NELL-995 (`tasks` MAP)": _compare_with_baselines("nell995", "tasks.map", ["MINERVA"]),
    "It is best on FB15k-237 (`relation` MRR)": _compare_with_baselines("fb15k237", "relation.mrr"),
    "It is best on Kinship (`relation` MRR)": _compare_with_baselines("kinship", "relation.mrr"),
    "MINERVA outperforms it on Countries (`regions` AUC-PR)": [
        Comparison(title, build_experiment("MINERVA", name), build_experiment(PUBLISHED, name), "regions.auc_pr")
        for name, title in COUNTRIES.items()
    ],
    "It has the best F1 (`classification`)": [
        *_compare_with_baselines("nell995", "classification.f1"),
        *_compare_with_baselines("kinship", "classification.f1"),
    ],
    "Paths of length 3 are best": _compare_with_other_variants("length", "3"),
    "Three reasoning steps are best": _compare_with_other_variants("hops", "3"),
    "Lower type coverage reduces MAP": _compare_variants("coverage", [("100", "50"), ("50", "0")]),
    "The BiLSTM matters most, then attention, then the CNN": _compare_variants(
        "components", pairwise(["nothing", "CNN", "attention", "BiLSTM"])
    ),
}


def compute_difference(higher: np.ndarray, lower: np.ndarray) -> Difference:
    """Compare two samples (seed_count,) of a metric."""
    samples = higher, lower
    assumed_variance = max([MIN_SINGLE_SEED_STD**2, *(each.var(ddof=1) for each in samples if len(each) > 1)])
    variance = sum(each.var(ddof=1) / len(each) if len(each) > 1 else assumed_variance for each in samples)
    return Difference(float(higher.mean() - lower.mean()), 2 * float(np.sqrt(variance)))


def evaluate_claim(comparisons: list[Comparison], records: RecordStore) -> ClaimResult:
    differences = {}
    for label, higher, lower, metric in comparisons:
        samples = records.get_values(higher, metric), records.get_values(lower, metric)
        if all(map(len, samples)):
            differences[label] = compute_difference(*samples)
    if not differences:
        return ClaimResult("not measured", "")
    # A significant failure comes first, and otherwise the lowest confidence bound.
    label, (mean, margin) = min(
        differences.items(), key=lambda item: (item[1].mean >= -item[1].margin, item[1].mean - item[1].margin)
    )
    if mean < -margin:
        verdict = "no"
    elif len(differences) < len(comparisons):
        verdict = "not fully measured"
    else:
        verdict = "yes" if mean > margin else "not significant"
    return ClaimResult(verdict, f"{label}: {mean:+.3f} ± {margin:.3f}")
