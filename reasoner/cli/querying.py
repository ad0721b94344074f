"""The commands that answer queries about given entities and facts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reasoner.cli.loading import RunOptions
from reasoner.cli.options import (
    AtOption,
    ExplainOption,
    FormatOption,
    OutputFormat,
    PathsOption,
    TopOption,
    VerdictsOption,
)
from reasoner.cli.printing import print_table

DEFAULT_TABLE_PATH_COUNT = 5


def predict(
    options: RunOptions,
    head: Annotated[str | None, Option(metavar="NAME")] = None,
    relation: Annotated[str | None, Option(metavar="NAME")] = None,
    tail: Annotated[str | None, Option(metavar="NAME")] = None,
    queries: Annotated[Path | None, Option(metavar="FILE", help="One query a row, with ? in one column.")] = None,
    top: TopOption = 10,
    at: AtOption = None,
    when: Annotated[bool, Option("--when", help="Given all three, rank the periods in which the fact held.")] = False,
    include_known: Annotated[bool, Option("--include-known", help="Rank the known answers too.")] = False,
    explain: ExplainOption = False,
    paths: PathsOption = 3,
    verdicts: VerdictsOption = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Given two of head, relation and tail, rank the third."""
    table = options.open_run().predict(
        head,
        relation,
        tail,
        top=top,
        at=at,
        when=when,
        include_known=include_known,
        explain=explain,
        paths=paths,
        queries=queries,
        columns=options.columns,
        verdicts=verdicts,
    )
    print_table(table, output_format)


def score(
    options: RunOptions,
    file: Annotated[Path, Argument(metavar="FILE", help="The facts to score.")],
    explain: ExplainOption = False,
    paths: PathsOption = 3,
    verdicts: VerdictsOption = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Score each fact of a file, in order."""
    table = options.open_run().score(file, options.columns, explain=explain, paths=paths, verdicts=verdicts)
    print_table(table, output_format)


def explain(
    options: RunOptions,
    head: Annotated[str, Argument(metavar="HEAD")],
    relation: Annotated[str, Argument(metavar="RELATION")],
    tail: Annotated[str, Argument(metavar="TAIL")],
    at: AtOption = None,
    paths: Annotated[
        int | None,
        Option(min=0, metavar="N", help="The number of paths; 0 means all. [default: 5 in a table, else all]"),
    ] = None,
    verdicts: VerdictsOption = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Show the probability of one fact, and its evidence."""
    if paths is None:
        paths = DEFAULT_TABLE_PATH_COUNT if output_format is OutputFormat.table else 0
    table = options.open_run().explain(head, relation, tail, paths=paths, at=at, verdicts=verdicts)
    print_table(table, output_format)
