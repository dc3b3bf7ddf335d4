"""What a client with no plugin puts in its system prompt. Hosts cut it, so it stays under 1,500."""

from rembric.mcp.registry import ALL, CORE

_LOOP = """\
Rembric is this project's long-term memory. Use it without being reminded.
RECALL with memory.context or memory.search before a new area or a diagnosis, unless you know the \
detail. For what was said, tried or committed before, and why, use memory.search_history; \
memory.get_history expands a result or a lead.
SAVE each fix, decision, discovery, setting, pattern or preference with memory.save once settled: \
one self-contained fact, title up to 100 characters, 1-5 reusable kebab-case tags. A summary is \
no substitute. topic_key updates an evolving fact. Give candidates to memory.judge_batch.
Pass sessionId if known; never invent one. On session_not_found, call memory.session_start once \
and retry.
Batch reads take ids or dates, 20 a page: follow nextOffset and check errors. Dates select \
memories by creation, sessions by activity.
Before ending a working turn, call memory.session_summary (up to 10,000 characters, title 100), \
current state first. Sent sections replace stored ones; others stay. Headings:
## Goal
## Accomplished
## Decisions+why
## Verified+how
## Unfinished+why
## Files
"""


def instructions_for(slug: str | None, toolset: str = ALL) -> str:
    where = f"The project is {slug}." if slug else "A project is always active: roots or default."
    if toolset == CORE:
        return _LOOP + where
    if toolset != ALL:
        return f"These tools are this project's long-term memory: search, then save. {where}"
    switch = "" if slug else " project.use switches it."
    return f"{_LOOP}memory.about explains updating. {where}{switch}"
