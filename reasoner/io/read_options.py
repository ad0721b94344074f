"""Options that describe a source's layout. A run saves them, and applies them to later files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from reasoner.io.columns import ColumnSpec

if TYPE_CHECKING:
    from reasoner.io.tables.schema import DatabaseSchema


@dataclass(frozen=True)
class ReadOptions:
    """The fields are documented in `configs/data/default.yaml`."""

    columns: ColumnSpec = None
    sheet: str | None = None
    key: str | None = None
    separator: str | None = None
    blanks: Sequence[str] = ("?",)
    exclude: Sequence[str] = ()
    schema: str | os.PathLike[str] | DatabaseSchema | None = None  # a file, "auto", or the schema that a run saved
    hierarchy: bool = False

    @classmethod
    def from_config(cls, section: Mapping[str, Any]) -> ReadOptions:
        """Return the options in a config's `data` section."""
        return cls(**{field.name: section[field.name] for field in fields(cls) if field.name in section})
