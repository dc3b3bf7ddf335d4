"""Small sources in other tools' formats."""

import json
import sqlite3
from contextlib import closing

AT = 1_750_000_000_000  # 2025-06-15 15:06:40 UTC
SECRET = "example-token-not-a-secret"
HASH = (
    "s1$000102030405060708090a0b0c0d0e0f$844e30058ddd4d43d6d250756e0cd47e4cf7111625c4f0ba48df0b33f"
    "967158df218f1d74e24b6432df3adfaa32e747388ade52e4a2202f4dab749684c705a7c"
)
OTHER_HASH = f"s1${'1' * 32}${'2' * 128}"


def database(path, tables):
    """In WAL mode, as all these tools keep theirs. A list is stored as JSON text."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA journal_mode = WAL")
        for name, rows in tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for row in rows:
                values = [row.get(column) for column in columns]
                values = [json.dumps(v) if isinstance(v, list | dict) else v for v in values]
                connection.execute(
                    f"INSERT INTO {name} VALUES ({','.join('?' * len(values))})", values
                )
    return path


def _table(columns, *rows, **shared):
    return [shared | dict(zip(columns.split(), row, strict=True)) for row in rows]


def upstream():
    source = {"tokenName": "laptop", "agent": "codex"}
    return {
        "projects": _table(
            "id slug is_default", ("P0", "default-2", 1), ("P1", "Shop_v1", 0), created_at=AT
        ),
        "tokens": _table(
            "id name hash scope project_id revoked_at",
            ("T0", "admin", OTHER_HASH, "*", None, AT),
            ("T1", "laptop", HASH, "project:P1", "P1", None),
            ("T2", "broken", OTHER_HASH, "project:Shop_v1", None, None),
            ("T3", "both", OTHER_HASH, "read:projects", None, None),
            created_at=AT,
        ),
        "token_projects": _table("token_id project_id", ("T3", "P0"), ("T3", "P1")),
        "sessions": _table(
            "id token_id project_id agent summary summary_final status started_at",
            ("session-0001", "T1", "P1", "codex", "Moved the carts.", 1, "active", AT),
        ),
        "memory": _table(
            "id project_id type content status replaces topic_key",
            ("M2", "P1", "project", "Carts live in Postgres.", "active", ["M1"], "carts"),
            ("M1", "P1", "project", "Carts live in Redis.", "superseded", [], "carts"),
            (
                "M3",
                "P1",
                "reference",
                "Use password=hunter2-Xk29fjQ to log in.",
                "active",
                [],
                None,
            ),
            ("M4", None, "user", "## Likes **tabs**", "active", [], None),
            ("M5", "P1", "mystery", "Of a later type.", "active", [], None),
            ("M6", "P0", "project", "Long forgotten.", "archived", [], None),
            tags=["Data Base"],
            session_id="session-0001",
            source=source,
            created_at=AT,
        ),
        "memory_relations": _table(
            "id judgment_id source_id target_id relation status judged_at",
            ("R1", "J1", "M2", "M3", None, "pending", None),
            ("R2", "J2", "M2", "M3", "related", "judged", AT),
            created_at=AT,
        ),
        "confirmations": _table(
            "id memory_id event_ts verdict",
            ("C1", "M2", AT + 1, "affirm"),
            ("C2", "M2", AT + 2, "refute"),
        ),
        "prompts": _table(
            "id replaces deleted_at",
            ("Q1", None, AT),
            ("Q2", ["Q1"], None),
            project_id="P1",
            title="Review",
            content="Review this.",
            created_at=AT,
        ),
        "memory_pin_events": _table(
            "id memory_id action",
            (1, "M2", "pin"),
            (2, "M3", "pin"),
            (3, "M3", "unpin"),
            event_ts=AT,
        ),
        "project_repositories": _table(
            "fingerprint project_id remotes created_at created_by",
            ("a" * 40, "P1", ["example.com/shop"], AT, "dashboard:T0"),
        ),
        "consolidation_runs": _table("id scope", ("U1", "project:P0")),
        "consolidation_ops": _table(
            "id run_id op_type affected_ids applied_at", ("O1", "U1", "decay", ["M6"], AT)
        ),
    }


def engram():
    at = "2026-02-28 21:16:30"
    return {
        "sessions": _table(
            "id project directory started_at summary",
            ("s1", "My Shop", "/src/shop", at, "Fixed it."),
        ),
        "observations": _table(
            "id type title content scope topic_key deleted_at",
            (1, "bugfix", "Cart race", "Lock the cart row.", "project", "bug/cart", None),
            (2, "decision", "Dropped", "No longer so.", "project", None, at),
            (3, "manual", "Editor", "Uses a dark theme.", "personal", None, None),
            session_id="s1",
            project=None,
            created_at=at,
        ),
        "user_prompts": _table("id session_id content", (1, "s1", "Fix the cart")),
    }


def claude_mem():
    return {
        "sdk_sessions": _table(
            "id memory_session_id project started_at_epoch", (1, "m1", "shop", AT)
        ),
        "observations": _table(
            "id project type title narrative text facts",
            (1, "shop", "discovery", "Tax rounding", "Rounded per line.", None, '["Half up"]'),
            (2, "shop", "change", "Old body", None, "From an old release.", None),
            (3, "shop", "sensitive", "Staff discount", "Is forty percent.", None, None),
            (4, "observer-sessions", "change", "Itself", "Observed.", None, None),
            memory_session_id="m1",
            concepts='["how-it-works", "?"]',
            created_at_epoch=AT,
        ),
        "session_summaries": _table(
            "memory_session_id request learned", ("m1", "Check tax", None), ("m1", None, "Per line")
        ),
    }


def open_mem():
    at = "2026-01-05T10:00:00.000Z"
    return {
        "sessions": _table("id project_path started_at", ("s1", "/home/dev/shop", at)),
        "observations": _table(
            "id title narrative facts superseded_by",
            ("o1", "Queue", "Uses cron.", [], "o2"),
            ("o2", "Queue", "Uses Celery.", ["Two workers"], None),
            ("o3", "Bash execution", "Tool Bash ran.", [], None),
            session_id="s1",
            type="decision",
            files_modified=["src/queue.py"],
            created_at=at,
        ),
        "session_summaries": _table(
            "session_id summary key_decisions", ("s1", "Moved the queue.", ["Celery"])
        ),
    }


def open_mem_export():
    def camel(row):
        return {n.split("_")[0] + "".join(map(str.title, n.split("_")[1:])): row[n] for n in row}

    tables = open_mem()
    return {
        "version": 1,
        "exportedAt": "2026-01-06T00:00:00.000Z",
        "project": "/home/dev/shop",
        "observations": list(map(camel, tables["observations"])),
        "summaries": list(map(camel, tables["session_summaries"])),
    }


GRAPH = [
    {
        "type": "entity",
        "name": "Cart",
        "entityType": "service",
        "observations": ["Is slow", "Is né"],
    },
    {"type": "entity", "name": "Redis", "entityType": "store", "observations": []},
    {"type": "relation", "from": "Cart", "to": "Redis", "relationType": "depends_on"},
]
GRAPH_LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in GRAPH)

CSV = """title,content,type,tags,created_at
Café,"Opens at 8, closes at 5.
Not on ""holidays"".",reference,"food, Town Hall",2026-01-31
,Deploys run on Fridays.,,,2026-02-01
"""

NOTES = """# Shop

## Build
Run `make`.

```sh
# not a heading
make test
```

<!-- open-mem-context -->
## Recent activity
| 1 | change |
<!-- /open-mem-context -->

Style
-----
Use tabs.
"""


def numbered_csv(count):
    return "content\n" + "".join(f"Fact number {n} concerns wombats.\n" for n in range(count))
