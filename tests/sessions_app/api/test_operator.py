from memories.access import Role
from memories.models import Memory
from oauth import people
from tests.activity import work_daily
from tests.agent import Agent
from tests.api import SESSION, Caller, refusal


def test_counters_add_up_for_each_token(plugin, root, project, session):
    plugin.save(project, "Pay", "src/pay.py")
    agent = Agent(plugin.secret, "/mcp/app")
    for _ in range(2):
        plugin.ok(f"{SESSION}/recall-hints", {"prompt": "src/pay.py"})
        agent.find("pay")
    agent.call("memory.stats")
    agent.refusal("memory.save")
    plugin.ok(f"{SESSION}/file-recall", {"path": "src/pay.py"})

    assert root.client.get("/api/app/debug/counters").json() == {
        "ok": True,
        "counters": {plugin.token.id: {"memory.search": 2}},
        "recall": {plugin.token.id: {"requests": 2, "nonEmpty": 1, "linesServed": 1}},
        "fileRecall": {plugin.token.id: {"requests": 1, "nonEmpty": 1, "linesServed": 3}},
    }


def test_consolidation_archives_what_has_decayed(root, project, advance):
    root.save(project, "Old", "Long forgotten.")
    advance(400 * 24 * 60)
    work_daily(project, 200)
    runs = root.ok("/admin/consolidation/run")["result"]["runs"]
    [run] = [run for run in runs if run["scope"] == {"projectId": project.id}]
    assert run["ops"]["archives"] == 1
    assert Memory.objects.get().status == "archived"


def test_both_need_an_administrators_unlimited_token(plugin, administrator, operator):
    curator = people.create_person(operator, "curator", role=Role.CURATOR, projects=None)
    for caller in (plugin, Caller(administrator, "r", read_only=True), Caller(curator, "c")):
        assert refusal(caller.client.get("/api/app/debug/counters")) == (403, "forbidden")
        assert refusal(caller.post("/admin/consolidation/run")) == (403, "forbidden")
