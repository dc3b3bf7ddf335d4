from django.urls import path

from rembric.terminal import edits, export, inbox, queries, team

urlpatterns = [
    path("memories", queries.ListMemories.as_view()),
    path("sessions", queries.ListSessions.as_view()),
    path("pins", queries.ListPins.as_view()),
    path("projects", queries.ListProjects.as_view()),
    path("overview", queries.ReadOverview.as_view()),
    path("row", queries.FindRow.as_view()),
    path("successor", edits.SaveSuccessor.as_view()),
    path("inbox", inbox.ListInbox.as_view()),
    path("decision", inbox.DecideItem.as_view()),
    path("undo", inbox.UndoDecision.as_view()),
    path("sharing", team.ShareHistory.as_view()),
    path("work", team.ListWork.as_view()),
    path("export", export.Export.as_view()),
]
