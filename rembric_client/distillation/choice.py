"""Which program distils a host's sessions: the flags of `connect`, and what is stored of them."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
from dataclasses import dataclass, replace

from rembric_client import config, hosts, limits
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object

AGENTS = ("claude-code", "codex", "pi")
DAILY_CAP = 10
NOTICE = """\
When a session is over, {title} reads its scrubbed prompts and replies once, for what
is worth keeping. That uses your own plan or key: up to about 32,000 tokens a session, for at most
{cap} sessions a day. Its vendor's terms decide whether a subscription may be used so.
`rembric distil` shows what was spent, and `rembric connect --distil off` stops it."""


@dataclass(frozen=True)
class Distiller:
    """`agent` is empty for a command of the person's own."""

    command: list[str]
    agent: str = ""
    model: str = ""
    cap: int = DAILY_CAP

    @property
    def title(self) -> str:
        return hosts.setup(self.agent).title if self.agent else os.path.basename(self.command[0])


def of_host(stored: Json, host: str) -> Distiller | None:
    record = as_object(config.of_host(stored, host).get("distiller"))
    known = {name: record[name] for name in Distiller.__annotations__ if name in record}
    return Distiller(**known) if known.get("command") else None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    either, add = parser.add_mutually_exclusive_group().add_argument, parser.add_argument
    either("--distil", choices=(*AGENTS, "off"), help="let this agent read finished sessions")
    either("--distil-command", metavar="COMMAND", help="or a program: a prompt in, and JSON out")
    add("--distil-model", metavar="MODEL", help="that agent's model (default: a small one)")
    add("--distil-cap", type=_cap, metavar="N", help=f"sessions a day (default: {DAILY_CAP})")


def chosen(options: argparse.Namespace, before: Distiller | None) -> Distiller | None:
    """What the flags make of the host's distiller."""
    distiller, cap = before, options.distil_cap or (before.cap if before else DAILY_CAP)
    if options.distil == "off":
        distiller = None
    elif options.distil:
        model = before.model if before and before.agent == options.distil else ""
        distiller = Distiller([_found(hosts.setup(options.distil).program)], options.distil, model)
    elif options.distil_command is not None:
        program, *arguments = _words(options.distil_command)
        distiller = Distiller([_found(program), *arguments])
    if options.distil_model is not None:
        if not (distiller and distiller.agent):
            raise Trouble(f"--distil-model needs --distil {'|'.join(AGENTS)}.")
        distiller = replace(distiller, model=options.distil_model)
    if options.distil_cap and not distiller:
        raise Trouble("--distil-cap needs --distil or --distil-command.")
    return replace(distiller, cap=cap) if distiller else None


def _cap(text: str) -> int:
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= limits.DISTILLER_CAP):
        raise argparse.ArgumentTypeError(f"{text!r} is not from 1 to {limits.DISTILLER_CAP:,}")
    return int(text)


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise Trouble(f"--distil-command cannot be read: {error}.") from None
    if not words:
        raise Trouble("--distil-command is empty.")
    # It will run in another folder.
    paths = (os.path.expanduser(word) for word in words)
    return [os.path.abspath(p) if "." in p and os.path.isfile(p) else p for p in paths]


def _found(program: str) -> str:
    if not (path := shutil.which(program)):
        raise Trouble(f"There is no program {program} to distil with.", fix="Check your PATH.")
    return os.path.abspath(path)
