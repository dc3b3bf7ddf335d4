from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from django import forms

from memories import limits
from memories.admin import cells
from memories.admin.operations import OperationForm, ReasonForm
from memories.governance.curation import draft_of
from memories.lib.globs import split_patterns
from memories.models import Memory, Project


class TextField(forms.CharField):
    """Browsers send a text area's line ends as CRLF."""

    widget = forms.Textarea(attrs={"rows": 12})

    def to_python(self, value: Any) -> str:
        return (value or "").replace("\r\n", "\n")


class TagsField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [tag.strip() for tag in (value or "").split(",") if tag.strip()]


class PathsField(TagsField):
    def to_python(self, value: Any) -> list[str]:
        return split_patterns(value or "")


class MomentField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def to_python(self, value: Any) -> datetime | None:
        try:
            moment: datetime | None = super().to_python(value)
            return moment and moment.astimezone(UTC)
        except OverflowError:
            raise forms.ValidationError(self.error_messages["invalid"]) from None


class ProjectField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, **options: Any) -> None:
        super().__init__(Project.objects.none(), empty_label="Choose a project", **options)

    def label_from_instance(self, obj: Project) -> str:
        return cells.name_of(obj)


class DraftForm(ReasonForm):
    title = forms.CharField(max_length=limits.TITLE)
    content = TextField(max_length=limits.MEMORY_CONTENT)
    type = forms.ChoiceField(choices=Memory.Type, initial=Memory.Type.PROJECT)
    tags = TagsField(required=False, help_text="Separated by commas.")
    topic_key = forms.CharField(
        required=False,
        empty_value=None,
        max_length=limits.TOPIC_KEY,
        help_text="An agent's later save on this key replaces the memory.",
    )
    occurred_at = MomentField(
        label="Dates from", required=False, help_text="In UTC, if the fact is older than its save."
    )
    paths = PathsField(required=False, help_text="Only for these files, as in tests/**/*.py, *.sql")
    branch = forms.CharField(
        required=False, max_length=limits.BRANCH, help_text="Only on this one."
    )
    loaded_by = TagsField(required=False, help_text="Hosts that are not given it, such as codex.")

    field_order = ["project", "title", "content", "type", "tags", "topic_key", "occurred_at"]


class AddForm(DraftForm):
    project = ProjectField()

    def prepare(self) -> None:
        self.offer("project", self.actor.projects().live())


class ReviseForm(DraftForm):
    def prepare(self) -> None:
        self.initial = asdict(draft_of(self.rows[0]))

    def clean_occurred_at(self) -> datetime | None:
        """The field shows whole minutes, which must not pass for a change."""
        stored: datetime | None = self.rows[0].occurred_at
        given: datetime | None = self.cleaned_data["occurred_at"]
        return stored if stored and stored.replace(second=0, microsecond=0) == given else given


class MergeForm(DraftForm):
    def prepare(self) -> None:
        newest, oldest_first = self.rows[0], self.rows[::-1]
        self.initial = {
            "title": newest.title,
            "type": newest.type,
            "content": "\n\n".join(dict.fromkeys(memory.content for memory in oldest_first)),
            "tags": list(dict.fromkeys(tag for memory in oldest_first for tag in memory.tags)),
            "topic_key": next((memory.topic_key for memory in self.rows if memory.topic_key), ""),
        }
        for name, value in draft_of(newest).reach.items():
            if all(getattr(memory, name) == value for memory in self.rows):
                self.initial[name] = value


class RefuteForm(OperationForm):
    reason = forms.CharField(max_length=limits.REASON, help_text="Say why it no longer holds.")


class MoveForm(ReasonForm):
    target = ProjectField(label="To")

    field_order = ["target"]

    def prepare(self) -> None:
        homes = {row.project_id for row in self.rows}
        self.offer(
            "target", self.actor.projects().live().exclude(id__in=homes if len(homes) == 1 else ())
        )


class PromoteForm(MoveForm):
    def prepare(self) -> None:
        drawn = self.actor.projects().live()
        for home in {row.project_id for row in self.rows}:
            drawn = drawn.filter(drawn_on_by=home)
        self.offer("target", drawn)
        self.initial = {"target": drawn.first()}
        if self.initial["target"] is None:
            advice = "Its project draws on none that you reach. That is in the project's settings."
            self.fields["target"].help_text = advice
