from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from rembric import client_download
from rembric.mcp import views as mcp
from rembric.transfer.api import ImportFile

urlpatterns = [
    re_path(r"^mcp(?:/(?P<slug>[^/]+))?/?$", mcp.mcp, name="mcp"),
    path("healthz", mcp.healthz, name="healthz"),
    path("client/install.py", client_download.installer, name="client-installer"),
    path("client/rembric-client.zip", client_download.archive, name="client-archive"),
    path("api/<slug>/hooks/v1/import", ImportFile.as_view()),
    path("api/terminal/v1/", include("rembric.terminal.urls")),
    path("", include("sessions_app.api.urls")),  # Ahead of the admin, for one route under it.
    path("", include("oauth.urls")),
    path("", include("rembric.monitoring.urls")),
    path("", RedirectView.as_view(pattern_name="dashboard:overview")),
    path("dashboard", RedirectView.as_view(pattern_name="dashboard:overview")),
    path("admin", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("dashboard/", include("rembric.dashboard.urls")),
]
