"""Verdicts on pairs of memories, and what follows from them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from memories import clock, journal, limits
from memories.access import Actor, ActorKind
from memories.errors import Conflict, InvalidInput, NotFound
from memories.lib.json_bodies import compact_json
from memories.lib.text import clean_json, clean_optional
from memories.lifecycle import bring_back, reactivate, require_active, retire, set_topic_key
from memories.models import Change, JournalEntry, Memory, Project, Proposal, Relation
from memories.proposals import Proposed, Write, approves, hold_if_required
from memories.queries import get_memories
from memories.transactions import writing_to

VERDICT_FIELDS = ("status", "verb", "reason", "confidence", "evidence", "actor_name", "actor_kind")


@dataclass(frozen=True)
class Verdict:
    verb: str
    reason: str | None = None
    confidence: float | None = None
    evidence: Any = None

    def cleaned(self) -> "Verdict":
        if self.verb not in Relation.Verb.values:
            raise InvalidInput(f"verdict: choose one of {', '.join(Relation.Verb.values)}.")
        if len(compact_json(self.evidence)) > limits.EVIDENCE:
            raise InvalidInput(f"evidence: is longer than {limits.EVIDENCE:,} characters.")
        reason = clean_optional("reason", self.reason, limits.REASON)
        evidence = clean_json("evidence", self.evidence, limits.EVIDENCE)
        return Verdict(self.verb, reason, self.confidence, evidence)


class Judged(NamedTuple):
    relation: Relation
    entry: JournalEntry


def judge(actor: Actor, project: Project, judgment_id: str, verdict: Verdict) -> Judged:
    """Gives a pending pair its verdict. A curator may also overrule an earlier one."""
    actor.require_write(project)
    verdict = verdict.cleaned()
    with writing_to(project) as revision:
        relation = get_relation(project, judgment_id)
        if relation.status != Relation.Status.PENDING and not actor.curates:
            raise Conflict(f"Judgment {relation.id} is {relation.status}, not pending.")
        return _decide(actor, project, relation, verdict, revision)


def compare(
    actor: Actor, project: Project, source_id: str, target_id: str, verdict: Verdict
) -> Judged:
    """Gives a verdict on any two memories, in place of an earlier one on that ordered pair."""
    actor.require_write(project)
    if source_id == target_id:
        raise InvalidInput("A memory cannot be compared with itself.")
    verdict = verdict.cleaned()
    with writing_to(project) as revision:
        source, target = get_memories(project, [source_id, target_id])
        pair = {"project": project, "source": source, "target": target}
        relation = Relation.objects.filter(**pair).first() or Relation(**pair)
        return _decide(actor, project, relation, verdict, revision)


def keep_target(actor: Actor, relation: Relation, reason: str | None = None) -> Judged:
    """The verdict `supersedes`, the other way round."""
    actor.require_curator(relation.project)
    verdict = Verdict(Relation.Verb.SUPERSEDES, reason)
    return compare(actor, relation.project, relation.target_id, relation.source_id, verdict)


def orphan_judgments(actor: Actor, project: Project, ids: list[str]) -> JournalEntry:
    actor.require_curator(project)
    with writing_to(project):
        changes = [orphan(get_relation(project, judgment_id)) for judgment_id in ids]
        return journal.record(actor, "judgment_orphan", project, changes)


def get_relation(project: Project, judgment_id: str) -> Relation:
    relations = Relation.objects.select_related("source", "target")
    try:
        return relations.get(id=judgment_id, project=project)
    except Relation.DoesNotExist:
        raise NotFound(f"There is no judgment {judgment_id} in this project.") from None


def orphan(relation: Relation) -> Change:
    """Gives up on a pending pair. Call it inside `writing_to`."""
    if relation.status != Relation.Status.PENDING:
        raise Conflict(f"Judgment {relation.id} is {relation.status}, not pending.")
    return _move(relation, {"status": Relation.Status.ORPHANED})


def record_succession(actor: Actor, successor: Memory, predecessor: Memory, kind: str) -> Change:
    """The relation that a save makes when it replaces a memory. Call it inside `writing_to`."""
    relation = Relation(project_id=successor.project_id, source=successor, target=predecessor)
    verdict = Verdict(Relation.Verb.SUPERSEDES, confidence=1.0)
    return _move(relation, _judged(actor, verdict) | {"actor_kind": kind})


def _decide(
    actor: Actor, project: Project, relation: Relation, verdict: Verdict, revision: int
) -> Judged:
    """Two memories are one pair, though each direction has its own row."""
    source, target = relation.source, relation.target
    reverse = Relation.objects.filter(source=target, target=source).first()
    has_last_word = actor.curates or actor.approved
    for each in filter(None, (relation, reverse)):
        if each.actor_kind == ActorKind.PERSON and not has_last_word:
            raise Conflict(
                f"A person gave judgment {each.id} its verdict; only a person may change it."
            )
    applied = _is_applied(relation)
    supersedes = verdict.verb == Relation.Verb.SUPERSEDES
    overruled = reverse if has_last_word else None
    turns_round = overruled is not None and _is_applied(overruled)
    if supersedes and not applied:
        if not turns_round:
            require_active(source)
        require_active(target)
    if supersedes != applied or verdict.reason or verdict.evidence is not None:
        hold_if_required(actor, project, _proposed(relation, verdict))

    changes = []
    if overruled:
        mirrored = Verdict(Relation.Verb.CONFLICTS_WITH, verdict.reason) if supersedes else verdict
        changes.append(_move(overruled, _judged(actor, mirrored)))
    shared_key = source.topic_key is not None and source.topic_key == target.topic_key
    if turns_round:
        changes += bring_back(source, revision)
    changes.append(_move(relation, _judged(actor, verdict)))
    if supersedes and not applied:
        target.refresh_from_db(fields=["pinned_at"])
        changes.append(retire(target, revision, successor=source))
        if turns_round and shared_key:
            changes.append(set_topic_key(source, revision, target, held=True))
    elif applied and not supersedes:
        changes += bring_back(target, revision) if has_last_word else [reactivate(target, revision)]
    return Judged(relation, journal.record(actor, "judgment_verdict", project, changes))


def _proposed(relation: Relation, verdict: Verdict) -> Proposed:
    pair = {"source": relation.source_id, "target": relation.target_id}
    said = {"verb": verdict.verb, "confidence": verdict.confidence, "evidence": verdict.evidence}
    return Proposed(
        kind="judgment_verdict",
        title=f"Verdict: {Relation.Verb(verdict.verb).label.lower()}",
        text=verdict.reason or "",
        details=pair | said,
        memories=[relation.source, relation.target],
    )


@approves("judgment_verdict", "Judge two memories")
def _approve_verdict(actor: Actor, proposal: Proposal) -> Write:
    asked = proposal.details
    verdict = Verdict(asked["verb"], proposal.text, asked["confidence"], asked["evidence"])
    return lambda: compare(actor, proposal.project, asked["source"], asked["target"], verdict)


def _is_applied(relation: Relation) -> bool:
    """Whether the target stands superseded by the source."""
    return relation.source.replaces.filter(id=relation.target_id).exists()


def _judged(actor: Actor, verdict: Verdict) -> dict[str, Any]:
    return {
        **vars(verdict),
        "status": Relation.Status.JUDGED,
        "actor_name": actor.name,
        "actor_kind": actor.kind,
        "judged_at": clock.now(),
    }


def _move(relation: Relation, fields: dict[str, Any]) -> Change:
    adding = relation._state.adding
    before = {} if adding else _state(relation)
    if relation.status == Relation.Status.JUDGED:
        earlier = {name: getattr(relation, name) for name in VERDICT_FIELDS}
        relation.overruled.append(earlier | {"judged_at": clock.iso(relation.judged_at)})
    _write(relation, fields)
    return journal.change("judgment", relation.id, before, _state(relation))


def _write(relation: Relation, fields: dict[str, Any]) -> None:
    blank = dict.fromkeys((*VERDICT_FIELDS, "judged_at")) | {"actor_name": "", "actor_kind": ""}
    for name, value in (blank | fields).items():
        setattr(relation, name, value)
    relation.save()


def _state(relation: Relation) -> dict[str, Any]:
    return {"status": relation.status, "verb": relation.verb, "overruled": len(relation.overruled)}


@journal.reverts("judgment")
def _revert_judgment(change: Change, undoing: journal.Undoing) -> None:
    relation = journal.subject_of(change, Relation, "Judgment")
    if _state(relation) != change.after:
        raise journal.CannotRevert(f"Judgment {relation.id} has had another verdict since.")
    # The target's own change is undone first. If that failed, the verdict must stay true to it.
    supersedes = [state.get("verb") == "supersedes" for state in (change.before, change.after)]
    if supersedes[0] != supersedes[1] and _is_applied(relation) != supersedes[0]:
        raise journal.CannotRevert(f"Judgment {relation.id} stays, as its memory did.")

    if change.before.get("status") == Relation.Status.JUDGED:
        earlier = relation.overruled.pop()
        _write(relation, earlier | {"judged_at": datetime.fromisoformat(earlier["judged_at"])})
    else:
        _write(relation, {"status": change.before.get("status", Relation.Status.ORPHANED)})
