"""How sources are to be read: the options that `build-treebank`, `add` and `predict` share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError, field_validator

from sst_toolkit.errors import SstError, excerpt

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "pipe": "|", "space": " "}
_EXCLUSIVE = [("vote_columns", "rater_columns"), ("labels", "score_range")]


def _as_list(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class ReadingOptions(BaseModel):
    """Each field is the option of the same name, which docs/own-data.md describes. A list may be given as `A,B`."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    format: str | None = None
    encoding: str = "utf-8"
    tokenized: bool = False
    language: str | None = None
    no_header: bool = False
    separator: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    vote_columns: Names = ()
    rater_columns: Names = ()
    worker_column: str | None = None
    labels: Names = ()
    first_label: int | None = Field(None, ge=0, le=1)
    missing_label: str | None = None
    score_range: Annotated[tuple[FiniteFloat, FiniteFloat], BeforeValidator(_as_list)] | None = None
    class_per_file: bool = False
    min_votes: int = Field(4, ge=0)
    allow_missing: bool = False
    unnamed: Literal["ask", "new", "revised"] = "ask"

    @field_validator("separator")
    @classmethod
    def _usable_separator(cls, separator: str) -> str:
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if not separator or not set(separator).isdisjoint('"\r\n'):
            raise ValueError("it must be a mark such as ; or the word tab or space")
        return separator

    @field_validator("score_range")
    @classmethod
    def _two_ends(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] == ends[1]:
            raise ValueError("its two ends must differ")
        return ends

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Check the options. One that is None was not given."""
        if unknown := options.keys() - cls.model_fields.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        for first, second in _EXCLUSIVE:
            if options.get(first) and options.get(second):
                raise SstError(f"{flag(first)} and {flag(second)} read the same cells", hint="Give one of them.")
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            reason = problem["msg"].removeprefix("Value error, ").lower()
            if name == "min_votes":
                reason = "it must be 0 or more"
            elif name == "score_range" and problem["type"] != "value_error":
                reason = "it must be two numbers, such as -4,4"
            cause = f"{flag(name)} cannot be {excerpt(options[name])}: {reason}"
            raise SstError(cause, hint="Correct the option.") from None

    @property
    def given(self) -> dict[str, Any]:
        """The options that were given, even if at their default, as plain JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)

    def over(self, stored: Mapping[str, Any]) -> Self:
        """These options, with stored settings in place of those that were not given. Other keys are ignored."""
        return self.of(
            **{name: value for name, value in stored.items() if name in type(self).model_fields} | self.given
        )

    @property
    def named_columns(self) -> list[str]:
        single = [self.text_column, self.id_column, self.label_column, self.split_column, self.worker_column]
        return [*filter(None, single), *self.vote_columns, *self.rater_columns]

    @property
    def describes_table(self) -> bool:
        """Whether an option was given that only a table can use."""
        return bool(self.named_columns or self.no_header or self.separator)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
