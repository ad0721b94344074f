"""`reasoner sample`: writes the data that the tutorials use."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

lazy from reasoner.samples.writer import write_sample

logger = logging.getLogger(__name__)


def write_sample_files(
    name: Annotated[str, Argument(metavar="NAME", help="example, staff, shop or drugs.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The output directory. [default: NAME]")] = None,
) -> None:
    """Write the sample files of a tutorial. Existing files are never replaced."""
    for path in write_sample(name, out or Path(name)):
        logger.info(f"Wrote {path}")
