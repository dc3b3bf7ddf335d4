"""The managed section of AGENTS.md, for agents that have no hooks."""
