"""Writes the page and its charts from the records."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks.paper import experiments
from benchmarks.paper.claims import CLAIMS, MIN_SINGLE_SEED_STD, evaluate_claim
from benchmarks.paper.experiments import Experiment, Study
from benchmarks.paper.records import MAX_TRAINING_SECONDS, RecordStore
from benchmarks.running import format_markdown_table
from reasoner.evaluation.ranking import CATEGORIES
from reasoner.report.charts import COLORS, Line, build_line_chart, compute_ticks
from reasoner.report.rendering import render_template

PAGE_FILE, ASSET_DIRECTORY = "paper.md", "paper"
CHART_HEIGHT = 270

# Each of these maps a column's title to its key in a record.
RANKING_COLUMNS = {
    f"`{protocol}` {name}": f"{protocol}.{name.lower()}"
    for protocol in ("relation", "entity")
    for name in ("MAP", "MRR", "Hits@1", "Hits@3")
}
TASK_COLUMNS = {"`tasks` MAP": "tasks.map", "`tasks` strict MAP": "tasks.map_strict"}
REGION_COLUMNS = {"`regions` AUC-PR": "regions.auc_pr"}
PATH_COLUMNS = {"Test facts with a path": "reached", "Peak MB": "megabytes"}
MRR_COLUMNS = {f"`{protocol}` MRR": f"{protocol}.mrr" for protocol in ("relation", "entity")}
CLASSIFICATION_COLUMNS = {
    f"`classification` {name}": f"classification.{name.lower()}" for name in ("precision", "recall", "F1")
}
SIDE_COLUMNS = {
    f"`entity` {side} {name}": f"entity.by_side.{side}.{name.lower()}"
    for side in ("head", "tail")
    for name in ("MR", "Hits@10")
}
CATEGORY_COLUMNS = {f"`entity` {name} Hits@10": f"entity.by_category.{name}.hits@10" for name in CATEGORIES}

_ADDITIONAL_TABLES = [
    ("kinship", "PTransE's compositions on Kinship", experiments.COMPOSITION_EXPERIMENTS, MRR_COLUMNS),
    ("three_kingdoms", "PTransE on Three Kingdoms", experiments.THREE_KINGDOMS_EXPERIMENTS, SIDE_COLUMNS),
    (
        "fb15k237",
        "TransE and TransH by cardinality on FB15k-237",
        experiments.CARDINALITY_EXPERIMENTS,
        CATEGORY_COLUMNS,
    ),
]
_SVG_START = '<svg xmlns="http://www.w3.org/2000/svg" width="480" style="background:#fff;font:12px sans-serif"'
_SVG_END = "<style>text:not([text-anchor]){text-anchor:middle}.grid{stroke:#ddd}polyline{fill:none}</style></svg>"
_INTRODUCTION = f"""# The paper's tables and claims

`python -m benchmarks.paper` writes this page. It runs each experiment that `{ASSET_DIRECTORY}/runs.jsonl` lacks, and
appends the result. `--data` selects data sets, `--out DIR` uses another directory with its own records, `--quick` runs
a few models with shortened training, and `--no-runs` only writes the page.

The paper is Att-ConvBiLSTM's (Dong, Liu, Wang and Li 2021). "As published" is `experiment=paper`, and every other
model runs with its defaults. All metrics are on the test split, under the [protocol](evaluation.md#protocols) that the
column names. A value is the mean over the row's seeds, and ± is their standard deviation; the command runs up to
3 seeds where a run takes under 5 minutes. Seconds are those of the whole command. † marks training that reached the
time limit of {MAX_TRAINING_SECONDS // 60} minutes.

The paper chose its settings by a grid search. `experiment=paper` is one point of that grid, for all data sets, while
the baselines have tuned defaults. A claim that fails here may hold after such a search."""


def write_page(records: RecordStore, output_directory: Path, dataset_names: list[str], is_quick: bool) -> Path:
    (output_directory / ASSET_DIRECTORY).mkdir(parents=True, exist_ok=True)
    blocks = [_INTRODUCTION, _format_status(records, dataset_names, is_quick)]
    if not is_quick:
        blocks += _format_claims(records)
    blocks += _format_main_tables(records, dataset_names)
    if not is_quick:
        if "nell995" in dataset_names:
            blocks += [*_write_studies(records, output_directory), *_format_examples(records)]
        for dataset_name, title, rows, columns in _ADDITIONAL_TABLES:
            if dataset_name in dataset_names:
                blocks += [f"## {title}", _format_table(records, "Model", rows, columns)]
    path = output_directory / PAGE_FILE
    path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return path


def _format_status(records: RecordStore, dataset_names: list[str], is_quick: bool) -> str:
    has_runs = [bool(records.get_runs(experiment)) for experiment in experiments.list_experiments(dataset_names)]
    core_counts = " or ".join(sorted({str(record["cores"]) for record in records.records}))
    if is_quick:
        return (
            f"Measured on {core_counts} CPU cores: {sum(has_runs)} experiments. **`--quick` shortened the training.**"
        )
    return f"Measured on {core_counts} CPU cores: {sum(has_runs)} of {len(has_runs)} experiments."


def _format_claims(records: RecordStore) -> Iterator[str]:
    yield "## Claims"
    yield (
        f'"It" is the model as published, and the baselines are the paper\'s: {", ".join(experiments.BASELINES)}. '
        "A claim holds if each of its differences exceeds twice the standard error, and fails if one is negative by as "
        "much. A metric with one seed is assigned the standard deviation of the one that it is compared with, and at "
        f"least {MIN_SINGLE_SEED_STD}."
    )
    rows = [[claim, *evaluate_claim(comparisons, records)] for claim, comparisons in CLAIMS.items()]
    yield format_markdown_table(["Claim", "Holds here", "Its weakest comparison"], rows)


def _format_main_tables(records: RecordStore, dataset_names: list[str]) -> Iterator[str]:
    for name, title in experiments.DATASET_TITLES.items():
        if name not in dataset_names:
            continue
        rows = {label: experiments.build_experiment(label, name) for label in experiments.MODEL_OVERRIDES}
        columns = TASK_COLUMNS if name == "nell995" else REGION_COLUMNS if name in experiments.COUNTRIES else {}
        yield f"## {title}"
        yield _format_table(records, "Model", rows, columns | RANKING_COLUMNS)
        if name in ("kinship", "nell995"):
            yield _format_table(records, "Model", rows, CLASSIFICATION_COLUMNS)


def _write_studies(records: RecordStore, output_directory: Path) -> Iterator[str]:
    """Yield the section's blocks, and write the charts that they link to."""
    yield "## Studies on NELL-995"
    yield (
        "They use the model as published, since our additional features could mask the encoder's effect. Every variant "
        f"trains for {experiments.STUDY_EPOCHS} epochs, so that all get the same number of steps. That is about half "
        "of what the published stopping rule allows, so a variant that converges slowly may be underestimated."
    )
    for name, study in experiments.STUDIES.items():
        columns = TASK_COLUMNS | MRR_COLUMNS | (PATH_COLUMNS if name in ("length", "threshold") else {})
        yield f"### {study.title}"
        if study.note:
            yield study.note
        yield _format_table(records, study.variable, study.experiments, columns)
        if svg := _render_chart(records, study):
            (output_directory / ASSET_DIRECTORY / f"{name}.svg").write_text(svg, encoding="utf-8")
            yield f"![`tasks` MAP by {study.variable.lower()}]({ASSET_DIRECTORY}/{name}.svg)"


def _format_examples(records: RecordStore) -> Iterator[str]:
    for record in records.get_runs(experiments.STUDY_BASE)[:1]:
        yield "### Example paths\n\nRandom test facts, each with its three paths of highest weight."
        for triple, paths in record["examples"]:
            lines = (f"- {weight:.2f}: `{'`, `'.join(map(' '.join, path))}`" for weight, path in paths)
            yield "\n".join([f"`{' '.join(triple)}`", "", *lines])


def _format_table(
    records: RecordStore, index_title: str, rows: Mapping[str, Experiment], columns: Mapping[str, str]
) -> str:
    """Return a table of the `rows` that have records, followed by the labels of the others."""
    cells = [
        [label, *(_format_metric(records, each, metric) for metric in columns.values()), *_format_cost(records, each)]
        for label, each in rows.items()
        if records.get_runs(each)
    ]
    blocks = [format_markdown_table([index_title, *columns, "Seeds", "Seconds"], cells)] if cells else []
    if missing := [label for label, experiment in rows.items() if not records.get_runs(experiment)]:
        blocks.append(f"Not run: {'; '.join(missing)}.")
    return "\n\n".join(blocks)


def _format_metric(records: RecordStore, experiment: Experiment, metric: str) -> str:
    values = records.get_values(experiment, metric)
    digits = 0 if metric == "megabytes" else 1 if metric.endswith(".mr") else 3
    std = f" ± {values.std(ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{std}" if len(values) else ""


def _format_cost(records: RecordStore, experiment: Experiment) -> list[str]:
    """Return the cells "Seeds" and "Seconds"."""
    seconds = records.get_values(experiment, "seconds")
    timeout_marker = " †" if records.get_values(experiment, "cut").any() else ""
    return [str(len(seconds)), f"{seconds.mean():.0f}{timeout_marker}"]


def _render_chart(records: RecordStore, study: Study) -> str | None:
    """Return an SVG of the MAP and its range over seeds, if the study has results for two or more numeric values."""
    points, ranges = [], []
    for label, experiment in study.experiments.items():
        if label[0].isdigit() and len(values := records.get_values(experiment, "tasks.map")):
            points.append([float(label), float(values.mean())])
            ranges.append([float(label), float(values.min()), float(values.max())])
    if len(points) < 2:
        return None
    x, low, high = np.array(ranges).T
    axes = {
        study.variable: compute_ticks(x[0], x[-1], 1 if x[-1] > 1 else 0.1),
        "MAP": compute_ticks(low.min(), high.max()),
    }
    chart = build_line_chart(axes, [Line(COLORS[0], points, ranges)], CHART_HEIGHT)
    return render_template("chart.html", chart=chart).replace("<svg", _SVG_START).replace("</svg>", _SVG_END)
