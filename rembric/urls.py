from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", include("sessions_app.api.urls")),  # Ahead of the admin, for one route under it.
    path("", include("oauth.urls")),
    path("", RedirectView.as_view(pattern_name="dashboard:overview")),
    path("dashboard", RedirectView.as_view(pattern_name="dashboard:overview")),
    path("dashboard/", include("rembric.dashboard.urls")),
]
