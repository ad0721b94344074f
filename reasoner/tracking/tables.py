"""The tables that a finished run logs to W&B."""

import logging

import pandas as pd

from reasoner.inference.explanations import flatten_explanations, format_path_triples
from reasoner.inference.reasoner import Reasoner
from reasoner.io.columns import ROLES
from reasoner.report.rows import get_relation_metrics, select_diverse_suggestions
from reasoner.runs.serialization import Run
from reasoner.tracking.loggers import CsvLog, WandbLog

logger = logging.getLogger(__name__)

BY_RELATION_TABLE, PREDICTIONS_TABLE, ATTENTION_TABLE = "tables/by_relation", "tables/predictions", "tables/attention"
PATHS_PER_PREDICTION = 5
MAX_ROWS = 10_000  # W&B truncates a longer table
_ATTENTION_COLUMNS = ["prediction", *ROLES, "path", "pattern", "facts", "step", "weight"]


def log_run(log: CsvLog, run: Run) -> None:
    """If `log` is W&B's, log the tables of a saved run, and its directory if `logger.artifact` is set."""
    if not isinstance(log, WandbLog):
        return
    settings = run.config["logger"]
    if run.config["test"]:  # the tables need probabilities, and a run with test=false is not calibrated
        logger.info("Logging tables to W&B")
        log.log_tables(build_tables(Reasoner(run), settings["predictions"]))
    if settings["artifact"]:
        log.log_artifact()


def build_tables(reasoner: Reasoner, prediction_count: int) -> dict[str, pd.DataFrame]:
    """Return the non-empty tables, by their W&B keys."""
    tables = {BY_RELATION_TABLE: get_relation_metrics(reasoner)}
    if prediction_count:
        predictions = select_diverse_suggestions(reasoner, min(prediction_count, MAX_ROWS), PATHS_PER_PREDICTION)
        tables[PREDICTIONS_TABLE] = flatten_explanations(predictions)
        tables[ATTENTION_TABLE] = build_attention_table(predictions)
    return {name: table[:MAX_ROWS] for name, table in tables.items() if len(table)}


def build_attention_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each prediction, path and attention hop (the column `step`). Most models have one hop."""
    rows = []
    for index, prediction in enumerate(predictions.to_dict("records")):
        for rank, path in enumerate(prediction["paths"], 1):
            pattern, triples = " → ".join(path["pattern"]), "; ".join(format_path_triples(path))
            for hop, weight in enumerate(path.get("hops") or [path["weight"]], 1):
                rows.append((index, *(prediction[role] for role in ROLES), rank, pattern, triples, hop, weight))
    return pd.DataFrame(rows, columns=_ATTENTION_COLUMNS)
