"""The pages on which people join, sign in, sign out and change their password."""

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.password_validation import password_validators_help_texts
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from memories import limits
from memories.errors import InvalidInput, RateLimited, Refusal
from oauth import invitations, people, sign_in
from oauth.models import Person

page = require_http_methods(["GET", "HEAD", "POST"])


@page
@never_cache
@sensitive_post_parameters()
def login(request: HttpRequest) -> HttpResponse:
    form = request.POST
    refusal = None
    if request.method == "POST":
        try:
            if form.get("token"):
                sign_in.with_admin_token(request, form["token"])
            elif form.get("username") and form.get("password"):
                sign_in.with_password(request, form["username"], form["password"])
            else:
                raise InvalidInput("Enter a username and password, or the admin token.")
            return HttpResponseRedirect(destination(request))
        except Refusal as error:
            refusal = error
    return login_page(request, refusal)


def login_page(request: HttpRequest, refusal: Refusal | None, then: str = "") -> HttpResponse:
    form = request.POST
    # An unusable password starts with "!". A fresh install has no other kind.
    passwords = Person.objects.filter(is_active=True, password__regex=r"^[^!]").exists()
    passwords = passwords and settings.PASSWORDS
    context = {
        "next": then or destination(request),
        "single_sign_on": settings.OIDC_ISSUER and settings.OIDC_NAME,
        "username": form.get("username", ""),
        "passwords": passwords,
        "token_first": not (passwords or settings.OIDC_ISSUER) or bool(form.get("token")),
    }
    return _render(request, "oauth/login.html", context, refusal)


@page
@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest) -> HttpResponse:
    """Opening the link spends nothing, since chat programs open links to preview them."""
    form = request.POST
    key = form.get("key") or request.GET.get("key", "")
    try:
        invitation = invitations.find_invitation(key)
    except Refusal as error:
        return render(request, "oauth/join.html", {"error": error.message}, status=error.status)
    refusal = None
    if request.method == "POST":
        try:
            person = invitations.accept(invitation, form.get("username", ""), _new_password(form))
            means = "a reset link" if invitation.resets else "an invitation"
            sign_in.admit(request, person, means)
            return redirect("/dashboard/" if invitation.resets else "/dashboard/connect")
        except Refusal as error:
            refusal = error
    context = {
        "invitation": invitation,
        "key": key,
        "username": form.get("username", ""),
        "rules": password_validators_help_texts(),
    }
    return _render(request, "oauth/join.html", context, refusal)


@page
@never_cache
def logout(request: HttpRequest) -> HttpResponse:
    if request.method != "POST" and request.user.is_authenticated:
        return render(request, "oauth/logout.html")
    auth.logout(request)
    return redirect("login")


@page
@never_cache
@sensitive_post_parameters()
@login_required
def change_password(request: HttpRequest) -> HttpResponse:
    person, form = sign_in.signed_in_person(request), request.POST
    # The admin token is how the first administrator sets a first password, or a forgotten one.
    needs_current = not sign_in.used_admin_token(request)
    refusal = None
    if request.method == "POST":
        try:
            if needs_current:
                sign_in.confirm_password(request, form.get("current", ""))
            people.set_password(person.as_actor(), person, _new_password(form))
            auth.update_session_auth_hash(request, person)
            messages.success(request, "Your password is changed. Other browsers are signed out.")
            return redirect("change_password")
        except Refusal as error:
            refusal = error
    context = {"needs_current": needs_current, "rules": password_validators_help_texts()}
    return _render(request, "oauth/password.html", context, refusal)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """A sign-in outdates the forms of every other tab. One for the same person just goes on."""
    if request.path == reverse("login") and request.user.is_authenticated:
        named = people.find_person(request.POST.get("username", ""))
        if named == request.user or ("token" in request.POST and sign_in.used_admin_token(request)):
            return HttpResponseRedirect(destination(request))
        notice = f"{request.user} signed in meanwhile. To change accounts, sign in again."
        return login_page(request, Refusal(notice))
    return render(request, "oauth/csrf_failure.html", {"reason": reason}, status=403)


def _new_password(form: QueryDict) -> str:
    if form.get("password") != form.get("again"):
        raise InvalidInput("The two new passwords differ.")
    return form.get("password", "")


def destination(request: HttpRequest) -> str:
    wanted = request.POST.get("next") or request.GET.get("next", "")
    if (
        wanted.startswith("/")
        and wanted.isprintable()
        and len(wanted) <= limits.URL
        # Django refuses any address as long as a signed OAuth request can be.
        and url_has_allowed_host_and_scheme(wanted.partition("?")[0], allowed_hosts=None)
    ):
        return wanted
    return str(settings.LOGIN_REDIRECT_URL)


def _render(
    request: HttpRequest, template: str, context: dict[str, object], refusal: Refusal | None
) -> HttpResponse:
    response = render(request, template, context | {"error": refusal and refusal.message})
    if isinstance(refusal, RateLimited):
        response.status_code = 429
        response["Retry-After"] = refusal.extras["retryAfterSeconds"]
    return response
