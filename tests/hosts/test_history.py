"""What one real host only talked through, the other can find."""

import pytest

from tests.hosts.drivers import ClaudeCode, Codex
from tests.hosts.model import Say
from tests.server import wait_until

pytestmark = pytest.mark.full

DECISION = "We keep the outbox in Postgres and not in Kafka, since nobody here runs a broker."
QUERY = "why is the outbox not in Kafka"


@pytest.mark.parametrize(("first", "second"), [(ClaudeCode, Codex), (Codex, ClaudeCode)])
def test_a_decision_that_was_only_talked_through_is_found_from_the_other_host(
    first, second, start, machine, account, slug
):
    talker, asker = start(first), start(second)
    talker.ask("Should the outbox go to Kafka? Just think it over.", [Say(DECISION)])
    machine.settle()
    wait_until(lambda: DECISION in str(account.call(slug, "memory.search_history", query=QUERY)))

    search = asker.memory_tool("memory.search_history", query=QUERY)
    steps = asker.ask("Carry on.", [*search, Say("It stays in Postgres.")])

    # The briefing may quote the last session too, so only what the tool's result adds counts.
    assert steps[-1].count(DECISION) > steps[-2].count(DECISION)
    assert account.call(slug, "memory.search")["memories"] == []


def test_what_claude_code_keeps_for_itself_reaches_codex(start, machine):
    claude, codex = start(ClaudeCode), start(Codex)
    claude.ask("Hello.", [Say("Hello.")])
    [folder] = (machine.home / ".claude/projects").iterdir()
    machine.run("sync")
    (folder / "memory").mkdir(exist_ok=True)
    note = "---\nname: terse\nmetadata:\n  type: feedback\n---\nAnswer in limericks.\n"
    (folder / "memory/terse.md").write_text(note)
    claude.ask("Thanks.", [Say("Welcome.")])

    assert "limericks" in codex.ask("Tidy up.", [Say("Done.")])[0]
    assert "limericks" not in claude.ask("Tidy up.", [Say("Done.")])[0]
