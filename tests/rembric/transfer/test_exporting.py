"""The export formats, and the way back in."""

import csv
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memories import clock, journal, lifecycle, projects
from memories.errors import Forbidden, InvalidInput, NotFound
from memories.governance import erasure
from memories.governance.consolidation import consolidate
from memories.models import Memory, Project, Proposal, SweepRun
from memories.saving import Draft, save_memory
from oauth.models import Person, Token
from oauth.people import private_project
from rembric.transfer import cells, exports, kinds
from sessions_app import models as traces
from sessions_app.history.commits import SentCommit, record_commits
from sessions_app.history.deletion import delete_exchange
from sessions_app.models import Passage
from sessions_app.tasks import history_backlog
from tests.memories.governance.test_erasure import places_holding
from tests.memories.governance.world import populate
from tests.rembric.transfer import samples
from tests.talk import Talker

PARTS = [part for kind in kinds.EXPORTED for part in kind.parts]


def trace(project, session, memory, text):
    """One row in each table that hooks and learning fill."""
    person, now = session.principal.person, clock.now()
    whose = {"project": project, "person": person}
    turn = traces.Turn.objects.create(session=session, key="t", agent="a", started_at=now, **whose)
    event = traces.Event.objects.create(
        principal=session.principal,
        key="e",
        session=session,
        turn=turn,
        kind="prompt",
        at=now,
        agent="a",
        text=text,
        data={"files": ["a.py"]},
        **whose,
    )
    event.injections.create(turn=turn, memory=memory, reason="match", pointer=False, tokens=3)
    traces.Checkpoint.objects.create(session=session, event=event, text=text, **whose)
    traces.Checkpoint.objects.create(session=session, text=text, **whose)
    memory.outcomes.create(turn=turn, result="success", **whose)
    memory.citations.create(project=project, cited="a.py", path="a.py", since=now, hash="ab" * 20)
    traces.Usage.objects.create(memory=memory, used=1)
    lesson = traces.Lesson.objects.create(kind="fix", fingerprint="f" * 64, memory=memory, **whose)
    lesson.turns.add(turn)
    return person


@pytest.fixture
def owner(transfer, project, default_project, operator):
    """The person whose agent filled `project` with a row of every kind."""
    memory, *_ = populate(project, "Plain words")
    person = trace(project, memory.session, memory, "a traced prompt")
    journal.undo(operator, lifecycle.archive_memories(operator, project, [memory.id]))
    consolidate(operator, project)
    SweepRun.objects.get_or_create(project=project)
    commit = SentCommit(sha="a" * 40, author="ana", authored_at=clock.now(), subject="Add a cart")
    record_commits(operator, project, [commit])
    projects.set_approval_policy(operator, default_project, True)
    draft = Draft(type="user", title="Mine", content="a private preference")
    private = save_memory(operator, private_project(person), draft).memory
    Memory.objects.filter(id=private.id).update(only_in=project)
    return person


def test_the_manual_names_every_field():
    manual = (Path(__file__).parents[3] / "docs/transfer.md").read_text()
    for kind in (*kinds.EXPORTED, *PARTS):
        [line] = re.findall(rf"^\| `(?:\w+\.)?{kind.name}` \|.*", manual, re.MULTILINE)
        assert re.findall(r"`(\w+)`", line.split("|")[-2]) == list(kind.fields)


def test_everything_survives_the_round_trip(transfer, owner):
    text, before = transfer.export(), transfer.records()
    assert {each["record"] for each in before} == {kind.name for kind in kinds.EXPORTED} | {"end"}
    assert all(any(each.get(part.name) for each in before) for part in PARTS)
    path = transfer.file("all.jsonl", text)
    assert not transfer.take(path).imported

    transfer.empty_the_server()
    empty = transfer.records()
    rehearsed, report = transfer.take(path, dry=True), transfer.take(path)
    assert (report.notes, rehearsed.imported) == ([], report.imported)
    assert transfer.records() == before
    assert not Person.objects.get(username=owner.username).is_active

    transfer.undo(report)
    assert transfer.records() == empty
    assert Person.objects.count() == 1


TEXTS = st.text(st.characters(exclude_characters="\0"), min_size=1, max_size=40)
TEXTS |= st.sampled_from(["=1+1", "'=a;@b\n-c", "```\n# x\n```", "token=aB3dE6gH9kL2", "a\u2028b"])
DRAFTS = st.builds(
    Draft,
    type=st.sampled_from(Memory.Type.values),
    title=TEXTS,
    content=TEXTS,
    tags=st.lists(st.sampled_from(["a", "Two Words", "é"]), max_size=2),
    topic_key=st.sampled_from([None, "one", "two"]),
)


@pytest.mark.slow
@settings(max_examples=15)
@given(saves=st.lists(st.tuples(DRAFTS, st.booleans()), max_size=6))
def test_any_memories_survive_the_round_trip(transfer, operator, saves):
    transfer.empty_the_server()
    project = projects.create_project(operator, "app")
    for draft, archived in saves:
        with suppress(InvalidInput):
            memory = save_memory(operator, project, draft).memory
            if archived:
                lifecycle.archive_memories(operator, project, [memory.id])
    path, before = transfer.file("all.jsonl", transfer.export()), transfer.records()
    transfer.empty_the_server()
    assert transfer.take(path).notes == []
    assert transfer.records() == before


def test_an_export_holds_no_credential_and_a_file_brings_none(transfer, owner):
    text, token = transfer.export(), Token.objects.get()
    assert token.digest not in text
    assert owner.password not in text
    planted = {"record": "token", "id": "T9", "name": "x", "imported_hash": samples.HASH}
    lines = text.splitlines()
    report = transfer.take(transfer.file("a.jsonl", "\n".join([lines[0], json.dumps(planted)])))
    assert [note.outcome for note in report.notes] == ["refused", "refused"]
    assert "cut off" in report.notes[1].reason
    assert Token.objects.count() == 1


def test_traces_and_private_projects_are_for_their_owner(transfer, owner, administrator):
    own, others = transfer.export(person=owner), transfer.export(person=administrator)
    for secret in ("a traced prompt", "a private preference", traces.Turn.objects.get().id):
        assert (secret in own, secret in others) == (True, False)
    assert "Plain words" in others
    assert '"project":"default"' not in own
    with pytest.raises(NotFound):
        transfer.export(f"~{owner.username}", person=administrator)
    with pytest.raises(Forbidden):
        exports.scope_of(owner.as_actor(), everyone=True)
    transfer.export()
    assert journal.visible_entries(transfer.actor).filter(action="export_everyone").count() == 1


def test_conversation_pins_and_a_lessons_quotes_are_for_their_owner(transfer, owner, administrator):
    traces.Pin.objects.update(
        scope="conversation", conversation="c", branch="", author=owner, text="my pin"
    )
    traces.Lesson.objects.update(person=owner, gist="my gist", error="my error", command="my cmd")
    own, others = transfer.export(person=owner), transfer.export(person=administrator)
    for secret in ("my pin", "my gist", "my error", "my cmd"):
        assert (secret in own, secret in transfer.export(), secret in others) == (True, True, False)
    assert '"record":"lesson"' in others


def test_an_export_is_of_one_moment(transfer, project, operator):
    class Busy(io.StringIO):
        def writelines(self, lines):
            for line in lines:
                self.write(line)
                if '"record":"project"' in line:
                    with ThreadPoolExecutor(1) as agent:
                        agent.submit(save).result()

    def save():
        save_memory(operator, project, Draft(type="project", title="Late", content="Late."))
        connection.close()

    exports.export(exports.scope_of(operator, ["app"]), "jsonl", file := Busy())
    assert Memory.objects.exists()
    assert "Late" not in file.getvalue()


def test_an_erased_session_stays_erased(transfer, owner, operator):
    path = transfer.file("all.jsonl", transfer.export())
    erasure.erase(operator, [traces.Session.objects.get()])
    transfer.take(path)
    assert places_holding("a traced prompt") == []


ODD = [None, 7, -1, 1e300, True, "", "x\0", "é" * 300, "\ud800", [], [[]], [{}], {"a": 1}]


@pytest.mark.slow
@settings(max_examples=15)
@given(random=st.randoms(use_true_random=False))
def test_no_edited_field_crashes_an_import(transfer, owner, random):
    if not (path := transfer.folder / "all.jsonl").exists():
        transfer.file(path.name, transfer.export())
    header, *records = map(json.loads, path.read_text().splitlines())
    for record in records:
        if random.random() < 0.3:
            record[random.choice(list(record))] = random.choice(ODD)
    edited = transfer.file("edited.jsonl", "\n".join(map(json.dumps, [header, *records])))
    transfer.empty_the_server()
    report = transfer.take(edited)
    assert report.imported["memory"] == Memory.objects.count()
    assert report.imported["proposal"] == Proposal.objects.count()


@given(st.text("=+-@;'\"\t\r\n a＝", max_size=12))
def test_no_cell_can_start_a_formula_whatever_the_separator(text):
    defused = cells.defuse(text)
    assert cells.restore(defused) == text
    assert not any(re.match('[" ]*[=+@＝-]', cell) for cell in re.split("[;\t\r\n]", defused))


@pytest.mark.parametrize(("format", "name"), [("csv", "a.csv"), ("markdown", "a.md")])
def test_readable_formats_keep_text_as_text(transfer, project, operator, format, name):
    content = "=cmd|' /C calc'!A0\n# Heading\n```\n<script>alert(1)</script>\n- item"
    draft = Draft(type="user", title="@x <b> -->", content=content, tags=["a"], topic_key="+k")
    memory = save_memory(operator, project, draft).memory
    text = transfer.export("app", format=format)
    if format == "csv":
        [row] = csv.DictReader(io.StringIO(text))
        assert (row["title"][:2], row["content"][:2], row["topic_key"]) == ("'@", "'=", "'+k")
    else:
        page = re.sub("<!--.*?-->", "", MarkdownIt().render(text))
        assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "p", "pre", "code"}

    assert not transfer.take(transfer.file(name, text)).imported
    transfer.take(transfer.file(name, text), "copy")
    copy = Project.objects.get(slug="copy").memories.get()
    assert (copy.digest, copy.tags, copy.created_at) == (memory.digest, ["a"], memory.created_at)


@pytest.mark.parametrize("format", ["jsonl", "markdown", "csv"])
def test_where_a_memory_holds_survives_an_export(transfer, operator, project, format):
    reach = {"paths": ["tests/*.{py,ts}", "*.sql"], "branch": "next", "loaded_by": ["cursor", "pi"]}
    save_memory(operator, project, Draft(type="feedback", title="A", content="B", **reach))
    path = transfer.file(f"out.{format}", transfer.export("app", format=format))
    transfer.empty_the_server()
    transfer.take(path)
    assert Memory.objects.values(*reach).get() == reach


def test_history_comes_in_and_goes_out_with_an_import_but_not_once_it_was_deleted(
    transfer, project, other_project
):
    ana, elsewhere = Talker(project, "ana"), Talker(other_project, "ana")
    ana.say("Plan the walrus launch")
    elsewhere.say("Plan the narwhal launch", session="ana-session-2")
    path = transfer.file("all.jsonl", transfer.export())

    delete_exchange(ana.person.as_actor(), project, ana.search("walrus")[0]["id"])
    transfer.take(path)
    history_backlog(10)
    assert ana.search("walrus") == []

    transfer.empty_the_server()
    report = transfer.take(path)
    history_backlog(10)
    assert Passage.objects.filter(text__startswith="Plan the").count() == 2
    transfer.undo(report)
    assert not Passage.objects.exists()
