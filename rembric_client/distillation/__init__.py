"""Lends the person's own agent to the server, as the model that reads their idle sessions."""

from rembric_client import files

# Set for the distiller's program. Hooks do nothing where they see it, so no run starts another.
GUARD = "REMBRIC_DISTILLING"


def news_path() -> str:
    """A line about the latest runs, until a hook has shown it."""
    return files.home("distillation.news")
