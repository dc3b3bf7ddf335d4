"""The shapes of events. Checking one also redacts it, so that no secret gets further."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from memories import clock, limits
from memories.errors import InvalidInput
from memories.lib.json_bodies import compact_json, storable
from memories.models import Memory
from rembric_client.redaction import redact
from rembric_client.text import repair
from sessions_app.models import Event
from sessions_app.models.session import SESSION_ID

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_MILLISECOND = 32_503_680_000_000  # The year 3000.
_LONGEST_NAMED_SECRET = 1_000


def from_milliseconds(count: int) -> datetime:
    return EPOCH + timedelta(milliseconds=count)


def to_milliseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(milliseconds=1)


def scrub(text: str) -> str:
    return redact(repair(text))


def _scrub_json(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {scrub(key): _scrub_json(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrub_json(item, name) for item in value]
    if not isinstance(value, str):
        return value
    value = scrub(value)
    if not name or len(name) + len(value) > _LONGEST_NAMED_SECRET:
        return value
    # Only its name tells that `{"password": "hunter2"}` holds a secret.
    label = f'"{name}": "'
    named = redact(f'{label}{value}"')
    return named[len(label) :].removesuffix('"') if named.startswith(label) else value


def _bounded_input(fields: dict[str, Any]) -> Any:
    if len(compact_json(fields)) > 2 * limits.EVENT_TEXT:
        raise ValueError(f"has over {2 * limits.EVENT_TEXT:,} characters as JSON")
    return _scrub_json(fields)


def _scrubbed_to(limit: int) -> AfterValidator:
    # A redaction marker can be longer than the secret that it stands for.
    return AfterValidator(lambda text: scrub(text)[:limit])


Text = Annotated[str, Field(max_length=limits.EVENT_TEXT), AfterValidator(scrub)]
Name = Annotated[str, Field(max_length=limits.NAME), _scrubbed_to(limits.NAME)]
Branch = Annotated[str, Field(max_length=limits.BRANCH), _scrubbed_to(limits.BRANCH)]
Key = Annotated[str, Field(max_length=limits.EVENT_ID)]


class Shape(BaseModel):
    """Unknown fields are ignored, and a null is the same as an absent field."""

    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Data(Shape):
    # The field that is stored as the event's text.
    text_field: ClassVar[str] = "text"


class SessionStart(Data):
    source: Name = "startup"
    cwd: Text = ""


class SessionEnd(Data):
    reason: Text = ""


class Message(Data):
    text: Text


class ToolCall(Data):
    text_field = "output"

    name: Text
    category: Name = "other"
    input: Annotated[dict[str, Any], AfterValidator(_bounded_input)] = {}
    output: Text = ""
    failed: bool = False
    exit_code: int | None = None
    interrupted: bool = False
    duration_ms: int | float | None = None
    files: Annotated[list[Text], Field(max_length=limits.EVENT_FILES)] = []


class CheckpointData(Data):
    trigger: Literal["compaction", "summary"]
    text: Text = ""


class Shown(Data):
    text_field = "block"

    moment: Name
    block: Text
    receipt: Annotated[dict[str, Any], AfterValidator(_bounded_input)] = {}
    ms: int | float | None = None


class Remembered(Data):
    """Saving the memory checks and redacts these."""

    text: str
    type: Memory.Type | None = None
    title: str = ""
    tags: list[str] = []


DATA_SHAPES: dict[str, type[Data]] = {
    Event.Kind.SESSION_START: SessionStart,
    Event.Kind.SESSION_END: SessionEnd,
    Event.Kind.PROMPT: Message,
    Event.Kind.TOOL: ToolCall,
    Event.Kind.REPLY: Message,
    Event.Kind.CHECKPOINT: CheckpointData,
    Event.Kind.RECALL: Shown,
    Event.Kind.REMEMBER: Remembered,
}


class Envelope(Shape):
    id: Annotated[Key, Field(min_length=1)]
    kind: str
    at: Annotated[int, Field(ge=0, le=LATEST_MILLISECOND)]
    session: Annotated[str, Field(pattern=SESSION_ID)] = ""
    agent: Name = "unknown"
    turn: Key = ""
    subagent: Name = ""
    branch: Branch = ""
    backfill: bool = False
    attended: bool = True
    data: dict[str, Any] = {}

    @property
    def moment(self) -> datetime:
        return from_milliseconds(self.at)

    @property
    def past_moment(self) -> datetime:
        """For the server's own times, which a client's fast clock must not put in the future."""
        return min(self.moment, clock.now())


AnyShape = TypeVar("AnyShape", bound=Shape)


def parse(shape: type[AnyShape], value: Any, prefix: str = "") -> AnyShape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        place = prefix + ".".join(map(str, problem["loc"])) or "body"
        raise InvalidInput(f"{place}: {problem['msg']}.") from None


def parse_event(value: Any) -> tuple[Envelope, Data]:
    if not isinstance(value, dict):
        raise InvalidInput("An event is a JSON object.")
    envelope = parse(Envelope, storable(value))
    if envelope.kind not in DATA_SHAPES:
        raise InvalidInput(
            f"kind: this server does not know {scrub(envelope.kind[:200])[:40]!r}.",
            code="unknown_kind",
        )
    if not envelope.session and envelope.kind != Event.Kind.REMEMBER:
        raise InvalidInput("session: Field required.")
    return envelope, parse(DATA_SHAPES[envelope.kind], envelope.data, "data.")
