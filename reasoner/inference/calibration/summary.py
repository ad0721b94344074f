"""States the missing rates that a calibration uses."""

import numpy as np

from reasoner.formatting import format_list
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.inference.calibration.storage import SavedCalibration
from reasoner.runtime.notes import InfoNote

MIN_LISTED_DIFFERENCE = 0.05  # between a relation's missing rate and the overall one


def describe_missing_rates(
    calibration: SavedCalibration, dataset: Dataset, graph: Graph, relations: np.ndarray
) -> list[str]:
    """Return a note with the overall missing rate of `relations`, and the rates that differ most from it."""
    if calibration.missing is not None:
        return [InfoNote(f"Missing rate: {calibration.missing:.1%}, as set. --missing auto estimates it.")]
    known_count = np.bincount(graph.triples.relation, minlength=graph.n_relations)[relations]
    ratios = calibration.get_missing_ratios(relations)
    overall_ratio = known_count @ ratios / max(known_count.sum(), 1)
    overall_rate, rates = overall_ratio / (1 + overall_ratio), ratios / (1 + ratios)
    difference = np.abs(rates - overall_rate)
    order = np.argsort(-difference * known_count, kind="stable")
    order = order[difference[order] >= MIN_LISTED_DIFFERENCE]
    names = (dataset.relations[relation] for relation in relations[order])
    listed = format_list(
        f"{dataset.labels.relations.get(name, name)} {rate:.0%}" for name, rate in zip(names, rates[order], strict=True)
    )
    details = f" ({listed})" if listed else ""
    return [InfoNote(f"Missing rate: an estimated {overall_rate:.1%} of true facts{details}. --missing overrides it.")]
