"""The `rembric` command. Only a server verb imports Django, so client verbs start quickly."""

import os
import sys
from collections.abc import Sequence

from rembric_client import __version__
from rembric_client import cli as client

# Each but `manage` is the management command of that name in rembric/management/commands.
SERVER_VERBS = {
    "serve": "Run the server.",
    "worker": "Run the background jobs, when a broker is set.",
    "project": "Create, list and archive projects.",
    "token": "Create, list, rotate and revoke API tokens.",
    "user": "Create people, set their rights and passwords, and deactivate them.",
    "import": "Import memories from a file, a folder or another tool's database.",
    "export": "Write projects as JSON Lines, Markdown or CSV.",
    "backup": "Back up the database, even while the server runs.",
    "restore": "Put a backup in the database's place.",
    "manage": "Run any Django command.",
}


def main(argv: Sequence[str] | None = None) -> int:
    verb, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        return _dispatch(verb, arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def usage() -> str:
    lines = ["usage: rembric COMMAND [--help] ...", "", "Self-hosted memory for AI coding agents."]
    beside = {verb: text for verb, text in client.VERBS.items() if verb not in SERVER_VERBS}
    for heading, verbs in (("On the server", SERVER_VERBS), ("Beside an agent", beside)):
        lines += ["", f"{heading}:", *(f"  {verb:<12}{text}" for verb, text in verbs.items())]
    return "\n".join(lines)


def _dispatch(verb: str, arguments: list[str]) -> int:
    if verb == "complete":
        from rembric_client.console.completion import complete

        return complete(arguments, main)
    if verb in client.VERBS and verb in SERVER_VERBS and "--remote" in arguments:
        return client.main([verb, *(each for each in arguments if each != "--remote")])
    if verb in client.VERBS and verb not in SERVER_VERBS:
        return client.main([verb, *arguments])
    if verb in SERVER_VERBS:
        from rembric.runner import run

        return run(verb, arguments)
    if verb == "help" and arguments:
        return _dispatch(arguments[0], ["--help"])
    if verb in ("help", "--help", "-h"):
        print(usage())
        return 0
    if verb == "--version":
        print(f"rembric {__version__}")
        return 0
    from rembric_client.arguments import suggestion

    hint = suggestion(verb, {**SERVER_VERBS, **client.VERBS})
    print(f"rembric: There is no command {verb!r}. {hint}", file=sys.stderr)
    return 2
