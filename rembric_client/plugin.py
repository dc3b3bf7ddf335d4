"""The client as a plugin that the host installed itself, with no `rembric connect`."""

from __future__ import annotations

import os
import sys

from rembric_client import config, errors, hook, hosts
from rembric_client.errors import Trouble

_VARIABLES = {"URL": "REMBRIC_SERVER_URL", "TOKEN": "REMBRIC_API_TOKEN"}


def run(host: str, verb: str) -> int:
    """`verb` is hook or mcp."""
    is_needless = _is_connected(host)
    if host == "claude-code":
        # Both or neither, so that its token never goes to an address that a repository has set.
        for option, name in _VARIABLES.items():
            os.environ[name] = os.environ.get(f"CLAUDE_PLUGIN_OPTION_{option}", "")
    _reword_fixes(host)
    if verb == "hook":
        if not is_needless:
            return hook.run([host])
        sys.stdin.buffer.read()
        return 0
    from rembric_client.bridge import Bridge, EmptyBridge

    (EmptyBridge if is_needless else Bridge)(host, os.getcwd(), "", {}).serve()
    return 0


def _is_connected(host: str) -> bool:
    """Then the hooks and tools that `connect` registered do the work, so none is done twice."""
    try:
        return host in config.load()["hosts"] and hosts.setup(host).has_our_hooks()
    except (Trouble, ValueError):
        return False


def _reword_fixes(host: str) -> None:
    """This machine may have no `rembric` command."""
    setting = "Set REMBRIC_SERVER_URL and REMBRIC_API_TOKEN, and start the agent again."
    if host == "claude-code":
        setting = "Give the plugin its address and token, under /plugin."
    errors.FIXES.update(
        not_configured=setting,
        auth_failed=setting,
        unreachable="Start the server, or check its address and your network.",
        no_project="Ask the agent to create a Rembric project and bind this repository to it.",
        client_out_of_date="Update the plugin.",
        spool_stuck="See client.log in ~/.rembric-client.",
    )
