"""A form is carried out once, however often a double click or a reload sends it.

Django masks the CSRF token anew for each page, so one body is one form of one view of a page.
"""

import time
from collections.abc import Callable

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.contrib.messages.storage.fallback import FallbackStorage
from django.contrib.messages.storage.session import SessionStorage
from django.core.cache import caches
from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.crypto import salted_hmac

from memories.admin.base import local_address

PAGES = ("/dashboard/", "/admin/")
REMEMBERED_SECONDS = 3_600
WAIT_SECONDS = 30
RUNNING, DONE = "running", "done"

# A browser shows the answer to a double click's second request, so it is given the first one's.
# That may hold a secret, and so is kept briefly, and only in this process.
_answers = LocMemCache("answers", {"TIMEOUT": 10})

Handler = Callable[[HttpRequest], HttpResponseBase]


class _NoticeCookie(CookieStorage):
    cookie_name = "rembric_notices"


class Notices(FallbackStorage):
    """In a cookie, a notice comes again with a repeat's answer.

    In the session it would be used up by the page that the second click keeps from being shown.
    """

    storage_classes = (_NoticeCookie, SessionStorage)


def once(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        key = _key_of(request)
        if key is None:
            return get_response(request)
        cache = caches["forms"]
        deadline = time.monotonic() + WAIT_SECONDS
        while not cache.add(key, RUNNING, REMEMBERED_SECONDS):
            if cache.get(key) == DONE or time.monotonic() > deadline:
                return _answers.get(key) or _sent_already(request)
            time.sleep(0.05)
        response = get_response(request)
        refused = response.status_code >= 400 or not request.user.is_authenticated
        if refused or getattr(response, "changed_nothing", False):
            cache.delete(key)
        else:
            _answers.set(key, response)
            cache.set(key, DONE, REMEMBERED_SECONDS)
        return response

    return middleware


def _key_of(request: HttpRequest) -> str | None:
    session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    is_form = request.content_type == "application/x-www-form-urlencoded"
    if not (
        request.method == "POST" and session and is_form and request.path_info.startswith(PAGES)
    ):
        return None
    if "csrfmiddlewaretoken" not in request.POST:
        return None
    sent = repr((session, request.get_full_path(), request.body))
    return "form:" + salted_hmac("rembric.form", sent, algorithm="sha256").hexdigest()


def _sent_already(request: HttpRequest) -> HttpResponseBase:
    back = local_address(request.POST.get("next", "")) or "/dashboard/"
    return render(request, "sent_already.html", {"back": back}, status=409)
