"""The commands that train and evaluate models."""

import json
from typing import Annotated

from typer import Argument, Context, Option

from reasoner.cli.options import FormatOption, ModelClassOption, OutputFormat, RunDirectoryArgument
from reasoner.cli.printing import print_line, write_stdout
lazy from reasoner.config.composition import format_settings_help, iterate_leaves
lazy from reasoner.pipeline.evaluate import evaluate_run
lazy from reasoner.pipeline.results import format_results_table
lazy from reasoner.pipeline.train import run_training
lazy from reasoner.pipeline.tuning import tune as run_search
lazy from reasoner.runs.directory import read_metrics

# `train` passes its arguments to the config parser, and prints its own help.
TRAIN_CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
TRAIN_USAGE = "Usage: python train.py [--quiet] [key=value ...]\n       reasoner train [--quiet] [key=value ...]"


def train(context: Context) -> None:
    """Train a model: data=FILE model=NAME out=RUN key=value."""
    if {"-h", "--help"} & set(context.args):
        print_line(f"{TRAIN_USAGE}\n\n{format_settings_help()}")
    else:
        print_line(format_results_table(read_metrics(run_training(context.args))))


def evaluate(
    run: RunDirectoryArgument, model_class: ModelClassOption = None, output_format: FormatOption = OutputFormat.table
) -> None:
    """Recompute a run's metrics on its held-out facts."""
    metrics = evaluate_run(run, model_class)
    if output_format is OutputFormat.json:
        print_line(json.dumps(metrics, indent=2, ensure_ascii=False))
    elif output_format is OutputFormat.tsv:
        rows = iterate_leaves("", {split: metrics[split] for split in ("valid", "test")})
        write_stdout(f"{name}\t{value}\n" for name, value in [("figure", "value"), *rows])
    else:
        print_line(format_results_table(metrics))


def tune(
    search: Annotated[str, Argument(metavar="SEARCH", help="The name of a built-in search, or a search file.")],
    settings: Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Fixed for every trial.")] = None,
    trials: Annotated[int | None, Option(min=1, metavar="N", help="The total number of trials.")] = None,
) -> None:
    """Search for the settings with the best validation metric."""
    best = run_search(search, settings or [], trials)
    print_line(f"Best on validation: {best.figure:.4f}\n{best.command}")
