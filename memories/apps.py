from importlib import import_module

from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        # Importing these registers their reverters, kinds of proposal and erasable tables.
        for module in (
            "governance.curation",
            "governance.erasure",
            "judgments.confirmations",
            "projects",
            "prompts",
            "repositories.bindings",
        ):
            import_module(f"{self.name}.{module}")
