"""The tables of a run that the report and W&B show."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reasoner.inference.reasoner import Reasoner
from reasoner.runs.directory import CURVES_FILE
from reasoner.runtime.progress import track_progress

INTERACTIVE_MAX_QUERIES = 600  # limits `complete` to a few seconds on a large graph
POOL_SIZE_PER_SUGGESTION, MAX_POOL_SIZE = 25, 500
MIN_DIVERSIFIED_PROBABILITY = 0.5  # a less probable suggestion never displaces a more probable one


def get_reported_split(metrics: Mapping[str, Any]) -> str:
    """Return "test" if the run has test metrics, and otherwise "valid"."""
    return "test" if metrics.get("test") else "valid"


def get_relation_metrics(model: Reasoner) -> pd.DataFrame:
    """Return each relation's metrics in the entity and tasks protocols, by descending query count."""
    metrics = model.metrics.get(get_reported_split(model.metrics), {})
    entity, tasks = (
        pd.DataFrame.from_dict(metrics.get(protocol, {}).get(breakdown, {}), orient="index")
        for protocol, breakdown in (("entity", "by_relation"), ("tasks", "by_task"))
    )
    table = pd.concat([entity, tasks.add_prefix("tasks/")], axis=1).reset_index(names="relation")
    return table.sort_values("queries", ascending=False, kind="stable") if "queries" in table else table


def read_learning_curves(model: Reasoner) -> pd.DataFrame:
    """Return a row for each epoch, or an empty table if the file is missing or unreadable: it is optional."""
    try:
        return pd.read_csv(model.folder / CURVES_FILE).select_dtypes("number")
    except OSError, ValueError:
        return pd.DataFrame()


def select_top_rules(model: Reasoner, rules_per_relation: int) -> pd.DataFrame:
    """Return each relation's first `rules_per_relation` rules of `export`, the most frequent relation first."""
    if not model.scorer.get_rules():
        return pd.DataFrame()
    rules = model.export()["rules"]
    rules = rules[rules["right"] > 1].groupby("relation").head(rules_per_relation)
    triple_counts = pd.Series(model.vocabulary.relations.names[model.graph.triples.relation]).value_counts()
    return rules.iloc[np.argsort(-rules["relation"].map(triple_counts), kind="stable")]


def select_diverse_suggestions(
    model: Reasoner, top: int, paths: int, max_queries: int = INTERACTIVE_MAX_QUERIES
) -> pd.DataFrame:
    """Return `top` of the most probable suggestions, selected round-robin by relation."""
    pool_size = min(top * POOL_SIZE_PER_SUGGESTION, max(top, MAX_POOL_SIZE))
    with track_progress("Finding suggestions") as progress:
        table = model.complete(top=pool_size, paths=paths, max_queries=max_queries, progress=progress)
    is_improbable = table["probability"] < MIN_DIVERSIFIED_PROBABILITY
    rank_in_relation = np.where(is_improbable, 0, table.groupby("relation").cumcount())
    return table.iloc[np.sort(np.lexsort((rank_in_relation, is_improbable))[:top])]
