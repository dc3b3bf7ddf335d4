from django.urls import include, path

urlpatterns = [
    path("", include("sessions_app.api.urls")),  # Ahead of the admin, for one route under it.
    path("", include("oauth.urls")),
]
