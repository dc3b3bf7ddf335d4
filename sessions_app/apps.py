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
            "history.upkeep",
            "learning.promotion",
            "learning.reflection",
            "learning.upgrade",
            "lifecycle",
            "notes.handoffs",
            "notes.pins",
            "recall.erasure",
            "summaries",
            "team.sharing",
        ):
            import_module(f"{self.name}.{module}")
        import_module("sessions_app.plugins.hints")
