"""The base class and field types of config schemas, and the resolution of `null` settings."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeGuard

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError


def describe_as(description: str) -> WrapValidator:
    """Return `Annotated` metadata that replaces the errors of a type, such as one per union member, by one error."""

    def validate_described(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError as error:
            raise PydanticCustomError("described", "Input should be {what}", {"what": description}) from error

    return WrapValidator(validate_described)


if TYPE_CHECKING:
    type Auto[Value] = Value  # models read only resolved configs
else:
    type Auto[Value] = Value | None  # None is chosen from the graph, by `Schema.fill_defaults`

type Count = Annotated[int, Field(ge=0)]
type PositiveCount = Annotated[int, Field(ge=1)]
type Weight = Annotated[float, Field(ge=0)]
type PositiveFloat = Annotated[float, Field(gt=0)]
type Fraction = Annotated[float, Field(ge=0, le=1)]
type FractionBelowOne = Annotated[float, Field(ge=0, lt=1)]
type Scalar = bool | int | float | str | None
type AnyValue = Annotated[Scalar | list[Any], describe_as("a finite number, a string, a boolean or a list")]

AUTO: Any = None  # the default of an `Auto` field


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def fill_defaults(self, **defaults: Any) -> Self:
        """Return a copy in which each of these fields that is None has its default."""
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def is_schema(value: object) -> TypeGuard[type[Schema]]:
    return isinstance(value, type) and issubclass(value, Schema)
