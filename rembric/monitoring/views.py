from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from memories.errors import Forbidden, Unauthenticated, as_refusal
from memories.models import Project
from oauth import bearer, throttling
from rembric.monitoring import metrics

PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


@require_safe
@never_cache
def livez(request: HttpRequest) -> HttpResponse:
    """A request thread is free. A database outage is no reason to restart this process."""
    return HttpResponse("ok\n", content_type="text/plain")


@require_safe
@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    """The database answers. Saving and searching need neither Redis nor the model."""
    try:
        Project.objects.exists()
    except Error:
        return HttpResponse("unavailable\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")


@require_safe
@never_cache
def scrape(request: HttpRequest) -> HttpResponse:
    try:
        actor = bearer.authenticate(request)
        throttling.check_rate(actor)
        if not actor.reaches_all_projects:
            raise Forbidden("Metrics need a token for every project. It may be read-only.")
        return HttpResponse(metrics.render(), content_type=PROMETHEUS_TEXT)
    except Exception as error:
        refusal = as_refusal(error)
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(refusal, Unauthenticated) else {}
    return JsonResponse(refusal.as_payload(), status=refusal.status, headers=headers)
