"""How the server is doing, as far as an actor may know."""

from django.core.cache import cache
from django.db import connection
from typing_extensions import TypedDict

from memories.access import Actor
from memories.clock import iso
from memories.extraction.entities import entity_backlog
from memories.lib.sql import fetch_value
from memories.models import Memory, Relation, SweepRun
from memories.search import embedding
from memories.search.indexing import embedding_backlog
from memories.sweeps import sweep_warnings
from rembric.storage.sizes import database_size
from sessions_app.models import Session

LARGE_BACKLOG = 100
# The check reads the whole file, so an agent that polls must not repeat it.
INTEGRITY_KEPT_SECONDS = 600


class Database(TypedDict):
    journalMode: str
    integrity: str
    sizeBytes: int | None


class Embeddings(TypedDict):
    model: str
    state: str
    backlog: int


class Entities(TypedDict):
    backlog: int


class Consolidation(TypedDict):
    lastRunAt: str | None
    lastRunOps: dict[str, int | str]


class Sessions(TypedDict):
    active: int


class Review(TypedDict):
    needsReview: int
    pendingJudgments: int


class Report(TypedDict):
    db: Database
    embeddings: Embeddings
    entities: Entities
    consolidation: Consolidation
    sessions: Sessions
    review: Review
    warnings: list[str]


def health_report(actor: Actor) -> Report:
    projects = actor.projects()
    model = embedding.status()
    run = actor.visible(SweepRun.objects.exclude(finished_at=None)).order_by("created_at").last()
    report: Report = {
        "db": _database(with_size=actor.reaches_all_projects),
        "embeddings": {
            "model": model.name,
            "state": model.state,
            "backlog": embedding_backlog(projects),
        },
        "entities": {"backlog": entity_backlog(projects)},
        "consolidation": {
            "lastRunAt": iso(run.finished_at) if run else None,
            "lastRunOps": run.counts if run else {},
        },
        "sessions": {"active": actor.visible(Session.objects.active()).count()},
        "review": {
            "needsReview": actor.visible(Memory.objects.needing_review()).count(),
            "pendingJudgments": actor.visible(Relation.objects.pending()).count(),
        },
        "warnings": [],
    }
    report["warnings"] = _warnings(report, model) + sweep_warnings()
    return report


def _warnings(report: Report, model: embedding.ModelStatus) -> list[str]:
    warnings = []
    if report["db"]["integrity"] != "ok":
        warnings.append("The database is damaged. Stop the server and run `rembric restore`.")
    if model.state != "ready":
        cause = {"off": "is off", "loading": "is still loading", "failed": "failed to load"}
        detail = f" ({model.detail})" if model.detail else ""
        warnings.append(
            f"Search uses keywords alone: the embedding model {cause[model.state]}{detail}."
        )
    if (waiting := report["embeddings"]["backlog"]) > LARGE_BACKLOG:
        warnings.append(f"{waiting:,} memories wait for a vector; keywords find them meanwhile.")
    if (waiting := report["entities"]["backlog"]) > LARGE_BACKLOG:
        warnings.append(f"{waiting:,} memories have not been scanned for entities yet.")
    return warnings


def _database(*, with_size: bool) -> Database:
    size = database_size().size if with_size else None
    if connection.vendor != "sqlite":
        return {"journalMode": "wal", "integrity": "ok", "sizeBytes": size}
    integrity = cache.get_or_set(
        "database-integrity", lambda: fetch_value("PRAGMA quick_check(1)"), INTEGRITY_KEPT_SECONDS
    )
    mode = fetch_value("PRAGMA journal_mode")
    return {"journalMode": mode, "integrity": str(integrity), "sizeBytes": size}
