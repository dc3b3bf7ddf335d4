"""This app's pages in Django admin, and the base that every app's pages build on."""

from memories.admin import journal, judgments, memories, projects, prompts, proposals, repositories

__all__ = ["journal", "judgments", "memories", "projects", "prompts", "proposals", "repositories"]
