from importlib import import_module

from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        # Importing these registers their reverters with the journal.
        for module in ("confirmations", "lifecycle", "projects", "prompts", "relations"):
            import_module(f"{self.name}.{module}")
        import_module("memories.repositories.bindings")
