"""The commands that search the whole graph for facts to review."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from reasoner.cli.loading import RunOptions
from reasoner.cli.options import (
    AnnotateOption,
    BaseIriOption,
    FormatOption,
    NodePropertyOption,
    OutputFormat,
    PathsOption,
    RelationsOption,
    TopOption,
    VerdictsOption,
)
from reasoner.cli.printing import print_table
from reasoner.formatting import format_count
from reasoner.runtime.progress import track_progress

logger = logging.getLogger(__name__)


def complete(
    options: RunOptions,
    relation: RelationsOption = None,
    top: Annotated[
        int | None, Option(min=0, metavar="N", help="0 means all. [default: 100, unless another option limits them]")
    ] = None,
    min_probability: Annotated[
        float | None,
        Option(min=0, max=1, metavar="P", help="Omit less probable facts. [default: 0.8 with --fill, RDF or Cypher]"),
    ] = None,
    heads: Annotated[Path | None, Option(metavar="FILE", help="Only these heads, one name a line.")] = None,
    tails: Annotated[Path | None, Option(metavar="FILE", help="Only these tails, one name a line.")] = None,
    per_entity: Annotated[int, Option(min=0, metavar="K", help="At most K for each entity and relation.")] = 0,
    mirrors: Annotated[bool, Option("--mirrors", help="Do not demote the facts that only mirror a known one.")] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the suggestions: .csv, .tsv, .xlsx, .parquet, .json, .ttl, .nt or .cypher."),
    ] = None,
    annotate: AnnotateOption = False,
    node_property: NodePropertyOption = "id",
    base_iri: BaseIriOption = None,
    merged: Annotated[
        Path | None, Option(metavar="FILE", help="Write the known facts plus the suggestions, marked as inferred.")
    ] = None,
    fill: Annotated[
        Path | None,
        Option(metavar="PATH", help="Write a copy of the sheet, or a directory of the tables, with the blanks filled."),
    ] = None,
    paths: PathsOption = 3,
    max_queries: Annotated[
        int | None, Option(min=0, metavar="N", help="The number of queries to run; 0 means all. [default: 60000]")
    ] = None,
    verdicts: VerdictsOption = None,
    output_format: Annotated[
        OutputFormat | None,
        Option("--format", case_sensitive=False, help="[default: table, or none with --out or --fill]"),
    ] = None,
) -> None:
    """List the most probable facts that the graph lacks."""
    model = options.open_run()
    with track_progress("Running queries") as progress:
        table = model.complete(
            relation or None,
            top=top,
            min_probability=min_probability,
            heads=heads,
            tails=tails,
            per_entity=per_entity,
            mirrors=mirrors,
            paths=paths,
            max_queries=max_queries,
            verdicts=verdicts,
            out=out,
            annotate=annotate,
            node_property=node_property,
            base_iri=base_iri,
            merged=merged,
            fill=fill,
            progress=progress,
        )
    print_table(table, output_format or (None if out or fill else OutputFormat.table))
    if out:
        logger.info(f"Wrote {format_count(len(table), 'suggestion')} to {out}")
    if merged:
        logger.info(f"Wrote the known facts and {format_count(len(table), 'suggestion')} to {merged}")


def audit(
    options: RunOptions,
    relation: RelationsOption = None,
    top: TopOption = 20,
    paths: PathsOption = 3,
    verdicts: VerdictsOption = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """List the known facts and values that are probably wrong."""
    model = options.open_run()
    with track_progress("Scoring facts") as progress:
        table = model.audit(relation or None, top=top, paths=paths, verdicts=verdicts, progress=progress)
    print_table(table, output_format)
