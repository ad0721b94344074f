"""Checks a run's probabilities against its test triples, of which calibration used only the count."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from reasoner.graph.triples import Triples
from reasoner.inference.reasoner import Reasoner
from reasoner.io.columns import ROLES
from reasoner.runtime.progress import track_progress

BIN_EDGES = [0.05, 0.2, 0.4, 0.6, 0.8, 1.0]
MAX_SUGGESTIONS = 5000


def compute_reliability(model: Reasoner, max_queries: int) -> pd.DataFrame:
    """Return `compute_reliability_bins` of the suggestions on the graph without its test triples, or an empty table."""
    dataset = model.dataset
    test = Triples.from_array(np.unique(dataset.test, axis=0))
    # A triple that is also in an earlier split, even with another interval, is never suggested.
    is_known = dataset.build_graph(dataset.get_triples("train", "valid")).contains(test)
    test = test[(test.relation < dataset.trained_relation_count) & ~is_known]
    if not len(test) or not model.run.config["test"]:
        return pd.DataFrame()
    relations, known_relations = np.unique(test.relation), dataset.get_triples().relation
    known_relations = known_relations[np.isin(known_relations, relations)]
    unobserved_count = model.calibration.get_missing_ratios(known_relations).sum()
    held_out_fraction = len(test) / (len(test) + unobserved_count)

    no_triples = dataset.get_triples("test")[:0]
    masked_model = Reasoner(replace(model.run, dataset=dataset.replace_splits(test=no_triples, withheld=no_triples)))
    # The masked graph lacks more true triples than the calibration assumes, which raises the prior odds.
    masked_model.calibration = model.calibration.remove_known_fraction(len(test) / len(known_relations))
    with track_progress("Checking calibration") as progress:
        table = masked_model.complete(
            model.vocabulary.relations.names[relations],
            top=MAX_SUGGESTIONS,
            min_probability=BIN_EDGES[0],
            paths=1,
            max_queries=max_queries,
            progress=progress,
        )
    held_out = pd.MultiIndex.from_frame(pd.DataFrame(model.vocabulary.decode_columns(test)))
    is_held_out = pd.MultiIndex.from_frame(table[ROLES]).isin(held_out)
    return compute_reliability_bins(table["probability"].to_numpy(), is_held_out, held_out_fraction)


def compute_reliability_bins(
    probability: np.ndarray, is_held_out: np.ndarray, held_out_fraction: float
) -> pd.DataFrame:
    """Return a row for each non-empty probability bin. A *hit* is a suggestion that is a held-out triple.

    Only `held_out_fraction` of the true suggestions can be hits. `precision` corrects for that, and `lower_bound` and
    `upper_bound` are its 95% Jeffreys interval.
    """
    suggestions = pd.DataFrame({"probability": probability, "is_hit": is_held_out})
    table = suggestions.groupby(np.digitize(probability, BIN_EDGES[1:-1])).agg(
        suggestion_count=("is_hit", "size"), probability=("probability", "mean"), hit_count=("is_hit", "sum")
    )
    hit_count, suggestion_count = table["hit_count"], table["suggestion_count"]
    lower, upper = (betaincinv(hit_count + 0.5, suggestion_count - hit_count + 0.5, level) for level in (0.025, 0.975))
    hit_rates = {
        "precision": hit_count / suggestion_count,
        "lower_bound": lower * (hit_count > 0),
        "upper_bound": upper,
    }
    return table.assign(
        label=[f"{BIN_EDGES[index]:.2f}–{BIN_EDGES[index + 1]:.2f}" for index in table.index],
        expected_hit_count=suggestion_count * table["probability"] * held_out_fraction,
        **{name: np.minimum(rate / held_out_fraction, 1) for name, rate in hit_rates.items()},
    )
