"""How tools read their arguments: strict about names, lenient about how models spell values."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from memories import limits
from memories.errors import InvalidInput
from memories.lib.json_bodies import parse_json
from rembric_client.text import snippet

_PROBLEMS_SHOWN = 5


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = error.errors(include_url=False, include_input=False)[:_PROBLEMS_SHOWN]
            described = "; ".join(_describe(p["loc"], p["msg"]) for p in problems)
            raise InvalidInput(f"Input validation error: {described}") from None

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, values: Any) -> Any:
        if not isinstance(values, dict) or None not in values.values():
            return values
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {k: v for k, v in values.items() if v is not None or k not in known}

    @field_validator("*", mode="before")
    @classmethod
    def _read_list_from_text(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        if not _is_list(cls.model_fields[info.field_name or ""].annotation):
            return value
        with suppress(InvalidInput):
            if isinstance(parsed := parse_json(value), list):
                return parsed
        return [item.strip() for item in value.split(",") if item.strip()]


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _describe(location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    path = snippet(".".join(map(str, location)), 80)
    return f"{json.dumps(path, ensure_ascii=False)[1:-1]}: {message}" if path else message


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def _short_enough(id: str) -> str:
    """Not in the schema, which every conversation pays for. A refusal would quote the id."""
    if len(id) > limits.ID:
        raise ValueError(f"an id has at most {limits.ID} characters")
    return id


MemoryType = Literal["user", "feedback", "project", "reference", "procedural"]
Text = Annotated[str, Field(min_length=1)]
Id = Annotated[Text, AfterValidator(_short_enough)]
Title = Annotated[str, Field(min_length=1, max_length=limits.TITLE)]
TopicKey = Annotated[str, Field(max_length=limits.TOPIC_KEY)]
Slug = Annotated[str, Field(min_length=1, max_length=limits.SLUG)]
Reason = Annotated[str, Field(max_length=limits.REASON)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Tags = Annotated[list[str], Field(max_length=limits.TAGS, fail_fast=True)]
Ids = Annotated[list[Id], Field(min_length=1, fail_fast=True)]
SessionId = Annotated[Id | None, Field(alias="sessionId")]
RelationsLimit = Annotated[int, Field(ge=1, le=limits.RELATIONS_SHOWN)]
# Any page this far out is empty, and a database refuses a much larger number.
Offset = Annotated[int, Field(ge=0), AfterValidator(lambda offset: min(offset, 2**31))]
QueryText = Annotated[str, AfterValidator(lambda text: text[: limits.QUERY].strip())]
Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]
DayOrMoment = Annotated[datetime, AfterValidator(_in_utc)]


class NoArguments(Arguments):
    pass
