"""The commands that present a run: as tables, as an HTML report, in a local page, or in W&B."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reasoner.cli.loading import RunOptions, load_reasoner, select_model_class
from reasoner.cli.options import (
    AnnotateOption,
    BaseIriOption,
    MissingOption,
    ModelClassOption,
    NodePropertyOption,
    RunDirectoryArgument,
)
from reasoner.cli.printing import print_line
from reasoner.errors import ReasonerError
from reasoner.formatting import format_count
from reasoner.runtime.notes import log_notes
lazy from reasoner.explorer.server import create_listener, run_explorer
lazy from reasoner.io.graph_writers import DEFAULT_NODE_PROPERTY
lazy from reasoner.report.document import write_report
lazy from reasoner.tracking.workspace import save_workspace

logger = logging.getLogger(__name__)


def export(
    run: RunDirectoryArgument,
    out: Annotated[Path, Option(metavar="PATH", help="The output directory; with --verdicts, a file as in complete.")],
    verdicts: Annotated[Path | None, Option(metavar="FILE", help="Write this file's accepted facts instead.")] = None,
    annotate: AnnotateOption = False,
    node_property: NodePropertyOption = "id",
    base_iri: BaseIriOption = None,
    model_class: ModelClassOption = None,
) -> None:
    """Write the embeddings and the rules, or the accepted facts."""
    if verdicts:
        model = load_reasoner(run, model_class)
        table = model.export_accepted(verdicts, out, annotate=annotate, node_property=node_property, base_iri=base_iri)
        log_notes(table.attrs["notes"])
        logger.info(f"Wrote {format_count(len(table), 'accepted fact')} to {out}")
        return
    if annotate or base_iri or node_property != DEFAULT_NODE_PROPERTY:
        raise ReasonerError("--annotate, --node-property and --base-iri apply to accepted facts. Add --verdicts FILE.")
    for name, table in load_reasoner(run, model_class).export(out).items():
        logger.info(f"Wrote {format_count(len(table), 'row')} to {out / name}.tsv")


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One or more run directories.", show_default=False)],
    out: Annotated[Path, Option(metavar="FILE", help="The .html file to write.")],
    top: Annotated[int, Option(min=1, metavar="N", help="The number of suggestions to draw for each run.")] = 12,
    max_queries: Annotated[
        int | None, Option(min=0, metavar="N", help="The number of queries to run; 0 means all. [default: 600]")
    ] = None,
    missing: MissingOption = None,
    model_class: Annotated[
        list[str] | None,
        Option(metavar="CLASS", help="The class of a custom model, such as my_package.MyModel. May be repeated."),
    ] = None,
) -> None:
    """Write one HTML file that compares runs and draws their suggestions."""
    models = (load_reasoner(run, select_model_class(run, model_class or []), missing) for run in runs)
    write_report(models, out, top=top, max_queries=max_queries)
    logger.info(f"Wrote {out} ({out.expanduser().stat().st_size / 1e6:.1f} MB)")


def serve(
    options: RunOptions,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 selects any free port.")] = 8765,
    verdicts: Annotated[
        Path | None, Option(metavar="FILE", help="The file that stores the verdicts. [default: verdicts.csv in RUN]")
    ] = None,
) -> None:
    """Serve a local page for running queries and reviewing suggestions."""
    with create_listener(port) as listener:
        run_explorer(options.open_run(), listener, verdicts, on_ready=print_line)


def workspace(
    entity: Annotated[str, Option(metavar="NAME", help="The W&B team or user.")],
    project: Annotated[str, Option(metavar="NAME", help="As logger.project.")] = "reasoner",
) -> None:
    """Save a W&B workspace that compares models and data sets."""
    print_line(save_workspace(entity, project))
