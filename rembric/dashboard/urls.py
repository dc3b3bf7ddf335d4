from django.urls import path

from memories.models import JournalEntry, Project
from rembric.dashboard.operations import NOUNS, operate
from rembric.dashboard.views import (
    connect,
    consolidation,
    entities,
    history,
    inbox,
    judgments,
    lessons,
    maintenance,
    memories,
    overview,
    projects,
    prompts,
    sessions,
    sharing,
    tokens,
    turns,
    why,
)

app_name = "dashboard"

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("connect", connect.connect, name="connect"),
    path("machines", connect.machine_list, name="machines"),
    path("health", overview.health, name="health"),
    path("inbox", inbox.inbox, name="inbox"),
    path("why", why.why, name="why"),
    path("memories", memories.memory_list, name="memories"),
    path("memories/<path:key>", memories.memory_detail, name="memory"),
    path("sessions", sessions.session_list, name="sessions"),
    path("sessions/<path:key>", sessions.session_detail, name="session"),
    path("history", history.history_list, name="history"),
    path("history/<key>", history.entry_detail, name="history_entry"),
    path("conversations/<path:key>", history.conversation, name="conversation"),
    path("sharing", sharing.sharing_list, name="sharing"),
    path("turns", turns.turn_list, name="turns"),
    path("turns/<key>", turns.turn_detail, name="turn"),
    path("lessons", lessons.lesson_list, name="lessons"),
    path("prompts", prompts.prompt_list, name="prompts"),
    path("prompts/<path:key>", prompts.prompt_detail, name="prompt"),
    path("judgments", judgments.judgment_list, name="judgments"),
    path("judgments/<path:key>", judgments.judgment_detail, name="judgment"),
    path("entities", entities.entity_list, name="entities"),
    path("consolidation", consolidation.run_list, name="runs"),
    path("consolidation/<key>", consolidation.run_detail, name="run"),
    path("projects", projects.project_list, name="projects"),
    path("projects/repositories", projects.repository_list, name="repositories"),
    path("tokens", tokens.token_list, name="tokens"),
    path("maintenance", maintenance.maintenance, name="maintenance"),
    path("maintenance/purge/<name>", maintenance.purge_preview, name="purge_preview"),
    path("maintenance/backup/download", maintenance.download_backup),
    path("maintenance/backup/download/<name>", maintenance.download_backup, name="backup"),
    # Forms post under do/, where no row's id can shadow them.
    *(
        path(f"do/{noun}", operate, {"model": model}, name=f"do_{noun}")
        for model, noun in NOUNS.items()
        if model is not JournalEntry
    ),
    path("do/undo", operate, {"model": JournalEntry, "name": "undo"}, name="do_undo"),
    path("do/projects/create", operate, {"model": Project, "name": "add"}),
    path("do/turns/<key>", lessons.give_verdict, name="give_verdict"),
    path("do/summaries", turns.share_summaries, name="share_summaries"),
    path("do/history/keep", history.keep_longer, name="keep_history"),
    path("do/history/<key>/delete", history.delete_exchange, name="delete_exchange"),
    path("do/conversations/<path:key>", history.delete_conversation, name="delete_conversation"),
    path("do/sharing", sharing.share, name="share"),
    path("do/sharing/<path:key>", sharing.keep_out, name="keep_out"),
    path("do/entities", entities.rebuild_entities, name="rebuild_entities"),
    path("do/consolidation", consolidation.run_now, name="run_now"),
    path("do/consolidation/<key>/undo", consolidation.undo_run, name="undo_run"),
    path("do/purge/<name>", maintenance.purge, name="purge"),
    path("do/backup", maintenance.back_up, name="back_up"),
]
