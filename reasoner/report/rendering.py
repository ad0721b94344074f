"""Renders the templates. They escape every value, so a name from a graph is never parsed as HTML."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reasoner.formatting import format_count
from reasoner.inference.explanations import format_path_statistics, split_into_groups, split_observations
from reasoner.report.drawing import draw_paths

STATIC_DIRECTORY = Path(__file__).with_name("static")

_ENVIRONMENT = Environment(
    loader=FileSystemLoader([STATIC_DIRECTORY.with_name("templates"), STATIC_DIRECTORY]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals.update(
    draw_paths=draw_paths,
    format_count=format_count,
    format_path_statistics=format_path_statistics,
    split_into_groups=split_into_groups,
    split_observations=split_observations,
)


def render_template(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
