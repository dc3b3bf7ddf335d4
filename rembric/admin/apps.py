from importlib import import_module

from django.contrib.admin.apps import SimpleAdminConfig


class AdminConfig(SimpleAdminConfig):
    """Without discovery, which would add libraries' pages that bypass roles and the journal."""

    default_site = "rembric.admin.site.Site"

    def ready(self) -> None:
        super().ready()
        for module in ("memories.admin", "oauth.admin", "sessions_app.admin", "rembric.admin.log"):
            import_module(module)
        import_module("rembric.admin.imports")
