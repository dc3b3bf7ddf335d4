"""The tools, by subject. Importing a module registers its tools, in the order of the listing."""

from importlib import import_module

for _subject in (
    "saving",
    "history",
    "search",
    "context",
    "lookups",
    "curation",
    "sessions",
    "notes",
    "learning",
    "prompts",
    "projects",
    "repositories",
    "diagnostics",
    "open_mem.lookups",
    "open_mem.edits",
    "open_mem.transfers",
):
    import_module(f"{__name__}.{_subject}")
