"""What runs beside the agent. Standard library only, Python 3.9 and later.

A hook is a new process, so its imports decide its speed. The modules that a hook loads do without
`typing`, `dataclasses`, `pathlib` and `subprocess`, and import late what only some events need.
"""

__version__ = "1.1.0"

VERBS: dict[str, str] = {
    "connect": "Give an agent memory: register hooks, the MCP server and skills.",
    "disconnect": "Undo `connect` for an agent.",
    "init": "Choose or create the project for this repository.",
    "doctor": "Check that memory works, and say how to fix what does not.",
    "remember": "Save a memory.",
    "list": "List the newest memories.",
    "search": "Search memories and, if few match, history.",
    "show": "Print a memory, a session or an entry of history whole.",
    "edit": "Reword a memory in your editor. The earlier text is kept.",
    "inbox": "Decide on what waits for a person: proposals, conflicts and reviews.",
    "sessions": "List the agents' sessions.",
    "status": "Show the server, this project, the inbox and the connected agents at a glance.",
    "export": "Write projects as JSON Lines, Markdown or CSV, through the server.",
    "recall": "Search memory, or show what was added to the latest prompt.",
    "history": "Search what was said in earlier sessions, and commit messages.",
    "share": "Share your history with the project, keep a session out, or stop.",
    "who": "Show who is working on what, with their branches and files.",
    "forget": "Archive a memory.",
    "pin": "Keep a line in front of the agent on every prompt.",
    "backfill": "Send this project's earlier sessions, or its commit messages.",
    "import": "Send notes, rule files or another tool's memories to the server.",
    "sync": "Share the memory files that the agents write for themselves.",
    "distil": "Show what distilling has spent, or distil idle sessions now.",
    "activity": "Print what was captured, as JSON Lines.",
    "agents-md": "Write the project's memory into AGENTS.md, for agents without hooks.",
    "adapter": "Capture any platform's events, as JSON Lines or over HTTP.",
    "service": "Start or stop the local server, or keep it running across reboots.",
    "completion": "Print the script that completes these commands in your shell.",
    "hook": "Handle one event of an agent. Agents run this.",
    "mcp": "Bridge MCP on standard input and output to the server. Agents run this.",
}
