"""What was done between a command's failure and its success. That is no proof of a cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sessions_app.extraction import commands, errors, shell, trust
from sessions_app.extraction.episodes import Episode, Step
from sessions_app.extraction.shell import Command

SEQUEL_LENGTH = 400
_COMMAND_LENGTH = 120
_ARGUMENT_LENGTH = 70
_MOST_STEPS_BETWEEN = 40
_MOST_FAILURES = 50
_MOST_TRIES = 3
_MOST_CHANGES = 3  # After more, there is no telling which one mattered.

_PASSING_TROUBLE = re.compile(
    r"time[d ]*out|rate.limit|try again|temporar|\b50[234]\b|connection reset|conflict", re.I
)
# A way around a guard is no lesson.
_FORBIDDEN = re.compile(
    r"\b(?:hook|policy|user|sandbox)\b.*\b(?:denied|blocked|rejected)|blocked by", re.I
)
_DODGE = re.compile(
    r"--(?:no-verify|deselect|ignore|skip|exclude|force|insecure|passWithNoTests|update-?snapshot)"
    r"|-DskipTests|(?:HUSKY|SKIP)\w*=",
    re.IGNORECASE,
)
_PROBE = re.compile(r"(?:python[\d.]*|node|bun|deno|ruby|php) -[cepr]?(?: |$)|git (?:add|commit)\b")
# After one of these it is other code that runs, or in another place.
_MOVE = re.compile(r"(?:cd|pushd|git (?:stash|checkout|switch|restore|reset|revert|worktree))\b")


@dataclass(frozen=True, kw_only=True)
class Failure:
    """`command` is for people to read, and `task` for comparing."""

    command: str
    task: str
    error: str


@dataclass(frozen=True, kw_only=True)
class Sequel:
    """How a failure ended. `remedy` is what was done, less the details that differ each time.

    It is `plain` if one thing was changed, and then the same command worked. It `rewords` if the
    command itself was changed.
    """

    remedy: Sequence[str]
    text: str
    plain: bool
    rewords: bool = False
    files: Sequence[str] = ()


def find_failures(episodes: Sequence[Episode]) -> Iterator[tuple[Failure, Sequel | None]]:
    """The last turn's failures, and the earlier turns' that it put an end to."""
    steps = [step for episode in episodes for step in episode.steps]
    turn_start, sources = len(steps) - len(episodes[-1].steps), trust.Sources(episodes)
    edits = (n for n, step in enumerate(steps) if commands.files_written(step))
    first_edit = next(edits, len(steps))
    places = [n for n, step in enumerate(steps) if step.command and commands.has_failed(step)]
    for place in places[-_MOST_FAILURES:]:
        step = steps[place]
        error = errors.error_of(step.output)
        if not _may_teach(error) or not (failed := _blamed(step, error)):
            continue
        later = steps[place + 1 : place + 1 + _MOST_STEPS_BETWEEN]
        end, failed, sequel = _end_of(step, failed, error, later)
        # Once the agent has begun to edit, more edits only finish its own work.
        if sequel and ((sequel.files and first_edit < place) or not _is_safe(sequel, sources)):
            sequel = None
        if place >= turn_start or (sequel and place + 1 + end >= turn_start):
            text = " && ".join(map(_brief, failed[:_MOST_CHANGES]))
            if not trust.is_suspect(text):
                yield Failure(command=text, task=_task(failed[0]), error=error), sequel


def tasks_of(line: str) -> set[str]:
    return set(map(_task, commands.commands_of(line)))


def _may_teach(error: str) -> bool:
    """An error that gives orders can make any command look like its fix."""
    is_lasting = not (_PASSING_TROUBLE.search(error) or _FORBIDDEN.search(error))
    return bool(error) and is_lasting and trust.is_quotable(error)


def _is_safe(sequel: Sequel, sources: trust.Sources) -> bool:
    # A command is told whole or not at all: half of one does something else.
    is_whole = len(sequel.text) <= SEQUEL_LENGTH and "\n" not in sequel.text
    return is_whole and not sources.dictate(sequel.text)


def _blamed(step: Step, error: str) -> list[Command]:
    """The commands of the line that may have failed. Most programs sign their errors."""
    ran = commands.commands_of(step.command)
    signed = [each for each in ran if error.startswith(f"{commands.task_of(each)[0]}: ")]
    acting = commands.actions_of(step.command)
    if errors.is_refused_usage(error):
        named = [each for each in ran if any(errors.mentions(error, w) for w in each.words[1:])]
        return signed or named or acting
    if signed:
        return [each for each in signed if each in acting]
    # A command that seems only to look may need something done first, like any other.
    return acting or [each for each in ran if _is_about(each, error)][:1]


def _is_about(command: Command, error: str) -> bool:
    quoted = {name[1:-1] for name in errors.names_in(error)}
    return len(commands.task_of(command)) > 1 and not quoted.isdisjoint(command.words[2:])


def _end_of(
    failure: Step, failed: list[Command], error: str, later: Sequence[Step]
) -> tuple[int, list[Command], Sequel | None]:
    """Also the place of the step that ended it, and the commands that it is about."""
    usual, start = set(map(_identity, failed)), 0
    for place, step in enumerate(later):
        if not usual <= set(map(_identity, commands.commands_of(step.command))):
            continue
        if commands.has_passed(step):
            return place, failed, _changes(failure, usual, later[start:place], step)
        if commands.has_failed(step):
            if errors.normalise(errors.error_of(step.output)) != errors.normalise(error):
                return place, failed, None
            start = place + 1  # What had been done until then was not enough.
    return _replacement(failure, failed, error, later)


def _identity(command: Command) -> tuple[str, ...]:
    return tuple(word for word in command.words if not re.fullmatch(r"-[qv]+|--quiet", word))


def _changes(
    failure: Step, usual: set[tuple[str, ...]], between: Sequence[Step], success: Step
) -> Sequel | None:
    if any(step.command and shell.parse(step.command) is None for step in between):
        return None
    last = commands.commands_of(success.command)
    first = next(n for n, each in enumerate(last) if _identity(each) in usual)
    before = {each.words for each in commands.commands_of(failure.command)}
    runs = [commands.commands_of(step.command) for step in between if not step.failed]
    runs = [[each for each in run if each.words not in before] for run in (*runs, last[:first])]
    if moves := [each for run in runs for each in run if _MOVE.match(each.text)]:
        others = [each for run in runs for each in run if _changes_something(each)]
        is_all = not others and not any(map(commands.files_written, between))
        return _from_elsewhere(moves) if is_all and moves == runs[-1] else None

    runs = [kept for run in runs if (kept := list(filter(_changes_something, run)))]
    ran = [each for run in runs for each in run]
    lines = list(dict.fromkeys(" && ".join(each.text for each in run) for run in runs))
    variables = [each for each in last[first].variables if each not in failure.command]
    written = (path for step in (*between, success) for path in commands.files_written(step))
    files = list(dict.fromkeys(written))
    count = len(lines) + len(variables) + len(files)
    if not 0 < count <= _MOST_CHANGES or any(map(_dodges, [*ran, last[first]])):
        return None
    if any(each.reads_document or each.output_files for each in ran):
        return None
    # What the error itself says to run needs no remembering, and is not ours to pass on.
    if any(" " in _task(each) and _task(each) in failure.output for each in ran):
        return None
    done = [f"running `{line}`" for line in lines] + [f"setting `{each}`" for each in variables]
    done += [f"editing {', '.join(files)}"] if files else []
    return Sequel(
        remedy=sorted({*(_summary(each, failure) for each in ran), *variables, *files}),
        text=f"It passed after {' and '.join(done)}.",
        plain=count == 1,
        files=files,
    )


def _from_elsewhere(moves: Sequence[Command]) -> Sequel | None:
    if len(moves) != 1 or len(moves[0].words) != 2 or moves[0].words[0] != "cd":
        return None
    folder = moves[0].words[1]
    text = f"The shell was in another folder: it worked when run from `{folder}`."
    return Sequel(remedy=[f"from {folder}"], text=text, plain=False, rewords=True)


def _changes_something(command: Command) -> bool:
    is_idle = commands.only_looks(command) or commands.is_check(command)
    return not (is_idle or _PROBE.match(" ".join(command.words)))


def _summary(command: Command, failure: Step) -> str:
    """A path that the failed command named too is left out. Of another, the folder is kept."""
    program, *rest = command.words
    kept = (word for word in rest if not ("/" in word and word in failure.command))
    return " ".join([program, *(word.rpartition("/")[0] or word for word in kept)])


def _replacement(
    failure: Step, failed: list[Command], error: str, later: Sequence[Step]
) -> tuple[int, list[Command], Sequel | None]:
    """The same thing, asked for in a way that works, with nothing else changed."""
    tried, tries = commands.commands_of(failure.command), 0
    for place, step in enumerate(later):
        tries += bool(commands.actions_of(step.command))
        if commands.files_written(step) or tries > _MOST_TRIES:
            break
        ran = commands.commands_of(step.command) if commands.has_passed(step) else ()
        for old in failed:
            n = tried.index(old)
            has_same_input = n and tried[n - 1].followed_by == "|" and tried[:n] == ran[:n]
            for new in ran:
                takes_its_place = bool(has_same_input) and new is ran[min(n, len(ran) - 1)]
                if new not in tried and (sequel := _difference(old, new, error, takes_its_place)):
                    return place, [old], sequel
    return 0, failed, None


def _difference(old: Command, new: Command, error: str, takes_its_place: bool) -> Sequel | None:
    if not new.words or _dodges(new) or {"--help", "-h"} & set(new.words):
        return None
    dropped = [word for word in old.words if word not in new.words]
    added = [word for word in new.words if word not in old.words]
    named = [word for word in dict.fromkeys(dropped) if errors.mentions(error, word)]
    is_refusal = errors.is_refused_usage(error)
    if dropped and not added and len(new.words) > 1 and old.words[-len(new.words) :] == new.words:
        prefix = " ".join(old.words[: -len(new.words)])
        text = f"It worked without `{prefix}`, as `{_brief(new)}`."
        return Sequel(remedy=[f"without {prefix}"], text=text, plain=is_refusal, rewords=True)
    if named == dropped == [old.words[0]] and added == [new.words[0]] and _is_moved(old, new):
        text = f"It worked as `{added[0]}`."
        return Sequel(remedy=[f"at {added[0]}"], text=text, plain=True, rewords=True)
    if len(named) == 1 and _task(old) in (_task(new), old.words[0]):
        [name] = named
        # An option takes its value with it.
        unnamed = [word for word in dropped if not word.startswith(name)]
        # To leave out a thing that it was to work on is to give up, and no fix.
        if not added and name.startswith("-") and len(unnamed) <= 1:
            text = f"It worked without `{name}`."
            return Sequel(remedy=[f"without {name}"], text=text, plain=is_refusal, rewords=True)
        if is_refusal and len(added) == 1 and not unnamed:
            text = f"It worked with `{added[0]}` in place of `{name}`."
            return Sequel(remedy=[f"{added[0]} for {name}"], text=text, plain=False, rewords=True)
    is_akin = old.words[0] == new.words[0] and _subjects(old) & _subjects(new)
    is_alike = is_akin and commands.only_looks(old) == commands.only_looks(new)
    if (is_alike or (named and takes_its_place)) and _task(old) != _task(new):
        text = f"`{_brief(new)}` was run in its place, and worked."
        return Sequel(remedy=[f"as {_task(new)}"], text=text, plain=False, rewords=True)
    return None


def _is_moved(old: Command, new: Command) -> bool:
    """Whether they are one program, in two places."""
    return _task(old) == _task(new) and "/" in new.words[0]


def _subjects(command: Command) -> set[str]:
    """The numbers that it is about, such as a pull request's, or else the paths."""
    operands = [word for word in command.words[1:] if not word.startswith("-") and " " not in word]
    numbers = {part for word in operands for part in word.split("/") if part.isdigit()}
    return numbers or {word for word in operands if "/" in word}


def _task(command: Command) -> str:
    program, *verbs = commands.task_of(command)
    return " ".join([program, *verbs[: 2 if verbs[:1] == ["run"] else 1]])


def _brief(command: Command) -> str:
    """Long arguments are what differs each time, and the words that are left still parse."""
    words = [
        "…" if len(word) > _ARGUMENT_LENGTH or re.search(r"[\n`]", word) else word
        for word in command.written
    ]
    text = " ".join(words)
    return text if len(text) <= _COMMAND_LENGTH else f"{' '.join(commands.task_of(command))} …"


def _dodges(command: Command) -> bool:
    forces = "-f" in command.words and command.words[0] == "git"
    return forces or any(map(_DODGE.match, (*command.variables, *command.words)))
