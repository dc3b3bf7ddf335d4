"""An operation is a button in admin: on a row's page, above a list, or both."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest

from memories import limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.models import Project
from memories.transactions import by_project

Method = TypeVar("Method", bound=Callable[..., Any])


class Takes(Enum):
    NO_ROW = auto()
    ONE_ROW = auto()
    ANY_ROWS = auto()
    SEVERAL_ROWS = auto()


class OperationForm(forms.Form):
    """Its cleaned fields are passed to the operation by name."""

    def __init__(self, actor: Actor, rows: Sequence[Any], data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.actor, self.rows = actor, rows
        self.prepare()

    def prepare(self) -> None:
        """Sets the choices and initial values that depend on `actor` and `rows`."""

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

    One without a `form` runs at once. One that embeds or compacts is not `atomic`, and takes
    care of its own transactions. In `done`, `{rows}` stands for words like "2 memories".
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

    do_not_call_in_templates = True

    @property
    def asks_first(self) -> bool:
        return self.form is not None

    def __call__(self, method: Method) -> Method:
        """Declares a `GovernedAdmin` method that takes the request, the rows and the fields.

        It may return the row or address to show next, or a response.
        """
        method.operation = self  # type: ignore[attr-defined]
        return method


def actor_of(request: HttpRequest) -> Actor:
    """The admin site sets it on each request."""
    actor: Actor = request.actor  # type: ignore[attr-defined]
    return actor


def of_one_project(rows: Iterable[Any]) -> tuple[Project, list[str]]:
    first, *others = by_project(rows)
    if others:
        raise InvalidInput("These are in different projects. Choose from one at a time.")
    return first
