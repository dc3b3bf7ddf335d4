"""The tools, by subject. Importing a module registers its tools, in the order of the listing."""

from importlib import import_module

for _subject in (
    "saving",
    "history",
    "searching",
    "context",
    "reading",
    "curating",
    "sessions",
    "notes",
    "learning",
    "prompts",
    "projects",
    "repositories",
    "diagnostics",
    "open_mem.reading",
    "open_mem.writing",
    "open_mem.moving",
):
    import_module(f"{__name__}.{_subject}")
