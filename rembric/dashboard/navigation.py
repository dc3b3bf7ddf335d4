"""The sidebar. A page is current when its address starts the request's."""

from typing import NamedTuple

from django.urls import reverse

from rembric.dashboard.handlers import Visit


class Entry(NamedTuple):
    label: str
    url_name: str
    icon: str  # A symbol in static/dashboard/icons.svg.
    administrators_only: bool = False


class Link(NamedTuple):
    label: str
    url: str
    icon: str
    is_current: bool


SECTIONS = {
    "": [
        Entry("Overview", "overview", "overview"),
        Entry("Inbox", "inbox", "inbox"),
    ],
    "Memory": [
        Entry("Memories", "memories", "memory"),
        Entry("History", "history", "history"),
        Entry("Lessons", "lessons", "lesson"),
        Entry("Sessions", "sessions", "session"),
        Entry("Turns", "turns", "turn"),
        Entry("Prompts", "prompts", "prompt"),
        Entry("Judgments", "judgments", "judgment"),
        Entry("Entities", "entities", "entity"),
        Entry("Why this result", "why", "why"),
    ],
    "Manage": [
        Entry("Connect", "connect", "connect"),
        Entry("Machines", "machines", "person"),
        Entry("Projects", "projects", "project"),
        Entry("Tokens", "tokens", "token"),
        Entry("Consolidation", "runs", "sweep"),
        Entry("Maintenance", "maintenance", "database", administrators_only=True),
    ],
}


def links(request: Visit) -> dict[str, list[Link]]:
    return {
        heading: [
            _link(request, entry)
            for entry in entries
            if request.actor.administers or not entry.administrators_only
        ]
        for heading, entries in SECTIONS.items()
    }


def _link(request: Visit, entry: Entry) -> Link:
    url = reverse(f"dashboard:{entry.url_name}")
    is_current = request.path == url or request.path.startswith(f"{url}/")
    return Link(entry.label, url, entry.icon, is_current)
