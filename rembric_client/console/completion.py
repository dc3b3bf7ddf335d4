"""Completes a command line from the commands' own help, so that the two cannot differ."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress

from rembric_client import hosts
from rembric_client.console import requests, shared
from rembric_client.errors import Trouble

Main = Callable[[list[str]], int]

# With no candidates, each shell completes file names.
SCRIPTS = {
    "bash": """\
_rembric() {
    local IFS=$'\\n'
    COMPREPLY=($(rembric complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _rembric rembric""",
    "zsh": """\
_rembric() {
    local -a found
    found=(${(f)"$(rembric complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
compdef _rembric rembric""",
    "fish": """\
function __rembric_complete
    set -l typed (commandline --cut-at-cursor --current-token)
    set -l before (commandline --cut-at-cursor --current-process --tokenize)
    set -l found (rembric complete $before[2..] "$typed" 2>/dev/null)
    if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$typed"; end
end
complete --command rembric --no-files --arguments '(__rembric_complete)'""",
}
_SERVER_SECONDS = 1


def complete(words: list[str], main: Main) -> int:
    """`words` follow `rembric`, and the last is the one that is being typed."""
    *before, typed = words or [""]
    os.environ |= {"COLUMNS": "1000", "NO_COLOR": "1", "PYTHON_COLORS": "0"}
    for candidate in dict.fromkeys(_candidates(before, typed, main)):
        if candidate.startswith(typed):
            print(candidate)
    return 0


def _candidates(before: list[str], typed: str, main: Main) -> list[str]:
    verbs = re.findall(r"^  (\S+) ", _help(main), re.MULTILINE)
    if before in ([], ["help"]):
        return verbs
    if before[0] not in verbs or before[0] == "manage":
        return []
    text = _help(main, before[0])
    actions = _choices(r"^  ", text)
    if action := next((word for word in before[1:] if word in actions), ""):
        text, actions = _help(main, before[0], action), []
    if typed.startswith("-"):
        heads = re.findall(r"^  (-.*?)(?:  |$)", text, re.MULTILINE)
        return re.findall(r"--[\w-]+", " ".join(heads))
    flag = rf"^  (?:-.*, )?{re.escape(before[-1])} "
    if re.search(flag + "SLUG", text, re.MULTILINE):
        with suppress(Trouble):
            return list(requests.ask(shared.connection(), "projects", _SERVER_SECONDS)["slugs"])
    if before[-1].startswith("-") and re.search(flag + r"\S", text, re.MULTILINE):
        return _choices(flag, text)
    return list(hosts.NAMES) if re.search(r"^  host ", text, re.MULTILINE) else actions


def _choices(start: str, text: str) -> list[str]:
    found = re.search(start + r"\{(.*?)\}", text, re.MULTILINE)
    return found[1].split(",") if found else []


def _help(main: Main, *words: str) -> str:
    text = io.StringIO()
    with redirect_stdout(text), redirect_stderr(io.StringIO()), suppress(SystemExit):
        main([*words, "--help"])
    return text.getvalue()
