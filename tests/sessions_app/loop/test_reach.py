"""Recall of memories that hold only for some files, on one branch, or for some hosts."""

import pytest

RULE = "Never call the payment network from a sandbox."
PROMPT = "call the payment network from the sandbox"
EVERY_MOMENT = [
    {"text": PROMPT},
    {"text": "hello", "briefing": True},
    {"moment": "restore"},
    {"moment": "subagent"},
    {"moment": "command", "command": "payment network deploy"},
    {"moment": "file", "files": ["pay/client.py"]},
]


@pytest.mark.parametrize(
    ("reach", "there", "elsewhere"),
    [
        ({"branch": "next"}, {"branch": "next"}, {"branch": "main"}),
        ({"loaded_by": ["codex"]}, {"agent": "pi"}, {"agent": "codex", "machine": "b"}),
        ({"loaded_by": ["claude-code@a"]}, {"machine": "b"}, {"machine": "a"}),
    ],
)
def test_it_is_shown_only_where_it_holds(hooks, reach, there, elsewhere):
    hooks.save(f"{RULE} See pay/client.py.", "feedback", **reach)
    for moment in EVERY_MOMENT:
        assert RULE in hooks.block(**moment, **there, seen=[]), moment
        assert RULE not in hooks.block(**moment, **elsewhere, seen=[]), moment
    assert RULE not in hooks.block(moment="document")


def test_rules_that_a_host_loads_do_not_crowd_out_the_rest(hooks):
    hooks.save(RULE, "feedback")
    for number in range(31):
        hooks.save(f"Rule {number}", "feedback", loaded_by=["claude-code"])
    assert RULE in hooks.block("hello", briefing=True)


def test_a_rule_for_some_files_comes_with_them(hooks):
    hooks.save(RULE, "feedback", paths=["tests/**/*.py"])
    assert RULE not in hooks.block("hello", briefing=True)
    assert RULE not in hooks.block(moment="file", files=["src/cart.py"])
    assert RULE in hooks.block("tidy tests/unit/test_cart.py", seen=[])
    shown = hooks.block(moment="file", files=["tests/test_cart.py"], seen=[])
    assert f"(for tests/**/*.py) {RULE}" in shown
    assert hooks.block(moment="file", files=["tests/test_tax.py"]) == ""
