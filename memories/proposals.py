"""Writes that wait for a curator.

An operation that adds text which others could be shown, or retires a memory, checks its input and
then calls `hold_if_required` before it changes anything. Its app registers, with `approves`, how
to carry that kind of proposal out.
"""

import copy
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memories import journal, limits
from memories.access import Actor, ActorKind, Role
from memories.errors import Conflict, Held
from memories.lib.json_bodies import compact_json
from memories.lib.text import clean, comparable
from memories.models import Change, JournalEntry, Memory, Project, Proposal
from memories.signals import proposal_approved, proposal_approving
from memories.transactions import writing_to, writing_to_all
from rembric_client.text import one_line, snippet

Write = Callable[[], object]
Approver = Callable[[Actor, Proposal], Write]
Remover = Callable[[Project, list[str]], object]


@dataclass(frozen=True, kw_only=True)
class Proposed:
    """One write, already cleaned. The fields are those of `Proposal`."""

    kind: str
    title: str = ""
    text: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    memories: Sequence[Memory] = ()
    session_id: str | None = None
    slot: str = ""


class Edit(NamedTuple):
    """A curator's wording. What is None stays as it was proposed."""

    title: str | None = None
    text: str | None = None
    tags: Sequence[str] | None = None


class Kind(NamedTuple):
    label: str
    approver: Approver


KINDS: dict[str, Kind] = {}
_removers: dict[str, Remover] = {}


def approves(kind: str, label: str) -> Callable[[Approver], Approver]:
    """Registers how a kind of proposal is carried out, in the name of whoever proposed it.

    The function does any slow work, and returns the write to make inside the transaction.
    """

    def register(approver: Approver) -> Approver:
        KINDS[kind] = Kind(label, approver)
        return approver

    return register


def takes_back(kind: str) -> Callable[[Remover], Remover]:
    """Registers how to delete rows of this journal kind that an undone approval had made.

    An undo only retires them, and agents can read retired rows. Any that is live again must stay.
    """

    def register(remover: Remover) -> Remover:
        _removers[kind] = remover
        return remover

    return register


def label_of(proposal: Proposal) -> str:
    return KINDS[proposal.kind].label


def hold_if_required(actor: Actor, project: Project, *writes: Proposed) -> None:
    """Where the policy asks for approval, stores the writes as proposals and raises `Held`."""
    if not (writes and actor.needs_approval(project)):
        return
    with writing_to(project):
        before = _queued_by(actor, project)
        filed = propose(actor, project, writes)
        if _queued_by(actor, project) > max(before, limits.PENDING_PROPOSALS):
            raise Conflict(
                f"{actor.name} may have {limits.PENDING_PROPOSALS} writes waiting for approval, "
                "so this one was not kept. Ask the user to have a curator decide on them.",
                code="proposal_limit_reached",
            )
    raise Held([proposal.id for proposal in filed])


def propose(
    actor: Actor,
    project: Project,
    writes: Sequence[Proposed],
    origin: str = Proposal.Origin.POLICY,
) -> list[Proposal]:
    """Files proposals whatever the policy. One that is waiting already is not filed twice."""
    actor.require_write(project)
    with writing_to(project):
        filed = [_file(actor, project, write, origin) for write in writes]
        changes = [
            journal.change("proposal", proposal.id, {}, {"status": proposal.status})
            for proposal, is_new in filed
            if is_new
        ]
        if changes:
            journal.record(actor, "proposal_file", project, changes, undoable=False)
    return [proposal for proposal, _ in filed]


def approve(
    actor: Actor, proposal: Proposal, reason: str | None = None, *, edit: Edit | None = None
) -> JournalEntry:
    """Makes the write. One journal entry holds all of it, and its undo reopens the proposal.

    With an `edit`, that is what is written. The proposal, which no agent reads, keeps its own text.
    """
    project = proposal.project
    actor.require_curator(project)
    approved = _edited(proposal, edit) if edit else proposal
    write = KINDS[proposal.kind].approver(_proposer(proposal), approved)
    locked = _projects_of(proposal)
    action = (
        "proposal_approve" if _asked(approved) == _asked(proposal) else "proposal_approve_edited"
    )
    with writing_to_all(locked), journal.as_one(actor, action, project, reason) as entry:
        if not _projects_of(proposal) <= locked:
            raise Conflict("Somebody has just proposed the same. Approve it again.")
        _decide(proposal, Proposal.Status.APPROVED, entry)
        write()
        touched = entry.changes.filter(kind="memory").values("subject_id")
        proposal.memories.add(*Memory.objects.filter(id__in=touched))
        approved.status, approved.decision = proposal.status, entry
        proposal_approved.send(Proposal, proposal=approved, entry=entry)
    return entry


def reject(actor: Actor, proposal: Proposal, reason: str | None = None) -> JournalEntry:
    project = proposal.project
    actor.require_curator(project)
    with writing_to(project), journal.as_one(actor, "proposal_reject", project, reason) as entry:
        _decide(proposal, Proposal.Status.REJECTED, entry)
    return entry


def fingerprint(*proposals: Proposal) -> str:
    """An agent may rewrite a waiting proposal. What is approved must be what was read."""
    asked = [_asked(each) for each in sorted(proposals, key=lambda each: each.id)]
    return hashlib.sha256(compact_json(asked).encode()).hexdigest()


def was_rejected(project: Project, text: str) -> bool:
    """Whether a curator turned this text down here, whatever its case or spacing."""
    rejected = project.proposals.filter(status=Proposal.Status.REJECTED)
    return rejected.filter(digest=digest_of(text)).exists()


def digest_of(text: str) -> str:
    return hashlib.blake2b(comparable(text).encode(), digest_size=16).hexdigest()


def _edited(proposal: Proposal, edit: Edit) -> Proposal:
    edited = copy.copy(proposal)
    if edit.text is not None:
        edited.text = clean("text", edit.text, limits.MEMORY_CONTENT)
    if edit.tags is not None and list(edit.tags) != (proposal.details.get("tags") or []):
        edited.details = proposal.details | {"tags": list(edit.tags)}
    if edit.title is not None and edit.title != proposal.title:
        edited.title = clean("title", edit.title, limits.TITLE)
    elif proposal.title and edited.text != proposal.text:
        # A title that only repeats the text would carry the old words along.
        start = one_line(proposal.title).rstrip("….")
        if one_line(proposal.text).startswith(start) and not edited.text.startswith(start):
            edited.title = snippet(one_line(edited.text), limits.TITLE)
    return edited


def _take_back(project: Project, approvals: Iterable[str]) -> None:
    made = Change.objects.filter(entry__in=approvals, before={})
    for kind, remove in _removers.items():
        if ids := list(made.filter(kind=kind).values_list("subject_id", flat=True)):
            remove(project, ids)


def _projects_of(proposal: Proposal) -> set[Project]:
    answers: list[tuple[Any, Any]] = proposal_approving.send(Proposal, proposal=proposal)
    return {proposal.project, *(project for _, projects in answers for project in projects)}


def _queued_by(actor: Actor, project: Project) -> int:
    """A host's transcripts do not count: they fill slots, and must not keep a session open."""
    waiting = project.proposals.filter(status=Proposal.Status.PENDING, slot="")
    return waiting.filter(principal=actor.principal_id, origin=Proposal.Origin.POLICY).count()


def _file(actor: Actor, project: Project, write: Proposed, origin: str) -> tuple[Proposal, bool]:
    asked = {"title": write.title, "text": write.text, "details": write.details}
    digest = digest_of(write.text or write.title)
    alike = project.proposals.filter(kind=write.kind)
    waiting = alike.filter(status=Proposal.Status.PENDING)
    # A host fills a slot again after every turn, so there a rejection must last.
    known = alike.exclude(status=Proposal.Status.APPROVED) if write.slot else waiting
    for duplicate in known.filter(digest=digest, session=write.session_id):
        if _asked(duplicate) == asked:
            return duplicate, False
    if write.slot and (earlier := waiting.filter(slot=write.slot).first()):
        Proposal.objects.filter(id=earlier.id).update(digest=digest, **asked)
        earlier.refresh_from_db()
        return earlier, False
    proposal = Proposal.objects.create(
        project=project,
        kind=write.kind,
        digest=digest,
        slot=write.slot,
        origin=origin,
        actor_name=actor.name,
        actor_kind=actor.kind,
        person_id=actor.person_id,
        principal_id=actor.principal_id,
        session_id=write.session_id,
        **asked,
    )
    proposal.memories.add(*write.memories)
    return proposal, True


def _asked(proposal: Proposal) -> dict[str, Any]:
    return {"title": proposal.title, "text": proposal.text, "details": proposal.details}


def _proposer(proposal: Proposal) -> Actor:
    return Actor(
        name=proposal.actor_name,
        kind=ActorKind(proposal.actor_kind),
        role=Role.CURATOR,
        person_id=proposal.person_id,
        principal_id=proposal.principal_id,
        project_ids=frozenset([proposal.project_id]),
        approved=True,
    )


def _decide(proposal: Proposal, status: str, entry: JournalEntry) -> None:
    stored = Proposal.objects.filter(id=proposal.id).first()
    if stored is None or not stored.is_pending:
        state = stored.status if stored else "erased"
        raise Conflict(f"Proposal {proposal.id} has been {state} already.")
    if _asked(stored) != _asked(proposal):
        raise Conflict(f"Proposal {proposal.id} has changed. Read it again.")
    # Release 1.0 kept what an undone approval had made.
    undone = journal.history(proposal.id).filter(action="proposal_approve", undone_by__isnull=False)
    _take_back(proposal.project, undone.values_list("id", flat=True))
    change = journal.change("proposal", proposal.id, {"status": stored.status}, {"status": status})
    journal.extend(entry, [change])
    proposal.status, proposal.decision = status, entry
    proposal.save(update_fields=["status", "decision"])


@journal.reverts("proposal")
def _reopen(change: Change, undoing: journal.Undoing) -> None:
    # This change is undone last. While any of its write stands, so does the approval.
    if undoing.skipped:
        raise journal.CannotRevert(f"Proposal {change.subject_id} stays approved.")
    decided = Proposal.objects.filter(id=change.subject_id, decision=change.entry_id)
    if not decided.update(status=Proposal.Status.PENDING, decision=None):
        raise journal.CannotRevert(f"Proposal {change.subject_id} no longer exists.")
    if project := change.entry.project:
        _take_back(project, [change.entry_id])
