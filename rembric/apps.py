from importlib import import_module

from django.apps import AppConfig


class RembricConfig(AppConfig):
    name = "rembric"

    def ready(self) -> None:
        import_module("rembric.transfer.imports.undoing")  # Registers with the journal and erasure.
