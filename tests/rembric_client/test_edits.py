"""A user's settings come through `connect` and `disconnect` whole."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_client import hosts
from rembric_client.errors import Trouble
from rembric_client.setup import edits, jsonc, toml

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

COMMENTED = """\
// My settings, with a "quote" and a café
{
\t"url": "http://example.com/*not a comment*/", // why
\t"hooks": {
\t\t/* mine */
\t\t"Stop": [{"hooks": [{"type": "command", "command": "say done"}]},],
\t},
\t"model": "big" // last
}
"""
CONFIG = '''\
# Mine
model = "big"
notes = """
[mcp_servers.rembric]
"""
args = [
  ["nested"],  # ]
]

[mcp_servers.other]
command = 'other'
'''


def carry_out(here, name, created, *, undoing=False):
    for change in edits.plan(hosts.setup(name).edits(), undoing=undoing):
        change.carry_out(here.home / "backups", created)


def saved(here, name, data):
    path = here.home / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        *(("", name) for name in ("utf-8", "utf-16-le", "cp1252")),
        *(("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-be")),
    ],
)
def test_json_with_comments_comes_back_byte_for_byte(here, mark, encoding, newline):
    original = (mark + COMMENTED.replace("\n", newline)).encode(encoding)
    path = saved(here, ".claude/settings.json", original)

    carry_out(here, "claude-code", created := [])

    text = path.read_bytes().decode(encoding)
    assert all(comment in text for comment in ("café", "// why", "/* mine */", "// last"))
    assert text.count("\n") == text.count(newline)
    assert len(jsonc.get(text, ["hooks", "Stop"])) == 2
    assert edits.plan(hosts.setup("claude-code").edits()) == []
    carry_out(here, "claude-code", created, undoing=True)
    assert path.read_bytes() == original


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_toml_comes_back_byte_for_byte(here, newline):
    original = CONFIG.replace("\n", newline).encode()
    path = saved(here, ".codex/config.toml", original)

    carry_out(here, "codex", created := [])

    assert set(tomllib.loads(path.read_text())["mcp_servers"]) == {"other", "rembric"}
    assert edits.plan(hosts.setup("codex").edits()) == []
    carry_out(here, "codex", created, undoing=True)
    assert path.read_bytes() == original
    assert not (here.home / ".codex/hooks.json").exists()


def test_an_earlier_server_entry_keeps_the_users_additions(here):
    entry = b'[mcp_servers."rembric"]\nurl = "http://old"\ntool_timeout_sec = 9\n[tui]\nx = 1'
    path = saved(here, ".codex/config.toml", entry)

    carry_out(here, "codex", [])

    server = tomllib.loads(path.read_text())["mcp_servers"]["rembric"]
    assert ("url" in server, "command" in server, server["tool_timeout_sec"]) == (False, True, 9)


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "hooks is not an object"),
        ("claude-code", ".claude.json", '{"a": [', "line 1"),
        ("codex", ".codex/config.toml", "mcp_servers = { a = {} }", "inline"),
        pytest.param(
            *("codex", ".codex/config.toml", "model = ", "line 1"),
            marks=pytest.mark.skipif(
                sys.version_info < (3, 11), reason="Without tomllib, broken TOML goes unnoticed."
            ),
        ),
    ],
)
def test_a_file_that_cannot_be_changed_safely_stops_everything(here, host, name, content, cause):
    saved(here, name, content.encode())

    with pytest.raises(Trouble, match=cause):
        edits.plan(hosts.setup(host).edits())


def test_a_linked_file_stays_a_link_and_keeps_its_mode(here):
    real = saved(here, "dotfiles/claude.json", b"{}")
    real.chmod(0o664)
    (link := here.home / ".claude.json").symlink_to(real)

    carry_out(here, "claude-code", [])

    assert link.is_symlink()
    assert "rembric" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o664


def test_a_skill_that_the_user_took_over_is_left_alone(here):
    path = here.home / ".claude/skills/rembric-pin/SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text("Mine.")

    carry_out(here, "claude-code", created := [])
    carry_out(here, "claude-code", created, undoing=True)

    assert list(path.parent.parent.rglob("*.md")) == [path]
    assert path.read_text() == "Mine."


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*, é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/"), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text("ab/"), values, min_size=1), values, st.sampled_from([None, 0, 2]))
def test_any_document_gains_and_loses_just_our_value(document, value, indent):
    text = json.dumps(document, indent=indent)

    changed = jsonc.put(text, ["ours", "deep", 0], value)

    assert json.loads(changed) == {**document, "ours": {"deep": [value]}}
    assert jsonc.delete(changed, ["ours", "deep", 0]) == text
    first = next(iter(document))
    assert first not in json.loads(jsonc.delete(changed, [first]))


def test_a_toml_line_without_a_key_is_named():
    with pytest.raises(ValueError, match="line 2 has no key"):
        toml.put("[servers.ours]\n= 1\n", ("servers", "ours"), {"args": []})
