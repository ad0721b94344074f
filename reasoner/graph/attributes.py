"""What a data set states about an entity besides its triples: a name, a description, numbers and dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, eq=False)
class NumericAttribute:
    values: dict[str, float]  # finite, by entity name
    is_date: bool = False  # a date is a fractional year


@dataclass(frozen=True, eq=False)
class AttributeTable:
    """Attributes by entity name, which may be that of an entity that is in no triple yet."""

    descriptions: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, NumericAttribute] = field(default_factory=dict)  # by attribute name

    def merge(self, other: AttributeTable) -> AttributeTable:
        """Return the attributes of both tables. Where both have a value, that of `other` is kept."""
        numbers = dict(self.numbers)
        for name, attribute in other.numbers.items():
            previous = numbers.get(name, attribute)
            numbers[name] = NumericAttribute(previous.values | attribute.values, previous.is_date)
        return AttributeTable(self.descriptions | other.descriptions, numbers)


@dataclass(frozen=True, eq=False)
class EntityAttributes:
    """Attributes by entity id. The graphs of a data set share one instance, so a source can cache by its identity.

    A graph may have fewer entities than its attributes do: the training graph has only the first ones.
    """

    entities: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    table: AttributeTable = field(default_factory=AttributeTable)

    @cached_property
    def names(self) -> list[str]:
        """By id: the label, or else the name, which may be an opaque id."""
        return [self.labels.get(entity, entity) for entity in self.entities]

    @cached_property
    def descriptions(self) -> list[str]:
        """By id; empty for an entity without one."""
        return [self.table.descriptions.get(entity, "") for entity in self.entities]


NO_ATTRIBUTES = EntityAttributes()
