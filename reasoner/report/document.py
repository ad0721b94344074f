"""`reasoner report`: one self-contained HTML file, without scripts."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasoner.config.composition import iterate_leaves
from reasoner.graph.dataset import Dataset, DisplayLabels
from reasoner.graph.summary import summarize_dataset
from reasoner.inference.reasoner import Reasoner
from reasoner.io.output_guard import check_output, write_output
from reasoner.report import rows
from reasoner.report.charts import COLORS, build_curve_chart, build_reliability_chart
from reasoner.report.comparison import build_metric_blocks, build_relation_rows
from reasoner.report.reliability import compute_reliability
from reasoner.report.rendering import render_template
from reasoner.runs.input_paths import get_source_paths, restore_given_paths
from reasoner.runs.model_inputs import STRUCTURE_ONLY, describe_inputs

logger = logging.getLogger(__name__)

MAX_DRAWN_PATHS, RULES_PER_RELATION = 3, 3
_CURVE_TITLES = {"train/loss": "Training loss", "valid/mrr": "Validation MRR"}


@dataclass(frozen=True, eq=False)
class RunSummary:
    """What the report shows of one run, so that its model need not stay in memory."""

    name: str
    color: str
    model_name: str
    inputs: str  # what the model reads, such as "structure + text"
    settings: list[tuple[str, str]]
    metrics: dict[str, Any]
    curves: pd.DataFrame
    relation_metrics: pd.DataFrame
    reliability: pd.DataFrame
    rules: pd.DataFrame
    suggestions: pd.DataFrame


@dataclass(frozen=True, eq=False)
class RunGroup:
    """The runs on one split of one graph. Metrics are compared only within a group."""

    name: str
    sizes: dict[str, int]
    summary: list[str]
    labels: DisplayLabels
    runs: list[RunSummary]


def write_report(
    models: Iterable[Reasoner], out: str | os.PathLike[str], top: int = 12, max_queries: int | None = None
) -> None:
    """Write the report on `models`, with `top` suggestions for each, from a search of up to `max_queries` queries."""
    path = Path(out).expanduser()
    check_output(path, [], (".html", ".htm"))
    max_queries = rows.INTERACTIVE_MAX_QUERIES if max_queries is None else max_queries
    groups: dict[bytes, RunGroup] = {}
    run_names: set[str] = set()
    for index, model in enumerate(models):
        logger.info(f"Finding suggestions with {model.folder}")
        directory_name = model.folder.resolve().name
        name = f"{directory_name} ({index + 1})" if directory_name in run_names else directory_name
        run_names.add(name)
        summary = _summarize_run(model, name, COLORS[index % len(COLORS)], top, max_queries)
        groups.setdefault(compute_dataset_digest(model.dataset), _create_group(model)).runs.append(summary)
    runs = [(number, group.name, run) for number, group in enumerate(groups.values(), 1) for run in group.runs]
    html = render_template(
        "report.html",
        groups=list(map(_build_group_context, groups.values())),
        runs=runs,
        overview=build_metric_blocks([run.metrics for _, _, run in runs]),
        shows_inputs=any(run.inputs != STRUCTURE_ONLY for _, _, run in runs),
        max_drawn_paths=MAX_DRAWN_PATHS,
    )
    write_output(html.encode(errors="replace"), path, [])


def compute_dataset_digest(dataset: Dataset) -> bytes:
    """Return the SHA-256 digest of the names, the split sizes, and the triples with their intervals."""
    header = repr((dataset.entities, dataset.relations, len(dataset.train), len(dataset.valid)))
    triples = dataset.get_triples()
    array = triples.to_array() if triples.interval is None else np.hstack([triples.to_array(), triples.interval])
    return hashlib.sha256(header.encode() + array.tobytes()).digest()


def _create_group(model: Reasoner) -> RunGroup:
    dataset, config = model.dataset, restore_given_paths(model.run.config)
    sizes = {
        "entities": len(dataset.entities),
        "relations": len(dataset.relations),
        "training facts": len(dataset.train),
        "validation facts": len(dataset.valid),
        "test facts": len(dataset.test),
    }
    lines = summarize_dataset(dataset)
    del lines[len(dataset.notes)]  # the line after the notes repeats `sizes`
    summary = [_strip_directories(line, _list_path_settings(config)) for line in lines]
    name = ", ".join(path.name or str(path) for path in get_source_paths(config))
    return RunGroup(name, sizes, summary, dataset.labels, [])


def _summarize_run(model: Reasoner, name: str, color: str, top: int, max_queries: int) -> RunSummary:
    config = restore_given_paths(model.run.config)
    leaves = iterate_leaves("", {key: value for key, value in config.items() if key not in ("out", "logger")})
    paths = _list_path_settings(config)
    return RunSummary(
        name=name,
        color=color,
        model_name=config["model"]["name"],
        inputs=_strip_directories(describe_inputs(model.metrics), paths),
        settings=[(key, _strip_directories(str(value), paths)) for key, value in leaves if value is not None],
        metrics=model.metrics,
        curves=rows.read_learning_curves(model),
        relation_metrics=rows.get_relation_metrics(model),
        reliability=compute_reliability(model, max_queries),
        rules=rows.select_top_rules(model, RULES_PER_RELATION),
        suggestions=rows.select_diverse_suggestions(model, top, MAX_DRAWN_PATHS, max_queries),
    )


def _list_path_settings(config: Mapping[str, Any]) -> list[str]:
    """Return the values of the settings that may be paths on the user's machine."""
    values = [item for value in config["data"].values() for item in (value if isinstance(value, list) else [value])]
    text_settings = config["model"].get("text")
    if isinstance(text_settings, Mapping) and Path(encoder := text_settings.get("encoder") or "").is_absolute():
        values.append(encoder)  # a relative one may be a name on the hub
    return [value for value in values if isinstance(value, str)]


def _strip_directories(text: str, paths: Iterable[str]) -> str:
    """Remove the directories of `paths` from `text`: a report is shared, so it gives only file names."""
    for directory in sorted({Path(path).parent for path in paths}, reverse=True):
        if directory.name:
            text = text.replace(f"{directory}{os.sep}", "")
    return text


def _build_group_context(group: RunGroup) -> dict[str, Any]:
    """Return the template's values for one group: its fields, tables and charts."""
    curves = [(run.color, run.curves) for run in group.runs]
    curve_charts = [build_curve_chart(curves, column, title) for column, title in _CURVE_TITLES.items()]
    protocol = [(name, str(text)) for run in group.runs for name, text in run.metrics.get("protocol", {}).items()]
    return vars(group) | {
        "protocol": list(dict.fromkeys(protocol)),
        "metric_blocks": build_metric_blocks([run.metrics for run in group.runs]),
        "relation_table": build_relation_rows([run.relation_metrics for run in group.runs]),
        "curve_charts": list(filter(None, curve_charts)),
        "reliability_chart": build_reliability_chart([(run.color, run.reliability) for run in group.runs]),
    }
