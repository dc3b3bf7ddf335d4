"""What the hook would give a prompt, and what keeps everything else out."""

from typing import NamedTuple

from memories.access import Actor
from memories.models import Memory, Project, Proposal
from memories.search.analysis import count_terms, telling_terms
from memories.search.query import Hit, Query, search_memories
from sessions_app.history.search import Found
from sessions_app.recall import builder, gate
from sessions_app.recall.leads import is_pasted
from sessions_app.recall.request import RecallRequest, Told
from sessions_app.recall.selection import Candidate, Selection, Verdict

_FEW = 3
_PROPOSALS_READ = 500
_HELD_WORDS = 0.5  # The share of the prompt's words in a waiting text that is about it.
_REASONS = {
    Verdict.OFF_TOPIC: "Off the topic: its relevance is {relevance:.2f}, and it needs {topic:.2f}.",
    Verdict.BELOW_BAR: "Unlikely to help: its chance is {chance:.2f}, and it needs {bar:.2f}.",
    Verdict.SHELVED: "Shelved, because it kept going unused. Confirming it brings it back.",
    Verdict.ELSEWHERE: "It holds only in another project or on another branch.",
    Verdict.SEEN: "This conversation has had it already.",
    Verdict.CAP: "Over the cap: enough others match better.",
    Verdict.CHOSEN: "Over the budget: it did not fit into {budget:,} tokens.",
}


class Outcome(NamedTuple):
    """`reason` is empty for what is in the block. It has a memory's hit, a lead or a proposal."""

    reason: str
    chance: float | None = None
    hit: Hit | None = None
    lead: Found | None = None
    proposal: Proposal | None = None


class Explanation(NamedTuple):
    block: str
    silence: str  # Why the prompt was not searched for, if it was not.
    given: list[Outcome]
    kept_out: list[Outcome]


def explain(actor: Actor, project: Project, request: RecallRequest) -> Explanation:
    recalled = builder.recall(actor, project, request.model_copy(update={"explain": True}))
    if (selection := recalled.selection) is None:
        return Explanation("", "", [], [])
    shown = {entry["id"] for entry in recalled.receipt["entries"]}
    shown |= {mark.removeprefix(Told.LEAD.mark("")) for mark in recalled.marks}
    history = selection.history[:_FEW]
    leads = {each.entry.id: each for each in selection.load([each.id for each in history])}
    outcomes = [
        Outcome(
            "" if each.id in shown else _reason(each, leads.get(each.id), request),
            each.chance,
            each.hit,
            leads.get(each.id),
        )
        for each in (*selection.memories, *history)
        if each.hit or each.id in leads
    ]
    if selection.subject.is_searched:
        outcomes += _out_of_reach(selection)
    given = [each for each in outcomes if not each.reason]
    kept_out = [each for each in outcomes if each.reason]
    return Explanation(recalled.block, _silence(selection), given, kept_out)


def _reason(candidate: Candidate, lead: Found | None, request: RecallRequest) -> str:
    if lead and candidate.verdict == Verdict.CHOSEN and is_pasted(lead, request.text):
        return "The prompt holds these words already."
    return _REASONS[candidate.verdict].format(
        relevance=(candidate.hit and candidate.hit.relevance) or 0,
        topic=candidate.topic_bar,
        chance=candidate.chance,
        bar=gate.BAR,
        budget=request.budget,
    )


def _silence(selection: Selection) -> str:
    subject = selection.subject
    if subject.is_by_program:
        return "A program wrote this prompt, so it gets no matches."
    if subject.is_chore:
        return "This is a routine chore, so it gets only rules and how-tos about that very chore."
    return "" if subject.is_searched else "This prompt names no subject."


def _out_of_reach(selection: Selection) -> list[Outcome]:
    """What the hook does not even search."""
    asking, text = selection.asking, selection.subject.text
    actor, own = asking.actor, asking.projects
    others = list(actor.projects().live().exclude(id__in=[each.id for each in own]))
    outcomes = [
        Outcome(reason.format(hit.memory.project), hit=hit)
        for projects, status, reason in (
            (own, Memory.Status.ARCHIVED, "Archived."),
            (own, Memory.Status.SUPERSEDED, "Replaced by a later memory."),
            (others, Memory.Status.ACTIVE, "In another project: {}."),
        )
        if projects
        for hit in search_memories(
            actor, projects, Query(text, status=status, limit=_FEW, strict=True)
        ).hits
    ]
    words = set(telling_terms(text))
    waiting = Proposal.objects.pending().filter(project__in=own).order_by("-created_at")
    held = [
        Outcome("Held in the inbox, until a curator approves it.", proposal=each)
        for each in waiting[:_PROPOSALS_READ]
        if len(words & count_terms(f"{each.title} {each.text}")[0].keys())
        >= _HELD_WORDS * len(words)
    ]
    return outcomes + held[:_FEW]
