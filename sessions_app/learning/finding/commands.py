"""What a shell command does, as far as its words tell."""

import re
from dataclasses import dataclass

from sessions_app.learning.finding import errors
from sessions_app.learning.finding.episodes import Step

_LONGEST = 1_000
_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_REDIRECTION = re.compile(r"\s(?:\d?>&\d|[&\d]?>>?\s*\S+)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPER = re.compile(
    r"(?:(?:sudo|time|env|npx|bunx|xvfb-run|timeout \d+\w?|(?:uv|poetry|pipenv|pdm|hatch) run"
    r"|(?:bundle|pnpm|npm|yarn) exec|\S*python[\d.]* -m|docker[ -]compose (?:exec|run --rm) \w+) )+"
)
_LOOKS = re.compile(
    r"(?:ls|cat|bat|head|tail|less|grep|egrep|rg|ag|find|fd|tree|wc|pwd|echo|printf|which|type"
    r"|file|stat|diff|cmp|test|\[|sleep|true|date|whoami|ps|lsof|ss|du|df|jq|awk|nl|sort|env"
    r"|printenv|command|cd|pushd|sed(?! -i)|curl|ping"
    r"|git (?:status|diff|log|show|blame|branch|grep|ls-files|rev-parse|remote|stash)"
    r"|(?:docker|docker compose|kubectl) (?:ps|logs|get|describe|images|inspect)"
    r"|(?:pip|npm|pnpm|gem|go|cargo) (?:list|show|ls|why|view|env|tree))(?: |$)"
    r"|(?:\S+ ){1,2}(?:list|ls|status|info|show|doctor|heads|history|current|outdated)(?: |$)"
    r"|.* (?:--version|--help|-v?h|version)$|\S+ -v$"
)
_WRITES_FILE = re.compile(
    r"(?:(?:cat|echo|printf)\b[^|\n]*?(?<![\d&])>>?\s*|\btee (?:-a )?|\b(?:sed|perl) -p?i\b.*\s)"
    r"(?!/dev/|/tmp/)([\w./-]*[A-Za-z][\w./-]*)(?=\s*(?:$|<<|&&|;))",
    re.MULTILINE,
)
_HIDES_STATUS = re.compile(r"\||;\s*echo\b")
_DODGE = re.compile(
    r"--no-verify|--deselect|--ignore\b|--skip|-DskipTests|-x test|--exclude|\bnot \w|--force\b"
    r"|--passWithNoTests|--update-?[sS]napshot|--insecure"
)
_NOISE_FLAG = re.compile(
    r"-[vqxs]+|--(?:verbose|quiet|silent|tb|color|no-color|reporter|count)\b.*"
)
_HAS_SUBCOMMANDS = re.compile(
    r"p?npm|yarn|bun|deno|go|cargo|make|just|mvnw?|gradlew?|dotnet|mix|git|docker|swift|flutter"
    r"|dart|rails|rake|terraform|kubectl|helm|composer|bazel|sbt|zig|stack|cabal|python3?|node"
    r"|ruby|php|bash|sh|alembic|prisma|playwright"
)
_PASS_THROUGH = ("run", "compose", "manage.py", "artisan")


@dataclass(frozen=True)
class Run:
    """`task` names what was run, however it was launched. `manner` is the rest but `targets`."""

    text: str
    task: str
    targets: frozenset[str]
    manner: frozenset[str]

    @property
    def dodges(self) -> bool:
        return _DODGE.search(self.text) is not None


def parts_of(command: str) -> list[str]:
    """Its simple commands, each without what it is piped into."""
    head = command[:_LONGEST].partition("<<")[0]
    parts = (_REDIRECTION.sub("", part.partition("|")[0]) for part in _SEPARATOR.split(head))
    return [" ".join(part.split()) for part in parts if part.strip()]


def actions_of(command: str) -> list[str]:
    """Those of its parts that do more than look."""
    return [part for part in parts_of(command) if not _LOOKS.match(part)]


def files_written(step: Step) -> list[str]:
    if step.failed:
        return []
    if step.category == "edit":
        return list(step.files)
    return [path.removeprefix("./") for path in _WRITES_FILE.findall(step.command[:_LONGEST])]


def run_of(command: str) -> Run | None:
    """The last thing that the command does, unless it only looks or edits."""
    actions = [each for each in actions_of(command) if not re.match(r"(?:sed|perl) -p?i", each)]
    if not actions:
        return None
    words, manner = actions[-1].split(), set()
    while words and (_ASSIGNMENT.match(words[0]) or words[0] == "env"):
        manner.add(words.pop(0))
    rest = " ".join(words)
    if wrapper := _WRAPPER.match(rest):
        manner.add(wrapper[0].strip())
        words = rest[wrapper.end() :].split()
    if not words:
        return None
    task = [words.pop(0).rpartition("/")[2]]
    while (
        words
        and not words[0].startswith("-")
        and (task[-1] in _PASS_THROUGH or (len(task) == 1 and _HAS_SUBCOMMANDS.fullmatch(task[0])))
    ):
        task.append(words.pop(0))
    targets = {word for word in words if word[0] != "-" and re.search(r"[/.]\w|::", word)}
    manner |= {word for word in words if word not in targets and not _NOISE_FLAG.fullmatch(word)}
    name = " ".join(word for word in task if word != "run" or len(task) == 2)
    return Run(actions[-1], name, frozenset(targets), frozenset(manner - {"--", ".", "./..."}))


def has_failed(step: Step) -> bool:
    """A pipe hides the status of what went into it, so there the output has to tell."""
    hidden = _HIDES_STATUS.search(step.command) and actions_of(step.command)
    return step.failed or bool(hidden and errors.reports_failure(step.output))
