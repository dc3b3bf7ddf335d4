"""The Content-Security-Policy of every HTML page: nothing inline, nothing from another host."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
# Browsers hold a form's redirects to this too, and consent ends at the client's own address.
OWN_FORMS = "; form-action 'self'"
CONSENT_PAGES = ("/dashboard/oauth", "/dashboard/login", "/authorize")

Handler = Callable[[HttpRequest], HttpResponseBase]


def content_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        is_consent = request.path_info.startswith(CONSENT_PAGES)
        if is_consent:
            # Any other policy, on a redirect too, cuts a popup off from the client that opened it.
            response["Cross-Origin-Opener-Policy"] = "unsafe-none"
        if response.get("Content-Type", "").startswith("text/html"):
            forms = "" if is_consent else OWN_FORMS
            response.setdefault("Content-Security-Policy", POLICY + forms)
        return response

    return middleware
