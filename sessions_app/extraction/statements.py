"""What a reply says was learned."""

import re
from collections.abc import Iterator

from memories.extraction.learnings import extract_learnings
from memories.search.analysis import telling_terms
from rembric_client.text import one_line
from sessions_app.extraction import prose, trust
from sessions_app.extraction.episodes import Finding
from sessions_app.models import Lesson

LEARNING_LENGTH = 400
_MOST = 5

_LABEL = r"(?:key learnings?|gotchas?|note for next time)"
_HEADING = re.compile(rf"[\s#*]{{0,9}}{_LABEL}[\s:*#]{{0,9}}", re.IGNORECASE)
_LABELLED = re.compile(rf"{_LABEL} ?: +(.+)", re.IGNORECASE)
_REPORT_OR_PLATITUDE = re.compile(
    r"^(?:I|I've|we|added|updated|fixed|created|removed|implemented|none|nothing|all tests)\b"
    r"|\b(?:is|are) (?:important|key|essential|crucial|valuable|helpful|a good (?:idea|practice))\b"
    r"|\b(?:best practices?|carefully|double-check|tests? (?:now )?pass(?:es)?\W*$)",
    re.IGNORECASE,
)


def find_learnings(reply: str, sources: trust.Sources) -> Iterator[Finding]:
    items = extract_learnings(reply, _HEADING) or []
    for line in prose.prose_lines(reply):
        told = prose.sentences(line)
        for place, sentence in enumerate(told):
            if labelled := _LABELLED.match(sentence):
                items.append(" ".join([labelled[1], *told[place + 1 : place + 2]]))
    for item in items[:_MOST]:
        text = prose.as_sentence(one_line(item.replace("**", "")))
        if stands_alone(text) and not sources.taint(text):
            yield Finding(kind=Lesson.Kind.LEARNING, content=text, gist=text, verified=False)


def stands_alone(text: str) -> bool:
    if len(text) > LEARNING_LENGTH or "?" in text[-2:] or _REPORT_OR_PLATITUDE.search(text):
        return False
    return len(set(telling_terms(text))) >= 5
