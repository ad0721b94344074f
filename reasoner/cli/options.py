"""The arguments and options that several commands have in common."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option


class OutputFormat(StrEnum):
    table = "table"
    tsv = "tsv"
    json = "json"


def parse_missing_rate(text: str) -> float | Literal["auto"]:
    if text == "auto":
        return "auto"
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise BadParameter(f'expected auto or a fraction in [0, 1), such as 0.05, got "{text}".')


RunDirectoryArgument = Annotated[
    Path, Argument(metavar="RUN", help="The run directory that training saved.", show_default=False)
]
ModelClassOption = Annotated[
    str | None, Option(metavar="CLASS", help="The class of a custom model, such as my_package.MyModel.")
]
QuietOption = Annotated[bool, Option("--quiet", "-q", help="Print only results, warnings and errors.")]
FormatOption = Annotated[OutputFormat, Option("--format", case_sensitive=False, help="The format of the result.")]
AddFactsOption = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Facts to add to the run's graph. May be repeated.")
]
AddNodesOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Entities to add, with their names, descriptions and numbers. May be repeated."),
]
MissingOption = Annotated[
    Any,  # Typer supports no union of a float and a string
    Option(
        parser=parse_missing_rate,
        metavar="RATE",
        help="The fraction of true facts that the graph lacks, or auto to estimate it. [default: as in training]",
    ),
]
FactsOption = Annotated[Path | None, Option(metavar="FILE", help="Facts that replace the run's graph.")]
AtOption = Annotated[
    str | None, Option(metavar="TIME", help="The query's time: a year, a date, or an interval such as 1998..2004.")
]
ExplainOption = Annotated[bool, Option("--explain", help="Add the supporting paths to each row.")]
ColumnsOption = Annotated[
    str | None,
    Option(
        metavar="A,B,C", help="The columns of head, relation and tail in a file: their order, headers or positions."
    ),
]
RelationsOption = Annotated[list[str] | None, Option(metavar="NAME", help="Only this relation. May be repeated.")]
VerdictsOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="Accepted and rejected facts, which adjust the probabilities of similar ones."),
]
AnnotateOption = Annotated[bool, Option("--annotate", help="In RDF or Cypher, add each fact's probability and run.")]
NodePropertyOption = Annotated[str, Option(metavar="NAME", help="In Cypher, the node property that holds the names.")]
BaseIriOption = Annotated[str | None, Option(metavar="IRI", help="In RDF, the namespace of names that are not IRIs.")]
TopOption = Annotated[int, Option(min=0, metavar="N", help="The number of rows; 0 means all.")]
PathsOption = Annotated[int, Option(min=0, metavar="N", help="The number of paths for each fact; 0 means all.")]
