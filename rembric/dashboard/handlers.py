"""`@page` and `@action` turn a signed-in person into an actor, and a refusal into words."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from memories.access import Actor
from memories.admin.base import local_address, pages_of
from memories.admin.dispatch import notify
from memories.errors import Forbidden, InvalidInput, NotFound, Refusal
from memories.models import JournalEntry
from oauth.models import Person

Row = TypeVar("Row", bound=Model)
View = Callable[..., HttpResponseBase]


class Visit(HttpRequest):
    """The request of a signed-in person."""

    user: Person
    actor: Actor


class Done(NamedTuple):
    """What an action tells the person. With undoable entries, the notice offers Undo."""

    message: str
    entries: Sequence[JournalEntry | None] = ()


def signed_in(view: View) -> View:
    @wraps(view)
    def wrapper(request: Visit, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        request.actor = request.user.as_actor()
        try:
            _require_storable(request)
            response = view(request, **arguments)
        except Refusal as refusal:
            status = {NotFound: 404, Forbidden: 403}.get(type(refusal), 400)
            context = {"status": status, "message": refusal.message}
            return render(request, "dashboard/error.html", context, status=status)
        if "HX-Boosted" in request.headers:
            # What happens in place adds nothing to the history, and a form is not an address.
            is_page = request.method == "GET"
            response["HX-Replace-Url"] = request.get_full_path() if is_page else "false"
        return response

    return never_cache(wrapper)


def page(view: View) -> View:
    return require_safe(signed_in(view))


def action(view: Callable[..., Done]) -> View:
    """A POST that goes back to the page it came from, with a notice of how it went."""

    @wraps(view)
    def wrapper(request: Visit, **arguments: Any) -> HttpResponse:
        try:
            done = view(request, **arguments)
        except Refusal as refusal:
            messages.error(request, refusal.message)
        else:
            notify(request, done.message, done.entries)
        return HttpResponseRedirect(way_back(request), status=303)

    return require_POST(signed_in(wrapper))


def row_of(request: Visit, model: type[Row], key: str) -> Row:
    return pages_of(model).find(request, [key])[0]


def found(rows: QuerySet[Row], key: str) -> Row:
    """Pass rows within the actor's reach, so that any other looks missing."""
    row = rows.filter(pk=key).first()
    if row is None:
        raise NotFound(f"There is no such {rows.model._meta.verbose_name} within your reach.")
    return row


def chosen_verb(request: Visit, verbs: Iterable[str]) -> str:
    """The value of the button named `do` that sent the form."""
    verb = request.POST.get("do", "")
    if verb not in verbs:
        raise InvalidInput("That is not something this page can do.")
    return verb


def _require_storable(request: Visit) -> None:
    fields = (*request.GET.lists(), *request.POST.lists())
    if "\0" in request.path or any("\0" in value for _, values in fields for value in values):
        raise InvalidInput("The request holds a NUL character.")


def way_back(request: Visit, otherwise: str = "") -> str:
    asked = request.POST if request.method == "POST" else request.GET
    return local_address(asked.get("next", "")) or otherwise or reverse("dashboard:overview")


def _to_sign_in(request: Visit) -> HttpResponse:
    wanted = way_back(request) if request.method == "POST" else request.get_full_path()
    response = redirect_to_login(wanted)
    return HttpResponseClientRedirect(response.url) if "HX-Request" in request.headers else response
