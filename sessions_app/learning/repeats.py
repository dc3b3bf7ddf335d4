"""Proposes as a rule what the person has had to say in several sessions."""

import re
from collections.abc import Callable, Iterator

from django.db.models.functions import Length

from memories.search import embedding
from memories.search.encoder import Vector
from sessions_app.extraction import prose, reversals, rules
from sessions_app.extraction.episodes import Finding
from sessions_app.learning import lessons
from sessions_app.models import Event, Lesson, Turn

SESSIONS = 3
_PROMPTS_READ = 400
_LONGEST_PROMPT = 1_500
_LONGEST_INSTRUCTION = 120  # A longer sentence describes a task.
_COMPARED = 40
_LEAST_SHARE = 0.7  # Of their terms.
_LEAST_LIKENESS = 0.55  # Of their meaning.

# "Commit and push" is said daily too, but asks for a thing to be done, and not for a way to do it.
_SAYS_HOW = re.compile(
    r"(?:^|, |\b(?:and|but|please) )(?:don'?t|do not|never|always|avoid|stop \w+ing|use|only"
    r"|make sure|ensure|remember to|keep|no need|prefer)\b"
    r"|\b(?:you (?:should|must|need to|have to)|we (?:should|must) not)\b"
    r"|\binstead of\b|\brather than\b|, not \w"
    r"|^(?!(?:I|we|it|the|this|that|after)\b)\w+ .*\b(?:before|first(?=[,.]|$))",
    re.IGNORECASE,
)


def propose_repeats(turn: Turn) -> None:
    said = list(_instructions(turn.prompt))
    if not said or not turn.session.attended:
        return
    earlier = list(_said_elsewhere(turn))
    if len({session for _, session, _ in earlier}) < SESSIONS - 1:
        return
    are_alike = _comparison()
    for text in said:
        nearest = sorted(earlier, key=lambda each: -_share(text, each[0]))[:_COMPARED]
        again = {session: turn_id for old, session, turn_id in nearest if are_alike(text, old)}
        cited = Turn.objects.filter(id__in=again.values())
        is_known = Lesson.objects.filter(kind__in=Lesson.RULE_KINDS, turns__in=cited)
        if len(again) >= SESSIONS - 1 and not is_known.exists():
            rule = prose.as_sentence(text)
            lessons.keep(
                [*cited, turn], Finding(kind=Lesson.Kind.RULE, content=rule, verified=False)
            )


def _instructions(prompt: str) -> Iterator[str]:
    if len(prompt) <= _LONGEST_PROMPT:
        for text, *_ in rules.statements_of(prompt):
            is_general = len(text) <= _LONGEST_INSTRUCTION and "this branch" not in text.lower()
            if is_general and _SAYS_HOW.search(text):
                yield text


def _said_elsewhere(turn: Turn) -> Iterator[tuple[str, str, str]]:
    """The person's instructions in their other sessions, each with its session and turn."""
    prompts = Event.objects.alias(length=Length("text")).filter(
        person=turn.person_id,
        project=turn.project,
        kind=Event.Kind.PROMPT,
        subagent="",
        length__lte=_LONGEST_PROMPT,
        session__attended=True,
        session__deleted_at=None,
    )
    others = prompts.exclude(session=turn.session_id).order_by("-at")[:_PROMPTS_READ]
    for prompt, session_id, turn_id in others.values_list("text", "session", "turn"):
        yield from ((text, session_id, turn_id) for text in _instructions(prompt))


def _comparison() -> Callable[[str, str], bool]:
    """Without the embedding model, only a wording with much the same terms is found."""
    encoder, vectors = embedding.ready_encoder(), dict[str, Vector]()

    def are_alike(one: str, other: str) -> bool:
        if reversals.reverses(one, other):
            return False
        if _share(one, other) >= _LEAST_SHARE:
            return True
        if encoder is None:
            return False
        vectors.update({text: encoder.embed(text) for text in (one, other) if text not in vectors})
        return bool(encoder.likeness(vectors[one] @ vectors[other]) >= _LEAST_LIKENESS)

    return are_alike


def _share(one: str, other: str) -> float:
    one, other = map(prose.without_emphasis, (one, other))
    return min(prose.share_within(one, other), prose.share_within(other, one))
