"""The schemas of every section but `model`. The files in `configs/` give the defaults and explain each setting."""

import warnings
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictInt

from reasoner.config.schema import (
    AnyValue,
    Count,
    Fraction,
    FractionBelowOne,
    PositiveCount,
    PositiveFloat,
    Schema,
    describe_as,
)
from reasoner.config.values import split_list


def _require_text(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("empty, or contains NUL")
    return text


def _convert_number_to_name(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _convert_to_list(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | dict) else split_list(str(value))


type Text = Annotated[str, AfterValidator(_require_text), describe_as("a non-empty string")]
type PathText = Annotated[Text, describe_as("a path")]
type PathList = Annotated[list[Text], Field(min_length=1)]
type Name = Annotated[Text, BeforeValidator(_convert_number_to_name)]
type NameList = Annotated[
    list[Annotated[str, BeforeValidator(_convert_number_to_name)]] | None,
    BeforeValidator(_convert_to_list),
    describe_as("a name or a list of names"),
]
type Columns = Annotated[
    Text | list[str | StrictInt] | dict[str, str | StrictInt], describe_as("column names or positions")
]
type ProtocolName = Literal["entity", "relation", "tasks", "classification", "regions", "time", "popularity"]


# `schema` is also a deprecated method of pydantic's BaseModel.
warnings.filterwarnings("ignore", 'Field name "schema" in "DataConfig"', UserWarning)


class DataConfig(Schema):
    source: Annotated[Text | PathList, describe_as("a benchmark name or a path, or a list of paths")]
    columns: Columns | None
    sheet: Name | None
    key: Name | None
    schema: PathText | None = None  # type: ignore[assignment]
    separator: Text | None
    blanks: NameList
    exclude: NameList
    hierarchy: bool = False
    nodes: Annotated[Text | PathList, describe_as("a path or a list of paths")] | None
    relations: PathText | None
    types: PathText | None
    valid: Fraction
    test: Fraction
    bin: PositiveCount | None
    missing: FractionBelowOne | None


class CSVLoggerConfig(Schema):
    pass


class WandbLoggerConfig(Schema):
    project: str
    entity: str
    group: str
    offline: bool
    predictions: Count
    artifact: bool


class TrainerConfig(Schema):
    """Arguments of Lightning's Trainer. Lightning checks the other keys when training starts."""

    model_config = ConfigDict(extra="allow")

    accelerator: str
    devices: Annotated[int | str | list[int], describe_as("a device count or a list of device ids")]
    gradient_clip_val: float | None = None


class RunConfig(Schema):
    model: dict[str, Any]  # validated by the schema that the model's file names
    logger: dict[str, AnyValue]  # likewise
    experiment: str | None
    target: NameList
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    out: PathText | None
    resume: PathText | None
    budget: PositiveFloat | None
    steps: dict[str, PositiveCount]
    test: bool
    protocols: list[ProtocolName]
    trainer: TrainerConfig
    data: DataConfig
