"""What a person has agreed to have sent from a checkout as it changes: commits, host memories."""

from __future__ import annotations

from rembric_client import config, files, log, server
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object
from rembric_client.projects import Place
from rembric_client.settings import Settings

COMMITS = "commits"


def agreed(stored: Json, place: Place, project: str) -> list[str]:
    """`COMMITS`, and the hosts whose memories follow. Consent is for one project."""
    return as_list(as_object(as_object(stored.get("follows")).get(place.main)).get(project))


def agree(place: Place, project: str, *what: str, on: bool = True) -> None:
    with config.Editing() as stored:
        before = set(agreed(stored, place, project))
        follows = stored["follows"] = as_object(stored.get("follows"))
        after = sorted(before | set(what) if on else before - set(what))
        follows[place.main] = as_object(follows.get(place.main)) | {project: after}


def send(host: str, project: str, directory: str) -> None:
    """Runs in the background, as a session starts and after each turn."""
    stored, place = config.load(), Place(directory)
    if not (wanted := agreed(stored, place, project)):
        return
    from rembric_client import host_memories, hosts
    from rembric_client.backfill.commits import Commits

    settings = Settings(config.of_host(stored, host).get("settings", {}), place.file)
    connection = server.for_host(stored, host)
    with files.Lock(f"updates-{files.key_for(place.main)}", 60) as held:
        for what in wanted if held else ():
            try:
                if what in hosts.WITH_MEMORIES:
                    host_memories.share(what, place, connection, project, if_changed=True)
                elif what == COMMITS and settings.capture:
                    Commits(place, connection, project, settings.deny).send(only_new=True)
            except Trouble as trouble:
                log.note(f"updates: {what}: {trouble.state}: {trouble.cause}")
