import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories import limits
from memories.extraction import entities
from memories.extraction.entities import Found, extract_entities, shown_entities
from memories.models import Entity, Memory

UUID = "123e4567-e89b-42d3-a456-426614174000"


@pytest.mark.parametrize(
    ("text", "kind", "values"),
    [
        ("See ./src/a.py:12, (lib/b.ts) and @docs/c.md.", "path", "src/a.py lib/b.ts docs/c.md"),
        (r".\src\Main.cs and 修改了src/é.py文件", "path", "src/Main.cs src/é.py"),
        ("app/(shop)/[id]/page.tsx", "path", "app/(shop)/[id]/page.tsx"),
        (".env.example, .github/CODEOWNERS", "path", ".env.example .github/CODEOWNERS"),
        (
            "(https://a.test/x.py?y=1). http://b.test.",
            "url",
            "https://a.test/x.py?y=1 http://b.test",
        ),
        ("fixed in 9fceb02", "git_ref", "9fceb02"),
        ("OPS-12, #7, UTF-8, SHA-256, &#39;", "ticket", "OPS-12 #7"),
        (
            "ENOENT ERR_X SQLITE_BUSY DATA_LOSS ERROR",
            "error_code",
            "ENOENT ERR_X SQLITE_BUSY DATA_LOSS",
        ),
        ("$HOME ${DB_URL} PORT=80 BARE A=1 MAX==2", "env_var", "HOME DB_URL PORT"),
        (f"{UUID.upper()} {UUID}", "uuid", UUID),
        ("cve-2024-3094 CVE-2024-3094", "cve_id", "CVE-2024-3094"),
        ("10.0.0.0/8, 10.1.1.1. 1.2.3.4.5 256.1.1.1", "ip_address", "10.0.0.0/8 10.1.1.1"),
        ("NAS.local, db.eu.internal:5432", "hostname", "nas.local db.eu.internal"),
        ("Nginx.service, getty@1.timer.", "systemd_unit", "nginx.service getty@1.timer"),
        ("mac:AA-BB-CC-DD-EE-0F", "mac_address", "aa:bb:cc:dd:ee:0f"),
    ],
)
def test_each_kind_is_found_and_nothing_else(text, kind, values):
    assert extract_entities(text) == [Found(kind, value) for value in values.split()]


@pytest.mark.parametrize(
    "text",
    [
        r"a.py /etc/a.conf ~/a/b.py C:\a\b.py and/or Node.js/Vue.js .environment",
        "1234567 defaced aa:bb:cc:dd:ee:ff:00:11",
        "threading.local() self.socket user.service.ts /lib/systemd/a.service",
        "a/" + "b" * 300 + ".py",
        " " * limits.ENTITY_SCAN + "OPS-1",
    ],
    ids=range(5),
)
def test_look_alikes_are_not_entities(text):
    assert extract_entities(text) == []


def test_a_crowded_kind_leaves_room_for_the_others():
    found = extract_entities(" ".join(f"a/{n}.py" for n in range(400)) + " OPS-1 ENOENT")
    shown = shown_entities(found)

    assert (len(found), len(shown)) == (limits.ENTITIES, 10)
    assert shown == sorted(shown)
    assert {entity.kind for entity in shown} == {"path", "ticket", "error_code"}


@pytest.mark.full
@pytest.mark.parametrize("unit", ["a", "a.", "a/", "a-", "A_", "1.", "/[a", "http://", "aa:", "$A"])
def test_hostile_text_hides_nothing_after_it(unit):
    assert Found("ticket", "OPS-1") in extract_entities(unit * (199_000 // len(unit)) + " OPS-1")


@given(st.text(), st.text())
def test_a_path_is_found_in_any_text(before, after):
    found = extract_entities(f"{before} src/a.py {after}")
    assert Found("path", "src/a.py") in found
    assert len(set(found)) == len(found)


def test_the_backlog_is_scanned_in_batches_and_replaces_old_rows(
    project, other_project, monkeypatch
):
    monkeypatch.setattr(entities, "BACKLOG_BATCH", 2)
    first, *_ = Memory.objects.bulk_create(
        Memory(project=project, type="project", title=f"OPS-{n}", content="x", revision=0)
        for n in range(5)
    )
    Entity.objects.create(memory=first, project=project, kind="path", value="stale/a.py")

    assert entities.scan_backlog(0) == 2
    assert (entities.entity_backlog([project]), entities.entity_backlog([other_project])) == (3, 0)
    assert entities.scan_backlog(60) == 3
    assert sorted(Entity.objects.values_list("value", flat=True)) == [f"OPS-{n}" for n in range(5)]
