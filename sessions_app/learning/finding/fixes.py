"""A command that failed and later passed, with what changed between and the reply's reason."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from memories.search.analysis import telling_terms
from rembric_client.text import snippet
from sessions_app.learning.finding import commands, errors, prose, trust
from sessions_app.learning.finding.commands import Run
from sessions_app.learning.finding.episodes import Episode, Finding, Step
from sessions_app.models import Lesson

EXPLANATION_LENGTH = 300
ERROR_LENGTH = 120
COMMAND_LENGTH = 80
_MOST_STEPS_BETWEEN = 60
_MOST_NAMED = 3
_SUBSTANTIAL = 7  # Terms in a sentence.

_NAMES_A_CAUSE = re.compile(
    r"\b(?:because|caused by|root cause|due to|turn(?:s|ed) out|culprit|c[ao]mes? from|that's why"
    r"|the (?:\w+ )?(?:cause|reason|problem|issue|bug|catch|trouble|failure)s? (?:was|is|were|here)"
    r"|which (?:is why|meant|means|made|makes|broke|breaks|caused|left)|otherwise"
    r"|only (?:\w+ ){0,4}(?:if|when|after|with|once)|porque|parce qu|weil|perché|потому что|из-за)"
    r"|\b(?:surpris|gotcha|quirk|trap\b|what happened)"
    r"|^(?:cause|why|reason|problem):|因为|原因|ため|때문",
    re.IGNORECASE,
)
_STATES_A_CONSTRAINT = re.compile(
    r"\b(?:must|ha(?:s|ve) to|needs?|requires?|expects?|assum\w+|unless|so|since|but|while|whereas"
    r"|by default|defaults? to|no longer|instead of|rather than|without|before|never|cannot"
    r"|(?:does|do|did|is|was|were|are|ca|wo)(?:n't| not))\b",
    re.IGNORECASE,
)
_REPORTS_WORK = re.compile(
    r"(?:I(?:'ve| have)? (?:also |then )?(?!found|traced|noticed)\w+(?:ed|t|de|an|te)|I'll|Let me"
    r"|Added|Implemented|Updated|Created|Renamed|Wrote|Done|Next|You (?:can|may|might)|If you"
    r"|Fixed|Changed|Removed|Ran|Replaced|Switched|Moved|All|Everything|Here)\b",
    re.IGNORECASE,
)
_ONLY_STATUS = re.compile(
    r"\b(?:pass(?:es|ing|ed)?|green|succeed(?:s|ed)|clean(?:ly)?|works)(?: \w+){0,2}[.!]?$",
    re.IGNORECASE,
)
_A_SLIP = re.compile(
    r"\b(?:typo|misspel\w+|mistyp\w+|my (?:own |earlier |first )?(?:mistake|bad|slip|error|edit)"
    r"|I (?:had |'d )?(?:forgot|forgotten|missed|accidentally|mistakenly|left)|stray|oops"
    r"|missing (?:\w+ )?(?:comma|semicolon|bracket|brace|paren\w*|colon|quote|import)"
    r"|unused (?:import|variable)|(?:not|n't) (?:\w+ ){0,2}yet|as expected)\b",
    re.IGNORECASE,
)
_LOOSE_END = re.compile(
    r"\b(?:still|the (?:old|previous|new) \w+|snapshots?|call ?sites?|callers?|to match)\b",
    re.IGNORECASE,
)
_NOT_A_FIX = re.compile(
    r"\b(?:(?:I|I've|have) (?:\w+ )?(?:skipped|disabled|commented out)|marked (?:\S+ ){1,4}as "
    r"(?:skip|xfail|pending|ignore)\w*|for now|temporar(?:y|ily) (?:workaround|skip|disabl)\w*"
    r"|(?:not sure|unclear|don't know) (?:why|what)|couldn't (?:reproduce|find))",
    re.IGNORECASE,
)
_PASSING_TROUBLE = re.compile(
    r"\b(?:flak[ey]\w*|transient|intermittent\w*|hiccup|blip|one-off|retry|retried|unrelated"
    r"|this time|second (?:run|try|attempt)|re-?ran)\b",
    re.IGNORECASE,
)
_SHALLOW_ERROR = re.compile(
    r"SyntaxError|IndentationError|NameError|NotImplemented|not (?:yet )?implemented|syntax error"
    r"|unrecogni[sz]ed (?:arg|option)|unknown (?:option|flag|command)|would reformat|unused"
    r"|not used|never used|trailing whitespace|line too long|code style issues"
    r"|undefined: |is not defined|cannot find (?:name|symbol|value|function)",
    re.IGNORECASE,
)
_ROUTINE = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun|bundle|composer|poetry|uv) (?:install|i|ci|sync)|yarn|mix deps.get"
    r"|pip3? install -[re] \S+|go mod (?:tidy|download)|dotnet restore)$"
    r"|git (?:add|commit|pull|fetch|rebase|checkout|switch)|mkdir|touch"
    r"|.*\b(?:prettier|black|gofmt|fmt|format|isort|--fix)\b"
)
_COMPILER_ERROR = re.compile(
    r"error(?:\[E\d+\]| (?:TS|CS)\d+)|[Ii]ncompatible (?:return |value )?type"
)
_TEST_FILE = re.compile(r"(?:(?:^|/)test_|[._](?:test|spec)\.|Tests?\.)[\w.]+$|\.snap$")
_CHECK = re.compile(r"test|spec|lint|check|tsc|mypy|vet|clippy|jest|phpunit")


@dataclass(frozen=True)
class Recovery:
    """`actions` are the commands between. `new_manner` is set if it passed when run differently.

    `follows_own_edit` means that the agent had been editing, so it may have caused the failure.
    """

    failed: Run
    error: str
    files: list[str]
    actions: list[str]
    new_manner: str
    follows_own_edit: bool

    @property
    def remedy(self) -> list[str]:
        return [*self.files, *self.actions, *filter(None, [self.new_manner])]

    @property
    def evidence(self) -> str:
        quoted = snippet(self.error, ERROR_LENGTH).replace('"', "'")
        error = f' with "{quoted}"' if quoted and trust.is_quotable(self.error) else ""
        ways = [
            self.files and f"editing {', '.join(self.files[:_MOST_NAMED])}",
            self.actions and f"running {', '.join(map(_code, self.actions[-_MOST_NAMED:]))}",
            self.new_manner and f"running it as {_code(self.new_manner)}",
        ]
        fixed_by = " and ".join(way for way in ways if way)
        return f"{_code(self.failed.text)} failed{error}; fixed by {fixed_by}."

    def finding(self, explanation: str) -> Finding:
        return Finding(
            kind=Lesson.Kind.FIX,
            content=f"{explanation} {self.evidence}".strip(),
            gist=explanation or self.evidence,
            verified=True,
            error=errors.normalise(self.error),
            command=self.failed.task,
            remedy=self.remedy,
            evidence=self.evidence,
        )


def find_fixes(episodes: Sequence[Episode], sources: trust.Sources) -> Iterator[Finding]:
    reply = episodes[-1].reply
    told = [each for line in prose.prose_lines(reply) for each in prose.sentences(line)]
    for recovery in recoveries(episodes, sources):
        explanation = _explanation(told, recovery, sources)
        if not may_teach(recovery, episodes[-1], explanation):
            continue
        # Most edits that make a check pass are just the work. Only a reason makes one a lesson.
        if explanation or not recovery.files:
            yield recovery.finding(explanation)
            told = [sentence for sentence in told if sentence.rstrip(".:") not in explanation]


def may_teach(recovery: Recovery, turn: Episode, explanation: str = "") -> bool:
    """False for a slip, for trouble that went away, and for a check that was only silenced."""
    return not (
        _NOT_A_FIX.search(turn.reply)
        or (not recovery.files and _PASSING_TROUBLE.search(turn.reply))
        or _A_SLIP.search(explanation or turn.reply)
        or (
            _SHALLOW_ERROR.search(recovery.error) and (recovery.follows_own_edit or not explanation)
        )
        or (recovery.follows_own_edit and _is_loose_end(recovery, explanation))
    )


def _is_loose_end(recovery: Recovery, explanation: str) -> bool:
    """Bringing callers and tests into line with one's own change teaches nothing."""
    if _LOOSE_END.search(explanation) or all(map(_TEST_FILE.search, recovery.remedy)):
        return True
    return bool(_COMPILER_ERROR.search(recovery.error)) and recovery.remedy == recovery.files


def recoveries(episodes: Sequence[Episode], sources: trust.Sources) -> Iterator[Recovery]:
    """Those that the last turn completed, though the failure may be in an earlier one."""
    steps = [step for episode in episodes for step in episode.steps]
    turn_starts = list(accumulate((len(each.steps) for each in episodes[:-1]), initial=0))
    failing: dict[str, tuple[int, Run]] = {}
    for place, step in enumerate(steps):
        if (run := commands.run_of(step.command)) is None:
            continue
        if commands.has_failed(step):
            start, _ = failing.get(run.task, (place, run))
            if start == place or _gives_way(steps[start], place - start):
                failing[run.task] = (place, run)
        elif run.task in failing and _covers(
            run, failing[run.task][1], steps[failing[run.task][0]]
        ):
            start, failed = failing.pop(run.task)
            if place >= turn_starts[-1] and place - start <= _MOST_STEPS_BETWEEN:
                begun = max(edge for edge in turn_starts if edge <= start)
                edited = any(map(commands.files_written, steps[begun:start]))
                recovery = _recovery(failed, run, steps[start : place + 1], edited=edited)
                if recovery.remedy and not _was_dictated(recovery, sources):
                    yield recovery


def _was_dictated(recovery: Recovery, sources: trust.Sources) -> bool:
    """An error that gives orders can make any command look like its fix."""
    ran = [*recovery.actions, recovery.new_manner]
    if any(ran) and not trust.is_quotable(recovery.error):
        return True
    return trust.is_suspect(recovery.error) or any(map(sources.dictate, recovery.remedy))


def _gives_way(failure: Step, steps_since: int) -> bool:
    """The first error is the one that will be met again, unless it was a slip."""
    shallow = _SHALLOW_ERROR.search(errors.error_line(failure.output))
    return bool(shallow) or steps_since > _MOST_STEPS_BETWEEN // 2


def _covers(passed: Run, failed: Run, failure: Step) -> bool:
    """Whether the run that passed included what had failed."""
    if passed.dodges and not failed.dodges:
        return False
    return not passed.targets or any(
        target in failure.output or any(old.startswith(target) for old in failed.targets)
        for target in passed.targets
    )


def _recovery(failed: Run, passed: Run, steps: Sequence[Step], *, edited: bool) -> Recovery:
    failure, *later = steps
    files = [path for step in later for path in commands.files_written(step)]
    usual = commands.actions_of(failure.command)
    actions = [
        action
        for step in later
        if not step.failed
        for action in commands.actions_of(step.command)
        if action not in usual and _changes_something(action, failed)
    ]
    # A new word without a dash or an equals sign only narrows down what is run.
    is_new = any(re.search(r"^-|=| ", word) for word in passed.manner - failed.manner)
    return Recovery(
        failed,
        errors.error_line(failure.output),
        list(dict.fromkeys(files)),
        list(dict.fromkeys(actions)),
        passed.text if is_new and not files else "",
        edited,
    )


def _changes_something(action: str, failed: Run) -> bool:
    if action.startswith("export "):
        return True
    run = commands.run_of(action)
    if run is None or run.task == failed.task or _ROUTINE.match(action):
        return False
    is_a_probe = re.search(r"^(?:python\d?|node|ruby|php) -(?:[cer] |$)", action)
    return not (is_a_probe or _CHECK.search(run.task.partition(":")[0].rpartition("/")[2]))


def _explanation(told: list[str], recovery: Recovery, sources: trust.Sources) -> str:
    """The sentence that best gives the cause, and the next if that goes on about it."""
    subject = set(telling_terms(" ".join([recovery.error, *recovery.remedy])))
    usable = [
        sentence
        for sentence in told
        if len(sentence) <= EXPLANATION_LENGTH
        and not sentence.endswith("?")
        and len(telling_terms(sentence)) >= 4
        and not sources.taint(sentence, except_for=recovery.error)
    ]
    weights = [_weight(sentence, subject, recovery) for sentence in usable]
    if not any(weights):
        return ""
    place = weights.index(max(weights))
    chosen = [usable[place]]
    if place and re.match(r"(?:It|This|That|They|These|So)\b", chosen[0]):
        chosen.insert(0, usable[place - 1])
    chosen += [each for each in usable[place + 1 : place + 2] if not _ONLY_STATUS.search(each)]
    while len(chosen) > 1 and len(" ".join(chosen)) > EXPLANATION_LENGTH:
        chosen.pop()
    return " ".join(map(prose.as_sentence, chosen))


def _weight(sentence: str, subject: set[int], recovery: Recovery) -> float:
    """0 for one that explains nothing."""
    is_causal = _NAMES_A_CAUSE.search(sentence) is not None
    if not is_causal and (_REPORTS_WORK.match(sentence) or _ONLY_STATUS.search(sentence)):
        return 0
    constraints = min(len(_STATES_A_CONSTRAINT.findall(sentence)), 2)
    shared = min(len(subject.intersection(telling_terms(sentence))), 3)
    if recovery.follows_own_edit and not (is_causal or (constraints > 1 and shared)):
        return 0  # The reply is about the work, then, and seldom about the failure.
    is_substantial = len(telling_terms(sentence)) >= _SUBSTANTIAL
    return 2 * is_causal + constraints + (shared > 0) + shared / 10 + is_substantial / 2


def _code(command: str) -> str:
    return f"`{snippet(command.replace('`', ''), COMMAND_LENGTH)}`"
