"""Formats a run's metrics as a plain-text table."""

from collections.abc import Mapping
from typing import Any

from reasoner.runs.model_inputs import STRUCTURE_ONLY, describe_inputs
from reasoner.terminal import escape_control_characters

_RANK_LABELS = {"mrr": "MRR", "mr": "MR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10", "map": "MAP"}
_OTHER_LABELS = {
    "map": "MAP",
    "map_strict": "strict MAP",
    "auc_pr": "AUC-PR",
    "f1": "F1",
    "mr": "MR",
    "mr_fixed": "fixed order",
}
_COLUMN_WIDTH = 9


def format_results_table(metrics: Mapping[str, Any]) -> str:
    """Return the main metrics of metrics.json, followed by the description of the protocol."""
    rows = _collect_rows(metrics)
    if not rows:
        return "No results: the data has no held-out facts, or no protocol was chosen."

    width = max(map(len, rows))
    rank_lines = [label.ljust(width) + _format_rank_metrics(row) for label, row in rows.items() if "mrr" in row]
    if rank_lines:
        header = "".join(label.rjust(_COLUMN_WIDTH) for label in (*_RANK_LABELS.values(), "queries"))
        rank_lines.insert(0, " " * width + header)
    other_lines = [
        label.ljust(width + 3) + _format_other_metrics(row) for label, row in rows.items() if "mrr" not in row
    ]
    protocol = metrics["protocol"]
    notes = [f"{key}: {protocol[key]}" for key in ("model", "target", "valid", "test", "ties") if key in protocol]
    if (inputs := describe_inputs(metrics)) != STRUCTURE_ONLY:
        notes.insert(0, f"inputs: {inputs}")
    sections = rank_lines, other_lines, notes
    return "\n\n".join("\n".join(map(escape_control_characters, lines)) for lines in sections if lines)


def _collect_rows(metrics: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Return the metrics of each split and protocol by row label, each followed by its popularity baseline."""
    rows = {}
    for split in "valid", "test":
        baselines = metrics[split].get("popularity", {})
        for protocol, row in metrics[split].items():
            if protocol != "popularity":
                rows[f"{split} {protocol}"] = row
            if protocol in baselines:
                rows[f"{split} {protocol}, popularity only"] = baselines[protocol]
    return rows


def _format_rank_metrics(row: Mapping[str, Any]) -> str:
    cells = [f"{row[key]:.{1 if key == 'mr' else 4}f}" for key in _RANK_LABELS]
    return "".join(cell.rjust(_COLUMN_WIDTH) for cell in (*cells, f"{row['queries']:,}"))


def _format_other_metrics(row: Mapping[str, Any]) -> str:
    return "  ".join(
        f"{_OTHER_LABELS.get(key, key)} {value:.4f}" for key, value in row.items() if isinstance(value, float)
    )
