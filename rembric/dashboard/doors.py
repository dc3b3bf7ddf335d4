"""`@page` and `@action` turn a signed-in person into an actor, and a refusal into words."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from memories import limits
from memories.access import Actor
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
    def door(request: Visit, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        request.actor = request.user.as_actor()
        try:
            _require_storable(request)
            return view(request, **arguments)
        except Refusal as refusal:
            status = {NotFound: 404, Forbidden: 403}.get(type(refusal), 400)
            context = {"status": status, "message": refusal.message}
            return render(request, "dashboard/error.html", context, status=status)

    return never_cache(door)


def page(view: View) -> View:
    return require_safe(signed_in(view))


def action(view: Callable[..., Done]) -> View:
    """A POST that goes back to the page it came from, with a notice of how it went."""

    @wraps(view)
    def door(request: Visit, **arguments: Any) -> HttpResponse:
        try:
            done = view(request, **arguments)
        except Refusal as refusal:
            messages.error(request, refusal.message)
        else:
            undoable = [entry.id for entry in done.entries if entry and entry.undoable]
            messages.success(request, done.message, extra_tags=" ".join(undoable))
        return HttpResponseRedirect(_way_back(request), status=303)

    return require_POST(signed_in(door))


def found(rows: QuerySet[Row], key: str) -> Row:
    """Pass rows within the actor's reach, so that any other looks missing."""
    row = rows.filter(pk=key).first()
    if row is None:
        raise NotFound(f"There is no such {rows.model._meta.verbose_name} within your reach.")
    return row


def selected(request: Visit, rows: QuerySet[Row]) -> list[Row]:
    """The rows that the form's `id` fields name."""
    keys = set(request.POST.getlist("id"))
    if not 0 < len(keys) <= limits.DASHBOARD_SELECTION:
        raise InvalidInput(f"Select from 1 to {limits.DASHBOARD_SELECTION} rows.")
    chosen = list(rows.filter(pk__in=keys).order_by("pk"))
    if len(chosen) < len(keys):
        raise NotFound(f"A selected {rows.model._meta.verbose_name} is gone or out of your reach.")
    return chosen


def chosen_verb(request: Visit, verbs: Iterable[str]) -> str:
    """The value of the button named `do` that sent the form."""
    verb = request.POST.get("do", "")
    if verb not in verbs:
        raise InvalidInput("That is not something this page can do.")
    return verb


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _require_storable(request: Visit) -> None:
    fields = (*request.GET.lists(), *request.POST.lists())
    if "\0" in request.path or any("\0" in value for _, values in fields for value in values):
        raise InvalidInput("The request holds a NUL character.")


def _way_back(request: Visit) -> str:
    wanted = request.POST.get("next", "")
    home = reverse("dashboard:overview")
    safe = wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if safe and urlsplit(wanted).path.startswith((home, "/admin/")) else home


def _to_sign_in(request: Visit) -> HttpResponse:
    wanted = _way_back(request) if request.method == "POST" else request.get_full_path()
    response = redirect_to_login(wanted)
    return HttpResponseClientRedirect(response.url) if "HX-Request" in request.headers else response
