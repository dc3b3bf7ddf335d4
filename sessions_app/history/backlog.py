"""What history does in the background: entries that are missing, and vectors."""

import time
from collections import defaultdict

from django.db.models import Q

from memories.models import Project
from memories.search import embedding
from memories.search.analysis import ANALYSER_VERSION
from memories.search.encoder import Encoder
from memories.search.indexing import embedded, of_other_models
from memories.sweeps import in_batches
from memories.transactions import writing_to
from sessions_app.history import documents
from sessions_app.history.entries import NO_MODEL
from sessions_app.history.exchanges import index_turns
from sessions_app.history.receivers import discard
from sessions_app.models import HistoryEntry, Passage, Session, Turn
from sessions_app.prompts.subjects import without_links

_BATCH = 32


def work_off(seconds: float) -> int:
    """Keywords come first, since they take a hundredth of the time."""
    deadline = time.monotonic() + seconds
    done = 0
    for step in (_discard_outdated, _index_turns, _index_documents, _embed):
        done += in_batches(step, deadline - time.monotonic())
        if done and time.monotonic() >= deadline:
            break
    return done


def _discard_outdated() -> int:
    outdated = Passage.objects.filter(analyser__lt=ANALYSER_VERSION).values("entry")[:_BATCH]
    entries = list(HistoryEntry.objects.filter(id__in=outdated).select_related("project"))
    for entry in entries:
        with writing_to(entry.project):
            discard(HistoryEntry.objects.filter(id=entry.id))
    return len(entries)


def _index_turns() -> int:
    waiting = Turn.objects.filter(is_indexed=False).order_by("started_at")
    newest = waiting.select_related("project").last()
    if newest is None:
        return 0
    with writing_to(newest.project):
        if session := Session.objects.filter(id=newest.session_id).first():
            session.project = newest.project
            index_turns(session, waiting.filter(session=session)[:_BATCH])
    return 1


def _index_documents() -> int:
    for rows, index in documents.missing():
        if project := Project.objects.filter(id__in=rows.values("project")[:1]).first():
            with writing_to(project):
                batch = list(rows.filter(project=project).select_related("project")[:_BATCH])
                for row in batch:
                    index(row)
            return len(batch)
    return 0


def _embed() -> int:
    encoder = embedding.ready_encoder()
    if encoder is None:
        return 0
    newest_first = Passage.objects.select_related("entry__project").order_by("-model", "-id")
    batches = (list(newest_first.filter(some)[:_BATCH]) for some in _lacking(encoder))
    by_project = defaultdict(list)
    for passage in next(filter(None, batches), []):
        passage.vector = None
        embedded(passage, without_links(passage.text), encoder)
        passage.model = encoder.fingerprint  # Even if it failed, or it would block the rest.
        by_project[passage.entry.project].append(passage)
    for project, passages in by_project.items():
        with writing_to(project) as revision:
            Passage.objects.bulk_update(passages, ["vector", "model"])
            entries = HistoryEntry.objects.filter(id__in={each.entry_id for each in passages})
            entries.update(revision=revision)
    return sum(map(len, by_project.values()))


def _lacking(encoder: Encoder) -> list[Q]:
    return [Q(model=""), *(some & Q(model__gt=NO_MODEL) for some in of_other_models(encoder))]
