from django.db.models import Count
from typing_extensions import TypedDict

from memories.models import Memory, Relation
from rembric.health import Report, health_report
from rembric.mcp.arguments import NoArguments
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool
from rembric_client import __version__
from sessions_app.models import Session


class StatsResult(TypedDict):
    scope: str
    memoriesByStatus: dict[str, int]
    memoriesByType: dict[str, int]
    sessionsByStatus: dict[str, int]
    needsReviewTotal: int
    pendingJudgmentsTotal: int
    pinnedTotal: int


@tool("memory.stats", "Count what is stored", Needs.READ)
def stats(call: Call, arguments: NoArguments) -> StatsResult:
    """Count the project's memories, sessions and open questions."""
    memories = Memory.objects.filter(project=call.project)
    sessions = Session.objects.filter(project=call.project).live()
    pending = Relation.objects.filter(project=call.project).awaiting_verdict()
    return {
        "scope": f"project:{call.project.id}",
        "memoriesByStatus": dict(memories.values_list("status").annotate(total=Count("*"))),
        "memoriesByType": dict(memories.values_list("type").annotate(total=Count("*"))),
        "sessionsByStatus": dict.fromkeys(Session.Status.values, 0)
        | dict(sessions.values_list("status").annotate(total=Count("*"))),
        "needsReviewTotal": memories.needing_review().count(),
        "pendingJudgmentsTotal": pending.count(),
        "pinnedTotal": memories.pinned().count(),
    }


@tool("memory.doctor", "Check the server", Needs.READ)
def doctor(call: Call, arguments: NoArguments) -> Report:
    """Check the server's health when memory seems broken. Read the warnings."""
    return health_report(call.actor)


class AboutServer(TypedDict):
    version: str
    where: str
    update: str


class AboutPlugins(TypedDict):
    note: str
    status: str
    interactive: str
    update_all: str
    subset: str


class AboutResult(TypedDict):
    server: AboutServer
    plugins: AboutPlugins
    docs: str


@tool("memory.about", "About Rembric", Needs.NOTHING)
def about(call: Call, arguments: NoArguments) -> AboutResult:
    """Rembric's version, and the commands with which the user can update it."""
    return {
        "server": {
            "version": __version__,
            "where": "On the machine that runs the server.",
            "update": "Install the new version (git pull in a checkout), then restart the server.",
        },
        "plugins": {
            "note": "On each machine that runs an agent. Show these to the user; do not run them.",
            "status": "rembric doctor",
            "interactive": "rembric connect",
            "update_all": "rembric connect --update",
            "subset": "rembric connect HOST",
        },
        "docs": "The docs folder of Rembric's source; docs/operations.md covers upgrading.",
    }
