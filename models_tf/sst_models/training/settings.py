"""How a kind of model declares its settings, and how the user's changes are applied to them."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar, dataclass_transform, get_type_hints

import pydantic
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, field_validator, model_validator

from sst_toolkit.errors import SstError, excerpt

if TYPE_CHECKING:
    from sst_models.kinds import Kind

_Class = TypeVar("_Class")
_WANTED = {"boolean": "true or false", "integer": "a whole number", "number": "a finite number", "string": "text"}

Count = Annotated[int, Field(ge=0, le=2**32 - 1)]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
Size = Annotated[int, Field(ge=1, le=1024)]
NonNegative = Annotated[float, Field(ge=0, le=2**32 - 1)]
Share = Annotated[float, Field(ge=0, le=1)]
Dropout = Annotated[float, Field(ge=0, le=0.99)]
Damping = Annotated[float, Field(ge=1e-12, le=1e6)]
Penalty = Annotated[float, Field(ge=1e-6, le=1e6)]
NameOrPath = Annotated[str, BeforeValidator(lambda value: fspath(value) if isinstance(value, PathLike) else value)]


@dataclass_transform(frozen_default=True, kw_only_default=True)
def declare(cls: type[_Class]) -> type[_Class]:
    """Make a subclass of `BaseSettings` a frozen dataclass whose values pydantic converts and checks."""
    config = ConfigDict(allow_inf_nan=False, extra="forbid", defer_build=True)
    return pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=config)  # type: ignore[return-value]


@declare
class BaseSettings:
    """Every field has a default. A value may be given as text, and "none" spells None."""

    seed: Count = 1

    @field_validator("*", mode="before")
    @classmethod
    def _read_text(cls, value: Any) -> Any:
        return None if isinstance(value, str) and value == "none" else value

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
        name, value = fault["loc"][0], fault["input"]
        if fault["type"] == "unexpected_keyword_argument":
            hint = f"Its settings are: {', '.join(field.name for field in fields(cls))}."
            raise SstError(f"this kind of model has no setting {excerpt(name)}", hint=hint)
        shown = value if isinstance(value, int | float) else excerpt(value)
        raise SstError(f"{name} cannot be {shown}", hint=_hint(cls, str(name)))


def _hint(settings: type, name: str) -> str:
    """What a setting takes, from its declaration."""
    declared = TypeAdapter(get_type_hints(settings, include_extras=True)[name]).json_schema()
    schema = declared.get("anyOf", [declared])[0]
    if "enum" in schema:
        return f"Choose from: {', '.join(map(str, schema['enum']))}."
    bounds = f" from {schema['minimum']:,} to {schema['maximum']:,}" if {"minimum", "maximum"} <= set(schema) else ""
    return f"Give {_WANTED[schema['type']]}{bounds}."


def choose_settings(
    kind: "Kind", changes: Mapping[str, Any], *, preset: str | None = None, saved: Mapping[str, Any] | None = None
) -> Any:
    """Apply `changes` to the preset, or else to the saved settings or the defaults."""
    if preset is None:
        return kind.Settings(**{**(saved or {}), **changes})
    if preset not in kind.PRESETS:
        hint = f"Choose from: {', '.join(kind.PRESETS)}." if kind.PRESETS else "It has none: leave --preset out."
        raise SstError(f"this kind of model has no preset {excerpt(preset)}", hint=hint)
    return replace(kind.PRESETS[preset], **changes)
