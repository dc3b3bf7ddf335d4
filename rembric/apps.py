from importlib import import_module

from django.apps import AppConfig


class RembricConfig(AppConfig):
    name = "rembric"

    def ready(self) -> None:
        # Importing these registers their reverters and checks.
        for module in ("checks", "transfer.imports.edits", "transfer.imports.undoing"):
            import_module(f"{self.name}.{module}")
