"""A small team's install, with something on every page. Screenshots are taken of it too."""

import random
from datetime import timedelta

from memories import clock, lifecycle, projects, prompts
from memories.errors import Held
from memories.extraction.entities import ENTITIES_VERSION
from memories.governance.consolidation import consolidate
from memories.judgments import relations
from memories.judgments.confirmations import confirm_memories
from memories.judgments.relations import Verdict
from memories.models import JournalEntry, Memory, Project, Relation
from memories.repositories.resolution import resolve_repository
from memories.saving import Draft, save_memory
from oauth import tokens
from sessions_app.lifecycle import start_session
from sessions_app.models import Session
from tests.activity import work_daily

FACTS = [
    ("project", "Orders are stored in UTC", "Convert at the edge, in `shop/orders/views.py`."),
    ("reference", "The payment sandbox", "It is at https://pay.example.com/sandbox (SHOP-212)."),
    ("feedback", "Never mock the database", "Mocked tests hid a broken migration in SHOP-187."),
    ("user", "Prefers small commits", "One change a commit, with the tests that cover it."),
    ("project", "Carts expire after 14 days", "`shop/carts/tasks.py` deletes them each night."),
    ("procedural", "Fix SQLITE_BUSY in tests", "Close the worker's connection before the fork."),
    ("project", "Search uses Postgres trigrams", "A search server was more than we needed."),
    ("project", "Prices are integers in cents", "Floats lost a cent on refunds in SHOP-140."),
]
RUNBOOK = """Releases go out from `main`, after the checks pass.

## Steps
1. Tag the commit, and wait for the image.
2. Run the migrations **before** the new code starts:

```sh
make migrate ENV=production
make deploy TAG=$RELEASE_TAG
```

If `shop/health.py` fails, roll back with `make deploy TAG=previous`."""
SUMMARY = """## Goal
Stop duplicate charges when a payment webhook is sent twice.

## Done
- Added an idempotency key in `shop/payments/webhooks.py`.
- Covered the retry with a test against the sandbox."""


def populate(person, prefix=""):
    """Fills two new projects, and returns the first."""
    curator = person.as_actor()
    shop = projects.create_project(curator, f"{prefix}storefront", "Storefront")
    billing = projects.create_project(curator, f"{prefix}billing", "Billing service")
    minted = tokens.create_token(curator, person, f"{prefix}laptop", projects=[shop, billing])
    agent = minted.token.as_actor()
    session = start_session(agent, shop, agent="claude-code").session
    Session.objects.filter(id=session.id).update(
        title="Fix duplicate charges", summary=SUMMARY, summary_final=True
    )

    def save(type, title, content, project=shop, days=0, **rest):
        draft = Draft(type=type, title=title, content=content, **rest)
        within = session.id if project == shop and not days else None
        memory = save_memory(agent, project, draft, session_id=within, agent="claude-code").memory
        memory.created_at = memory.last_seen_at = clock.now() - timedelta(days=days)
        memory.schedule_review()
        memory.save()
        return memory

    save("project", "The old checkout is behind a flag", "Set `OLD_CHECKOUT=1`.", days=400)
    work = work_daily(shop, 190)
    consolidate(curator, shop)
    JournalEntry.objects.filter(id__in=[entry.id for entry in work]).delete()
    facts = [save(*fact, days=3 * n + 1) for n, fact in enumerate(FACTS)]
    save("procedural", "Rotate the webhook secret", "Run `make rotate`, then restart.", days=75)
    lifecycle.archive_memories(curator, shop, [save("project", "A typo", "Ignore.", days=9).id])
    confirm_memories(agent, shop, [facts[2].id])
    confirm_memories(agent, shop, [facts[4].id], "refute", "The task now keeps carts for 30 days.")

    retry = "Failed webhooks are retried {}, in `shop/payments/webhooks.py`. After that, {}."
    old = save("project", "Webhooks retry 3 times", retry.format("3 times", "they drop"), days=20)
    new = save("project", "Webhooks retry 5 times", retry.format("5 times", "we are paged"))
    reason = "They give different retry counts for the same handler."
    relations.compare(agent, shop, new.id, old.id, Verdict("conflicts_with", reason, 0.9))
    first = save("project", "CI runs on Python 3.12", "The matrix has Python 3.12.", days=30)
    second = save("project", "CI runs on Python 3.13", "The matrix has Python 3.13.", days=2)
    Relation.objects.get_or_create(project=shop, source=second, target=first)
    release = {"topic_key": "runbook/release", "tags": ["deploy", "release"]}
    save("procedural", "How to release", "Run `make deploy` from `main`.", days=40, **release)
    save("procedural", "How to release the storefront", RUNBOOK, **release)

    review = "Review this migration for locks on large tables, and say how to roll it back."
    prompts.save_prompt(agent, shop, title="Review a migration", content=review, tags=["review"])
    resolve_repository(agent, "ab12" * 10, ["git@example.com:shop/mobile-app.git"])
    save("project", "Invoice numbers have no gaps", "The tax office requires it.", billing, 5)
    Project.objects.filter(id=billing.id).update(requires_approval=True)
    billing.refresh_from_db()
    try:
        save("project", "Refunds over 500 need a second approval", "See BILL-77.", billing)
    except Held:
        return shop
    raise AssertionError("The save was not held.")


def add_history(project, days=60):
    """Sessions and their memories, spread over the past, for the charts."""
    chance, session = random.Random(1), project.sessions.first()
    for day in range(1, days):
        moment = clock.now() - timedelta(days=day)
        for _ in range(chance.randint(0, 1) if moment.weekday() > 4 else chance.randint(2, 7)):
            past = Session.objects.create(
                project=project,
                principal=session.principal,
                agent=chance.choice(["claude-code", "codex", "opencode"]),
                title=chance.choice(FACTS)[1],
                status="ended",
                started_at=moment,
                ended_at=moment + timedelta(minutes=chance.randint(5, 90)),
            )
            Memory.objects.bulk_create(
                Memory(
                    project=project,
                    session=past,
                    type="project",
                    title=past.title,
                    status="superseded",
                    created_at=moment,
                    revision=0,
                    entities_version=ENTITIES_VERSION,
                )
                for _ in range(chance.randint(1, 4))
            )
