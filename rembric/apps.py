from importlib import import_module

from django.apps import AppConfig, apps
from django.db.models.signals import pre_migrate


class RembricConfig(AppConfig):
    name = "rembric"

    def ready(self) -> None:
        from rembric.transfer.backups.creation import back_up_before_migrating

        pre_migrate.connect(back_up_before_migrating, sender=apps.get_app_config("memories"))
        # Importing these registers their reverters and checks.
        for module in ("checks", "transfer.imports.edits", "transfer.imports.rollback"):
            import_module(f"{self.name}.{module}")
