"""The axioms that a data set declares about its relations and types. They are schema, never triples to learn."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Constraints:
    """By relation and type name. Every field is JSON, and a run saves them under these names."""

    domains: dict[str, list[str]] = field(default_factory=dict)  # a relation's heads have all of these types
    ranges: dict[str, list[str]] = field(default_factory=dict)
    superclasses: dict[str, list[str]] = field(default_factory=dict)  # the direct ones of each type
    disjoint_types: list[list[str]] = field(default_factory=list)  # groups of pairwise disjoint types
    functional: list[str] = field(default_factory=list)  # at most one tail for a head
    inverse_functional: list[str] = field(default_factory=list)
    symmetric: list[str] = field(default_factory=list)
    inverses: list[list[str]] = field(default_factory=list)  # pairs of relations
    superproperties: dict[str, list[str]] = field(default_factory=dict)  # the direct ones of each relation
    irreflexive: list[str] = field(default_factory=list)
    asymmetric: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def merge(self, other: Constraints) -> Constraints:
        """Return the axioms of both, each once."""
        return Constraints(**{name: _merge_values(value, getattr(other, name)) for name, value in vars(self).items()})


def _merge_values(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return {key: _merge_values(first.get(key, []), second.get(key, [])) for key in first | second}
    return list({frozenset(item) if isinstance(item, list) else item: item for item in first + second}.values())
