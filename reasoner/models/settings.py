"""Derives the settings of a model from its class: from its schema, or from its constructor's keywords."""

import inspect
from annotationlib import Format, get_annotations
from collections.abc import Mapping
from types import NoneType
from typing import Any, get_type_hints

from reasoner.config.composition import list_group_options, read_group_option
from reasoner.config.schema import AnyValue, Schema, is_schema
from reasoner.config.validation import (
    REQUIRED,
    apply_overrides,
    build_unknown_key_error,
    get_schema_defaults,
    get_value_types,
    require_values,
    validate_value,
)

_PREFIX = "model."
_SCALAR_TYPES = {bool, int, float, str, NoneType}


def validate_class_settings(model_class: type, overrides: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Return the class's default settings with `overrides`, whose keys are dotted. `owner` is for messages."""
    if (schema := get_config_schema(model_class)) is None:
        return _validate_keyword_settings(model_class, overrides, owner)
    return apply_overrides(schema, _get_inherited_defaults(model_class, schema), overrides, _PREFIX, owner)


def get_config_schema(model_class: type) -> type[Schema] | None:
    """Return the most derived schema that the class or a base annotates `config` with.

    Return None if the constructor takes its settings as keywords, and not as `(sizes, config)`.
    """
    parameters = _get_constructor_parameters(model_class)
    if not any(each.name == "config" or each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    owners = [owner for base in model_class.__mro__ for owner in (base, vars(base).get("__init__")) if owner]
    schemas = filter(is_schema, (_get_annotation(owner, "config") for owner in owners))
    return max(schemas, key=lambda schema: len(schema.__mro__), default=None)


def _get_inherited_defaults(model_class: type, schema: type[Schema]) -> dict[str, Any]:
    """Return the YAML defaults of the nearest built-in base class, then those of the fields that `schema` adds."""
    options = [read_group_option("model", name) for name in list_group_options("model")]
    file_defaults = {option.class_path: option.defaults for option in options}
    schema_defaults = get_schema_defaults(schema)
    for base in model_class.__mro__:
        if (defaults := file_defaults.get(f"{base.__module__}.{base.__qualname__}")) is not None:
            base_schema = get_config_schema(base) or Schema
            added_schemas = [each for each in schema.__mro__ if each not in base_schema.__mro__]
            declared = {name for each in added_schemas for name in get_annotations(each, format=Format.STRING)}
            return defaults | {
                name: default
                for name, default in schema_defaults.items()
                # A field that is redeclared without a default, to change its type, keeps the file's.
                if name in declared and not (name in defaults and schema.model_fields[name].is_required())
            }
    return schema_defaults


def _validate_keyword_settings(model_class: type, overrides: Mapping[str, Any], owner: str) -> dict[str, Any]:
    parameters = _get_constructor_parameters(model_class)
    accepts_any_keyword = any(each.kind is each.VAR_KEYWORD for each in parameters)
    defaults = {
        each.name: REQUIRED if each.default is each.empty else each.default
        for each in parameters[1:]  # the first is `sizes`
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }
    # Other defaults, such as functions, cannot be saved in config.yaml.
    settings = {key: value for key, value in defaults.items() if value is REQUIRED or type(value) in _SCALAR_TYPES}
    for key, value in overrides.items():
        if key not in defaults and not accepts_any_keyword:
            raise build_unknown_key_error(key, defaults, _PREFIX, owner)
        settings[key] = validate_value(_PREFIX + key, value, _infer_keyword_type(model_class, key, defaults.get(key)))
    require_values(settings, _PREFIX, owner)
    return settings


def _infer_keyword_type(model_class: Any, name: str, default: Any) -> Any:
    """Return a keyword's annotation if it is a scalar type, or else the type of its default."""
    annotation = _get_annotation(model_class.__init__, name)
    if annotation is None:
        return type(default) if type(default) in _SCALAR_TYPES - {NoneType} and default != "auto" else AnyValue
    if not (value_types := get_value_types(annotation)) <= _SCALAR_TYPES:
        return AnyValue
    allows_default = type(default) in value_types or (type(default) is int and float in value_types)
    return annotation if allows_default or type(default) not in _SCALAR_TYPES else annotation | type(default)


def _get_constructor_parameters(model_class: type) -> list[inspect.Parameter]:
    return list(inspect.signature(model_class, annotation_format=Format.STRING).parameters.values())


def _get_annotation(owner: Any, name: str) -> Any:
    """Return an annotation of a class or a function, or None. A name that is not defined stays a forward reference."""
    annotation = get_annotations(owner, format=Format.FORWARDREF).get(name)
    return get_type_hints(owner, format=Format.FORWARDREF)[name] if isinstance(annotation, str) else annotation
