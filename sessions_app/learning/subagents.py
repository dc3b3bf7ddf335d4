"""Keeps what a subagent lists under "Key Learnings" in its report."""

from dataclasses import dataclass, field

from memories import limits
from memories.access import Actor
from memories.extraction.learnings import derive_title, extract_learnings
from memories.extraction.tags import ascii_words
from memories.governance.erasure import erased_among
from memories.models import Memory
from memories.saving import Draft, Saved, save_memories
from rembric_client.redaction import redact
from sessions_app.models import Session

TAG = "subagent-learning"


@dataclass(frozen=True)
class Captured:
    saved: list[Saved] = field(default_factory=list)
    skipped: int = 0
    reason: str | None = None


def capture_learnings(
    actor: Actor, session: Session, report: str, agent_type: str = ""
) -> Captured:
    items = extract_learnings(redact(report)[-limits.PASSIVE_TEXT :])
    if not items:
        return Captured(reason="The report has no list under a `## Key Learnings` heading.")

    kind = "-".join(ascii_words(redact(agent_type)))[: limits.TAG].rstrip("-")
    tags = [TAG, kind] if kind else [TAG]
    distinct = list(dict.fromkeys(items))[: limits.PASSIVE_ITEMS]
    erased = erased_among(distinct)
    drafts = [
        Draft(type=Memory.Type.REFERENCE, title=derive_title(item), content=item, tags=tags)
        for item in distinct
        if item not in erased
    ]
    # Whatever has become of them: a resent report must not bring back what was archived.
    captured = set(session.memories.values_list("digest", flat=True))
    drafts = [draft for draft in drafts if draft.cleaned().digest not in captured]
    results = save_memories(actor, session.project, drafts, session_id=session.id, agent="subagent")
    saved = [result for result in results if not result.duplicate]
    reason = None if saved else "Every learning has been captured before."
    return Captured(saved, len(items) - len(saved), reason)
