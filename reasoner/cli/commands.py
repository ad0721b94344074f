"""Assembles the commands into the Typer app. Their modules import lazily, so that `--help` is fast."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, override

import typer
from typer.core import TyperGroup

from reasoner.cli import inspection, querying, review, samples, training, viewing
from reasoner.cli.loading import RunOptions
from reasoner.cli.options import QuietOption
from reasoner.cli.progress import configure_progress
from reasoner.terminal import escape_control_characters


class EscapingGroup(TyperGroup):
    """Escapes the arguments that a usage error quotes. Typer itself leaves bidi controls raw."""

    @override
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = escape_control_characters(error.message, keep="\n")
            raise


def add_quiet_option(command: Callable[..., None]) -> Callable[..., None]:
    """Return a command that has `--quiet`, and that reports its progress without it."""

    @wraps(command)
    def run_command(quiet: bool, **arguments: Any) -> None:
        with configure_progress(is_quiet=quiet):
            command(**arguments)

    signature = inspect.signature(command)
    parameter = inspect.Parameter("quiet", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=QuietOption)
    parameters = [*signature.parameters.values(), parameter]
    run_command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return run_command


def expand_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return a command in which the fields of `RunOptions` replace the parameter `options`, if it has one."""
    own_parameters = dict(inspect.signature(command).parameters)
    if own_parameters.pop("options", None) is None:
        return command
    fields = inspect.signature(RunOptions).parameters

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        options = RunOptions(**{name: arguments.pop(name) for name in fields})
        command(options, **arguments)

    run_argument, *run_options = fields.values()
    parameters = [run_argument, *own_parameters.values(), *run_options]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run_command


app = typer.Typer(
    cls=EscapingGroup,
    help="Finds the facts that a knowledge graph lacks, and shows the paths that support each one.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(context_settings=training.TRAIN_CONTEXT_SETTINGS)(add_quiet_option(training.train))
for command in (
    inspection.inspect,
    training.evaluate,
    querying.predict,
    querying.score,
    querying.explain,
    review.complete,
    review.audit,
    viewing.export,
    training.tune,
    viewing.report,
    viewing.serve,
    viewing.workspace,
):
    app.command()(add_quiet_option(expand_run_options(command)))
app.command("sample")(add_quiet_option(samples.write_sample_files))
