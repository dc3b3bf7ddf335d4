import pytest

from memories.saving import Draft, save_memories
from memories.search import index
from memories.search.query import Query, search_memories


class Store:
    """One project, and short ways to fill and search it."""

    def __init__(self, actor, project):
        self.actor, self.project = actor, project

    def add(self, content, *, session_id=None, **fields):
        [saved] = self.save([content], session_id=session_id, **fields)
        return saved.memory

    def save(self, contents, *, session_id=None, **fields):
        drafts = [
            Draft(**{"type": "project", "title": text[:100], "content": text} | fields)
            for text in contents
        ]
        return save_memories(self.actor, self.project, drafts, session_id=session_id)

    def page(self, text=None, **options):
        return search_memories(self.actor, [self.project], Query(text, **options))

    def find(self, text=None, **options):
        return [hit.memory.content for hit in self.page(text, **options).hits]


@pytest.fixture
def store(operator, project):
    index.unload()
    return Store(operator, project)


@pytest.fixture
def other_store(operator, other_project):
    return Store(operator, other_project)


@pytest.fixture
def facts():
    return [
        "The web app uses pnpm; running npm install rewrites the lock file.",
        "The payment worker retries a failed charge three times.",
        "Staging runs PostgreSQL 15 on port 5433.",
        "Always run the migrations before deploying the API.",
        "Indent with four spaces, and use tabs only in Makefiles.",
        "Access tokens expire after 60 minutes.",
        "Product images are stored in an S3 bucket behind CloudFront.",
        "The public API allows 100 requests a minute for each key.",
        "Store all prices as integer cents.",
        "Pull requests are squash-merged.",
        "Product search runs on Meilisearch.",
        "Feature flags are read once at start-up.",
        "Transactional email goes through Postmark.",
        "The catalogue is cached in Redis for ten minutes.",
        "Never release on a Friday afternoon.",
        "Verify Stripe webhooks against the raw request body.",
        "Services log JSON through structlog.",
        "Secrets live in Vault.",
        "Style components with Tailwind classes.",
        "Celery tasks are killed after 300 seconds.",
    ]
