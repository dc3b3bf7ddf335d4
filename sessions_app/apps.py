from importlib import import_module

from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions_app"
    verbose_name = "Sessions"

    def ready(self) -> None:
        # Importing these registers their reverters and receivers.
        for module in (
            "attribution",
            "erasure",
            "hints",
            "history.receivers",
            "history.sharing",
            "learning.promotion",
            "learning.reflection",
            "learning.upgrade",
            "lifecycle",
            "notes.handoffs",
            "notes.pins",
            "summaries",
        ):
            import_module(f"{self.name}.{module}")
