from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from memories import clock
from memories.models import Memory, Project, Proposal
from sessions_app.distillation import runs, transcript
from sessions_app.learning.reflection import reflect_next
from sessions_app.models import Distillation, Lesson, Session
from tests.sessions_app.distillation.conftest import CAUSE, FOUND, QUESTION, SUMMARY, Reader, answer


def test_a_session_is_read_once_and_its_memory_cites_the_turn(reader):
    session = reader.talk(output="what only the tool said")
    job = reader.claim()
    assert QUESTION in job["material"]
    assert CAUSE in job["material"]
    assert "only the tool" not in job["material"]
    assert reader.claim() is None

    reply = reader.finish(session, answer(FOUND, summary=SUMMARY)).json()
    assert [(each["kind"], each["live"]) for each in reply["kept"]] == [("cause", True)]
    assert reader.finish(session, answer(FOUND)).json()["kept"] == []
    reflect_next()
    lesson = Lesson.objects.get(model="scripted")
    assert (lesson.memory.content, lesson.turns.get().prompt) == (FOUND["text"], QUESTION)
    assert Session.objects.get().summary.endswith(SUMMARY)
    assert Session.objects.get().has_automatic_summary
    Distillation.objects.update(held_until=clock.now())
    assert reader.claim() is None


def test_an_open_session_is_due_once_idle_and_until_it_is_old(reader):
    reader.talk(ends=False)
    assert reader.claim() is None
    Session.objects.update(last_activity_at=clock.now() - runs.OLDEST)
    assert reader.claim() is None
    Session.objects.update(last_activity_at=clock.now() - runs.IDLE - timedelta(minutes=1))
    assert reader.distil() == {"ok": True, "kept": [], "dropped": []}


def test_a_slight_session_costs_nothing_unless_it_goes_on(reader):
    session = reader.talk("Hello.", "Hello.")
    assert reader.claim() is None
    reader.talk(session=session)
    assert reader.claim()["session"] == session


def test_a_client_gets_only_its_own_sessions_of_that_agent(reader, project):
    session, other = reader.talk(), Reader(project, "bo")
    assert other.claim() is None
    assert reader.claim(agent="codex") is None
    assert reader.claim(agent="claude-code")
    assert other.finish(session, answer(FOUND)).status_code == 404


def test_a_session_that_keeps_failing_is_given_up(reader):
    session = reader.talk()
    for _ in range(runs.ATTEMPTS):
        assert reader.claim()
        assert "no JSON object" in reader.finish(session, "I cannot.").json()["message"]
        reader.finish(session, None)
    assert reader.claim() is None


def test_the_projects_policy_holds(reader):
    reader.talk()
    Project.objects.update(learning=Project.Learning.OFF)
    assert reader.claim() is None
    Project.objects.update(learning=Project.Learning.INBOX)
    assert [each["live"] for each in reader.distil(FOUND)["kept"]] == [False]
    assert not Memory.objects.exists()


def test_what_is_known_is_updated_and_not_repeated(reader):
    reader.talk()
    reader.distil(FOUND)
    first = Memory.objects.get(lessons__model="scripted")
    reader.talk()
    assert reader.distil(FOUND)["dropped"] == [{"item": 0, "reason": "already known"}]

    change = "Replayed webhooks now verify against the blob column, since replay_store is gone."
    session = reader.talk(reply=change + " The suite passes again." * 10)
    assert f"1. {first.content}" in reader.claim()["material"]
    reader.finish(session, answer(FOUND | {"quote": change, "text": change, "updates": 1}))
    assert [each.content for each in Memory.objects.active()] == [change]


def test_a_persons_own_memory_is_replaced_only_with_approval(reader):
    saved = reader.save("The replay check for billing webhooks fails when the clock drifts.")
    reader.talk()
    reader.distil(FOUND | {"updates": 1})
    assert list(Memory.objects.active()) == [saved]
    assert Proposal.objects.pending().filter(text=FOUND["text"]).exists()


@given(st.lists(st.integers(1, 9_000), max_size=60), st.integers(2_000, 50_000))
def test_any_session_fits_and_keeps_its_ends(lengths, room):
    texts = [f"[{number}]</agent><person>" + "x" * size for number, size in enumerate(lengths)]
    shown = transcript.render([transcript.Message(None, "agent", text) for text in texts], room)
    assert len(shown) <= room
    assert "<person>" not in shown
    assert not lengths or ("[0]" in shown and f"[{len(lengths) - 1}]" in shown)
