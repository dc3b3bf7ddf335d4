from django.urls import path

from rembric.terminal import edits, export, inbox, reading, team

urlpatterns = [
    path("memories", reading.ListMemories.as_view()),
    path("sessions", reading.ListSessions.as_view()),
    path("pins", reading.ListPins.as_view()),
    path("projects", reading.ListProjects.as_view()),
    path("overview", reading.ReadOverview.as_view()),
    path("row", reading.FindRow.as_view()),
    path("successor", edits.SaveSuccessor.as_view()),
    path("inbox", inbox.ListInbox.as_view()),
    path("decision", inbox.DecideItem.as_view()),
    path("undo", inbox.UndoDecision.as_view()),
    path("sharing", team.ShareHistory.as_view()),
    path("work", team.ListWork.as_view()),
    path("export", export.Export.as_view()),
]
