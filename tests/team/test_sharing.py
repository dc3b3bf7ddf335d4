import random

import pytest

from memories import journal, projects
from memories.errors import Forbidden
from memories.models import JournalEntry
from memories.search import index
from sessions_app.history import backlog, receivers, sharing
from sessions_app.models import HistoryEntry, Session, Sharing
from tests.sessions_app.learning.conftest import reflect
from tests.team.conftest import TRIED, VERDICT


def test_from_now_on_leaves_earlier_words_private(ana, ben):
    ana.say("Why is the cart slow?")
    ana.share("from_now")
    ana.say(TRIED, VERDICT, days_ago=-0.001)

    assert ben.asked() == [TRIED]
    assert len(ana.asked()) == 2


def test_a_teammate_reads_an_exchange_but_not_its_conversation(ana, ben):
    ana.say(TRIED, VERDICT)
    ana.share("all")
    [found] = ben.search("numpy")

    page = ben.browse(f"history/{found['id']}").text
    assert (found["by"], VERDICT in page, "Delete this" in page) == ("ana", True, False)
    assert ben.browse(f"conversations/{ana.session}").status_code == 404
    assert "no such exchange" in ben.browser.post(f"do/history/{found['id']}/delete")
    assert "no such session" in ben.browser.post(f"do/sharing/{ana.session}", do="keep_out")
    ana.browser.post(f"do/history/{found['id']}/delete")
    assert ben.search("numpy") == []


def test_a_session_that_is_kept_out_has_no_automatic_summary_for_others(ana, ben):
    for session in ("ana-session-1", "ana-session-2"):
        ana.say(TRIED, VERDICT, session=session)
    ana.end("ana-session-1")
    reflect()
    assert "numpy" in str(ben.search())

    for session in ("ana-session-1", "ana-session-2"):
        assert ana.terminal("sharing", change="keep_out", session=session).json()["ok"]
    ana.end("ana-session-2")
    reflect()

    assert "numpy" not in f"{ben.search()} {ben.agent.call('memory.context')} {ben.exported()}"
    assert len(ana.search(kind="checkpoint")) == 2


def test_approval_suspends_sharing_and_its_undo_resumes_it(ana, ben, project, operator):
    ana.say(TRIED, VERDICT)
    ana.share("all")
    projects.set_approval_policy(operator, project, True)
    ana.say("Why is the cart slow?")

    assert ben.search() == []
    assert "cannot be shared" in ben.share("all")
    journal.undo(operator, JournalEntry.objects.get(action="project_policy"))
    assert len(ben.search()) == 2


def test_an_agent_can_share_nothing_more(ana, project):
    ana.say(TRIED)
    with pytest.raises(Forbidden):
        sharing.share_history(ana.actor, project, wholly=True)
    with pytest.raises(Forbidden):
        sharing.set_kept_out(ana.actor, Session.objects.get(), False)
    assert ana.terminal("sharing", change="all").json()["code"] == "password_required"
    assert not Sharing.objects.exists()


@pytest.mark.slow
def test_whatever_is_chosen_in_whatever_order_the_index_follows(ana, ben, project, operator):
    chance, me = random.Random(7), ana.person.as_actor()
    said, kept_out, is_shared = {}, set(), False
    for step in range(24):
        session = f"ana-session-{chance.randrange(3)}"
        choice = chance.choice(["say", "say", "share", "keep", "remake"])
        if choice == "say":
            said[prompt := f"Explain parcel number {step} to me."] = session
            ana.say(prompt, session=session)
        elif choice == "share" and (is_shared := not is_shared):
            sharing.share_history(me, project, wholly=True)
        elif choice == "share":
            sharing.stop_sharing(me, project)
        elif choice == "keep" and session in said.values():
            kept_out ^= {session}
            sharing.set_kept_out(me, Session.objects.get(id=session), session in kept_out)
        elif choice == "remake":
            receivers.discard(HistoryEntry.objects.all())
            backlog.work_off(30)

        shared = {text for text, where in said.items() if is_shared and where not in kept_out}
        assert set(ben.asked(limit=50)) == shared
        assert sorted(ana.asked(limit=50)) == sorted(said)


def test_private_history_moves_no_score_of_anybody_else(ana, ben):
    def scores():
        reply = ben.recall("numpy for the invoice rounding", session="ben-session-2", explain=True)
        ben.seen.clear()
        return [(each["id"], each["chance"]) for each in reply["candidates"]]

    ben.say("Is numpy quick enough for the invoice totals?", "It is.")
    alone = scores()
    ana.say(TRIED, VERDICT)
    assert alone
    assert scores() == alone
    ana.share("all")
    assert len(scores()) == 2
    ana.share("stop")
    assert scores() == alone
    index.unload()
    assert scores() == alone
