"""What `init` offers to bring in, so that a new project does not start empty."""

from __future__ import annotations

from rembric_client import config, host_memories, hosts, updates
from rembric_client.backfill.commits import Commits
from rembric_client.backfill.history import History
from rembric_client.commands import backfill, sync
from rembric_client.plurals import counted
from rembric_client.projects import Place
from rembric_client.server import Connection
from rembric_client.setup import terminal


def offer(place: Place, connection: Connection, project: str, *, asks: bool, seeds: bool) -> int:
    """Returns the exit status. The hosts' memories go to a team, so `seeds` does not cover them."""
    if not (asks or seeds):
        print("`rembric init --seed` brings in earlier sessions and commits.")
        print("`rembric sync` shares the memories that your agents keep for themselves.")
        return 0
    status, agreed = 0, updates.agreed(config.load(), place, project)
    if seeds or _wants_sessions(place):
        status = backfill.sessions(hosts.WITH_TRANSCRIPTS, send=True)
    is_settled = updates.COMMITS in agreed
    if place.root and (seeds or (not is_settled and _wants_commits(place, connection, project))):
        backfill.commits(place, connection, project, send=True)

    present = [h for h in hosts.WITH_MEMORIES if h not in agreed and hosts.setup(h).is_present()]
    if present and not asks:
        print("`rembric sync` shares the memories that your agents keep for themselves.")
    elif present and _wants_memories(place, present):
        status = sync.share(present, place, connection, project) or status
        sync.follow(present, place, project)
    return status


def _wants_sessions(place: Place) -> bool:
    histories = (History(host, place.directory, lambda _: None) for host in hosts.WITH_TRANSCRIPTS)
    if not (found := sum(len(history.transcripts()) for history in histories)):
        return False
    print(f"\nYour agents have {counted(found, 'earlier session')} here.")
    print("Secrets are removed first, and what was said in them stays yours alone.")
    return terminal.confirm("Bring them in?")


def _wants_commits(place: Place, connection: Connection, project: str) -> bool:
    found = Commits(place, connection, project, []).total()
    print(f"\nThis branch has {counted(found, 'commit')}. The project can search their messages,")
    print("authors, dates and paths, and those of new ones. No diff is sent.")
    return terminal.confirm("Bring them in?")


def _wants_memories(place: Place, present: list[str]) -> bool:
    titles = ", ".join(hosts.setup(host).title for host in present)
    found = sum(host_memories.count(host, place) for host in present)
    print(f"\nYour agents ({titles}) write memories of their own: {counted(found, 'file')} so far.")
    print("Facts about this repository would go to the project, and the rest to you alone.")
    return terminal.confirm("Share them, now and as they change?")
