from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from rembric_client.errors import Trouble
from rembric_client.setup import edits, skills, toml
from rembric_client.setup.edits import Edit, JsonItem, TomlTable
from rembric_client.setup.host import PERMISSION, SERVER_NAME, Host, folder_from

# Each with its timeout.
EVENTS = {
    "SessionStart": 5,
    "UserPromptSubmit": 5,
    "PreToolUse": 5,
    "PostToolUse": 5,
    "SubagentStart": 5,
    "SubagentStop": 5,
    "Stop": 5,
    "PreCompact": 5,
    "SessionEnd": 3,
}
# Codex starts an MCP server with almost none of its own environment.
PASSED_ON = ["REMBRIC_PROJECT_SLUG", "REMBRIC_PIN_SCOPE", "SSL_CERT_FILE", "SSL_CERT_DIR"]
PASSED_ON += [
    case(f"{name}_proxy") for name in ("https", "http", "no") for case in (str.upper, str)
]
APPROVE = "Start `codex`, and approve Rembric's hooks when it asks, or under /hooks."


class Codex(Host):
    name = "codex"
    title = "Codex"
    program = "codex"
    transcripts = "sessions/*/*/*/*.jsonl"
    next_step = (
        "Codex runs a hook only once you have approved it, and `codex exec` skips the others "
        f"without a word. {APPROVE}"
    )

    @property
    def folder(self) -> Path:
        return folder_from("CODEX_HOME", "~/.codex")

    def edits(self) -> list[Edit]:
        settings, table = self.folder / "config.toml", ("mcp_servers", SERVER_NAME)
        return [
            *self._hooks(),
            TomlTable(
                settings,
                "the MCP server",
                table,
                {**self.bridge(), "env_vars": PASSED_ON},
                without=("url", "bearer_token_env_var", "http_headers", "env_http_headers"),
            ),
            TomlTable(settings, PERMISSION, table, {"default_tools_approval_mode": "approve"}),
            *skills.edits(self.folder / "skills"),
        ]

    def problems(self) -> Iterator[Trouble]:
        text = edits.read(self.folder / "config.toml")[0]
        approved, disabled = set(), set()
        for part in toml.statements(text):
            is_false = re.search(r"=\s*false", text[part.start : part.end])
            if part.key[:2] == ("hooks", "state") and part.key[3:] == ("trusted_hash",):
                approved.add(part.key[2])
            elif part.key[:2] == ("hooks", "state") and part.key[3:] == ("enabled",) and is_false:
                disabled.add(part.key[2])
            elif part.key in (("features", "hooks"), ("features", "codex_hooks")) and is_false:
                fix = f"Remove {'.'.join(part.key)} from its config.toml."
                yield Trouble("Codex has hooks turned off.", "hooks_untrusted", fix=fix)
        if waiting := [keys for keys in self._approval_keys() if not keys & (approved - disabled)]:
            cause = f"{len(waiting)} of {len(EVENTS)} hooks are not approved, so Codex skips them."
            yield Trouble(cause, "hooks_untrusted", fix=APPROVE)

    def _hooks(self) -> list[JsonItem]:
        path = self.folder / "hooks.json"
        return [self.hook_edit(path, event, timeout) for event, timeout in EVENTS.items()]

    def _approval_keys(self) -> Iterator[set[str]]:
        for hook in self._hooks():
            event = re.sub("(?<=.)(?=[A-Z])", "_", hook.keys[-1]).lower()
            for position in hook.positions(edits.read(hook.path)[0]):
                yield {f"{path}:{event}:{position}:0" for path in (hook.path, hook.path.resolve())}


HOST = Codex()
