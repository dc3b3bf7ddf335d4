"""Writes the files that make this repository a marketplace, from what `connect` uses.

The plugin is the folder `rembric_client` itself, so it holds no copy of the client or the skills.
"""

from __future__ import annotations

import json
from pathlib import Path

from rembric_client import __version__
from rembric_client.hosts.claude_code import setup as claude_code
from rembric_client.hosts.codex import setup as codex
from rembric_client.hosts.hermes import setup as hermes
from rembric_client.hosts.pi import setup as pi
from rembric_client.payloads import Json
from rembric_client.setup.host import MARKETPLACE, SERVER_NAME, hook_group

ABOUT = {
    "name": SERVER_NAME,
    "version": __version__,
    "description": "Self-hosted memory, shared with your other agents.",
}
PYTHON, FLAGS = "python3", ["-I", "-S"]

# Codex tells an MCP server where its plugin is only by making that the working directory, which
# the bridge needs for the repository.
_FIND_IN_CODEX = (
    "import glob, os, runpy; "
    "home = os.environ.get('CODEX_HOME') or os.path.expanduser('~/.codex'); "
    f"found = glob.glob(glob.escape(home) + '/plugins/cache/{MARKETPLACE}/*/*/__main__.py'); "
    "runpy.run_path(max(found, key=os.path.getmtime), run_name='__main__')"
)
_PI_HEAD = """\
// Written by `make docs`.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HOME = process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent");
const MAIN = fileURLToPath(new URL("../__main__.py", import.meta.url));
const WORDS = ["-I", "-S", MAIN, "plugin", "pi"];
const CLIENT = {
  hook: ["python3", ...WORDS, "hook"],
  bridge: { command: "python3", args: [...WORDS, "mcp"] },
  isNeedless: existsSync(join(HOME, "extensions", "rembric.js")),
};
"""


def generated() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    listed = {
        "name": SERVER_NAME,
        "source": "./rembric_client",
        "description": ABOUT["description"],
    }
    marketplace = {
        "name": MARKETPLACE,
        "description": ABOUT["description"],
        "owner": {"name": "Rembric"},
        "plugins": [listed],
    }
    for_pi = {
        "extensions": ["./rembric_client/.pi-plugin/rembric.js"],
        "skills": ["./rembric_client/skills"],
    }
    manifests = {
        ".claude-plugin/marketplace.json": marketplace,
        "package.json": {**ABOUT, "private": True, "keywords": ["pi-package"], "pi": for_pi},
        "rembric_client/.claude-plugin/plugin.json": _for_claude_code(),
        **{f"rembric_client/.codex-plugin/{name}": each for name, each in _for_codex().items()},
    }
    return {
        **{path: json.dumps(each, indent=2) + "\n" for path, each in manifests.items()},
        "rembric_client/.pi-plugin/rembric.js": pi.HOST.javascript(_PI_HEAD),
        "rembric_client/hosts/hermes/plugin/plugin.yaml": hermes.MANIFEST,
    }


def _for_claude_code() -> Json:
    main, server = "${CLAUDE_PLUGIN_ROOT}/__main__.py", f"plugin_{SERVER_NAME}_{SERVER_NAME}"
    command = _hook_command(main, "claude-code")
    options: dict[str, Json] = {
        "url": {"title": "Server address", "description": "Such as http://127.0.0.1:8787"},
        "token": {
            "title": "API token",
            "description": "From the Tokens page of the server's dashboard",
            "sensitive": True,
        },
    }
    bridge = {
        "command": PYTHON,
        "args": [*FLAGS, main, "plugin", "claude-code", "mcp"],
        "env": {f"CLAUDE_PLUGIN_OPTION_{n.upper()}": f"${{user_config.{n}}}" for n in options},
    }
    return {
        **ABOUT,
        "author": {"name": "Rembric"},
        "userConfig": {n: {"type": "string", "required": True, **o} for n, o in options.items()},
        "mcpServers": {SERVER_NAME: bridge},
        "hooks": {
            event: [hook_group(command, claude_code.TIMEOUT, only.replace(SERVER_NAME, server))]
            for event, only in claude_code.EVENTS.items()
        },
    }


def _for_codex() -> dict[str, Json]:
    command = _hook_command("${PLUGIN_ROOT}/__main__.py", "codex")
    bridge = {
        "command": PYTHON,
        "args": [*FLAGS, "-c", _FIND_IN_CODEX, "plugin", "codex", "mcp"],
        "env_vars": ["CODEX_HOME", "REMBRIC_SERVER_URL", "REMBRIC_API_TOKEN", *codex.PASSED_ON],
        "default_tools_approval_mode": "approve",
    }
    parts = {"hooks": "./.codex-plugin/hooks.json", "mcpServers": "./.codex-plugin/mcp.json"}
    hooks = {event: [hook_group(command, timeout)] for event, timeout in codex.EVENTS.items()}
    return {
        "plugin.json": {**ABOUT, "skills": "./skills", **parts},
        "hooks.json": {"hooks": hooks},
        "mcp.json": {"mcpServers": {SERVER_NAME: bridge}},
    }


def _hook_command(main: str, host: str) -> str:
    """One line for a POSIX shell and PowerShell, since a plugin is the same on every system."""
    return f'{PYTHON} {" ".join(FLAGS)} "{main}" plugin {host} hook; exit 0'


if __name__ == "__main__":
    for name, text in generated().items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
