"""Builds the tables that compare the metrics of several runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reasoner.report.rows import get_reported_split

_PROTOCOL_TITLES = {
    "entity": "Finding heads and tails",
    "relation": "Finding relations",
    "tasks": "Relation tasks",
    "classification": "Telling true from false",
    "regions": "Regions",
    "time": "Finding times",
}
_METRIC_HEADINGS = {
    "mr_fixed": "Fixed order",
    "mrr": "MRR",
    "mr": "Mean rank",
    "map": "MAP",
    "map_strict": "Strict MAP",
    "tasks/map": "Task MAP",
    "auc_pr": "AUC-PR",
    "f1": "F1",
}
_COUNT_METRICS = "queries", "bins"
_RELATION_METRICS = "mrr", "hits@1", "hits@10", "tasks/map"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    is_best: bool = False
    fraction: float | None = None  # the length of its bar, for a metric in [0, 1]


@dataclass(frozen=True)
class MetricBlock:
    """The metrics of one protocol on one split."""

    title: str
    headings: list[str]
    rows: list[tuple[int | None, list[Cell]]]  # by run index; None is the popularity baseline


@dataclass(frozen=True)
class RelationRow:
    relation: str
    query_count: Cell
    cells: list[list[Cell]]  # by metric, then by run


def build_metric_blocks(run_metrics: Sequence[Mapping[str, Any]]) -> list[MetricBlock]:
    """Return a block for each protocol in any run's metrics.json."""
    results: dict[tuple[str, str], dict[int | None, Mapping[str, Any]]] = {}
    baselines: dict[tuple[str, str], Mapping[str, Any]] = {}
    for run_index, metrics in enumerate(run_metrics):
        split = get_reported_split(metrics)
        for protocol, values in metrics.get(split, {}).items():
            if protocol == "popularity":
                baselines |= {(split, name): baseline for name, baseline in values.items()}
            else:
                results.setdefault((split, protocol), {})[run_index] = values
    blocks = []
    for (split, protocol), values_by_run in results.items():
        if (split, protocol) in baselines:
            values_by_run[None] = baselines[split, protocol]
        table = pd.DataFrame(list(values_by_run.values())).select_dtypes("number")
        names = sorted(map(str, table), key=lambda name: name in _COUNT_METRICS)
        columns = [_build_cells(name, table[name].tolist()) for name in names]
        title = _PROTOCOL_TITLES.get(protocol, protocol) + (" (validation)" if split == "valid" else "")
        rows = list(zip(values_by_run, map(list, zip(*columns, strict=True)), strict=True))
        blocks.append(MetricBlock(title, list(map(_format_heading, names)), rows))
    return blocks


def build_relation_rows(tables: Sequence[pd.DataFrame]) -> tuple[list[str], list[RelationRow]]:
    """Return the metric headings and a row for each relation, from each run's `get_relation_metrics`."""
    names = [name for name in _RELATION_METRICS if any(name in table for table in tables)]
    relations = list(dict.fromkeys(relation for table in tables for relation in table["relation"]))
    aligned = [table.set_index("relation").reindex(index=relations, columns=["queries", *names]) for table in tables]
    rows = []
    for relation in relations:
        values = pd.DataFrame([table.loc[relation] for table in aligned])
        (query_count,) = _build_cells("queries", [values["queries"].max()])
        rows.append(RelationRow(relation, query_count, [_build_cells(name, values[name].tolist()) for name in names]))
    return list(map(_format_heading, names)), rows


def _format_heading(metric: str) -> str:
    return _METRIC_HEADINGS.get(metric, metric.replace("_", " ").capitalize())


def _build_cells(metric: str, values: Sequence[float]) -> list[Cell]:
    """Return a cell for each run's value of `metric`, with the best marked if they differ. NaN gives an empty cell."""
    is_count, is_rank = metric in _COUNT_METRICS, metric == "mr" or metric.startswith("mr_")
    decimals = 0 if is_count else 1 if is_rank else 3
    distinct = {round(value, decimals) for value in values if pd.notna(value)}
    best = (min if is_rank else max)(distinct) if len(distinct) > 1 and not is_count else None
    return [
        Cell(f"{value:,.{decimals}f}", round(value, decimals) == best, None if is_count or is_rank else value)
        if pd.notna(value)
        else Cell()
        for value in values
    ]
