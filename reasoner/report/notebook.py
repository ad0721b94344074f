"""HTML for a notebook: the summary of a run, and the drawing of an explanation. It has no script."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset, DisplayLabels
from reasoner.report.rendering import render_template
from reasoner.runs.model_inputs import STRUCTURE_ONLY, describe_inputs
from reasoner.runs.serialization import Run

MAX_LISTED_RELATIONS = 10
_METRIC_NAMES = {"mrr": "MRR", "hits@1": "Hits@1", "hits@10": "Hits@10"}


@dataclass(frozen=True)
class HtmlOutput:
    """A notebook displays `html`, which is self-contained. A terminal displays `text`."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def render_run(run: Run, dataset: Dataset, graph: Graph) -> str:
    """Return the run's size, metrics and most frequent relations. `dataset` and `graph` include any added facts."""
    counts = np.bincount(graph.triples.relation, minlength=graph.n_relations)
    relations = [
        (dataset.labels.relations.get(dataset.relations[index], dataset.relations[index]), int(counts[index]))
        for index in np.argsort(-counts, kind="stable")[:MAX_LISTED_RELATIONS]
        if counts[index]
    ]
    split = "test" if run.metrics.get("test") else "valid"
    metrics: dict[str, Any] = run.metrics.get(split, {}).get("entity", {})
    summary = {
        "name": run.directory.name,
        "model": type(run.scorer).__name__.removesuffix("Scorer"),
        "inputs": "" if (inputs := describe_inputs(run.metrics)) == STRUCTURE_ONLY else inputs,
        "fact_count": graph.triple_count,
        "entity_count": int(np.count_nonzero(graph.degree)),
        "relation_count": int(np.count_nonzero(counts)),
        "metrics": {f"{split} {text}": metrics[name] for name, text in _METRIC_NAMES.items() if name in metrics},
        "relations": relations,
    }
    return render_template("notebook.html", summary=summary)


def render_explanation(table: pd.DataFrame, labels: DisplayLabels) -> HtmlOutput:
    """Return the drawing of the one row of `Reasoner.explain`, with all of its paths."""
    (row,) = table.to_dict("records")
    html = render_template("notebook.html", summary=None, row=row, labels=labels, max_drawn_paths=len(row["paths"]))
    fact = ", ".join(repr(row[role]) for role in ("head", "relation", "tail"))
    return HtmlOutput(html, f"<Drawing of ({fact}): probability {row['probability']:.2f}>")
