import pytest

from memories.governance import erasure
from memories.models import Memory
from tests.api import SESSION

pytestmark = pytest.mark.usefixtures("session")

REPORT = "## Key Learnings:\n- Retries need jitter\n2. The cache is per host\n## Next\n- No"


def send(plugin, report, **more):
    return plugin.ok(f"{SESSION}/learnings", {"report": report, **more})


def test_each_item_becomes_a_reference_of_the_session(plugin, session):
    reply = send(plugin, REPORT, agentType="Code Reviewer")

    assert (reply["saved"], reply["skipped"], "reason" in reply) == (2, 0, False)
    first, second = (Memory.objects.get(id=key) for key in reply["ids"])
    assert (first.title, second.content) == ("Retries need jitter", "The cache is per host")
    assert first.tags == ["subagent-learning", "code-reviewer"]
    assert (first.type, first.session, first.agent) == ("reference", session, "subagent")
    assert first.actor_name == "plugin"


def test_a_resent_report_brings_nothing_back(plugin):
    send(plugin, REPORT)
    Memory.objects.update(status="archived")
    reply = send(plugin, REPORT)
    assert (reply["saved"], reply["skipped"], reply["ids"]) == (0, 2, [])
    assert reply["reason"]


@pytest.mark.parametrize("report", ["Nothing.", "## Key Learnings\n", REPORT + "x" * 50_000])
def test_a_report_without_learnings_in_its_tail_is_no_error(plugin, report):
    reply = send(plugin, report)
    assert (reply["saved"], reply["candidatesDetected"]) == (0, 0)
    assert "Key Learnings" in reply["reason"]


@pytest.mark.parametrize("agent_type", ["!!!", "語" * 120, "a " * 60, "subagent learning"])
def test_no_agent_type_loses_a_report(plugin, agent_type):
    assert send(plugin, REPORT, agentType=agent_type)["saved"] == 2


def test_a_private_span_stays_private_when_the_cut_falls_inside_it(plugin):
    assert send(plugin, f"<private>{'x ' * 30_000}\n{REPORT}</private>")["saved"] == 0


def test_items_past_the_limit_are_counted_as_skipped(plugin, settings):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    reply = send(plugin, "## Key Learnings\n" + "".join(f"- Item {n}\n" for n in range(103)))
    assert (reply["saved"], reply["skipped"]) == (100, 3)


def test_an_erased_learning_is_not_learned_again(plugin, operator):
    first = send(plugin, REPORT)["ids"][0]
    erasure.erase(operator, [Memory.objects.get(id=first)])
    assert send(plugin, REPORT)["saved"] == 0
