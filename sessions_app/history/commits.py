"""Commit messages, which come in once each, whichever clone or teammate sends them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from memories import clock, limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.governance.erasure import MARK, erased_among
from memories.models import Project
from memories.sweeps import wake
from memories.transactions import writing_to
from sessions_app.capture.shapes import scrub
from sessions_app.history.documents import entry_of_commit, index_commit
from sessions_app.history.entries import SWEEP, Text, passages_of
from sessions_app.models import Commit, HistoryEntry, Passage


@dataclass(frozen=True, kw_only=True)
class SentCommit:
    sha: str
    author: str
    authored_at: datetime
    subject: str
    body: str = ""
    paths: Sequence[str] = ()


class Recorded(NamedTuple):
    stored: int
    duplicates: int
    dropped: int  # Empty or erased, or all of them if the project captures nothing.


def record_commits(actor: Actor, project: Project, commits: Sequence[SentCommit]) -> Recorded:
    actor.require_write(project)
    if len(commits) > limits.COMMITS_PER_BATCH:
        raise InvalidInput(
            f"commits: has {len(commits):,} items; the limit is {limits.COMMITS_PER_BATCH}."
        )
    # Nobody approves a commit's text, so where that is required it stays with its sender.
    owner_id = actor.person_id if actor.needs_approval(project) else None
    rows = [_row(project, owner_id, commit) for commit in commits] if project.capture else []
    erased = erased_among(row.message for row in rows)
    rows = [row for row in rows if row.message and row.message not in erased]
    known = project.commits.filter(Q(owner=None) | Q(owner=owner_id))
    known = known.filter(fingerprint__in=[row.fingerprint for row in rows])

    seen = set(known.values_list("fingerprint", flat=True))
    new = {row.fingerprint: row for row in reversed(rows) if row.fingerprint not in seen}
    entries = {fingerprint: entry_of_commit(row) for fingerprint, row in new.items()}
    passages = {
        fingerprint: passages_of(entries[fingerprint], [Text(Passage.Role.TEXT, row.message)])
        for fingerprint, row in new.items()
    }
    with writing_to(project) as revision:
        for fingerprint in known.values_list("fingerprint", flat=True):  # Sent meanwhile.
            new.pop(fingerprint, None)
        for entry in entries.values():
            entry.revision = revision
        Commit.objects.bulk_create(new.values())
        HistoryEntry.objects.bulk_create(entries[fingerprint] for fingerprint in new)
        Passage.objects.bulk_create(each for fingerprint in new for each in passages[fingerprint])
        _take_amendments(known.filter(fingerprint__in=seen), rows)
        wake(SWEEP)
    return Recorded(len(new), len(rows) - len(new), len(commits) - len(rows))


def _take_amendments(known: QuerySet[Commit], rows: list[Commit]) -> None:
    """A commit that comes again with more to say was amended. One with an erasure stays."""
    sent = {row.fingerprint: row for row in rows}
    for commit in known.select_related("project"):
        row = sent[commit.fingerprint]
        is_erased = MARK in f"{commit.message}{commit.paths}"
        if row.sha != commit.sha and row.body not in commit.body and not is_erased:
            commit.sha, commit.body, commit.paths = row.sha, row.body, row.paths
            commit.save(update_fields=["sha", "body", "paths"])
            HistoryEntry.objects.filter(commit=commit).delete()
            index_commit(commit)


def _row(project: Project, owner_id: int | None, sent: SentCommit) -> Commit:
    commit = Commit(
        project=project,
        owner_id=owner_id,
        sha=scrub(sent.sha)[:64],
        author=scrub(sent.author)[: limits.NAME],
        authored_at=min(sent.authored_at, clock.now()),
        subject=scrub(sent.subject).strip()[: limits.COMMIT_MESSAGE],
        body=scrub(sent.body).strip()[: limits.COMMIT_MESSAGE],
        paths=[scrub(path)[: limits.FILE_PATH] for path in sent.paths[: limits.COMMIT_PATHS]],
    )
    # The body is left out, since a cherry-pick or a sign-off adds to it.
    identity = f"{commit.author}\0{int(sent.authored_at.timestamp())}\0{commit.subject}"
    commit.fingerprint = hashlib.blake2b(identity.encode(), digest_size=16).hexdigest()
    return commit
