from importlib import import_module

from django.apps import AppConfig


class OauthConfig(AppConfig):
    name = "oauth"
    verbose_name = "People and access"

    def ready(self) -> None:
        # Importing these registers their reverters and receivers.
        for module in ("tokens", "grants", "people", "invitations"):
            import_module(f"{self.name}.{module}")
