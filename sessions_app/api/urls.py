from django.urls import URLPattern, URLResolver, include, path, re_path

from sessions_app.api import (
    commits,
    distillation,
    files,
    hooks,
    lookups,
    operator,
    repositories,
    schema,
    sessions,
)
from sessions_app.api.errors import no_such_route

app_name = "api"

session_routes = [
    path("summary", sessions.WriteSummary.as_view()),
    path("end", sessions.EndSession.as_view()),
    path("resume", sessions.ResumeSession.as_view()),
    path("turn", sessions.ReportTurn.as_view()),
    path("distillation", distillation.FinishDistillation.as_view()),
    path("learnings", sessions.CaptureLearnings.as_view()),
    path("recall-hints", lookups.RecallHints.as_view()),
    path("file-recall", lookups.FileRecall.as_view()),
]

hook_routes = [
    path("events", hooks.StoreEvents.as_view()),
    path("recall", hooks.Recall.as_view()),
    path("files/cited", files.ListCitedFiles.as_view()),
    path("files", files.ReportFiles.as_view()),
    path("merges", files.ReportMerges.as_view()),
    path("commits", commits.StoreCommits.as_view()),
    path("status", hooks.ReadStatus.as_view()),
    path("activity", hooks.ReadActivity.as_view()),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("api/<slug>/hooks/v1/", include(hook_routes)),
    path("api/<slug>/sessions", sessions.StartSession.as_view()),
    path("api/<slug>/sessions/<session_id>/", include(session_routes)),
    path("api/<slug>/memory/recall", lookups.RecallMemories.as_view()),
    path("api/<slug>/memory/search", lookups.RecallMemories.as_view()),
    path("api/<slug>/debug/counters", operator.ReadCounters.as_view()),
    path("api/<slug>/distillations", distillation.ClaimDistillation.as_view()),
    path("api/repositories/resolve", repositories.ResolveRepository.as_view()),
    path("api/openapi.json", schema.ReadSchema.as_view()),
    path("admin/consolidation/run", operator.RunConsolidation.as_view()),
    re_path(r"^api(?:/|$)", no_such_route, name="not-found"),
]
