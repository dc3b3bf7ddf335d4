"""A prompt never waits long for the index, and what it needs is made ready before it comes."""

import threading

import pytest

from memories.search import embedding, index
from memories.search.records import Memories
from sessions_app.history.corpus import corpora_of
from sessions_app.recall import builder
from tests.hooks import event
from tests.server import PATIENCE, wait_until

FACT = "Invoice totals lose a cent unless rounding happens once."
PROMPT = "Why do invoice totals lose a cent in rounding?"


@pytest.fixture
def slow_load(ana, monkeypatch):
    """Memories load only once what this gives is set."""
    ana.save(FACT)
    ana.save("Never push to main.", "feedback")
    index.unload()
    finish, read = threading.Event(), Memories.read
    monkeypatch.setattr(Memories, "read", lambda *given: finish.wait(PATIENCE) and read(*given))
    monkeypatch.setattr(builder, "LOADING_SECONDS", 0.01)
    yield finish
    finish.set()
    wait_until(lambda: index.usage().rows)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": PROMPT},
        {"text": "commit and push"},
        {"text": PROMPT, "moment": "subagent"},
        {"text": "", "moment": "file", "files": ["billing/invoice.py"]},
        {"text": "", "moment": "command", "command": "git push origin main"},
    ],
)
def test_a_recall_goes_without_an_index_that_is_loading_and_says_so(ana, slow_load, fields):
    reply = ana.recall(**fields)

    assert FACT not in reply["block"]
    assert "the index is still loading" in reply["notice"]


def test_the_rules_come_meanwhile_and_the_match_once_it_has_loaded(ana, slow_load):
    assert "Never push to main." in ana.block(PROMPT, briefing=True)

    slow_load.set()
    wait_until(lambda: index.usage().rows)

    reply = ana.recall(PROMPT)
    assert FACT in reply["block"]
    assert "loading" not in reply["notice"]


@pytest.mark.parametrize(
    ("kind", "data"), [("session_start", {}), ("reply", {"text": "It is green."})]
)
@pytest.mark.parametrize("backfill", [False, True])
def test_a_start_or_a_reply_loads_the_index_unless_it_is_old(ana, kind, data, backfill):
    ana.save(FACT)
    index.unload()

    ana.send(event(kind, session=ana.session, envelope={"backfill": backfill}, **data))

    assert index.usage().projects == 0 if backfill else wait_until(lambda: index.usage().rows)


@pytest.mark.model
def test_the_model_reads_an_exchange_when_it_ends_and_not_at_the_next_prompt(ana, monkeypatch):
    asked, answered = "Paint the checkout header green", "The checkout header is green now."
    encoder, read = embedding.ready_encoder(), []
    embed = encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda text: read.append(text) or embed(text))
    ana.say(asked, answered)
    wait_until(lambda: f"{asked}\n{answered}" in read)
    read.clear()
    ana.save(FACT)

    block = ana.block(PROMPT, session=ana.session, previousPrompt=asked, previousReply=answered)

    assert FACT in block
    assert not [text for text in read if asked in text]


def test_the_deadline_holds_when_a_load_under_way_covers_only_part(ana, monkeypatch):
    memories, history = Memories(ana.project.id), corpora_of(ana.actor, ana.project)[0]
    index.unload()
    finished = {type(each): threading.Event() for each in (memories, history)}
    for kind, finish in finished.items():
        monkeypatch.setattr(kind, "read", lambda *_, finish=finish: finish.wait(PATIENCE) and [])
    with index.loading_within(0):
        index.current_snapshots([memories], None)
    threading.Timer(0.05, finished[Memories].set).start()

    with index.loading_within(0.3) as deadline:
        index.current_snapshots([memories, history], None)
    finished[type(history)].set()

    assert deadline.was_missed
    assert index.current_snapshots([memories, history], None)
