"""The saved W&B workspace, which compares models and data sets."""

from typing import Any

from reasoner.errors import ReasonerError
from reasoner.tracking.tables import ATTENTION_TABLE, BY_RELATION_TABLE, PREDICTIONS_TABLE
from reasoner.tracking.wandb_settings import can_log_online, set_wandb_environment

WORKSPACE_NAME = "Models and data sets"
CURVE_METRICS = {"Validation MRR": "valid/mrr", "Training loss": "train/loss"}
RESULT_METRICS = {
    "Entity MRR": "test/entity/mrr",
    "Entity Hits@1": "test/entity/hits@1",
    "Entity Hits@10": "test/entity/hits@10",
    "Relation MRR": "test/relation/mrr",
    "Classification F1": "test/classification/f1",
    "Best validation MRR": "best/valid/mrr",
}
COST_METRICS = {"Seconds": "seconds/total", "Peak memory (MB)": "peak_memory_mb"}
GROUP_KEYS = "data.source", "model.name", "model.text.enabled", "model.text.encoder"


def build_workspace(entity: str, project: str) -> Any:
    """Return the workspace, unsaved. Runs are grouped by `GROUP_KEYS`, so that seeds are averaged."""
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as views
    except ImportError as error:
        raise ReasonerError('The workspace needs wandb-workspaces: pip install ".[workspace]"') from error

    def build_bar_plots(metrics: dict[str, str]) -> list[Any]:
        return [panels.BarPlot(title=title, metrics=[name]) for title, name in metrics.items()]

    line_plots = [panels.LinePlot(title=title, x="epoch", y=[name]) for title, name in CURVE_METRICS.items()]
    line_plots.append(panels.LinePlot(title="Validation MRR by seconds", x="elapsed", y=["valid/mrr"]))
    seconds, mrr = panels.SummaryMetric(COST_METRICS["Seconds"]), panels.SummaryMetric(RESULT_METRICS["Entity MRR"])
    sections = {
        "Results": build_bar_plots(RESULT_METRICS),
        "Learning curves": line_plots,
        "Cost": [
            *build_bar_plots(COST_METRICS),
            panels.ScatterPlot(title="Entity MRR against seconds", x=seconds, y=mrr),
        ],
        "Tables": [
            panels.WeavePanelSummaryTable(table_name=name)
            for name in (BY_RELATION_TABLE, PREDICTIONS_TABLE, ATTENTION_TABLE)
        ],
        "Settings": [panels.RunComparer(diff_only=True)],
    }
    return views.Workspace(
        entity=entity,
        project=project,
        name=WORKSPACE_NAME,
        sections=[views.Section(name=name, panels=contents, is_open=True) for name, contents in sections.items()],
        runset_settings=views.RunsetSettings(groupby=[views.Config(key) for key in GROUP_KEYS]),
    )


def save_workspace(entity: str, project: str) -> str:
    """Save the workspace as a new view of the project, and return its URL."""
    with set_wandb_environment():
        workspace = build_workspace(entity, project)
        if not can_log_online():
            raise ReasonerError("Saving a workspace needs a W&B account. Run `wandb login` and `wandb online` first.")
        try:
            return str(workspace.save().url)
        except Exception as error:  # wandb-workspaces does not wrap the exceptions of its HTTP client
            cause = " ".join(str(error).split())
            raise ReasonerError(f"W&B did not save the workspace in {entity}/{project}: {cause}") from error
