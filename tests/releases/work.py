"""What is said and done in an install before it is frozen."""

LONG_MEMORY = " ".join(
    [
        "The warehouse runbook opens with the zeppelin inventory.",
        *(
            f"Step {n}: count the crates of aisle {n}, and compare them with ledger page {n * 7}."
            for n in range(1, 181)
        ),
        "It closes with the quokka audit, which needs two signatures.",
    ]
)
ERASED = "The staging vault opens with the phrase purple walrus carousel."

# name: (type, title, content, other arguments)
MEMORIES = {
    "refunds": (
        "project",
        "Refunds go through the ledger",
        "Refunds are booked in billing/ledger.py before the gateway is called, so that a timeout "
        "never loses one. See SHOP-412.",
        {"tags": ["billing", "refunds"]},
    ),
    "long": ("reference", "Warehouse runbook", LONG_MEMORY, {"tags": ["runbook"]}),
    "accents": (
        "reference",
        "Größen für das Café",
        "Die Größentabelle für Österreich liegt in sizes/at.csv. 配送は東京の倉庫から行う。",
        {},
    ),
    "superseded": (
        "project",
        "Deploys run on Fridays",
        "Deploys run on Friday afternoons from the release branch.",
        {"topic_key": "deploy/day"},
    ),
    "successor": (
        "project",
        "Deploys run on Tuesdays",
        "Deploys run on Tuesday mornings from main, so that somebody is awake for a rollback.",
        {"topic_key": "deploy/day", "occurredAt": "2026-03-03T09:00:00Z"},
    ),
    "archived": (
        "procedural",
        "Purge the carousel cache",
        "Run `make purge-carousel` nightly.",
        {},
    ),
    "pinned": ("user", "Prices are integers", "Prices are whole cents, never floats.", {}),
    "conflict": ("project", "Carts expire after a day", "An idle cart expires after 24 hours.", {}),
    "rival": ("project", "Carts expire after a week", "An idle cart expires after 7 days.", {}),
    "pending": ("project", "Thumbnails are WebP", "Product thumbnails are stored as WebP.", {}),
    "twin": (
        "project",
        "Thumbnails are not WebP",
        "Product thumbnails are not stored as WebP.",
        {},
    ),
    "refuted": ("feedback", "Mock the tax service", "Mock the tax service in every test.", {}),
    "erased": ("reference", "Staging vault", ERASED, {}),
}

SUMMARY = """\
## Goal
Make replayed webhooks verify.
## Decisions+why
Store the raw bytes, because parsing reorders the keys.
## Unfinished+why
Old rows still lack their bytes."""

NOTIFICATION = """\
<task-notification>
<task-id>b7f3k2</task-id>
<status>completed</status>
<summary>Background command "make e2e" completed (exit code 0)</summary>
</task-notification>"""


def shell(command, output="", exit_code=0):
    call = {"name": "Bash", "category": "shell", "input": {"command": command}, "files": []}
    return "tool", call | {"output": output, "failed": bool(exit_code), "exitCode": exit_code}


def edit(path):
    call = {"name": "Edit", "category": "edit", "input": {"file_path": path}, "files": [path]}
    return "tool", call | {"output": "", "failed": False}


def prompt(text):
    return "prompt", {"text": text}


def reply(text):
    return "reply", {"text": text}


START, END = ("session_start", {"source": "startup"}), ("session_end", {"reason": "exit"})

# id: (person, agent, branch, events)
SESSIONS = {
    "webhooks-0001": (
        "admin",
        "claude-code",
        "fix/replay",
        [
            START,
            prompt("The replay test is failing. Please find out why."),
            shell("pytest tests/test_replay.py", "E   SignatureError: digest mismatch", 1),
            edit("webhooks/replay.py"),
            shell("pytest tests/test_replay.py", "3 passed"),
            reply("A replayed webhook only verifies if its raw bytes were stored. All tests pass."),
            prompt("Should the queue of webhooks be Kafka or a table?"),
            reply(
                "A table. We get forty webhooks a minute, and an outbox table commits with the "
                "order, which Kafka cannot. Shall I add it?"
            ),
            prompt("yes"),
            edit("webhooks/outbox.py"),
            reply("Added the outbox table, with an index on the time of the next attempt."),
            prompt(NOTIFICATION),
            reply("The end-to-end run has passed."),
            ("checkpoint", {"trigger": "compaction"}),
            ("checkpoint", {"trigger": "summary", "text": "The outbox is in; old rows remain."}),
            prompt("/commit mention the outbox"),
            shell("git commit -am 'Queue webhooks in an outbox'", "2 files changed"),
            reply("Committed."),
        ],
    ),
    "packages-0002": (
        "admin",
        "claude-code",
        "main",
        [
            START,
            prompt("From now on use pnpm, not npm."),
            reply("Understood."),
            prompt(f"Note this down: {ERASED}"),
            reply("Noted."),
            prompt("Profile the feed."),
            reply("Gotcha: the feed serializer issues one query per author without prefetching."),
            END,
        ],
    ),
    "invoices-0003": (
        "reviewer",
        "codex",
        "main",
        [
            START,
            prompt("Why do the invoices for Iceland round differently?"),
            shell("make invoices", "ValueError: unknown currency ISK", 2),
            reply("The króna has no minor unit, so totals are rounded to whole krónur."),
            prompt("Never call the tax service from a migration."),
            reply("I will not."),
            END,
            START,
            prompt("Rename the albatross report."),
        ],
    ),
}

# What the client's hooks are given while the server is down.
SPOOLED_SESSION = "offline-0004"
SPOOLED = [
    {"hook_event_name": "SessionStart", "source": "startup"},
    {"hook_event_name": "UserPromptSubmit", "prompt": "Why is the pelican export slow?"},
    {
        "hook_event_name": "PostToolUseFailure",
        "tool_name": "Bash",
        "tool_use_id": "toolu_01",
        "tool_input": {"command": "make export"},
        "error": "Exit code 2\nTimeoutError: the export took too long",
    },
    {"hook_event_name": "Stop", "last_assistant_message": "It sorts without an index."},
    {"hook_event_name": "SessionEnd", "reason": "exit"},
]
SPOOLED_MEMORY = "The narwhal feed is rebuilt every night."
