"""Applies overrides to a section's defaults under its schema, and reports a validation error in one line."""

import copy
import reprlib
from collections.abc import Collection, Iterator, Mapping
from types import NoneType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from reasoner.config.schema import AnyValue, Schema, is_schema
from reasoner.config.values import convert_to_yaml_types, iterate_leaves, parse_yaml_value, split_list
from reasoner.errors import ReasonerError, find_closest

REQUIRED: Any = ...  # in place of a default: the user must give a value

_ADAPTER_CONFIG = ConfigDict(allow_inf_nan=False)
_RANGE_ERRORS = {"greater_than", "greater_than_equal", "less_than", "less_than_equal"}
_VALUE_REPR = reprlib.Repr(maxstring=100)


def apply_overrides(
    schema: type[Schema], defaults: Mapping[str, Any], overrides: Mapping[str, Any], prefix: str = "", owner: str = ""
) -> dict[str, Any]:
    """Return a validated copy of the nested `defaults` with `overrides`, whose keys are dotted and lack `prefix`.

    A field of `schema` that `defaults` does not list cannot be overridden. `owner` is for messages: "model=transe".
    """
    settings = copy.deepcopy(dict(defaults))
    for key, value in overrides.items():
        if (location := _locate_setting(schema, settings, key)) is None:
            raise build_unknown_key_error(key, _list_known_keys(schema, settings, key), prefix, owner)
        section, name, annotation = location
        if is_schema(annotation) or (isinstance(section.get(name), dict) and not isinstance(value, dict)):
            raise ReasonerError(f"{prefix}{key} is a section. Set one of its keys, as in {prefix}{key}.KEY=VALUE.")
        section[name] = validate_value(prefix + key, value, annotation)
    require_values(settings, prefix, owner)
    validate_section(schema, settings, prefix)
    return settings


def validate_section[Section: Schema](schema: type[Section], settings: Any, prefix: str = "") -> Section:
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        details = error.errors()[0]
        key = (prefix + ".".join(map(str, details["loc"]))).removesuffix(".")
        if details["type"] == "extra_forbidden" and len(details["loc"]) == 1:
            raise build_unknown_key_error(str(details["loc"][0]), schema.model_fields, prefix) from error
        raise ReasonerError(_format_error(key, details)) from error


def restore_section[Section: Schema](schema: type[Section], settings: Any, prefix: str = "") -> Section:
    """As `validate_section`, for a trained run: it must open even if a later release has narrowed a range."""
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        if all(details["type"] in _RANGE_ERRORS for details in error.errors()):
            return _construct_section(schema, settings)
    return validate_section(schema, settings, prefix)


def _construct_section[Section: Schema](schema: type[Section], settings: Mapping[str, Any]) -> Section:
    values = dict(settings)
    for name, field in schema.model_fields.items():
        if name in values and is_schema(field.annotation):
            values[name] = _construct_section(field.annotation, values[name])
    return schema.model_construct(**values)


def validate_value(key: str, value: Any, annotation: Any) -> Any:
    """Return `value`, which may be command-line text, as the type `annotation`."""
    value, value_types = convert_to_yaml_types(key, value), get_value_types(annotation)
    if isinstance(value, str):
        value = _parse_text(value, value_types)
    # Lax validation converts 1e2 to 100, as intended, but also true to 1 and 1 to true.
    is_strict = isinstance(value, bool) or value_types <= {bool, NoneType}
    try:
        validated = TypeAdapter(annotation, config=_ADAPTER_CONFIG).validate_python(value, strict=is_strict)
    except ValidationError as error:
        details = error.errors()[0]
        closest = find_closest(str(details["input"]), _list_choices(annotation))
        suggestion = "" if closest is None else f' Did you mean "{closest}"?'
        raise ReasonerError(_format_error(key, details) + suggestion) from error
    return convert_to_yaml_types(key, validated)


def require_values(settings: Mapping[str, Any], prefix: str, owner: str) -> None:
    for key, value in iterate_leaves("", settings):
        if value is REQUIRED:
            raise ReasonerError(f"{owner} needs a value for {prefix}{key}.")


def build_unknown_key_error(key: str, known_keys: Collection[str], prefix: str = "", owner: str = "") -> ReasonerError:
    # A shared section name would make every key of that section similar, so it is left out of the comparison.
    section, _, name = key.partition(".")
    if siblings := [known.partition(".")[2] for known in known_keys if name and known.startswith(f"{section}.")]:
        return build_unknown_key_error(name, siblings, f"{prefix}{section}.", owner)
    closest = next((known for known in known_keys if known.endswith(f".{key}")), None) or find_closest(key, known_keys)
    message = f'No setting "{prefix}{key}" for {owner}.' if owner else f'No setting "{prefix}{key}".'
    if closest is not None:
        return ReasonerError(f'{message} Did you mean "{prefix}{closest}"?')
    choices = dict.fromkeys(prefix + known.partition(".")[0] for known in known_keys)
    return ReasonerError(f"{message} Choose from: {', '.join(choices)}." if choices else message)


def get_field_annotation(schema: type[Schema], name: str) -> Any:
    """Return a field's type with its constraints."""
    field = schema.model_fields[name]
    return Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation


def get_schema_defaults(schema: type[Schema]) -> dict[str, Any]:
    """Return the nested defaults that `schema` itself declares, with `REQUIRED` for a field that has none."""
    defaults = {}
    for name, field in schema.model_fields.items():
        if field.is_required():
            defaults[name] = get_schema_defaults(field.annotation) if is_schema(field.annotation) else REQUIRED
        else:
            default = field.get_default(call_default_factory=True)
            defaults[name] = convert_to_yaml_types(
                name, default.model_dump() if isinstance(default, Schema) else default
            )
    return defaults


def get_value_types(annotation: Any) -> set[Any]:
    """Return the outermost types that `annotation` allows: {list, NoneType} for `Auto[list[str]]`."""
    value_types = set()
    for member in _iterate_union_members(annotation):
        origin = get_origin(member)
        value_types |= set(map(type, get_args(member))) if origin is Literal else {origin or member}
    return value_types


def _iterate_union_members(annotation: Any) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        yield from _iterate_union_members(annotation.__value__)
    elif isinstance(origin, TypeAliasType):
        yield from _iterate_union_members(origin.__value__[arguments])
    elif origin is Annotated:
        yield from _iterate_union_members(arguments[0])
    elif origin is Union:
        for argument in arguments:
            yield from _iterate_union_members(argument)
    else:
        yield annotation


def _list_choices(annotation: Any) -> list[str]:
    """Return the values of the literals in `annotation`, or in its list items."""
    choices: list[str] = []
    for member in _iterate_union_members(annotation):
        if get_origin(member) is Literal:
            choices += map(str, get_args(member))
        elif get_origin(member) is list:
            choices += _list_choices(get_args(member)[0])
    return choices


def _locate_setting(schema: type[Schema], section: dict[str, Any], key: str) -> tuple[dict[str, Any], str, Any] | None:
    """Return the innermost section of a dotted `key`, its name there and its type, or None if the key is unknown."""
    name, _, nested_key = key.partition(".")
    if schema.model_config.get("extra") == "allow":
        return section, key, get_field_annotation(schema, key) if key in schema.model_fields else AnyValue
    if name not in section or name not in schema.model_fields:
        return None
    annotation = get_field_annotation(schema, name)
    if not nested_key:
        return section, name, annotation
    if is_schema(annotation):
        return _locate_setting(annotation, section[name], nested_key)
    if get_origin(annotation) is dict and isinstance(section[name], dict):
        return section[name], nested_key, get_args(annotation)[1]
    return None


def _list_known_keys(schema: type[Schema], settings: dict[str, Any], unknown_key: str) -> list[str]:
    """Return the keys to suggest, including `unknown_key` moved to each section that accepts any key."""
    keys = [*settings, *(key for key, _ in iterate_leaves("", settings))]
    if nested_key := unknown_key.partition(".")[2]:
        moved_keys = [f"{name}.{nested_key}" for name in settings]
        keys += [key for key in moved_keys if _locate_setting(schema, settings, key)]
    return keys


def _parse_text(text: str, value_types: set[Any]) -> Any:
    """Parse YAML only where a number or a boolean is allowed, so that names and paths stay as written."""
    if value_types & {bool, int, float, Any}:
        return parse_yaml_value(text)
    if text == "null" and NoneType in value_types:
        return None
    if value_types & {list, tuple} and (str not in value_types or text.startswith("[")):
        return split_list(text)
    return text


def _format_error(key: str, details: ErrorDetails) -> str:
    if details["type"] == "missing":
        return f"{key} needs a value."
    message = " ".join(details["msg"].split())
    value = "null" if details["input"] is None else _VALUE_REPR.repr(details["input"])
    if (requirement := message.removeprefix("Input should be ")) == message:  # the message of a custom validator
        return f"{key}: {message.removeprefix('Value error, ').removesuffix('.')}, got {value}."
    if details["type"] not in ("literal_error", "described"):
        requirement = requirement.partition(",")[0].replace("a valid integer", "an integer").replace("valid ", "")
    return f"{key} must be {requirement}, got {value}."
