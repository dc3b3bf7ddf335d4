"""What a shell call does, as far as its words tell."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from sessions_app.extraction import errors, shell
from sessions_app.extraction.episodes import Step
from sessions_app.extraction.shell import Command

_LAUNCHER = re.compile(
    r"(?:(?:sudo|time|env|npx|bunx|uvx|xvfb-run|timeout \d+\w?|(?:uv|poetry|pipenv|pdm|hatch) run"
    r"|(?:bundle|pnpm|npm|yarn) exec|\S*python[\d.]* -m) )+"
)
_READERS = re.compile(
    r"ls|cat|bat|head|tail|less|e?grep|rg|ag|find|fd|tree|wc|pwd|echo|printf|which|type|file|stat"
    r"|diff|cmp|test|\[+|sleep|true|date|whoami|ps|pgrep|lsof|ss|du|df|jq|yq|awk|nl|od|xxd|sort"
    r"|uniq|cut|tr|tee|env|printenv|command|cd|pushd|popd|sed|curl|ping|set|basename|dirname"
)
_READING_VERBS = re.compile(
    r"status|diff|log|logs|show|view|list(?:-\w+)?|ls(?:-\w+)?|checks|get|describe|inspect|info|search|blame|branch"
    r"|grep|rev-\w+|merge-base|ps|why|tree|doctor|history|outdated|help|version"
)
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")
_CHECK = re.compile(r"\b(?:\w*(?:tests?|spec|lint|check)|tsc|mypy|vet|clippy|jest)\b")
_PAGERS = ("head", "tail", "tee", "cat", "sed")


def commands_of(line: str) -> Sequence[Command]:
    return shell.parse(line) or ()


def actions_of(line: str) -> list[Command]:
    """Those of its commands that do more than look, or write a file."""
    return [each for each in commands_of(line) if _acts(each)]


def task_of(command: Command) -> tuple[str, ...]:
    """The program and its subcommands, however it was launched."""
    launcher = _LAUNCHER.match(" ".join(command.words))
    program, *rest = command.words[len(launcher[0].split()) if launcher else 0 :] or [""]
    program = program.rpartition("/")[2]
    if _READERS.fullmatch(program):
        return (program,)
    return (program, *takewhile(_SUBCOMMAND.fullmatch, rest[:2]))


def only_looks(command: Command) -> bool:
    program, *verbs = task_of(command)
    lists = command.words[:3] == ("git", "tag", "-l")
    if not program or lists or {"--help", "--version", "--list"} & set(command.words):
        return True
    # In `npm run status`, the last word is a script's name, which says nothing for sure.
    reads = "run" not in verbs[:1] and any(map(_READING_VERBS.fullmatch, verbs))
    return reads or bool(_READERS.fullmatch(program))


def is_check(command: Command) -> bool:
    """Whether it tests or lints, and repairs nothing."""
    repairs = any(re.search(r"\b(?:fix|write|update)\b", word) for word in command.words)
    task = " ".join(task_of(command))
    return bool(_CHECK.search(task)) and not repairs and not re.search(r"\b(?:install|add)\b", task)


def files_written(step: Step) -> list[str]:
    if step.failed:
        return []
    if step.category == "edit":
        return list(step.files)
    paths = (path for each in commands_of(step.command) for path in _edits(each))
    return [path.removeprefix("./") for path in paths]


def has_failed(step: Step) -> bool:
    """Where the line hides the status of what it ran, the output has to tell."""
    return step.failed or (_hides_status(step.command) and errors.reports_failure(step.output))


def has_passed(step: Step) -> bool:
    """Not the opposite of `has_failed`: of a filtered or a background run, nothing is known."""
    if step.failed or not (commands := commands_of(step.command)):
        return False
    if not _hides_status(step.command):
        return True
    for each, after in pairwise(commands):
        is_filtered = each.followed_by.startswith("|") and task_of(after)[0] not in _PAGERS
        if is_filtered and not only_looks(each):
            return False
    in_view = commands[-1].followed_by != "&" and bool(step.output.strip())
    return in_view and not errors.mentions_trouble(step.output)


def _hides_status(line: str) -> bool:
    commands = commands_of(line)
    first = next((n for n, each in enumerate(commands) if _acts(each)), len(commands))
    joiners = [each.followed_by for each in commands[first:]]
    return any(joiner != "&&" for joiner in joiners[:-1]) or joiners[-1:] == ["&"]


def _acts(command: Command) -> bool:
    return not (only_looks(command) or _edits(command))


def _edits(command: Command) -> list[str]:
    program, *arguments = command.words or [""]
    if program in ("sed", "perl") and any(re.match(r"-\w?i", word) for word in arguments):
        paths = arguments[-1:]
    elif program == "tee":
        paths = [word for word in arguments if not word.startswith("-")]
    else:
        paths = list(command.output_files) if program in ("cat", "echo", "printf") else []
    return [path for path in paths if not path.startswith(("/dev/", "/tmp/"))]
