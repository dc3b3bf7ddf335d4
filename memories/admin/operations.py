"""What a person can do to rows. Each is declared once, for admin and the dashboard alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from django import forms
from django.http import HttpRequest

from memories import limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.models import Project

Method = TypeVar("Method", bound=Callable[..., Any])


class Takes(Enum):
    NO_ROW = auto()
    ONE_ROW = auto()
    ANY_ROWS = auto()
    SEVERAL_ROWS = auto()


class OperationForm(forms.Form):
    """Its cleaned fields are passed to the operation by name."""

    button = ""  # In place of the operation's label.
    findings: Sequence[str] = ()  # Shown above the fields.

    def __init__(self, actor: Actor, rows: Sequence[Any], data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.actor, self.rows = actor, rows
        self.prepare()

    def prepare(self) -> None:
        """Sets the choices and initial values that depend on `actor` and `rows`."""

    @property
    def edits_text(self) -> bool:
        return any(isinstance(field.widget, forms.Textarea) for field in self.fields.values())

    def offer(self, name: str, choices: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = choices


class ReasonForm(OperationForm):
    reason = forms.CharField(
        required=False, max_length=limits.REASON, help_text="Optional. It is kept with your name."
    )


def anybody(actor: Actor) -> bool:
    return True


def curators(actor: Actor) -> bool:
    return actor.curates


def administrators(actor: Actor) -> bool:
    return actor.administers


@dataclass(frozen=True)
class Operation:
    """`who` and `when` decide where the button shows. The domain's own checks still apply.

    It is run for each row in turn, unless it takes them `together`. An `atomic` one runs under the
    lock of the row's project, once the row is known to be as it was shown. One that embeds, or
    locks other projects, takes care of its own transactions. In `done`, `{rows}` stands for a row's
    name or for words like "2 memories".
    """

    label: str
    done: str = ""
    help: str = ""
    takes: Takes = Takes.ANY_ROWS
    who: Callable[[Actor], bool] = curators
    when: Callable[[Any], bool] = lambda row: True
    form: type[OperationForm] | None = None
    tone: str = ""
    atomic: bool = True
    together: bool = False
    oldest_first: bool = False

    do_not_call_in_templates = True

    @property
    def asks_first(self) -> bool:
        return self.form is not None

    @property
    def needs_form(self) -> bool:
        """The dashboard does not stop to ask for an optional reason."""
        return self.form not in (None, ReasonForm)

    def __call__(self, method: Method) -> Method:
        """Declares a `GovernedAdmin` method that takes the request, the row and the form's fields.

        It may return the row to show next, more words for the notice, a `Page` or a response.
        """
        method.operation = self  # type: ignore[attr-defined]
        return method


class Page(NamedTuple):
    """Shown in answer to the POST itself, in the frame of whichever site was used."""

    template: str
    context: dict[str, Any]


def actor_of(request: HttpRequest) -> Actor:
    """The admin site sets it on each request."""
    actor: Actor = request.actor  # type: ignore[attr-defined]
    return actor


def of_one_project(rows: Sequence[Any]) -> tuple[Project, list[str]]:
    if len({row.project_id for row in rows}) > 1:
        raise InvalidInput("These are in different projects. Choose from one at a time.")
    return rows[0].project, [row.pk for row in rows]
