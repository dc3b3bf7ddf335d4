from importlib import import_module

from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        # Importing these registers their reverters, kinds of proposal and erasable tables.
        for module in ("confirmations", "curation", "erasure", "projects", "prompts"):
            import_module(f"{self.name}.{module}")
        import_module("memories.repositories.bindings")
