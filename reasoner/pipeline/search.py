"""A search file: the search space, the sampler, and the validation metric to optimize."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from omegaconf.errors import OmegaConfBaseException
from pydantic import Field
from yaml import YAMLError

from reasoner.config.composition import flatten_overrides, read_group, read_yaml
from reasoner.config.schema import Schema
from reasoner.config.validation import validate_section
from reasoner.errors import ReasonerError


class SearchConfig(Schema):
    space: dict[str, Any] = Field(default_factory=dict)  # by key, a list of values or a range {low, high, log}
    sampler: Literal["grid", "tpe"] = "tpe"
    trials: Annotated[int, Field(ge=1, strict=True)] | None = None  # None is the whole grid, or 30 for TPE
    metric: str = "entity.mrr"  # under "valid" in metrics.json
    settings: dict[str, Any] = Field(default_factory=dict)  # overrides for every trial

    @property
    def protocol(self) -> str:
        return self.metric.partition(".")[0]

    def iterate_values(self) -> Iterator[tuple[str, Any]]:
        """Yield each key with every listed value, and with both bounds of every range."""
        for key, domain in self.space.items():
            for value in domain if isinstance(domain, list) else (domain["low"], domain["high"]):
                yield key, value


def read_search(source: str | os.PathLike[str]) -> SearchConfig:
    """Return the search in a YAML file, or a built-in one by its name."""
    if not isinstance(source, str | os.PathLike):
        raise ReasonerError(f"search must be a built-in search's name or a path, got {type(source).__name__}.")
    try:
        content = read_yaml(Path(source)) if Path(source).suffix else read_group("tune", str(source))
    except (OSError, UnicodeError, YAMLError, OmegaConfBaseException) as error:
        raise ReasonerError(f"Cannot read the search {source}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise ReasonerError(f"{source}: expected a mapping such as {{metric: entity.mrr, space: {{model.dim: [50]}}}}.")
    try:
        search = validate_section(
            SearchConfig, content | {"settings": flatten_overrides(content.get("settings") or {})}
        )
    except ReasonerError as error:
        raise ReasonerError(f"{source}: {error}") from error
    if not search.space:
        raise ReasonerError(f"{source}: space must give the values to try, as in {{model.dim: [50, 100]}}.")
    for key, domain in search.space.items():
        if not (isinstance(domain, list) and domain) and not (search.sampler == "tpe" and _is_range(domain)):
            raise ReasonerError(f"{source}: {key} needs a list of values or, for TPE, a range {{low, high, log}}.")
    return search


def is_integer_range(bounds: dict[str, Any]) -> bool:
    return isinstance(bounds["low"], int) and isinstance(bounds["high"], int)


def _is_range(domain: Any) -> bool:
    if not isinstance(domain, dict) or domain.keys() - {"log"} != {"low", "high"}:
        return False
    low, high = domain["low"], domain["high"]
    return {type(low), type(high)} <= {int, float} and low <= high and (low > 0 or not domain.get("log"))
